"""Tensor lists and TensorArrays, one op at a time and in loops."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorflow.core.framework import attr_value_pb2, tensor_pb2, types_pb2

from harness import Case, array, const, floats, graph, ints, sample

raw = tf.raw_ops
Tensor = tf.Tensor
ANY_SHAPE = -1


def listed(x: Tensor, shape: Any = ANY_SHAPE) -> Tensor:
    return raw.TensorListFromTensor(tensor=x, element_shape=shape)


def reserved(length: Any, shape: Any = ANY_SHAPE, dtype: tf.DType = tf.float32) -> Tensor:
    return raw.TensorListReserve(element_shape=shape, num_elements=length, element_dtype=dtype)


def stacked(items: Tensor, shape: Any = ANY_SHAPE, dtype: tf.DType = tf.float32, length: int = -1) -> Tensor:
    return raw.TensorListStack(input_handle=items, element_shape=shape, element_dtype=dtype, num_elements=length)


def put(items: Tensor, index: Any, item: Tensor, grow: bool = False) -> Tensor:
    return raw.TensorListSetItem(input_handle=items, index=index, item=item, resize_if_index_out_of_bounds=grow)


def get(items: Tensor, index: Any, shape: Any = ANY_SHAPE, dtype: tf.DType = tf.float32) -> Tensor:
    return raw.TensorListGetItem(input_handle=items, index=index, element_shape=shape, element_dtype=dtype)


def pushed(*items: Tensor, limit: int = -1) -> Tensor:
    result = raw.EmptyTensorList(element_shape=ANY_SHAPE, max_num_elements=limit, element_dtype=tf.float32)
    for item in items:
        result = raw.TensorListPushBack(input_handle=result, tensor=item)
    return result


def set_and_get(x: Tensor, i: Tensor, item: Tensor) -> Any:
    before = listed(x)
    after = put(before, i, item)
    return stacked(after, dtype=x.dtype), get(before, i, dtype=x.dtype), raw.TensorListLength(input_handle=after)


def unset_items_are_zeros(length: Tensor, i: Tensor, item: Tensor) -> Any:
    items = put(reserved(length, [-1]), i, item)
    return stacked(items), get(items, 0)


def set_past_the_end(i: Tensor, item: Tensor) -> Tensor:
    return stacked(put(reserved(2), i, item, grow=True))


def push_and_pop(x: Tensor, y: Tensor) -> Any:
    rest, last = raw.TensorListPopBack(input_handle=pushed(x, y, x * 2), element_shape=ANY_SHAPE, element_dtype=tf.float32)
    return last, get(rest, 1), raw.TensorListLength(input_handle=rest)


def pop_from_empty(x: Tensor) -> Tensor:
    return raw.TensorListPopBack(input_handle=listed(x), element_shape=[2], element_dtype=tf.float32)[1]


def resize(x: Tensor, first: Tensor, second: Tensor) -> Tensor:
    items = raw.TensorListResize(input_handle=listed(x, [2]), size=first)
    return stacked(raw.TensorListResize(input_handle=items, size=second))


def element_shape(x: Tensor, shape: Tensor) -> Any:
    return [raw.TensorListElementShape(input_handle=listed(x, shape), shape_type=dtype) for dtype in (tf.int32, tf.int64)]


def gather(x: Tensor, indices: Tensor) -> Tensor:
    return raw.TensorListGather(input_handle=listed(x, [2]), indices=indices, element_shape=ANY_SHAPE, element_dtype=tf.float32)


def scatter(x: Tensor, indices: Tensor) -> Tensor:
    return stacked(raw.TensorListScatter(tensor=x, indices=indices, element_shape=ANY_SHAPE))


def scatter_v2(x: Tensor, indices: Tensor, length: Tensor) -> Tensor:
    return stacked(raw.TensorListScatterV2(tensor=x, indices=indices, element_shape=[2], num_elements=length))


def scatter_into(x: Tensor, rows: Tensor, indices: Tensor) -> Tensor:
    return stacked(raw.TensorListScatterIntoExistingList(input_handle=listed(x), tensor=rows, indices=indices))


def split_and_concat(x: Tensor, lengths: Tensor) -> Any:
    items = raw.TensorListSplit(tensor=x, element_shape=[-1, 2], lengths=lengths)
    return get(items, 1), raw.TensorListConcat(input_handle=items, element_dtype=tf.float32)


def concat_with_unset(item: Tensor, lengths: Tensor) -> Any:
    return raw.TensorListConcatV2(
        input_handle=put(reserved(3), 1, item), element_shape=[-1, 2], leading_dims=lengths, element_dtype=tf.float32
    )


def constant_list(i: Tensor) -> Any:
    """TensorFlow's constant folding leaves these. The metadata says: item 1 is unset, float32, no limit, shape [2]."""
    value = tensor_pb2.TensorProto(dtype=types_pb2.DT_VARIANT, tensor_shape={})
    metadata = bytes([1, 1, types_pb2.DT_FLOAT, *[0xFF] * 9, 1]) + tf.TensorShape([2]).as_proto().SerializeToString()
    items = [tf.make_tensor_proto(item) for item in ([1.0, 2.0], [3.0, 4.0])]
    value.variant_val.add(type_name="tensorflow::TensorList", metadata=metadata, tensors=items)
    attributes = {"value": attr_value_pb2.AttrValue(tensor=value), "dtype": attr_value_pb2.AttrValue(type=types_pb2.DT_VARIANT)}
    constant = tf.compat.v1.get_default_graph().create_op("Const", [], [tf.variant], attrs=attributes).outputs[0]
    return get(constant, i), stacked(constant)


