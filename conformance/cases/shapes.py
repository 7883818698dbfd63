"""Ops that read a shape, change one, make a tensor from one, or compute with axes and coordinates."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from dtypes import each_dtype, together
from harness import Case, array, const, floats, graph, ints, op, sample


def cases() -> Iterator[Case]:
    yield from reading()
    yield from reshaping()
    yield from filling()
    yield from ranges()
    yield from coordinates()
    yield from shape_arithmetic()


def reading() -> Iterator[Case]:
    inputs = (floats(), ints(2, 0, 3), sample("string", 2, 3))
    yield together(op("Rank", x) for x in inputs)
    for out_type in ("int32", "int64"):
        for name in ("Shape", "Size"):
            yield together(op(name, x, out_type=out_type) for x in inputs)
        yield op("ShapeN", [floats(), floats(2, 3)], out_type=out_type)


def reshaping() -> Iterator[Case]:
    yield each_dtype("Reshape", lambda dtype: [sample(dtype, 2, 3), const([3, -1])])
    for before, after in (((2, 3), [6]), ((1, 1), ints(0)), ((), [1, -1]), ((0, 3), [-1, 3]), ((0, 3), [0, -1]), ((0,), [5, 0])):
        yield together(op("Reshape", floats(*before), wrap(after)) for wrap in (array, const))
    yield op("Reshape", floats(2, 3), array([3, 2], "int64")).then(floats(2, 3), [1, 6])
    for shape in ([7], [4, -1], [-1, -1], [-2, -3], [0, -1]):
        yield op("Reshape", floats(2, 3), shape).rejected()
    yield each_dtype("ExpandDims", lambda dtype: [sample(dtype, 2), const(0)])
    yield together(op("ExpandDims", floats(2, 3), axis) for axis in (0, 2, -1, -3, [1], const(-2), array(1, "int64")))
    yield op("ExpandDims", floats(2, 3), 3).rejected()
    yield each_dtype("Squeeze", lambda dtype: [sample(dtype, 1, 2, 1)])
    yield together(op("Squeeze", floats(1, 2, 1, 1), axis=axes) for axes in ([0], [-1, 2], [0, 0]))
    yield op("Squeeze", floats(1, 2), axis=[1]).rejected()
    yield op("Squeeze", floats(1, 2), axis=[2]).rejected()


def filling() -> Iterator[Case]:
    yield each_dtype("Fill", lambda dtype: [const([2, 3]), sample(dtype)])
    yield together(op("Fill", shape, 1.5) for shape in (ints(0), [0, 2], array([2], "int64")))
    yield op("Fill", [2, -1], 1.5).rejected()
    for name in ("ZerosLike", "OnesLike"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 2, 3)])
        yield op(name, np.float32("nan"))
    yield together(op("Empty", [2, 3], dtype=dtype, init=True) for dtype in ("float32", "int64", "bool", "string"))
    yield op("Empty", const([2, 3]), dtype="float32").random()
    yield each_dtype("BroadcastTo", lambda dtype: [sample(dtype, 3, 1), const([2, 3, 2])])
    yield together(op("BroadcastTo", floats(*before), after) for before, after in (((), [2]), ((1,), [2, 0]), ((2,), array([2], "int64"))))
    yield op("BroadcastTo", floats(2), [3]).rejected()
    yield op("BroadcastTo", floats(1, 2), [2]).rejected()
    yield each_dtype("OneHot", lambda dtype: [[0, 2, -1, 3], const(3), sample(dtype), sample(dtype)])
    yield together(op("OneHot", ints(2, 3, low=-1, high=5), 4, 1.0, -1.0, axis=axis) for axis in (-1, 0, 1, 2))
    yield together(op("OneHot", array([1, 255], dtype), const(258), const(True), const(False)) for dtype in ("uint8", "int64"))
    yield together(op("OneHot", indices, depth, 1, 0) for indices, depth in ((1, 3), (ints(0), 2), ([1], 0)))
    yield op("OneHot", [1], -1, 1, 0).rejected()
    yield op("OneHot", [1], 2, 1, 0, axis=2).rejected()


def ranges() -> Iterator[Case]:
    yield each_dtype("Range", lambda dtype: [array(1, dtype), array(8, dtype), array(2, dtype)])
    for bounds in ((5, -3, -3), (2, 2, 1), (0.0, 1.0, 0.1), (0.0, 0.3, 0.1), (1.0, -1.0, -0.3), (-(2**31), 2**31 - 1, 2**30)):
        yield together(op("Range", *map(wrap, bounds)) for wrap in (array, const))
    yield op("Range", 0, 3, 1).then(0, 5, 2).then(0, 3, 0).rejected().then(3, 0, 1).rejected().then(0, 3, -1).rejected()
    yield op("Range", 0.0, np.float32("inf"), 1.0).rejected()
    yield each_dtype("LinSpace", lambda dtype: [array(1, dtype), array(-2.2, dtype), const(7)])
    yield op("LinSpace", 1.0, 2.0, 1).then(1.0, 2.0, 2).then(1.0, 2.0, 0).rejected()


def coordinates() -> Iterator[Case]:
    pairs = (([2, 1, 3], [4, 1]), ([1, 3], [1, 3]), (ints(0), [2, 1]), ([0, 1], [1, 1, 5]), ([1], [1, 1]), (ints(0), ints(0)))
    for name in ("BroadcastArgs", "BroadcastGradientArgs"):
        for wrap in (array, const):
            yield together(op(name, wrap(a), wrap(b)) for a, b in pairs)
        yield op(name, array([2, 1], "int64"), array([3], "int64"))
        yield op(name, [2, 3], [2]).rejected()
    yield together(op("ConcatOffset", axis, [[2, 3, 4], [2, 5, 4], [2, 1, 4]]) for axis in (1, const(-2)))
    yield op("ConcatOffset", 0, [[2, 3], [2, 5]]).rejected()
    yield op("ConcatOffset", 2, [[2, 3], [2, 3]]).rejected()
    for source, target in (("NHWC", "NCHW"), ("NCHW", "NHWC"), ("HWNC", "NCHW"), ("NDHWC", "NCDHW"), ("NHWC", "NWHC")):
        rank, formats = len(source), {"src_format": source, "dst_format": target}
        yield together(op("DataFormatDimMap", np.arange(-rank, rank, dtype=dtype), **formats) for dtype in ("int32", "int64"))
        yield together(op("DataFormatVecPermute", ints(*shape), **formats) for shape in ((rank,), (rank, 2), (rank - 2,), (rank - 2, 2)))
    yield op("DataFormatVecPermute", ints(3)).rejected()
    yield op("DataFormatDimMap", 1, src_format="NHWC", dst_format="NHWX").rejected()
    yield each_dtype("UnravelIndex", lambda dtype: [array([0, 7, 23], dtype), array([2, 3, 4], dtype)])
    yield op("UnravelIndex", 5, [3, 2]).then(6, [3, 2]).rejected().then(0, [3, 0]).rejected()
    yield each_dtype("InvertPermutation", lambda dtype: [array([3, 0, 2, 1], dtype)])
    yield op("InvertPermutation", ints(0))
    yield op("InvertPermutation", [1, 0]).then([1, 1]).rejected().then([0, 2]).rejected().then([-1, 0]).rejected()


def shape_arithmetic() -> Iterator[Case]:
    def split_heads(x: tf.Tensor) -> tf.Tensor:
        batch, length, width = tf.unstack(tf.shape(x), 3)
        return tf.transpose(tf.reshape(x, [batch, length, 2, width // 2]), [0, 2, 1, 3])

    def flatten_leading(x: tf.Tensor) -> tf.Tensor:
        return tf.reshape(x, tf.concat([[tf.reduce_prod(tf.shape(x)[:-1])], tf.shape(x)[-1:]], 0))

    def causal_mask(x: tf.Tensor) -> tf.Tensor:
        positions = tf.range(tf.shape(x)[1])
        return tf.cast(positions[:, None] >= positions, tf.float32)

    def reversed_axes(x: tf.Tensor) -> tf.Tensor:
        return tf.transpose(x, tf.math.invert_permutation(tf.range(tf.rank(x) - 1, -1, -1)))

    for function in (split_heads, flatten_leading, causal_mask, reversed_axes):
        yield graph(function, floats(2, 3, 4)).then(floats(1, 5, 4)).then(floats(0, 2, 4))
