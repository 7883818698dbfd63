"""LiteRT's elementwise ops, activations and conversions, in each form that it runs."""

import itertools
from collections.abc import Iterator

import numpy as np

from harness import bools, edges, floats, ints
from lite.case import LiteCase, builtin
from lite.tensors import BYTES, FORMS, QUANTIZED, SIGNED, Tensor, fixed, given, result, sweep, values, weights

BOOL, FLOAT = result("bool"), result("float32")
FLOAT_AND_BYTES = ("float32", *BYTES)


def cases() -> Iterator[LiteCase]:
    yield from unary()
    yield from activations()
    yield from along_rows()
    yield from arithmetic()
    yield from comparisons()
    yield from conversions()


def unary() -> Iterator[LiteCase]:
    for name in ("ABS", "CEIL", "FLOOR", "ROUND", "NEG", "SIGN", "SQUARE", "SIN", "COS"):
        yield builtin(name, [given(edges()[:-3])])
    for name in ("ABS", "NEG", "SIGN"):
        yield builtin(name, [given(ints(9))])
    for form in ("float32", *SIGNED) * 2:
        yield builtin("ABS", [sweep(form)], result(form, 0, 2))
        yield builtin("EXP", [sweep(form)], result(form, 0, 7))
        yield builtin("LOG", [sweep(form, 0.01, 9)], result(form, -3, 3))
        yield builtin("RSQRT", [sweep(form, 0.01, 9)], result(form, 0, 5))
        root = builtin("SQRT", [sweep(form, 0, 9)], result(form, 0, 3))
        yield root if form == "float32" else root.newer()
    yield builtin("ABS", [sweep("int8")])
    yield builtin("LOGICAL_NOT", [given(bools(5))])
    yield builtin("BUCKETIZE", [given([-1.0, 0.0, 0.5, 3.0, 9.0])], result("int32"), boundaries=[0.0, 1.0, 3.0])
    for name in ("REAL", "IMAG", "COMPLEX_ABS"):
        yield builtin(name, [given(floats(2, 3, dtype="complex64"))], FLOAT)
        yield builtin(name, [given(floats(3, dtype="complex128"))], result("float64"))


def unit_interval(form: str) -> Tensor:
    return result(form).encoded(1 / 32768, 0) if form == "int16" else result(form).encoded(1 / 256, -128 if form == "int8" else 0)


def signed_unit_interval(form: str) -> Tensor:
    return result(form).encoded(1 / 32768, 0) if form == "int16" else result(form).encoded(1 / 128, 128 if form == "uint8" else 0)


def activations() -> Iterator[LiteCase]:
    for form, reach in itertools.product(FORMS, (0.7, 4, 12)):
        x = sweep(form, -reach, reach)
        yield builtin("LOGISTIC", [x], unit_interval(form))
        yield builtin("TANH", [x], signed_unit_interval(form))
        yield builtin("LEAKY_RELU", [x], result(form, -reach / 3, reach), alpha=0.3)
        yield builtin("RELU", [x], result(form, 0, reach))
        yield builtin("RELU6", [x], result(form, -1, 7))
        for approximate in (False, True):
            gelu = builtin("GELU", [x], result(form, -0.2, reach), approximate=approximate)
            yield gelu.newer() if form == "int16" else gelu
        if form != "int16":
            yield builtin("RELU_N1_TO_1", [x], result(form))
            yield builtin("RELU_0_TO_1", [x], result(form))
            yield builtin("HARD_SWISH", [x], result(form, -0.4, reach))
            yield builtin("PRELU", [values(form, 2, 3, 4, 5), values(form, 1, 5, low=-1, high=1).constant()], result(form))
        if form in ("float32", "int8"):
            yield builtin("ELU", [x], result(form, -1, reach))
    for exponent in (-13, -12, -11, -10):
        x = sweep("int16").encoded(2.0**exponent)
        yield builtin("LOGISTIC", [x], unit_interval("int16"))
        yield builtin("TANH", [x], signed_unit_interval("int16"))
    yield builtin("LEAKY_RELU", [sweep("int8")], result("int8"), alpha=-1.5)


def along_rows() -> Iterator[LiteCase]:
    for form, (reach, size, beta) in itertools.product(FORMS, [(1, 3, 1.0), (5, 10, 1.0), (40, 50, 1.0), (3, 200, 0.6), (9, 1, 2.5)]):
        x = values(form, 2, 3, size, low=-reach, high=reach)
        yield builtin("SOFTMAX", [x], unit_interval(form), beta=beta)
        if form in BYTES:
            yield builtin("SOFTMAX", [x], result("int16").encoded(1 / 65536, -32768), beta=beta)
        if form != "int16":
            yield builtin("LOG_SOFTMAX", [x], result(form).encoded(16 / 256, 127 if form == "int8" else 255))
            yield builtin("L2_NORMALIZATION", [x], signed_unit_interval(form))
    yield builtin("L2_NORMALIZATION", [given([[0.0, 0.0], [1e-8, 0.0]])])