def list_cases() -> Iterator[Case]:
    for dtype in ("float32", "float16", "int64", "bool", "string", "complex64"):
        yield graph(set_and_get, sample(dtype, 3, 2), 1, sample(dtype, 2))
    yield graph(set_and_get, floats(3), 2, floats()).then(floats(3), 3, floats()).rejected().then(floats(3), -1, floats()).rejected()
    yield graph(set_and_get, floats(3, 2), 1, floats(3)).rejected()
    yield graph(set_and_get, floats(3, 0), 1, floats(0))
    yield graph(unset_items_are_zeros, 3, 1, floats(2)).then(5, 4, floats(3)).then(-1, 0, floats(2)).rejected()
    yield graph(unset_items_are_zeros, const(3), 2, floats(2))
    yield graph(lambda n: stacked(reserved(n), [2, 3]), 2, name="stack_of_unset").then(0)
    yield graph(lambda n: stacked(reserved(n), [-1, 3]), 2, name="stack_of_unset").rejected()
    yield graph(lambda x: stacked(listed(x), length=3), floats(3, 2), name="stated_length").then(floats(4, 2)).rejected()
    yield graph(lambda x: stacked(put(reserved(2, [3]), 0, x)), floats(2), name="item_of_another_shape").rejected()
    yield graph(set_past_the_end, 1, floats(2)).then(4, floats(2))
    yield graph(push_and_pop, floats(2), floats(3, 1))
    yield graph(lambda x: stacked(pushed(x, x, limit=2)), floats(2), name="push_to_the_limit")
    yield graph(lambda x: stacked(pushed(x, x, x, limit=2)), floats(2), name="push_to_the_limit").rejected()
    yield graph(pop_from_empty, floats(1, 2)).then(floats(0, 2)).rejected()
    yield graph(resize, floats(3, 2), 1, 4).then(floats(3, 2), 5, 2).then(floats(3, 2), 0, 0).then(floats(3, 2), -1, 1).rejected()
    yield graph(element_shape, floats(3, 2, 4), [2, -1])
    for shape in ([2, -1], -1):
        yield graph(element_shape, floats(3, 2, 4), const(shape))
    yield graph(gather, floats(3, 2), [2, 0, 2]).then(floats(3, 2), []).then(floats(3, 2), [3]).rejected()
    yield graph(gather, floats(3, 2), const([0, 1, 2]))
    yield graph(scatter, floats(2, 2), [3, 1]).then(floats(2, 2), [0, -1]).rejected()
    yield graph(scatter_v2, floats(2, 2), [2, 0], 5).then(floats(2, 2), [2, 0], -1)
    yield graph(scatter_v2, floats(2, 2), const([0, 1]), const(2))
    yield graph(scatter_into, floats(3, 2), floats(2, 2), [1, 3])
    yield graph(split_and_concat, floats(5, 2), array([2, 3, 0], "int64")).then(floats(5, 2), [2, 2, 2]).rejected()
    yield graph(concat_with_unset, floats(3, 2), array([1, 3, 2], "int64"))
    yield graph(constant_list, 2).then(1)


