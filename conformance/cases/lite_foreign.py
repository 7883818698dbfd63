"""The ops in .tflite files that come from TensorFlow and from StableHLO."""

from collections.abc import Iterator

import tensorflow as tf

from harness import array, floats
from lite.case import LiteCase, builtin, network
from lite.convert import converted
from lite.tensors import Tensor, fixed, given, result
from lite.writer import Operator, Subgraph


def cases() -> Iterator[LiteCase]:
    yield from flex()
    yield from stablehlo()


def flex() -> Iterator[LiteCase]:
    def numbers(x: tf.Tensor) -> tuple[tf.Tensor, ...]:
        return tf.math.erf(x), tf.roll(x, 1, 1), tf.math.cumprod(x, 1, exclusive=True)

    def text(x: tf.Tensor) -> tf.Tensor:
        return tf.strings.join([tf.strings.lower(x), x], "-")

    def lists(x: tf.Tensor) -> tf.Tensor:
        return tf.map_fn(lambda row: row * 2, x)

    yield converted(numbers, floats(2, 3), form="flex").answered_by(numbers)
    yield converted(text, array(["Isle", "REEF"]), form="flex").answered_by(text)
    yield converted(lists, floats(4, 3), form="flex", free_axes=1, _experimental_lower_tensor_list_ops=False).answered_by(lists)


def stablehlo() -> Iterator[LiteCase]:
    def applying(name: str, x: Tensor) -> Subgraph:
        y = result(x.dtype)
        return Subgraph([x], [Operator(name, [x], [y])], [y])

    x, y, index = given(floats(2, 3)), result("float32"), given(1)
    composite = Operator(
        "STABLEHLO_COMPOSITE", [x], [y], {"name": "test.tanh", "decomposition_subgraph_index": 1, "composite_attributes": []}
    )
    yield network("composite", Subgraph([x], [composite], [y]), applying("TANH", x)).newer()
    choice = Operator("STABLEHLO_CASE", [index, x], [y], {"branch_subgraph_indices": [1, 2, 3]})
    chosen = network("case", Subgraph([index, x], [choice], [y]), *(applying(name, x) for name in ("NEG", "ABS", "SIN"))).newer()
    yield chosen.then(array(0), floats(2, 3)).then(array(-4), floats(2, 3))

    for name in ("ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"):
        yield builtin(f"STABLEHLO_{name}", [x, x.like(2, 3)])
    for name in ("AND", "SHIFT_LEFT"):
        yield builtin(f"STABLEHLO_{name}", [given([5, -6, 7]), given([1, 3, 4])])
    for low, high, inner in [([1, 0], [0, 2], [0, 0]), ([-1, 2], [1, -2], [2, 1])]:
        yield builtin("STABLEHLO_PAD", [x, fixed(0.5)], edge_padding_low=low, edge_padding_high=high, interior_padding=inner)
