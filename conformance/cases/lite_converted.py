"""Whole .tflite models: control flow, state, signatures and compact weights."""

import itertools
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras

from harness import array, floats, rng
from lite.case import LiteCase
from lite.convert import case_of, convert, converted
from lite.networks import Network


def cases() -> Iterator[LiteCase]:
    tf_keras.utils.set_random_seed(0)
    yield from control_flow()
    yield from state()
    yield from compact_weights()
    yield from recurrent_layers()
    for network, form in itertools.product(map(Network, range(6)), ("float32", "int8")):
        yield converted(network, network.feed, form=form)


def control_flow() -> Iterator[LiteCase]:
    def branches(x: tf.Tensor) -> tf.Tensor:
        return tf.cond(tf.reduce_sum(x) > 0, lambda: x * 2, lambda: tf.tanh(x[:1]))

    def growing_loop(x: tf.Tensor) -> tf.Tensor:
        return tf.while_loop(lambda x: tf.size(x) < 20, lambda x: [tf.concat([x, x + 1], 0)], [x], [tf.TensorShape([None])])[0]

    def running_totals(x: tf.Tensor) -> tf.Tensor:
        return tf.scan(lambda total, row: total * 0.5 + row, x)

    def reshaping(x: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(tf.reshape(tf.nn.conv2d(x, np.ones((2, 2, 3, 2), np.float32), 2, "SAME"), [tf.shape(x)[0], -1]))

    yield converted(branches, array([1.0, 2.0])).then(array([-1.0, -2.0]))
    yield converted(growing_loop, floats(3))
    yield converted(running_totals, floats(5, 3))
    yield converted(reshaping, floats(1, 4, 4, 3), free_axes=3).then(floats(3, 5, 2, 3))


def saved(module: Any, form: str = "float32", samples: Any = (), **signatures: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, signatures)
        return convert(tf.lite.TFLiteConverter.from_saved_model(folder), form, samples)


def state() -> Iterator[LiteCase]:
    def traced(function: Any, dtype: tf.DType = tf.float32) -> Any:
        return tf.function(function, autograph=False).get_concrete_function(tf.TensorSpec([3], dtype, "x"))

    module, x = tf.Module(), floats(3)
    module.total = tf.Variable(floats(3))
    add, scale = (
        traced(lambda x: module.total.assign_add(x) * 1.0),
        traced(lambda x: {"scaled": module.total * x, "least": tf.reduce_min(x)}),
    )
    shared = case_of("shared_variable", "float32", saved(module, add=add, scale=scale), [x])
    yield shared.then(x, signature="scale").then(floats(3), signature="add").then(x, signature="scale")

    module = tf.Module()
    module.ids = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["isle", "reef"], array([4, 7], "int64")), -1)
    module.words = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(array([4, 7], "int64"), ["ö", "rev"]), "?")
    look_up = traced(lambda x: (module.ids[x], module.words[module.ids[x]], module.ids.size()), tf.string)
    yield case_of("tables", "float32", saved(module, serving_default=look_up), [array(["reef", "sea", "isle"])]).repeated(2)


def compact_weights() -> Iterator[LiteCase]:
    def pruned(*shape: int) -> np.ndarray:
        return floats(*shape) * (rng.random((*shape[:-2], shape[-2] // 4, shape[-1])) < 0.2).repeat(4, -2)

    table, filters, matrix = floats(40, 32), pruned(1, 1, 32, 32), pruned(32, 36)

    def embedded(ids: tf.Tensor) -> tf.Tensor:
        return tf.matmul(tf.reduce_mean(tf.nn.conv2d(tf.gather(table, ids), filters, 1, "SAME"), [1, 2]), matrix)

    def dense(x: tf.Tensor) -> tf.Tensor:
        return tf.nn.softmax(tf.matmul(tf.nn.leaky_relu(x), matrix) * 0.3)

    ids = array([[[3, 39], [0, 3]]])
    for form in ("float16", "dynamic-range"):
        yield converted(embedded, ids, form=form)
    yield converted(embedded, ids, form="sparse").by_default_kernels()
    yield converted(dense, floats(2, 32), form="int16")
    yield converted(dense, floats(2, 32), _experimental_use_buffer_offset=True)


def recurrent_layers() -> Iterator[LiteCase]:
    layers, x = tf_keras.layers, floats(1, 4, 6)
    for name, layer, forms in [
        ("keras_lstm", layers.LSTM(5, return_sequences=True), ("float32", "int8")),
        ("keras_bidirectional", layers.Bidirectional(layers.LSTM(3)), ("float32",)),
        ("keras_gru", layers.GRU(5, return_sequences=True), ("float32",)),
    ]:
        model = tf_keras.Sequential([layers.InputLayer(batch_input_shape=x.shape), layer, layers.Dense(3)])
        for form in forms:
            yield case_of(name, form, convert(tf.lite.TFLiteConverter.from_keras_model(model), form, [[x]]), [x]).repeated(3)
