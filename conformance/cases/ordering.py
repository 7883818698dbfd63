"""Ops that rank elements, search among them, tell them apart and count them."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from dtypes import EVERY, each_dtype, together
from harness import Case, array, bools, const, edges, floats, ints, op, sample


def cases() -> Iterator[Case]:
    yield from extremes()
    yield from top_k()
    yield from searches()
    yield from sets()
    yield from counts()
    yield from approximate_top_k()


def extremes() -> Iterator[Case]:
    special = array([[np.nan, 1, 2], [2, np.nan, 1], [np.nan] * 3, [-np.inf] * 3, [np.inf, 0, np.inf]], "float32")
    for name in ("ArgMax", "ArgMin"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 3, 5), const(1)])
        yield together(op(name, ints(3, 4, 5, low=0, high=3), axis, output_type="int32") for axis in (0, const(1), array(-1, "int64")))
        yield op(name, special, const(1))
        yield op(name, floats(0, 3), 1).then(floats(0, 3), 0).rejected().then(floats(2, 3), 2).rejected()
    yield together(op("ArgMax", floats(7), const(0), output_type=dtype) for dtype in ("int16", "uint16"))


def top_k() -> Iterator[Case]:
    yield each_dtype("TopKV2", lambda dtype: [sample(dtype, 2, 6), const(3)])
    yield together(op("TopKV2", ints(2, 2, 40, low=0, high=9), k) for k in (0, 1, const(5), 39))
    yield op("TopKV2", edges()[2:-1], 14)
    yield op("TopKV2", floats(0, 3), array(2, "int64"), index_type="int64")
    yield op("TopKV2", floats(5), array(1, "int16"), index_type="int16", sorted=False)
    yield op("TopKV2", floats(3), 4).rejected().then(floats(3), -1).rejected()
    yield op("TopKV2", floats(), 0).rejected()
    yield op("TopK", floats(2, 5), k=2).answered_by(lambda x: tf.math.top_k(x, 2))

    scores = array([[1, 2, 2, 3], [1, 2, 2, 3], [1, np.nan, 0, 0], [np.inf, 1, 0, 0], [4, 3, 2, 1], [4, 3, 2, 1]], "float32")
    targets = [1, 0, 0, 0, 4, -1]
    yield together(op("InTopK", scores, targets, k=k) for k in (1, 2, 4))
    yield together(op("InTopKV2", scores, array(targets, "int64"), array(k, "int64")) for k in (0, 2, 9))
    yield op("InTopKV2", floats(2, 3), [0], 1).rejected()


def searches() -> Iterator[Case]:
    for name in ("LowerBound", "UpperBound"):
        yield each_dtype(name, lambda dtype: [array([[1, 3, 3, 5], [0, 0, 2, 9]], dtype), array([[3, 0, 6], [0, 9, 1]], dtype)])
        yield op(name, [[-np.inf, 0.0, 1.0, np.inf]], edges()[None], out_type="int64")
        yield together([op(name, floats(2, 0), floats(2, 3)), op(name, floats(2, 1), floats(2, 0))])
        yield op(name, floats(2, 1), floats(3, 1)).rejected()
    yield each_dtype("Bucketize", lambda dtype: [array([[-5, 0, 1], [2, 3, 9]], dtype)], boundaries=[0, 1.5, 3, 3])
    yield op("Bucketize", edges(), boundaries=[-1.0, 0.0, 1e-4])
    yield op("Bucketize", array([0.1, 0.100000002], "float64"), boundaries=[0.1])
    yield together([op("Bucketize", 1.0, boundaries=[]), op("Bucketize", floats(0, 2), boundaries=[1.0])])
    yield op("Bucketize", floats(2), boundaries=[2.0, 1.0]).rejected()

    yield each_dtype("Where", lambda dtype: [ints(2, 4, dtype=dtype, low=0, high=2)], among=EVERY[1:])  # No kernel for float16.
    yield together(op("Where", x) for x in (bools(2, 3, 2), bools(0, 2), [False, False], edges(), array([0, 1j], "complex64")))
    yield op("Where", [True, False, True]).then([False, False, True]).then([True] * 3)


def sets() -> Iterator[Case]:
    for name in ("Unique", "UniqueWithCounts"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 4)[[0, 1, 0, 2, 3, 1]]])
        yield together(op(name, x, out_idx="int64") for x in (ints(0), [0.0, np.nan, -0.0, np.nan, 1.0]))
        yield op(name, [1, 1, 2]).then([3, 2, 1])
        yield op(name, ints(2, 2)).rejected()
    for name in ("UniqueV2", "UniqueWithCountsV2"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 3, 2)[[0, 1, 0, 2]], const([0])])
        yield together(op(name, ints(2, 9, 2, low=0, high=2), axis) for axis in ([1], const([-1]), array([0], "int64")))
        yield together(op(name, ints(9, low=0, high=4), axis) for axis in (ints(0), const(ints(0))))
        yield op(name, ints(2, 2), [2]).rejected()
        yield op(name, ints(2, 2), [0, 1]).rejected()
        yield op(name, ints(2, 2), ints(0)).rejected()
    yield each_dtype("ListDiff", lambda dtype: (lambda values: [values[[0, 1, 2, 0, 3]], values[[1, 4, 1]]])(sample(dtype, 5)))
    pairs = (([1, 2], ints(0)), (ints(0), [1]), ([1, 1], [1]), ([0.0, np.nan], [-0.0, np.nan]))
    yield together(op("ListDiff", x, y, out_idx="int64") for x, y in pairs)
    yield op("ListDiff", ints(2, 2), [1]).rejected()


def counts() -> Iterator[Case]:
    bins = array([[1, 4, 1], [0, 7, 4]])
    yield each_dtype("Bincount", lambda dtype: [bins, const(5), sample(dtype, 2, 3)], among=("int32", "int64", "float32", "float64"))
    yield together(op("Bincount", x, size, floats(0)) for x, size in ((bins, 9), (bins, 0), (ints(0), 2), (1, 3)))
    yield op("Bincount", [-1], 2, ints(0)).rejected().then([1], -1, ints(0)).rejected()
    yield op("Bincount", [1, 0], 2, floats(3)).rejected()
    yield each_dtype("DenseBincount", lambda dtype: [bins, const(5), sample(dtype, 2, 3)])
    for binary_output in (False, True):
        inputs = (bins, bins[0], bins[:0], bins.astype("int64"))
        yield together(op("DenseBincount", x, array(6, x.dtype.name), ints(0), binary_output=binary_output) for x in inputs)
    yield op("DenseBincount", [[0, -1]], 2, ints(0)).rejected()
    yield op("DenseBincount", ints(1, 1, 1, low=0), 2, ints(0)).rejected()

    name = "HistogramFixedWidth"
    yield each_dtype(name, lambda dtype: [ints(4, 5, dtype=dtype), array([1, 8], dtype), const(3)])
    yield op(name, edges()[:-1], [-1.0, 2.5], 7, dtype="int64")
    yield op(name, np.arange(11, dtype="float32") / 10, [0.0, 1.0], 10)
    yield op(name, floats(0), [0.0, 1.0], 2)
    yield op(name, [1.0], [1.0, 1.0], 2).rejected().then([1.0], [0.0, 1.0], 0).rejected().then([np.nan], [0.0, 1.0], 2).rejected()


def approximate_top_k() -> Iterator[Case]:
    def smallest_of_columns(x: tf.Tensor) -> list[tf.Tensor]:
        return [tf.sort(x, 0)[:2], tf.argsort(x, 0)[:2]]

    yield together(op("ApproxTopK", floats(3, 9), k=k) for k in (1, 4))
    yield op("ApproxTopK", floats(7, 3), k=2, reduction_dimension=0, is_max_k=False).answered_by(smallest_of_columns)
