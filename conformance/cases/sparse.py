"""Sparse tensors, with their crosses and set operations."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from harness import Case, array, const, floats, graph, ints, op, sample

Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]


def longs(values: Any) -> np.ndarray:
    return array(values, "int64")


def sparse(indices: Any, values: Any, shape: list[int]) -> Sparse:
    """The values may be a dtype, for random ones."""
    values = sample(values, len(indices)) if isinstance(values, str) else array(values)
    return longs(indices).reshape(-1, len(shape)), values, longs(shape)


SORTED = [[0, 1], [0, 3], [2, 0], [2, 2], [2, 4], [3, 1]]
SHUFFLED = [[3, 1], [0, 3], [2, 4], [0, 1], [2, 0], [2, 2]]
CUBE = [[1, 2, 0], [0, 0, 1], [1, 0, 1], [0, 2, 3], [1, 2, 3]]
EMPTY = sparse([], "float32", [3, 4])


def cases() -> Iterator[Case]:
    for table in (to_dense, rearranged, cut_and_joined, sums, segments, products, counts, crosses, sets):
        yield from table()


def to_dense() -> Iterator[Case]:
    for dtype in ("float32", "float16", "int8", "int64", "bool", "string", "complex64"):
        yield op("SparseToDense", longs(SORTED), longs([5, 5]), sample(dtype, 6), sample(dtype))
    yield op("SparseToDense", SORTED, const([4, 5]), 1.0, 0.0)
    yield op("SparseToDense", [0, 3], [5], [1, 2], -1)
    yield op("SparseToDense", 2, [4], 7, 0)
    yield op("SparseToDense", EMPTY[0], longs([2, 0]), EMPTY[1], 9.0)
    yield op("SparseToDense", [*SHUFFLED, [0, 1]], [4, 5], ints(7), 0, validate_indices=False)
    yield op("SparseToDense", SHUFFLED, [4, 5], ints(6), 0).rejected()
    yield op("SparseToDense", [1, 1], [4], ints(2), 0).rejected()
    yield op("SparseToDense", SORTED, [4, 4], ints(6), 0, validate_indices=False).rejected()
    yield op("SparseToDense", [-1], [4], ints(1), 0).rejected()
    yield op("SparseToDense", SORTED, [4, 5], ints(5), 0).rejected()
    yield op("SparseToDense", SORTED, [4, 5, 6], ints(6), 0).rejected()


def rearranged() -> Iterator[Case]:
    for shape in ([20], [2, -1, 5], [-1, 2], [4, 5], [1, 1, -1]):
        yield op("SparseReshape", longs(SHUFFLED), longs([4, 5]), longs(shape))
    yield op("SparseReshape", EMPTY[0], longs([0, 4]), longs([-1, 2]))
    yield op("SparseReshape", EMPTY[0], longs([3, 0]), const([3, 0], "int64"))
    yield op("SparseReshape", longs([[1, 2**40]]), longs([2, 2**41]), longs([-1]))
    for shape in ([21], [-1, 3], [-1, -1], [-2, -10]):
        yield op("SparseReshape", longs(SORTED), longs([4, 5]), longs(shape)).rejected()
    yield op("SparseReshape", EMPTY[0], longs([3, 0]), longs([-1, 0])).rejected()
    for dtype in ("float32", "string", "bool"):
        yield op("SparseReorder", *sparse(SHUFFLED, dtype, [4, 5]))
        yield op("SparseFillEmptyRows", *sparse(SORTED, dtype, [6, 5]), sample(dtype))
    yield op("SparseReorder", *sparse(CUBE, "int64", [2, 3, 4]))
    yield op("SparseReorder", *EMPTY)
    yield op("SparseReorder", longs(SORTED), ints(5), longs([4, 5])).rejected()
    yield op("SparseFillEmptyRows", *sparse(SHUFFLED, "int32", [5, 5]), 0)
    yield op("SparseFillEmptyRows", *sparse(CUBE, "int32", [3, 3, 4]), 0)
    yield op("SparseFillEmptyRows", *sparse([1, 0], "int32", [2]), 0)
    yield op("SparseFillEmptyRows", *EMPTY, 1.0)
    yield op("SparseFillEmptyRows", *sparse([], "int32", [0, 2]), 1)
    yield op("SparseFillEmptyRows", *sparse(SORTED, "int32", [3, 5]), 0).rejected()
    yield op("SparseFillEmptyRows", *sparse(SORTED, "int32", [4, 5]), [0]).rejected()


def cut_and_joined() -> Iterator[Case]:
    def concat(axis: int, *parts: Sparse) -> Case:
        return op("SparseConcat", *map(list, zip(*parts, strict=True)), concat_dim=axis)

    for axis in (0, 1, -1):
        yield concat(axis, sparse(SORTED, "string", [4, 5]), sparse([], "string", [4, 5]), sparse(SHUFFLED, "string", [4, 5]))
    yield concat(1, sparse(CUBE, "float32", [2, 3, 4]), sparse([[1, 0, 0]], "float32", [2, 1, 4]))
    yield concat(0, sparse(SORTED, "int32", [4, 5]), sparse(SORTED, "int32", [4, 6])).rejected()
    yield concat(2, EMPTY, EMPTY).rejected()
    for start, size in (([0, 0], [4, 5]), ([2, 1], [2, 2]), ([1, 3], [9, 9]), ([7, 0], [1, 0])):
        yield op("SparseSlice", *sparse(SHUFFLED, "string", [4, 5]), longs(start), longs(size))
    yield op("SparseSlice", *EMPTY, longs([1, 1]), longs([1, 1]))
    yield op("SparseSlice", *EMPTY, longs([1]), longs([1])).rejected()
    for axis, count in ((0, 2), (1, 3), (-1, 5), (0, 1)):
        yield op("SparseSplit", longs(axis), *sparse(SORTED, "int32", [4, 5]), num_split=count)
    yield op("SparseSplit", const(2, "int64"), *sparse(CUBE, "string", [2, 3, 4]), num_split=3)
    yield op("SparseSplit", longs(0), *EMPTY, num_split=4).rejected()
    yield op("SparseSplit", longs(2), *EMPTY, num_split=1).rejected()


def sums() -> Iterator[Case]:
    for name in ("SparseReduceSum", "SparseReduceSumSparse"):
        for axes in (0, [-1], [2, 0], [0, 1, 2], array([], "int32")):
            yield op(name, *sparse(CUBE, "float32", [2, 3, 4]), const(axes))
        for dtype in ("int32", "float64", "complex64"):
            yield op(name, *sparse(SHUFFLED, dtype, [4, 5]), [1], keep_dims=True)
        yield op(name, *EMPTY, [0])
        yield op(name, *EMPTY, [0, 1])
        yield op(name, *EMPTY, [2]).rejected()


def segments() -> Iterator[Case]:
    rows, ids, nothing = [4, 0, 0, 2, 1, 3], [0, 0, 0, 2, 2, 4], array([], "int32")
    for name in ("SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"):
        for dtype in ("float32", "float64", "float16", "bfloat16"):
            yield op(name, floats(5, 3, dtype=dtype, low=1), rows, ids)
        yield op(name, floats(5), longs(rows), longs(ids))
        yield op(name, const(floats(5, 2, 2)), rows, ids).then([1], [1]).then(nothing, nothing)
        yield op(name, floats(5, 2), [5], [0]).rejected()
        yield op(name, floats(5, 2), [0, 1], [1, 0]).rejected()
        yield op(name, floats(5, 2), [0], [-1]).rejected()
        yield op(name, floats(5, 2), [0], [0, 0]).rejected()
        yield op(f"{name}WithNumSegments", floats(5, 2), rows, ids, 7)
        yield op(f"{name}WithNumSegments", floats(5, 2), nothing, nothing, const(2, "int64"))
        yield op(f"{name}WithNumSegments", floats(5, 2), rows, ids, 4).rejected()
    yield op("SparseSegmentSum", ints(5, 3), rows, ids)

    def embedded(indices: tf.Tensor, values: tf.Tensor, shape: tf.Tensor, table: tf.Tensor) -> Any:
        words = tf.SparseTensor(indices, values, shape)
        weights = words.with_values(tf.cast(values, tf.float32))
        return [tf.nn.safe_embedding_lookup_sparse(table, words, w, combiner) for w in (None, weights) for combiner in ("mean", "sqrtn")]

    yield graph(embedded, *map(const, sparse(SORTED, longs([1, 4, -1, 2, 2, 0]), [5, 5])), floats(5, 3))


def products() -> Iterator[Case]:
    name = "SparseTensorDenseMatMul"
    for dtype in ("float32", "float64", "int32", "complex64"):
        yield op(name, *sparse(SHUFFLED, dtype, [4, 5]), sample(dtype, 5, 3))
        yield op(name, *sparse(SORTED, dtype, [4, 5]), sample(dtype, 2, 4), adjoint_a=True, adjoint_b=True)
    yield op(name, [[1, 0], [1, 0]], floats(2), longs([2, 1]), floats(1, 40))
    yield op(name, *EMPTY, floats(4, 2))
    yield op(name, *sparse(SORTED, "float32", [4, 5]), floats(6, 2)).rejected()
    yield op(name, *sparse(SORTED, "float32", [3, 5]), floats(5, 2)).rejected()


def counts() -> Iterator[Case]:
    bins, none = [1, 1, 0, 9, 3, 2], array([], "float32")
    for weights in (none, floats(6), ints(6, dtype="int64")):
        yield op("SparseBincount", *sparse(SORTED, bins, [5, 5]), 4, weights)
    yield op("SparseBincount", *sparse(SORTED, longs(bins), [4, 5]), const(10, "int64"), none, binary_output=True)
    yield op("SparseBincount", *sparse(range(6), bins, [8]), 4, none)
    yield op("SparseBincount", *sparse([], "int32", [2, 2]), 3, none)
    yield op("SparseBincount", *sparse(SORTED, bins, [2, 5]), 4, none).rejected()
    yield op("SparseBincount", *sparse(SORTED, bins, [4, 5]), -1, none).rejected()


def crosses() -> Iterator[Case]:
    words = sparse([[0, 0], [0, 1], [2, 0]], ["a", "två", ""], [3, 2])
    numbers = sparse([[0, 0], [1, 0], [2, 0], [2, 1]], longs([-7, 3, 2**40 + 5, 0]), [3, 2])
    dense_words, dense_numbers = array([["x", "y"]] * 3), longs([[1], [-2], [2**33]])

    def columns(sparse_columns: list[Sparse], dense: list[np.ndarray]) -> list[list[np.ndarray]]:
        return [[column[part] for column in sparse_columns] for part in range(3)] + [dense]

    joined = {"hashed_output": False, "num_buckets": 0, "hash_key": 0, "out_type": tf.string, "internal_type": tf.string}
    for inputs in (columns([words, numbers], [dense_words]), columns([numbers], []), columns([], [dense_words, dense_numbers])):
        yield op("SparseCrossV2", *inputs, "·")
        for buckets, key in ((0, 0xDECAFCAFFE), (1000, -3)):
            hashed = {"hashed_output": True, "num_buckets": buckets, "hash_key": key, "out_type": tf.int64, "internal_type": tf.int64}
            yield op("SparseCross", *inputs, **hashed)
        yield op("SparseCrossHashed", *inputs, longs(0), False, longs([1, 2]))
    yield op("SparseCross", *columns([words, words], [dense_words]), **joined)
    yield op("SparseCrossHashed", *columns([words, numbers], [dense_words]), longs(2**31), True, longs([137, -173]))
    yield op("SparseCross", *columns([words, sparse([], "string", [3, 0])], []), **joined)
    yield op("SparseCross", *columns([words], [dense_words[:2]]), **joined).rejected()
    yield op("SparseCrossV2", *columns([sparse(CUBE, "string", [2, 3, 4])], []), "").rejected()


def sets() -> Iterator[Case]:
    for operation in ("a-b", "b-a", "intersection", "union"):
        first, second = (sparse(SORTED, ints(6, low=0, high=3), [4, 5]) for _ in range(2))
        yield op("DenseToDenseSetOperation", ints(2, 3, 4, low=-2, high=3), ints(2, 3, 2, low=-2, high=3), set_operation=operation)
        yield op("DenseToSparseSetOperation", ints(4, 2, low=0, high=3), *second, set_operation=operation)
        yield op("SparseToSparseSetOperation", *first, *second, set_operation=operation)
    for dtype in ("string", "uint8", "int64"):
        yield op("DenseToDenseSetOperation", sample(dtype, 2, 4), sample(dtype, 2, 3), set_operation="union")
        yield op("SetSize", *sparse(SORTED, dtype, [5, 5]))
    yield op("DenseToDenseSetOperation", ints(2, 0), ints(2, 1), set_operation="a-b")
    yield op("DenseToDenseSetOperation", ints(2, 2), ints(3, 2), set_operation="union").rejected()
    yield op("DenseToDenseSetOperation", ints(2), ints(2), set_operation="union").rejected()
    yield op("SetSize", *sparse(sorted(CUBE), [1, 1, 1, 2, 2], [2, 3, 4]))
    yield op("SetSize", *sparse(SHUFFLED, "int32", [4, 5])).rejected()
