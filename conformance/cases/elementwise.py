"""Arithmetic, comparisons, bit operations, special functions, activations and casts."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from dtypes import each_dtype, together
from harness import COMPLEX, FLOATS, INTEGERS, SIGNED, Case, array, bools, const, edges, floats, graph, ints, op, sample

REALS = (*FLOATS, *INTEGERS)

UNARY = """Abs Acos Acosh Asin Asinh Atan Atanh Ceil Cos Cosh Digamma Elu Erf Erfc Erfinv Exp Expm1 Floor Inv Invert IsFinite IsInf IsNan
    LeakyRelu Lgamma Log Log1p Ndtri Neg PopulationCount Reciprocal Relu Relu6 Rint Rsqrt Selu Sigmoid Sign Sin Sinh Softplus Softsign
    Sqrt Square Tan Tanh"""
BINARY = """Add AddV2 Atan2 BitwiseAnd BitwiseOr BitwiseXor DivNoNan Equal Greater GreaterEqual LeftShift Less LessEqual Maximum Minimum Mul
    MulNoNan NotEqual RightShift SquaredDifference Sub Xdivy Xlog1py Xlogy"""
DIVIDING = "Div FloorDiv FloorMod Mod RealDiv TruncateDiv TruncateMod"


def cases() -> Iterator[Case]:
    yield from unary()
    yield from binary()
    yield from broadcasts()
    yield from selections()
    yield from complex_parts()
    yield from casts()
    yield from checks()


def unary() -> Iterator[Case]:
    for name in UNARY.split():
        yield each_dtype(name, lambda dtype: [sample(dtype, 2, 9)])
        yield each_dtype(name, lambda dtype: [edges(dtype)], among=REALS)
    yield op("LeakyRelu", floats(9), alpha=1.5)
    yield op("LeakyRelu", floats(9), alpha=-0.5)
    yield each_dtype("Round", lambda dtype: [edges(dtype)], among=FLOATS)
    yield op("Round", edges("int32")).answered_by(tf.round)  # The kernel gives zeros, but tf.round never uses it on integers.
    yield op("LogicalNot", bools(2, 3))
    yield op("Ndtri", array([1e-300, 1e-30, 1e-5, 0.0099, 0.3, 0.9901, 1 - 1e-12], "float64"))
    yield op("Exp", floats(0, 2))
    yield op("Tanh", floats())


def all_pairs(dtype: str, divisors: bool = False) -> list[np.ndarray]:
    """Every pair of edge values, but for those on which an integer division traps."""
    x = y = edges(dtype)
    if divisors and dtype in INTEGERS:
        x, y = np.append(x[x != np.iinfo(dtype).min], array([7, -7], dtype)), y[y != 0]
    return [x[:, None], y]


def binary() -> Iterator[Case]:
    for name in BINARY.split():
        yield each_dtype(name, lambda dtype: [sample(dtype, 2, 1, 5), sample(dtype, 3, 1)])
        yield each_dtype(name, all_pairs, among=("float32", "float64", *INTEGERS))
    for name in DIVIDING.split():
        yield each_dtype(name, lambda dtype: [sample(dtype, 3, 5), array([[3], [-2], [0.75 if dtype in FLOATS else 1]], dtype)])
        yield each_dtype(name, lambda dtype: all_pairs(dtype, divisors=True), among=("float32", "float64", *INTEGERS))
        yield op(name, [4, 2], [1, 0]).rejected()
    yield op("FloorDiv", ints(0), 0)
    yield each_dtype("Pow", lambda dtype: [sample(dtype, 3, 4), array([0, 1, 2, 3], dtype)])
    yield each_dtype("Pow", all_pairs, among=("float32", "float64"))
    yield op("Pow", [2, -3, 7], [40, 21, 30])
    yield op("Pow", [2, 2], [1, -1]).rejected()
    yield together(op("Pow", edges(), const(exponent)) for exponent in (0.0, 1.0, 2.0, 3.0, 0.5, -0.5, -1.0, 1.5))
    for name in ("DivNoNan", "MulNoNan", "Xdivy", "Xlogy", "Xlog1py"):
        yield each_dtype(name, lambda dtype: [array([[0], [1.5]], dtype), array([0, 2], dtype)], among=FLOATS)
    for name in ("LogicalAnd", "LogicalOr"):
        yield op(name, [[True], [False]], [True, False])
    yield each_dtype("ApproximateEqual", lambda dtype: [array([1, 1, 1, 1], dtype), array([1, 1.25, 1.5, 2], dtype)], tolerance=0.5)
    yield op("ApproximateEqual", [1.0, 1.0], [1.000001, 1.0001])
    yield each_dtype("AddN", lambda dtype: [[sample(dtype, 2, 3) for _ in range(3)]])
    yield op("AddN", [floats(2)])
    yield op("AccumulateNV2", [floats(2, 3), floats(2, 3)], shape=[2, 3])
    yield each_dtype("Cross", lambda dtype: [sample(dtype, 2, 3), sample(dtype, 2, 3)])
    yield op("Cross", floats(3), floats(3))
    yield op("Cross", floats(2, 4), floats(2, 4)).rejected()


def broadcasts() -> Iterator[Case]:
    shapes = [
        ((), ()),
        ((), (2, 3)),
        ((2, 3), ()),
        ((4, 1), (1, 5)),
        ((2, 1, 3, 1), (4, 1, 2)),
        ((0, 3), (3,)),
        ((2, 0), (1,)),
        ((3, 150), (3, 1)),
    ]
    for x, y in shapes:
        yield op("Sub", floats(*x), floats(*y))
    yield op("Mul", floats(2, 3), floats(2, 1)).then(floats(1, 3), floats(4, 3)).then(floats(2, 3), floats(4, 3)).rejected()
    yield op("AddV2", floats(2, 3), floats(2)).rejected()
    yield op("Equal", ints(2), ints(3)).rejected()
    for name in ("Equal", "NotEqual"):
        yield op(name, const([1, 2]), const([1, 2, 3]), incompatible_shape_error=False)
        yield op(name, [1, 2], [[1], [2]], incompatible_shape_error=False)


def selections() -> Iterator[Case]:
    yield each_dtype("Select", lambda dtype: [bools(2, 3), sample(dtype, 2, 3), sample(dtype, 2, 3)])
    yield op("Select", [True, False, True], floats(3, 3, 3), floats(3, 3, 3))
    yield op("Select", False, floats(2, 3), floats(2, 3))
    yield op("Select", True, 1.0, 2.0)
    yield op("Select", bools(2), floats(3, 2), floats(3, 2)).rejected()
    yield each_dtype("SelectV2", lambda dtype: [bools(2, 1, 3), sample(dtype, 4, 1), sample(dtype)])
    yield op("SelectV2", [True, False, True], floats(3, 3), floats(3, 3))
    yield op("SelectV2", bools(2), floats(3), floats(3)).rejected()
    yield each_dtype("ClipByValue", lambda dtype: [sample(dtype, 9), array(0, dtype), array(1, dtype)], among=REALS)
    yield op("ClipByValue", floats(2, 3), floats(2, 3), floats(2, 3))
    yield op("ClipByValue", edges(), -1.0, 2.0)


def complex_parts() -> Iterator[Case]:
    for whole, part in zip(COMPLEX, ("float32", "float64"), strict=True):
        z = np.append(floats(5, dtype=whole), array([0, -1, 1j, -1j], whole))
        yield op("Complex", floats(2, 3, dtype=part), floats(3, dtype=part), Tout=whole)
        yield op("Conj", z)
        for name in ("Angle", "ComplexAbs", "Imag", "Real"):
            yield op(name, z, Tout=part)
        yield op("Sign", z)
        yield op("Pow", floats(5, dtype=whole), floats(5, dtype=whole))
        yield op("DivNoNan", floats(9, dtype=whole), z)


def casts() -> Iterator[Case]:
    castable = (*REALS, *COMPLEX, "bool")
    for source in castable:
        x = floats(8, dtype=source, low=0, high=100) if source in FLOATS + COMPLEX else sample(source, 8)
        yield graph(lambda x: [tf.raw_ops.Cast(x=x, DstT=target) for target in castable], x, name="Cast")
    for source in INTEGERS:
        yield graph(lambda x: [tf.raw_ops.Cast(x=x, DstT=target) for target in castable], edges(source), name="Cast")
    for source in FLOATS:
        yield graph(lambda x: [tf.raw_ops.Cast(x=x, DstT=target) for target in (*FLOATS, "bool")], edges(source), name="Cast")
        yield together(op("Cast", array([-2.9, -0.9, 0.9, 2.5, 100], source), DstT=target) for target in SIGNED)
    yield op("Cast", [np.nan, np.inf, -np.inf, 3e9, -3e9], DstT="int32")
    yield op("Cast", array([0, 1j, 1], "complex64"), DstT="bool")
    for source, target in (("float32", "bfloat16"), ("float32", "float16"), ("float64", "float32")):
        for truncate in (False, True):  # The bits make the comparison exact.
            x = np.append(floats(16, dtype=source), array([np.inf, 0], source))
            yield graph(
                lambda x, to=target, cut=truncate: tf.bitcast(tf.raw_ops.Cast(x=x, DstT=to, Truncate=cut), tf.uint16), x, name="Cast"
            )
    yield together(op("Bitcast", floats(3, 2), type=target) for target in ("int32", "uint8", "int16", "int64", "complex64"))
    yield op("Bitcast", ints(4, dtype="uint8"), type="int32")
    yield op("Bitcast", ints(2, 3, dtype="uint8"), type="int32").rejected()


def checks() -> Iterator[Case]:
    for name in ("CheckNumerics", "CheckNumericsV2"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 2, 3)], message="x")
        yield op(name, floats(0), message="x")
        yield op(name, [1.0, 2.0], message="x").then([1.0, np.nan]).rejected().then([-np.inf, 0.0]).rejected()
