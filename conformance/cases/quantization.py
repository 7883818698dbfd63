"""Fake quantization, and TensorFlow's own quantized integers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from harness import Case, const, floats, graph, ints, op

TIES = np.arange(-40, 41, dtype="float32") / 8
MODES = ("MIN_COMBINED", "MIN_FIRST", "SCALED")
STORAGE = {"quint8": "uint8", "qint8": "int8", "quint16": "uint16", "qint16": "int16", "qint32": "int32"}


def cases() -> Iterator[Case]:
    yield from fake()
    yield from round_trips()
    yield from conversions()


def fake() -> Iterator[Case]:
    for low, high in ((-6.0, 6.0), (0.0, 63.75), (-0.1, 3.0), (0.5, 2.0), (-3.0, -1.0)):
        for width in ({}, {"narrow_range": True}, {"num_bits": 4}):
            yield op("FakeQuantWithMinMaxArgs", TIES, min=low, max=high, **width)
            yield op("FakeQuantWithMinMaxVars", TIES, const(low), const(high), **width)
    yield op("FakeQuantWithMinMaxArgs", [np.inf, -np.inf, np.nan, 0.123], num_bits=16)
    yield op("FakeQuantWithMinMaxArgs", floats(2), min=1, max=1).rejected()
    yield op("FakeQuantWithMinMaxArgs", floats(2), num_bits=17).rejected()
    yield op("FakeQuantWithMinMaxVars", floats(2, 3), -1.0, 1.5, num_bits=2).then(floats(2, 3), 0, 0).then(floats(0, 3), 0, 1)
    yield op("FakeQuantWithMinMaxVars", floats(2, 3), const(0.0), const(0.0))
    yield op("FakeQuantWithMinMaxVars", floats(2), [-1.0, -1.0], [1.0, 1.0]).rejected()
    lows, highs = [-1.0, 0.0, -0.3], [1.0, 0.0, 4.0]
    for shape in ((3,), (4, 3), (2, 2, 2, 3)):
        yield op("FakeQuantWithMinMaxVarsPerChannel", floats(*shape), lows, highs, narrow_range=len(shape) == 2)
        yield op("FakeQuantWithMinMaxVarsPerChannel", floats(*shape), const(lows), const(highs), num_bits=5)
    yield op("FakeQuantWithMinMaxVarsPerChannel", floats(3, 2), lows, highs).rejected()


def round_trips() -> Iterator[Case]:
    options: tuple[dict[str, Any], ...] = ({}, {"signed_input": False}, {"narrow_range": True, "num_bits": 3}, {"round_mode": "HALF_UP"})
    for name in ("QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4"):
        for how in options:
            yield op(name, floats(3, 4), 0.0, 0.0, **how).then(floats(3, 4, low=0), 0, 0).then(np.zeros((3, 4)), 0, 0)
            yield op(name, TIES, -32.0, 31.75, range_given=True, **how).then(TIES, -1, 3).then(TIES, -4, 0.5)
        for axis in (0, 1):
            yield op(name, floats(2, 2, 3), [0.0, 0.0], [0.0, 0.0], axis=axis)
        yield op(name, floats(2), 1.0, -1.0, range_given=True).rejected()
        yield op(name, floats(2), 0.0, 0.0, num_bits=62).rejected()
        yield op(name, floats(2), [0.0, 0.0], [1.0, 1.0], axis=1).rejected()
    for dtype in ("float32", "float64"):
        yield op("QuantizeAndDequantizeV2", floats(9, dtype=dtype), const(-1, dtype), const(1, dtype), range_given=True, num_bits=4)
    yield op("QuantizeAndDequantizeV3", floats(9), -1.0, 1.5, 8).then(floats(9), -1, 1, 2).then(floats(9), -1, 1, 0).rejected()
    yield op("QuantizeAndDequantizeV3", floats(3, 2), [0.0, 0.0], [0.0, 0.0], const(5), range_given=False, axis=1, narrow_range=True)
    yield op("QuantizeAndDequantizeV3", floats(2, 2, 3), const([-1.0, -0.2]), const([0.5, 3.0]), 8, axis=1)
    yield op("QuantizeAndDequantize", floats(9))
    yield op("QuantizeAndDequantize", TIES, signed_input=False, num_bits=4, range_given=True, input_min=0, input_max=3.75)


def quantize(quantized: str, *arguments: Any, **attributes: Any) -> Case:
    def build(x: tf.Tensor, low: tf.Tensor, high: tf.Tensor) -> list[tf.Tensor]:
        integers, low, high = tf.raw_ops.QuantizeV2(input=x, min_range=low, max_range=high, T=quantized, **attributes)
        return [tf.bitcast(integers, STORAGE[quantized]), low, high]

    case = graph(build, *arguments, name="QuantizeV2")
    case.summary += f", {quantized}, {attributes}"
    return case


def dequantize(quantized: str, shape: tuple[int, ...], *limits: Any, **attributes: Any) -> Case:
    def build(integers: tf.Tensor, low: tf.Tensor, high: tf.Tensor) -> tf.Tensor:
        return tf.raw_ops.Dequantize(input=tf.bitcast(integers, quantized), min_range=low, max_range=high, **attributes)

    extremes = np.iinfo(STORAGE[quantized])
    case = graph(build, ints(*shape, dtype=STORAGE[quantized], low=extremes.min, high=extremes.max + 1), *limits, name="Dequantize")
    case.summary += f", {quantized}, {attributes}"
    return case


def conversions() -> Iterator[Case]:
    for mode in MODES:
        for quantized in STORAGE:
            yield dequantize(quantized, (2, 5), -1.3, 4.0, mode=mode)
            if quantized == "qint32":  # At the ends of the range its integers overflow.
                yield quantize(quantized, floats(9), -3.0, 4.0, mode=mode)
            else:
                yield quantize(quantized, TIES, -32.0, 31.75, mode=mode).then(TIES, -1.3, 4).then(TIES, 1, 2).then(TIES, 0, 0)
        yield dequantize("quint8", (4,), const(2.0), const(2.0), mode=mode)
    for mode in ("MIN_COMBINED", "SCALED"):
        yield dequantize("qint8", (2, 3, 2), [-1.0, 0.0, -5.0], [1.0, 2.0, 0.5], mode=mode, axis=1, narrow_range=True)
        yield quantize("qint8", floats(2, 3, 2), [-1.0, 0.0, -5.0], [1.0, 2.0, 0.5], mode=mode, axis=1, narrow_range=True)
    yield quantize("qint8", TIES, const(-32.0), const(31.75), mode="SCALED", round_mode="HALF_TO_EVEN")
    yield quantize("quint8", floats(5), 0.0, 0.1, ensure_minimum_range=0.5)
    yield dequantize("quint8", (5,), 0.0, 6.0, dtype="bfloat16")
    yield quantize("quint8", floats(2), 1.0, -1.0).rejected()
    yield quantize("quint8", floats(2), -1.0, 1.0, round_mode="HALF_TO_EVEN").rejected()
    yield quantize("quint8", floats(2), [0.0, 0.0], [1.0, 1.0], mode="MIN_FIRST", axis=0).rejected()
    yield dequantize("quint8", (2, 3), [0.0, 0.0], [1.0, 1.0], axis=1).rejected()
