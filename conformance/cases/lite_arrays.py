"""LiteRT's ops that move, pick and reduce elements."""

import itertools
from collections.abc import Iterator

import numpy as np

from harness import bools, floats, ints
from lite.case import LiteCase, builtin, network
from lite.tensors import BYTES, FORMS, Tensor, fixed, given, result, values, weights
from lite.writer import Operator, Subgraph

INT32, INT64, FLOAT = result("int32"), result("int64"), result("float32")
INT32_CODE, INT64_CODE = 2, 4


def cases() -> Iterator[LiteCase]:
    for form in FORMS:
        yield from moves(form)
        yield from picks(form)
        yield from reductions(form)
    yield from shapes()
    yield from indexing()
    yield from lookups()
    yield from totals()


def moves(form: str) -> Iterator[LiteCase]:
    x = values(form, 2, 3, 4, low=-1, high=3)
    paddings = fixed([[0, 1], [2, 0], [1, 1]])
    yield builtin("RESHAPE", [x, fixed([4, -1])])
    yield builtin("SQUEEZE", [x.like(1, 3, 1)], squeeze_dims=[-1])
    yield builtin("EXPAND_DIMS", [x, fixed(-1)])
    yield builtin("TRANSPOSE", [x, fixed([2, 0, 1])])
    yield builtin("CONCATENATION", [x, x.like(2, 1, 4)], axis=-2)
    yield builtin("PACK", [x, x.like(2, 3, 4)], values_count=2, axis=1)
    yield builtin("UNPACK", [x], x, x, x, num=3, axis=1)
    yield builtin("SPLIT", [fixed(2), x], x, x, num_splits=2)
    yield builtin("SPLIT_V", [x, fixed([1, -1]), fixed(1)], x, x, num_splits=2)
    yield builtin("SLICE", [x, fixed([0, 1, 1]), fixed([-1, 2, 2])])
    yield builtin("STRIDED_SLICE", [x, fixed([1, 0, -1]), fixed([2, 0, 0]), fixed([1, 2, -1])], end_mask=2, shrink_axis_mask=1)
    yield builtin("PAD", [x, paddings])
    yield builtin("PADV2", [x, paddings, x.like().constant()])
    yield builtin("MIRROR_PAD", [x, paddings], mode=0)
    yield builtin("MIRROR_PAD", [x, paddings], mode=1)
    yield builtin("REVERSE_V2", [x, fixed([1])])
    yield builtin("BROADCAST_TO", [x.like(3, 1), fixed([2, 3, 4])], version=2)
    yield builtin("DILATE", [x, fixed([1, 2, 3]), x.like().constant()])
    if form != "int16":
        yield builtin("TILE", [x, fixed([2, 1, 2])])
        yield builtin("MATRIX_DIAG", [x])
        yield builtin("MATRIX_SET_DIAG", [x, x.like(2, 3)])
    if form != "int8":
        yield builtin("REVERSE_SEQUENCE", [x, given([3, 2])], seq_dim=2, batch_dim=0)
    if form != "uint8":
        yield builtin("FILL", [given([2, 3]), x.like()], x)
    if form in ("float32", "int8"):
        yield builtin("DYNAMIC_UPDATE_SLICE", [x, x.like(1, 2, 2), given([1, 5, -1])])


def picks(form: str) -> Iterator[LiteCase]:
    x = values(form, 3, 4, 5)
    yield builtin("GATHER", [x, given([[3, 0], [1, 1]])], axis=1)
    yield builtin("GATHER", [x, given([[3, 0], [1, 1], [4, 2]], "int64")], axis=-1, batch_dims=1)
    yield builtin("GATHER_ND", [x, given([[2, 3], [0, 1]])])
    yield builtin("TOPK_V2", [x, fixed(3)], x, INT32)
    if form != "int16":
        yield builtin("ARG_MAX", [x, fixed(1)], INT32, output_type=INT32_CODE)
        yield builtin("ARG_MIN", [x, fixed([-1])], INT64, output_type=INT64_CODE)
        yield builtin("SCATTER_ND", [given([[3], [0]]), x.like(2, 2), fixed([5, 2])], x)
        yield builtin("SPARSE_TO_DENSE", [given([[1, 2], [0, 0]]), fixed([2, 3]), x.like(2), x.like()], x)


