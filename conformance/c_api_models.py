#!/usr/bin/env python3
"""Write the small models that the tests of libskerry open. cmd/libskerry/check puts the same tests to TensorFlow Lite's library."""

import tempfile
from pathlib import Path

import oracle  # noqa: F401

# isort: split
import numpy as np
import tensorflow as tf

from lite.convert import convert
from lite.tensors import Tensor, fixed, given, result
from lite.writer import Operator, Subgraph, write

OUT = Path(__file__).parents[1] / "cmd/libskerry/testdata"
TWICE = tf.constant(2)  # A signature keeps a default only if it is a tensor.


class Signatures(tf.Module):
    """A signature for each behaviour: free sizes, a shape that depends on data, a resource variable, strings and a long loop."""

    def __init__(self) -> None:
        self.total = tf.Variable(0.0)

    @tf.function(input_signature=[tf.TensorSpec([None, 2], tf.float32), tf.TensorSpec([], tf.float32)])
    def amplify(self, x: tf.Tensor, factor: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"scaled": x * factor, "sums": tf.reduce_sum(x, 1)}

    @tf.function(input_signature=[tf.TensorSpec([4], tf.float32)])
    def find(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"positive": tf.where(x > 0)}

    @tf.function(input_signature=[tf.TensorSpec([], tf.float32)])
    def count(self, x: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"total": self.total.assign_add(x)}

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([2], tf.int32)])
    def pick(self, words: tf.Tensor, ids: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"picked": tf.gather(words, ids)}

    @tf.function(input_signature=[tf.TensorSpec([], tf.int32)])
    def spin(self, trips: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"done": tf.while_loop(lambda i: i < trips, lambda i: [i + 1], [0])[0]}


def signatures() -> bytes:
    module = Signatures()
    names = ["amplify", "count", "find", "pick", "spin"]
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(module, folder, {name: getattr(module, name) for name in names})
        return convert(tf.lite.TFLiteConverter.from_saved_model(folder, names), "float32")


def quantized() -> bytes:
    """An int8 sum with no free size and no signature, whose outputs repeat a tensor and return the input."""
    x = Tensor("int8", np.zeros((1, 4), np.int8), [0.5], [-3])
    addend = Tensor("int8", np.array([1, 2, 3, 4], np.int8), [0.5], [0], is_constant=True)
    inner, y = Tensor("int8", x.value, [0.5], [0]), Tensor("int8", x.value, [0.5], [10])
    return write([Subgraph([x], [Operator("ADD", [x, addend], [inner]), Operator("ADD", [inner, addend], [y])], [y, y, x])])


def recurrent() -> bytes:
    """state = x + 2 * state, in a variable tensor."""
    x, state, y = given([[0.0]]), given([[0.0]]).variable(), result("float32").holding([[0]])
    return write([Subgraph([x], [Operator("RNN", [x, fixed([[1.0]]), fixed([[2.0]]), fixed([0.0]), state], [y])], [y])])


class Greeter(tf.Module):
    """A scalar string, and an input that has a default."""

    @tf.function(input_signature=[tf.TensorSpec([], tf.string), tf.TensorSpec([], tf.int32)])
    def greet(self, name: tf.Tensor, times: tf.Tensor = TWICE) -> dict[str, tf.Tensor]:
        return {"greeting": tf.fill([times], "hello " + name)}


if __name__ == "__main__":
    for make in (signatures, quantized, recurrent):
        (OUT / f"{make.__name__}.tflite").write_bytes(make())
    greeter = Greeter()
    tf.saved_model.save(greeter, OUT / "greeter", {"serving_default": greeter.greet})