def arithmetic() -> Iterator[LiteCase]:
    shapes = [((3, 40), (3, 40)), ((2, 1, 3, 8), (5, 1, 1)), ((), (30,)), ((2, 1, 2, 1, 3), (3, 1, 2, 3))]
    for name, form, (activation, (left, right)) in itertools.product(("ADD", "SUB", "MUL"), FORMS, enumerate(shapes)):
        operands = [values(form, *left, low=-1, high=4), values(form, *right, low=-3)]
        yield builtin(name, operands, result(form, -7, 7), fused_activation_function=activation)
    for name, (left, right), exact in itertools.product(("ADD", "SUB"), [(-12, -15), (-13, -12)], (True, False)):
        operands = [values("int16", 200).encoded(2.0**left), values("int16", 200).encoded(2.0**right)]
        yield builtin(name, operands, result("int16").encoded(2.0**-12), pot_scale_int16=exact)
    for name, dtype in itertools.product(("ADD", "SUB", "MUL"), ("int32", "int64")):
        yield builtin(name, [given(ints(2, 3, dtype=dtype)), fixed(ints(3, dtype=dtype))], fused_activation_function=1)
    yield builtin("MUL", [given(floats(3, dtype="complex64")), given(floats(3, dtype="complex64"))])
    yield builtin("ADD", [given(floats(2, 3)), given(floats(2))]).rejected()

    for form in FORMS:
        divisor = values(form, 60).encoded(0.02, 128 if form == "uint8" else 0)
        divisor = divisor.holding(np.where(divisor.value == (divisor.zero_points or [0])[0], 1, np.asarray(divisor.value)))
        quotient = builtin("DIV", [values(form, 20, 1), divisor], result(form, -0.01, 0.01) if form == "int16" else result(form))
        yield quotient.newer() if form in SIGNED else quotient
        x = values(form, 2, 9)
        yield builtin("MAXIMUM", [x, x.like(9)])
        yield builtin("MINIMUM", [x, x.like(2, 1)])
        yield builtin("SELECT", [given(bools(2)), x, x.like(2, 9)], x)
        yield builtin("SELECT_V2", [given(bools(9)), x, x.like(1)], x)
    for form in ("float32", "int8"):
        yield builtin("SQUARED_DIFFERENCE", [values(form, 3, 50), values(form, 50, low=-1)], result(form, 0, 12))
    for name in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
        yield builtin(name, [given([7, -7, 7, -7, 6]), given([2, 2, -2, -2, 3])])
        yield builtin(name, [given([7.5, -7.5, 7.5, -7.5]), given([2.0, 2.0, -2.0, -2.0])])
    yield builtin("FLOOR_DIV", [given([1]), given([0])]).rejected()
    for name, dtype in itertools.product(("FLOOR_DIV", "FLOOR_MOD"), SIGNED):
        yield builtin(name, [given([7, -7, 7], dtype), given([2, 2, -2], dtype)])
    yield builtin("POW", [values("float32", 2, 3, low=0.1), given(floats(3))])
    yield builtin("POW", [given([2, -3, 0]), given([5, 3, 0])])
    yield builtin("ATAN2", [given(floats(9)), given(floats(9))])
    yield builtin("ADD_N", [given(floats(2, 3)) for _ in range(3)])
    yield builtin("BITWISE_XOR", [given(ints(2, 3)), given(ints(3))])
    yield builtin("RIGHT_SHIFT", [given([100, -100, 7]), given([2, 3, 0])])
    for name in ("LOGICAL_AND", "LOGICAL_OR"):
        yield builtin(name, [given(bools(3, 4)), given(bools(4))])


def comparisons() -> Iterator[LiteCase]:
    for name in ("EQUAL", "NOT_EQUAL", "LESS", "LESS_EQUAL", "GREATER", "GREATER_EQUAL"):
        for form in FLOAT_AND_BYTES:
            x = values(form, 16, 1, low=-0.2, high=0.2)
            yield builtin(name, [x, values(form, 16, low=-0.1, high=0.3)], BOOL)
            yield builtin(name, [x, x.holding(np.ravel(np.asarray(x.value)))], BOOL)
        yield builtin(name, [given(ints(9, high=-6)), given(ints(9, high=-6))], BOOL)
    x = values("int16", 9)
    for name in ("LESS", "GREATER_EQUAL"):
        yield builtin(name, [x, x.like(9)], BOOL)
    yield builtin("EQUAL", [x, x.holding(np.sort(np.asarray(x.value)))], BOOL).newer()
    for name in ("EQUAL", "NOT_EQUAL"):
        yield builtin(name, [given(["a", "b", ""]), fixed(["b"])], BOOL)


def conversions() -> Iterator[LiteCase]:
    for form in QUANTIZED:
        yield builtin("QUANTIZE", [values("float32", 99, low=-3, high=3)], result(form))
        yield builtin("QUANTIZE", [given([-1.25, -0.75, -0.25, 0.25, 0.75, 1.25])], result(form).encoded(0.5, 9 * (form != "int16")))
        yield builtin("DEQUANTIZE", [sweep(form)], FLOAT)
    for source, target in [*itertools.product(BYTES, BYTES), ("int16", "int8"), ("int16", "int16")]:
        yield builtin("QUANTIZE", [sweep(source)], result(target, -1, 3))
    yield builtin("QUANTIZE", [sweep("int8").encoded(0.1, -3)], result("uint8").encoded(0.1, 125))
    yield builtin("QUANTIZE", [sweep("int16")], Tensor("int32", None, [1e-6], [0]))
    yield builtin("QUANTIZE", [Tensor("int32", ints(50, low=-99999, high=99999), [1e-5], [0])], result("int8"))
    yield builtin("DEQUANTIZE", [fixed(floats(2, 3, dtype="float16"))], FLOAT)
    for dtype, axis in itertools.product(("int8", "int4"), (None, 0, 1)):
        yield builtin("DEQUANTIZE", [weights(dtype, 3, 5, axis=axis)], FLOAT)
    yield builtin("FAKE_QUANT", [given(floats(30))], min=-1.1, max=1.5, num_bits=4)
    dtypes = ("float32", "int32", "int64", "uint8", "bool", "complex64")
    for source, target in itertools.permutations(dtypes, 2):
        yield builtin("CAST", [given([0.0, 1.75, 100.5], source)], Tensor(target))
    yield builtin("BITCAST", [given(floats(3))], result("int32"))
    yield builtin("BITCAST", [given(ints(2))], Tensor("uint8"))
