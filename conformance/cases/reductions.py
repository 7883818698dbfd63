"""Reductions, running totals, softmax and losses."""

from collections.abc import Iterator

import numpy as np

from dtypes import each_dtype, together
from harness import Case, array, bools, const, floats, ints, op, sample

SPECIAL = array([[1, np.nan, 2], [np.inf, 1, 2], [-np.inf, -np.inf, -np.inf], [np.inf, -np.inf, 0]], "float32")


def cases() -> Iterator[Case]:
    yield from reductions()
    yield from running_totals()
    yield from softmaxes()
    yield from losses()


def reductions() -> Iterator[Case]:
    axes = (0, -1, [1], [0, 2], [2, 1, 0], ints(0), array([1, -1], "int64"))
    for name in ("Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm"):
        yield each_dtype(name, lambda dtype: [ints(2, 3, dtype=dtype, low=-5, high=6), const(1)])
        for keep_dims in (False, True):
            yield together(op(name, floats(2, 3, 4), const(axis), keep_dims=keep_dims) for axis in axes)
        yield op(name, floats(2, 3, 4), [0, 1]).then(floats(2, 3, 4), [2, 0])
        yield together(op(name, x, const(axis)) for x in (floats(0, 3), ints(0, 3), SPECIAL) for axis in (0, 1))
        yield op(name, floats(), const(ints(0)))
        yield op(name, floats(2, 3), 2).rejected()
        yield op(name, floats(2, 3), [1, -1]).rejected()
    for name in ("Sum", "Mean", "Prod", "EuclideanNorm"):
        yield op(name, floats(3, 4, dtype="complex64"), 0, keep_dims=True)
    yield together(op("Sum", floats(3, 140), const(axis)) for axis in (0, 1))
    yield op("Mean", array([100, 120, 127], "int8"), 0)
    yield op("Mean", [-7, 2], 0)
    yield op("Sum", array([100, 120], "int8"), 0)
    for name in ("All", "Any"):
        yield together(op(name, bools(2, 3, 2), const(axis)) for axis in axes)
        yield op(name, bools(0, 2), 0, keep_dims=True)


def running_totals() -> Iterator[Case]:
    for name in ("Cumsum", "Cumprod", "CumulativeLogsumexp"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 2, 3), const(1)])
        for axis in (0, 1, -1):
            yield together(op(name, floats(2, 3, 4), axis, exclusive=e, reverse=r) for e in (False, True) for r in (False, True))
        yield op(name, floats(0, 3), array(0, "int64"))
        yield op(name, SPECIAL[1:3], 1)
        yield op(name, floats(2, 3), 2).rejected()


def softmaxes() -> Iterator[Case]:
    for name in ("Softmax", "LogSoftmax"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 2, 5)])
        yield together(op(name, floats(*shape)) for shape in ((7,), (2, 3, 37), (3, 1), (0, 4), (2, 0)))
        yield op(name, [[1000.0, 999.0, -1000.0], [-np.inf, 0.0, 1.0]])
        yield op(name, SPECIAL)
        yield op(name, floats()).rejected()


def losses() -> Iterator[Case]:
    yield each_dtype("L2Loss", lambda dtype: [sample(dtype, 2, 3)])
    yield together(op("L2Loss", floats(*shape)) for shape in ((), (0,)))
    dense, sparse = "SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"
    yield each_dtype(dense, lambda dtype: [sample(dtype, 3, 4), floats(3, 4, dtype=dtype, low=0, high=1)])
    yield together(op(dense, floats(*logits), floats(*labels)) for logits, labels in (((3, 1), (3, 4)), ((3, 4), (4,)), ((0, 4), (0, 4))))
    yield op(dense, floats(3, 4), floats(2, 4)).rejected()
    yield each_dtype(sparse, lambda dtype: [sample(dtype, 3, 4), [3, 0, 1]])
    yield op(sparse, [[500.0, -500.0]], array([1], "int64"))
    yield op(sparse, floats(0, 4), ints(0))
    yield op(sparse, floats(2, 4), [1, 4]).rejected().then(floats(2, 4), [-1, 0]).rejected()
    yield op(sparse, floats(2, 4), [1]).rejected()
