"""The tensors that the tables of .tflite cases are written in.

A form is a dtype's name. The forms in QUANTIZED stand for real numbers, with a scale and a zero point.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from harness import array, floats, rng, sample

BYTES = ("uint8", "int8")
SIGNED = ("int8", "int16")
QUANTIZED = ("uint8", "int8", "int16")
FORMS = ("float32", *QUANTIZED)


@dataclass
class Tensor:
    dtype: str  # A key of the schema's TensorType, in lower case.
    value: np.ndarray | None = None
    scales: list[float] = field(default_factory=list)
    zero_points: list[int] = field(default_factory=list)
    axis: int = 0
    is_constant: bool = False
    is_variable: bool = False
    block_scales: np.ndarray | None = None

    @property
    def scale(self) -> float:
        return self.scales[0] if self.scales else 1.0

    def constant(self) -> Self:
        return replace(self, is_constant=True)

    def variable(self) -> Self:
        return replace(self, is_variable=True)

    def encoded(self, scale: float, zero_point: int = 0) -> Self:
        """Give a quantized tensor this scale and zero point."""
        return replace(self, scales=[scale], zero_points=[zero_point]) if self.scales else self

    def holding(self, value: Any) -> Self:
        return replace(self, value=array(value, self.dtype))

    def like(self, *shape: int) -> Self:
        """Other random values in the same encoding."""
        if not self.scales:
            return replace(self, value=sample(self.dtype, *shape))
        limits = np.iinfo(self.dtype)
        return self.holding(rng.integers(limits.min, limits.max, shape, endpoint=True))


def given(value: Any, dtype: str | None = None) -> Tensor:
    """An unquantized input. Python's floats are float32, its ints int32."""
    converted = array(value, dtype)
    return Tensor("string" if converted.dtype == object else converted.dtype.name, converted)


def fixed(value: Any, dtype: str | None = None) -> Tensor:
    return given(value, dtype).constant()


def result(form: str, low: float = -2, high: float = 2) -> Tensor:
    """A tensor that can hold about this range. No two have one scale."""
    if form not in QUANTIZED:
        return Tensor(form)
    low, high = min(low, 0) * rng.uniform(0.8, 1.2), max(high, 0) * rng.uniform(0.8, 1.2)
    if form == "int16":
        return Tensor(form, None, [max(-low, high) / 32767], [0])
    scale = (high - low) / 255
    return Tensor(form, None, [scale], [round(-low / scale) + int(np.iinfo(form).min)])


def values(form: str, *shape: int, low: float = -2, high: float = 2) -> Tensor:
    """Random values of about this range."""
    if form == "float32":
        return given(floats(*shape, low=low, high=high))
    tensor = result(form, low, high).like(*shape)
    if form == "int16" and low >= 0:
        return tensor.holding(np.abs(tensor.value.clip(-32767)))  # type: ignore[union-attr]
    return tensor


def sweep(form: str, low: float = -2, high: float = 2) -> Tensor:
    """Every integer of an 8-bit form, or values from all over the range of another."""
    if form not in QUANTIZED:
        return values(form, 40, low=low, high=high)
    limits = np.iinfo(form)
    least = 0 if form == "int16" and low >= 0 else limits.min
    return result(form, low, high).holding(np.linspace(least, limits.max, 256 if form in BYTES else 701).round())


def weights(dtype: str, *shape: int, axis: int | None = None, most: float = 0.5) -> Tensor:
    """A constant with a scale along the axis, or else with one."""
    if dtype == "float32":
        return fixed(floats(*shape, low=-most, high=most))
    if dtype == "uint8":
        return values(dtype, *shape, low=-most, high=most).constant()
    limit = {"int2": 1, "int4": 7, "int8": 127, "int16": 32767}[dtype]
    scales = list(rng.uniform(0.5, 1, 1 if axis is None else shape[axis]) * most / limit)
    stored = rng.integers(-limit, limit, shape, endpoint=True).astype("int16" if dtype == "int16" else "int8")
    return Tensor(dtype, stored, scales, [0] * len(scales), axis or 0, is_constant=True)


def bias(x: Tensor, w: Tensor, count: int, dtype: str | None = None) -> Tensor:
    """A constant in the scale of the sums of x times w."""
    if not x.scales:
        return fixed(floats(count))
    scales = [float(np.float32(x.scale) * np.float32(scale)) for scale in w.scales]
    dtype = dtype or ("int64" if x.dtype == "int16" else "int32")
    return Tensor(dtype, array(floats(count, low=-1, high=1) / scales, dtype), scales, [0] * len(scales), is_constant=True)