def reductions(form: str) -> Iterator[LiteCase]:
    for axes, keep in [([1, 2], True), ([-1], False), ([0, 2, -2], False)]:
        x, along = values(form, 2, 7, 5, 6, low=-1, high=3), fixed(axes)
        yield builtin("MEAN", [x, along], result(form, 0, 2), keep_dims=keep)
        yield builtin("MEAN", [x, along], keep_dims=keep)
        yield builtin("REDUCE_MAX", [x, along], keep_dims=keep)
        yield builtin("REDUCE_MIN", [x, along], keep_dims=keep)
        if form == "int16":
            yield builtin("SUM", [x.holding(np.asarray(x.value) // 64), along], keep_dims=keep)
        elif form == "int8":
            total = builtin("SUM", [x, along], result(form, -5, 50), keep_dims=keep)
            yield total.by_default_kernels().differs(1, "the reference kernel reads int8 as uint8; Skerry rounds as it does for uint8")
        else:
            yield builtin("SUM", [x, along], result(form, -5, 50), keep_dims=keep)
    if form != "uint8":
        yield builtin("REDUCE_PROD", [values(form, 20, 3), fixed([1])], result(form, -6, 6))
        yield builtin("REDUCE_PROD", [values(form, 2, 20, 2), fixed([0, 2])], result(form, -6, 6), keep_dims=True)


def shapes() -> Iterator[LiteCase]:
    x = given(floats(2, 3, 4))
    yield builtin("RESHAPE", [x], new_shape=[6, 4])
    yield builtin("RESHAPE", [x, given([3, 8])])
    yield builtin("RESHAPE", [given([1.5])], new_shape=[0])
    yield builtin("RESHAPE", [x, fixed([5, 5])]).rejected()
    yield builtin("SQUEEZE", [given(floats(1, 3, 1))])
    yield builtin("EXPAND_DIMS", [x, given([1])])
    yield builtin("TRANSPOSE", [x, fixed([-1, 0, 1])])
    yield builtin("TRANSPOSE", [x, given([1, 2, 0])])
    yield builtin("SHAPE", [x], INT32, out_type=INT32_CODE)
    yield builtin("SHAPE", [values("int8", 2, 3)], INT64, out_type=INT64_CODE)
    yield builtin("RANK", [x], INT32)
    yield builtin("ZEROS_LIKE", [x])
    yield builtin("BROADCAST_ARGS", [given([2, 1, 3]), given([4, 1])])
    yield builtin("RANGE", [given(2), given(11), given(3)])
    yield builtin("RANGE", [fixed(1.0), given(-1.0), fixed(-0.5)])
    yield builtin("CONCATENATION", [values("uint8", 2, 60), values("uint8", 2, 60, low=-1)], result("uint8"), axis=1)
    yield builtin("CONCATENATION", [given(floats(2, 3)), fixed(floats(0, 3))], axis=0)
    yield builtin("PAD", [x, given([[0, 1], [2, 0], [1, 1]], "int64")])
    yield builtin("STRIDED_SLICE", [x, fixed([0, 0, 1]), fixed([0, 0, 3]), fixed([1, 1, 1])], ellipsis_mask=2, new_axis_mask=1)
    yield builtin("STRIDED_SLICE", [x, given([1, -2, 1]), fixed([1, 2, 2]), fixed([1, 1, 1])], offset=True)
    yield builtin("TILE", [given(["a", "bc"]), fixed([2])])


def indexing() -> Iterator[LiteCase]:
    yield builtin("GATHER", [fixed(["isle", "", "skerry"]), given([2, 1, 0])])
    yield builtin("GATHER", [given(floats(3)), given([3])]).rejected()
    yield builtin("GATHER", [given(floats(3)), given([-1])]).rejected()
    for dtype in ("int8", "int4"):
        table, rows, y = weights(dtype, 5, 4), given([4, 1]), result("float32")
        taken = Tensor(dtype, None, table.scales, table.zero_points)
        yield network("GATHER", Subgraph([rows], [Operator("GATHER", [table, rows], [taken]), Operator("DEQUANTIZE", [taken], [y])], [y]))
    table, whole = weights("int8", 5, 4, axis=0), result("float32")
    yield network("GATHER", Subgraph([rows], [Operator("DEQUANTIZE", [table], [whole]), Operator("GATHER", [whole, rows], [y])], [y]))
    yield builtin("ONE_HOT", [given([0, 2, -1, 5]), fixed(3), fixed(2.0), fixed(-1.0)], FLOAT, axis=-1)
    yield builtin("ONE_HOT", [given([[0, 2]]), fixed([3]), fixed(1), fixed(0)], INT32, axis=0)
    yield builtin("WHERE", [given(bools(3, 4))], INT64)
    yield builtin("WHERE", [given([0.0, 1.5, -2.0])], INT64)
    yield builtin("UNIQUE", [given([3, 1, 3, 2, 1])], INT32, INT32, idx_out_type=INT32_CODE)
    yield builtin("UNIQUE", [given([0.5, 1.5, 0.5])], FLOAT, INT64, idx_out_type=INT64_CODE)
    yield builtin("TOPK_V2", [given([1, 3, 3, 2, 3]), given(4)], INT32, Tensor("int16"))
    yield builtin("SPARSE_TO_DENSE", [given([3, 1]), fixed([5]), given([2.0, 4.0]), given(-1.0)], FLOAT)


def lookups() -> Iterator[LiteCase]:
    rows = given([4, 0, 4, 2])
    yield builtin("EMBEDDING_LOOKUP", [rows, weights("float32", 5, 2, 3)], FLOAT)
    yield builtin("EMBEDDING_LOOKUP", [given([5]), weights("float32", 5, 2)], FLOAT).rejected()
    for dtype, axis in itertools.product(("int8", "int4"), (None, 0)):
        yield builtin("EMBEDDING_LOOKUP", [rows, weights(dtype, 5, 6, axis=axis)], FLOAT)
    for form in BYTES:
        table = values(form, 5, 3).constant()
        yield builtin("EMBEDDING_LOOKUP", [rows, table], table)
    yield builtin("EMBEDDING_LOOKUP", [rows, weights("int2", 5, 8, axis=0)], FLOAT).newer()
    blocks = weights("int4", 5, 64)
    blocks.block_scales = floats(5, 2, dtype="float16", low=0.1)
    yield builtin("EMBEDDING_LOOKUP", [rows, blocks], FLOAT).newer()
    for table in (weights("float32", 3, 2), fixed(["a", "b", "c"])):
        yield builtin("HASHTABLE_LOOKUP", [given([7, -5, 8, 99, -9]), fixed([-5, 2, 7]), table], table, Tensor("uint8"))
    for combiner in range(3):
        sparse = [given([1, 3, 0]), given([[0, 0, 0], [2, 1, 0], [2, 1, 1]]), given([3, 2, 2]), given([1.0, 2.0, 4.0])]
        yield builtin("EMBEDDING_LOOKUP_SPARSE", [*sparse, weights("float32", 4, 3, 2)], FLOAT, combiner=combiner)


def totals() -> Iterator[LiteCase]:
    x = given(floats(4, 3))
    for name in ("REDUCE_ANY", "REDUCE_ALL"):
        yield builtin(name, [given(bools(6, 2)), fixed([1])])
    for name in ("MEAN", "SUM", "REDUCE_PROD", "REDUCE_MAX"):
        yield builtin(name, [given(ints(3, 4)), given([1])])
    yield builtin("SUM", [x, fixed([], "int32")])
    yield builtin("SUM", [x, fixed([2])]).rejected()
    for exclusive, reverse in itertools.product((False, True), repeat=2):
        yield builtin("CUMSUM", [x, fixed(0)], exclusive=exclusive, reverse=reverse)
    yield builtin("SEGMENT_SUM", [x, given([0, 0, 1, 2])])
    for name, data in itertools.product(("SUM", "PROD", "MAX", "MIN"), (x, given(ints(4, 3)))):
        yield builtin(f"UNSORTED_SEGMENT_{name}", [data, given([2, 0, 2, -1]), fixed([4])])