def scan(x: Tensor) -> Tensor:
    return tf.scan(lambda total, row: total * 0.5 + row, x)


def map_rows(x: Tensor) -> Any:
    return tf.map_fn(lambda row: (tf.reduce_max(row), row * 2), x, fn_output_signature=(tf.float32, tf.float32))


def map_within_map(x: Tensor) -> Tensor:
    return tf.map_fn(lambda row: tf.map_fn(tf.square, row), x)


def fibonacci(x: Tensor) -> Tensor:
    start = tf.TensorArray(tf.float32, 6, clear_after_read=False).write(0, x).write(1, x)
    return tf.while_loop(lambda i, _: i < 6, lambda i, a: (i + 1, a.write(i, a.read(i - 1) + a.read(i - 2))), [2, start])[1].stack()


def collect_until(x: Tensor) -> Any:
    def step(x: Tensor, items: tf.TensorArray) -> Any:
        return x * 2, items.write(items.size(), x)

    items = tf.while_loop(lambda x, _: tf.reduce_sum(x) < 50, step, [x, tf.TensorArray(tf.float32, 0, dynamic_size=True)])[1]
    return items.stack(), items.size()


def items_of_many_lengths(n: Tensor) -> Tensor:
    start = tf.TensorArray(tf.int32, n, infer_shape=False)
    return tf.while_loop(lambda i, _: i < n, lambda i, a: (i + 1, a.write(i, tf.range(i))), [0, start])[1].concat()


def write_in_a_branch(x: Tensor, p: Tensor) -> Tensor:
    start = tf.TensorArray(tf.float32, 2, element_shape=[3])
    return tf.cond(p, lambda: start.write(0, x), lambda: start.write(1, -x)).stack()


def write_out_of_range(i: Tensor, x: Tensor) -> Tensor:
    return tf.TensorArray(tf.float32, 2, element_shape=[3]).write(i, x).stack()


def scatter_gather_split(x: Tensor, order: Tensor) -> Any:
    rows = tf.TensorArray(tf.float32, 3).scatter(order, x)
    parts = tf.TensorArray(tf.float32, 2, infer_shape=False).split(x, [1, 2])
    result = rows.gather([2, 0]), parts.read(1)
    with tf.control_dependencies(result), tf.control_dependencies([rows.close()]):
        return tf.identity_n(result)


def array_cases() -> Iterator[Case]:
    yield graph(scan, floats(4, 3))
    yield graph(scan, floats(4, 3)).then(floats(1, 3))
    yield graph(map_rows, floats(3, 2))
    yield graph(lambda x: tf.map_fn(lambda text: text + "!", x), sample("string", 3), name="map_strings")
    yield graph(map_within_map, floats(2, 3, 2))
    yield graph(lambda x: tf.foldr(lambda total, row: total * 2 + row, x), ints(4, 2), name="fold")
    yield graph(fibonacci, floats(2))
    yield graph(collect_until, [1.0, 2.0]).then([20.0, 1.0])
    yield graph(items_of_many_lengths, 4).then(2)
    yield graph(write_in_a_branch, floats(3), True).then(floats(3), False)
    yield graph(write_out_of_range, 1, floats(3)).then(2, floats(3)).rejected()
    yield graph(scatter_gather_split, floats(3, 2), [1, 2, 0])


def cases() -> Iterator[Case]:
    yield from list_cases()
    yield from array_cases()
    yield from (case.frames() for case in array_cases())
