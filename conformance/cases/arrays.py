"""Ops that cut, join, pad and reorder tensors."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from dtypes import EVERY, each_dtype, together
from harness import Case, array, bools, const, floats, graph, ints, op, sample

s = np.s_


def counting(*shape: int) -> np.ndarray:
    """Floats that all differ, so that no wrong move can go unseen."""
    return np.arange(1, 1 + np.prod(shape, dtype=int), dtype="float32").reshape(shape)


def cases() -> Iterator[Case]:
    yield from joining()
    yield from splitting()
    yield from slicing()
    yield from padding()
    yield from reordering()
    yield from blocks()


def joining() -> Iterator[Case]:
    yield each_dtype("ConcatV2", lambda dtype: [[sample(dtype, 2, 1), sample(dtype, 2, 3)], const(-1)])
    yield together(op("ConcatV2", [floats(2, 3, 2)] * 3, axis) for axis in (0, 1, const(-3), array(2, "int64")))
    yield op("ConcatV2", [floats(2, 0), floats(2, 3), floats(2, 0)], const(1))
    yield op("ConcatV2", [floats(0, 2), floats(0, 3)], const(1))
    yield op("ConcatV2", [floats(2, 3), floats(3, 3)], 1).rejected()
    yield op("ConcatV2", [floats(2, 3), floats(2)], 0).rejected()
    yield op("ConcatV2", [floats(2), floats(2)], 1).rejected()
    yield each_dtype("Concat", lambda dtype: [const(0), [sample(dtype, 1, 2), sample(dtype, 3, 2)]])
    yield each_dtype("Pack", lambda dtype: [[sample(dtype, 2), sample(dtype, 2)]], axis=1)
    yield together(op("Pack", [floats(2, 3), floats(2, 3)], axis=axis) for axis in (0, 2, -1, -3))
    yield together(op("Pack", values) for values in ([1.0], [1, 2, 3], [floats(0), floats(0)]))
    yield op("Pack", [floats(2), floats(3)]).rejected()
    yield each_dtype("Tile", lambda dtype: [sample(dtype, 2, 2), const([2, 3])], among=[d for d in EVERY if d != "uint16"])
    yield together(op("Tile", counting(2, 1, 3), times) for times in ([1, 1, 1], [2, 0, 1], array([1, 4, 2], "int64"), const([3, 2, 1])))
    yield op("Tile", floats(), ints(0))
    yield op("Tile", floats(2), [-1]).rejected()
    yield op("Tile", floats(2), [1, 1]).rejected()


def splitting() -> Iterator[Case]:
    yield each_dtype("Split", lambda dtype: [const(1), sample(dtype, 2, 4)], num_split=2)
    yield together(op("Split", axis, counting(3, 6, 3), num_split=3) for axis in (0, 1, const(-1)))
    yield together(op("Split", const(0), floats(size, 2), num_split=1) for size in (0, 2))
    yield op("Split", 0, floats(5), num_split=2).rejected()
    yield each_dtype("SplitV", lambda dtype: [sample(dtype, 2, 4), const([1, 3]), const(1)], num_split=2)
    for wrap in (array, const):
        yield together(op("SplitV", counting(5, 2), wrap(sizes), wrap(0), num_split=3) for sizes in ([1, -1, 2], [0, 5, 0], [2, 3, -1]))
    yield op("SplitV", floats(5), array([2, 3], "int64"), -1, num_split=2)
    for sizes in ([2, 2], [-1, -1], [7, -2], [6, -1]):
        yield op("SplitV", floats(5), sizes, 0, num_split=2).rejected()
    yield each_dtype("Unpack", lambda dtype: [sample(dtype, 2, 3)], num=2)
    yield together(op("Unpack", counting(3, 3, 3), num=3, axis=axis) for axis in (1, -1))
    yield op("Unpack", floats(2, 0), num=2)
    yield op("Unpack", floats(4, 3), num=2).rejected()


def indexed(x: np.ndarray, *indices: Any) -> Case:
    return graph(lambda x: [x[index] for index in indices], x, name="StridedSlice")


def slicing() -> Iterator[Case]:
    yield each_dtype("Slice", lambda dtype: [sample(dtype, 3, 4), const([1, 1]), const([2, -1])])
    for wrap in (array, const):
        boxes = (([0, 0, 0], [-1, -1, -1]), ([1, 2, 0], [1, 1, 4]), ([2, 0, 1], [0, 3, 2]))
        yield together(op("Slice", counting(2, 3, 4), wrap(begin), wrap(size)) for begin, size in boxes)
    yield op("Slice", counting(5), [1], const([2])).then(counting(5), [3]).then(counting(5), [4]).rejected()
    for begin, size in (([-1], [1]), ([0], [6]), ([0], [-2]), ([6], [-1]), ([0, 0], [1, 1])):
        yield op("Slice", floats(5), begin, size).rejected()

    yield each_dtype("StridedSlice", lambda dtype: [sample(dtype, 3, 4), const([0, 3]), const([3, 0]), const([2, -1])])
    x = counting(3, 4, 5)
    yield indexed(x, s[1], s[-1, 2], s[:, -2], s[1, 2, 3], s[..., 0], s[1, ..., -1], s[...])
    yield indexed(x, s[None], s[:, None, 1], s[..., None], s[None, ..., None, 2], s[1, None, ::2, None])
    yield indexed(x, s[1:], s[:-1], s[-2:, 1:3], s[:, ::2, 1::3], s[-9:9], s[2:1], s[5:], s[:, :0])
    yield indexed(x, s[::-1], s[:, 3:0:-1], s[..., ::-2], s[..., -1:-9:-3], s[..., 9::-4], s[0:2:-1], s[:, -9::-1])
    yield indexed(floats(0, 3), s[:, 1], s[::-1], s[1:], s[..., None])
    yield indexed(floats(), s[None], s[...])
    yield op("StridedSlice", counting(6), [1], [5], [2]).then(counting(6), [-1], [0], [-2]).then(counting(6), [0], [1], [0]).rejected()
    yield op("StridedSlice", counting(6), *(array([n], "int64") for n in (0, 2**63 - 1, 2**40)))
    yield graph(lambda x, i: x[:, i], x, 1, name="StridedSlice").then(x, -4).then(x, 4).rejected().then(x, -5).rejected()
    yield op("StridedSlice", floats(2), [0, 0], [1, 1], [1, 1]).rejected()
    yield op("StridedSlice", floats(2, 2), [0, 0], [1, 1], [1, 1], ellipsis_mask=3).rejected()

    update = "TensorStridedSliceUpdate"
    yield each_dtype(update, lambda dtype: [sample(dtype, 3, 4), const([0, 3]), const([3, 0]), const([2, -1]), sample(dtype, 2, 3)])
    yield op(update, x, [0, 1], [0, 2], [1, 1], floats(3, 4), ellipsis_mask=1, shrink_axis_mask=2)
    yield op(update, x, [0, 1], [0, 0], [1, 2], floats(1, 1, 4, 5), new_axis_mask=1, end_mask=2)
    yield together(op(update, x, [1], [3], [1], floats(*shape)) for shape in ((), (5,), (4, 1)))
    yield op(update, x, [1], [1], [1], floats(0, 4, 5))
    yield op(update, x, [1], [3], [1], floats(3, 4, 5)).rejected()


def padding() -> Iterator[Case]:
    yield each_dtype("Pad", lambda dtype: [sample(dtype, 2, 2), const([[1, 0], [2, 1]])])
    yield each_dtype("PadV2", lambda dtype: [sample(dtype, 2, 2), const([[0, 2], [1, 1]]), sample(dtype)])
    yield together(op("Pad", counting(*shape), ints(len(shape), 2, low=0, high=3)) for shape in ((), (3,), (0, 2), (2, 1, 2, 3)))
    yield op("Pad", floats(2), array([[1, 1]], "int64")).then(floats(2), [[-1, 1]]).rejected()
    yield op("Pad", floats(2, 2), [[1, 1]]).rejected()
    yield op("PadV2", floats(2), [[1, 1]], [1.0, 2.0]).rejected()
    for mode, most in (("REFLECT", 2), ("SYMMETRIC", 3)):
        yield each_dtype("MirrorPad", lambda dtype: [sample(dtype, 2, 3), const([[1, 0], [2, 1]])], mode=mode)
        yield together(op("MirrorPad", counting(3, 3, 3), wrap([[most, 1], [0, 0], [1, most]]), mode=mode) for wrap in (array, const))
        yield op("MirrorPad", floats(3), [[0, most + 1]], mode=mode).rejected()


def reordering() -> Iterator[Case]:
    for name in ("Transpose", "ConjugateTranspose"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 2, 3), const([1, 0])])
    orders = ([0, 1, 2, 3], [3, 2, 1, 0], [0, 2, 1, 3], [2, 0, 3, 1])
    for wrap in (array, const):
        yield together(op("Transpose", counting(2, 3, 1, 4), wrap(order)) for order in orders)
    yield together([op("Transpose", floats(0, 2), array([1, 0], "int64")), op("Transpose", floats(), ints(0))])
    for order in ([0, 0], [0, 2], [0]):
        yield op("Transpose", floats(2, 2), order).rejected()

    yield each_dtype("ReverseV2", lambda dtype: [sample(dtype, 2, 3), const([1])])
    yield together(op("ReverseV2", counting(2, 3, 2), axes) for axes in (ints(0), [0, -1], const([2, 1, 0]), array([1], "int64")))
    yield op("ReverseV2", floats(2, 0), [0, 1])
    yield op("ReverseV2", floats(2, 2), [0, -2]).rejected().then(floats(2, 2), [0, 2]).rejected()
    yield each_dtype("Reverse", lambda dtype: [sample(dtype, 2, 3), const([False, True])])
    yield op("Reverse", counting(2, 3, 2), [True, False, True]).then(counting(2, 3, 2), [False] * 3)
    yield op("Reverse", floats(2, 3), bools(1)).rejected()

    yield each_dtype("ReverseSequence", lambda dtype: [sample(dtype, 3, 4), array([4, 0, 2], "int64")], seq_dim=1)
    yield op("ReverseSequence", counting(4, 2, 3), [1, 3, 4], seq_dim=0, batch_dim=2)
    yield op("ReverseSequence", floats(2, 3), [1, 4], seq_dim=1).rejected().then(floats(2, 3), [-1, 0]).rejected()
    yield op("ReverseSequence", floats(2, 3), [1], seq_dim=1).rejected()
    yield op("ReverseSequence", floats(2, 3), [1, 1], seq_dim=0).rejected()

    yield each_dtype("Roll", lambda dtype: [sample(dtype, 2, 3), const(1), const(1)])
    moves = ((-7, 0), ([1, 2], [0, -1]), ([1, 1, 5], [1, 1, 2]), (array(4, "int64"), array(2, "int64")))
    yield together(op("Roll", counting(3, 4, 4), shift, axis) for shift, axis in moves)
    yield op("Roll", floats(0, 2), [1, 1], [0, 1])
    yield op("Roll", floats(2), 1, 1).rejected()
    yield op("Roll", floats(2, 2), [1], [0, 1]).rejected()


def blocks() -> Iterator[Case]:
    yield each_dtype("SpaceToDepth", lambda dtype: [sample(dtype, 1, 2, 4, 2)], block_size=2)
    yield each_dtype("DepthToSpace", lambda dtype: [sample(dtype, 1, 1, 2, 8)], block_size=2)
    yield op("SpaceToDepth", counting(2, 6, 3, 2), block_size=3).then(floats(0, 3, 3, 2)).then(floats(1, 4, 3, 2)).rejected()
    yield op("DepthToSpace", counting(2, 2, 1, 18), block_size=3).then(floats(0, 1, 1, 9)).then(floats(1, 1, 1, 10)).rejected()

    yield each_dtype("SpaceToBatch", lambda dtype: [sample(dtype, 1, 3, 2, 2), const([[1, 0], [1, 1]])], block_size=2)
    yield each_dtype("BatchToSpace", lambda dtype: [sample(dtype, 4, 2, 2, 1), const([[1, 0], [1, 1]])], block_size=2)
    yield each_dtype("SpaceToBatchND", lambda dtype: [sample(dtype, 1, 3, 2), const([2]), const([[1, 0]])])
    yield each_dtype("BatchToSpaceND", lambda dtype: [sample(dtype, 2, 2, 2), const([2]), const([[1, 0]])])
    for block, margins in (([3], [[2, 0]]), ([2, 3], [[0, 0], [1, 2]]), ([1, 2, 3], [[1, 0], [0, 1], [1, 0]])):
        for wrap in (array, const):
            yield op("SpaceToBatchND", counting(2, 4, 3, 2), wrap(block), wrap(margins))
            yield op("BatchToSpaceND", counting(12, 2, 2, 2), wrap(block, "int64"), wrap(margins, "int64"))
    for block, margins in (([2], [[0, 0]]), ([0], [[0, 0]]), ([2], [[-1, 0]])):
        yield op("SpaceToBatchND", floats(1, 3, 1), block, margins).rejected()
    for block, margins in (([3], [[0, 0]]), ([0], [[0, 0]]), ([2], [[-1, 0]]), ([2], [[2, 1]])):
        yield op("BatchToSpaceND", floats(2, 1, 1), block, margins).rejected()

    def atrous(x: tf.Tensor, weights: tf.Tensor) -> tf.Tensor:
        spread = tf.space_to_batch(x, [2, 2], [[2, 3], [2, 2]])
        return tf.batch_to_space(tf.nn.conv2d(spread, weights, 1, "VALID"), [2, 2], [[0, 1], [0, 0]])

    yield graph(atrous, floats(1, 5, 4, 2), const(floats(3, 3, 2, 3))).then(floats(2, 5, 4, 2))
