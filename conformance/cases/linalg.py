"""Factoring matrices and solving with them."""

from collections.abc import Iterator

import numpy as np

from harness import COMPLEX, Case, array, floats, op

DTYPES = ("float32", "float64", *COMPLEX)


def invertible(*shape: int, dtype: str = "float32") -> np.ndarray:
    """Well conditioned, but with its largest elements off the diagonal, so that rows must be exchanged."""
    return array(floats(*shape, dtype=dtype, low=-1, high=1) + np.roll(np.eye(shape[-1]), 1, 0) * shape[-1], dtype)


def positive_definite(*shape: int, dtype: str = "float32") -> np.ndarray:
    """With noise in the upper triangle, which nothing may read."""
    root = invertible(*shape, dtype=dtype)
    return array(np.tril(root @ root.conj().swapaxes(-1, -2)) + np.triu(floats(*shape), 1), dtype)


def cases() -> Iterator[Case]:
    for dtype in DTYPES:
        yield op("Cholesky", positive_definite(2, 4, 4, dtype=dtype))
        yield op("MatrixDeterminant", invertible(2, 1, 4, 4, dtype=dtype))
        yield op("LogMatrixDeterminant", floats(4, 3, 3, dtype=dtype))
        for adjoint in (False, True):
            yield op("MatrixInverse", invertible(2, 3, 3, dtype=dtype), adjoint=adjoint)
            yield op("MatrixSolve", invertible(2, 4, 4, dtype=dtype), floats(2, 4, 3, dtype=dtype), adjoint=adjoint)
            for lower in (False, True):
                triangles = floats(2, 3, 3, dtype=dtype, low=1)
                yield op("MatrixTriangularSolve", triangles, floats(2, 3, 2, dtype=dtype), lower=lower, adjoint=adjoint)
        for full in (False, True):
            yield (
                op("Qr", floats(2, 4, 2, dtype=dtype), full_matrices=full)
                .then(floats(1, 2, 4, dtype=dtype))
                .then(floats(1, 3, 3, dtype=dtype))
            )
    for name in ("Cholesky", "MatrixInverse", "MatrixDeterminant", "LogMatrixDeterminant", "Qr"):
        yield op(name, [[4.0]])
        yield op(name, positive_definite(12, 12) / 100)
        yield op(name, floats(0, 2, 2))
        yield op(name, floats(2, 0, 0))
        yield op(name, floats(3)).rejected()
        if name != "Qr":
            yield op(name, floats(2, 3)).rejected()
    yield from degenerate()
    yield op("MatrixInverse", invertible(3, 3, dtype="float16"))
    yield op("MatrixTriangularSolve", floats(2, 1, 3, 3, low=1), floats(4, 3, 2))
    yield op("MatrixTriangularSolve", floats(2, 3, 3, low=1), floats(4, 3, 2)).rejected()
    for name in ("MatrixSolve", "MatrixTriangularSolve"):
        yield op(name, invertible(3, 3), floats(3, 0))
        yield op(name, invertible(3, 3), floats(2, 1)).rejected()


def degenerate() -> Iterator[Case]:
    singular, unknown = np.float32([[1, 2], [2, 4]]), np.float32([[1, 2], [np.nan, 4]])
    yield op("Cholesky", np.float32([[[4, 0], [2, 5]], [[1, 0], [3, 1]], singular]))
    yield op("MatrixInverse", singular).rejected()
    yield op("MatrixSolve", singular, floats(2, 1)).rejected()
    yield op("MatrixTriangularSolve", [[1.0, 0], [2, 0]], [[1.0], [1.0]])
    for name in ("MatrixDeterminant", "LogMatrixDeterminant", "Qr"):
        yield op(name, np.float32([singular * [1, 0], np.zeros((2, 2)), [[0, 1], [1, 0]], [[-1, 3], [0, 2]]]))
    for name in ("MatrixDeterminant", "LogMatrixDeterminant", "Cholesky"):
        yield op(name, unknown)
    yield op("LogMatrixDeterminant", np.eye(4, dtype="float32") * 1e30)
