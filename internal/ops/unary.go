package ops

import (
	"math"
	"math/bits"
	"math/cmplx"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// More elementwise ops of one argument.
const (
	Sign     ir.Opcode = "sign" // A NaN stays one, and a complex number keeps its angle.
	Expm1    ir.Opcode = "expm1"
	Log1p    ir.Opcode = "log1p"
	Sin      ir.Opcode = "sin"
	Cos      ir.Opcode = "cos"
	Tan      ir.Opcode = "tan"
	Asin     ir.Opcode = "asin"
	Acos     ir.Opcode = "acos"
	Atan     ir.Opcode = "atan"
	Sinh     ir.Opcode = "sinh"
	Cosh     ir.Opcode = "cosh"
	Asinh    ir.Opcode = "asinh"
	Acosh    ir.Opcode = "acosh"
	Atanh    ir.Opcode = "atanh"
	Erfinv   ir.Opcode = "erfinv"
	Ndtri    ir.Opcode = "ndtri" // The inverse of the standard normal distribution function.
	Lgamma   ir.Opcode = "lgamma"
	Digamma  ir.Opcode = "digamma"
	Popcount ir.Opcode = "popcount" // How many bits are set, as a uint8.
	RealPart ir.Opcode = "real"
	ImagPart ir.Opcode = "imag"
)

func unaryDefs() []Def {
	return onTensors(
		unary(Abs, PartOf, kernels{signed: each(absInt), unsigned: copyFirst, floats: each(math.Abs), complexes: each(cmplx.Abs)}).withGrad(absGrad),
		unary(Neg, sameDType, kernels{signed: each(neg[int64]), floats: each(neg[float64]), complexes: each(neg[complex128])}).withGrad(negated(passGrad)),
		unary(Sign, sameDType, kernels{signed: each(sign[int64]), floats: each(sign[float64]), complexes: each(complexSign)}).withGrad(signGrad),
		unary(Not, sameDType, kernels{bools: each(not), signed: each(invert[int64]), unsigned: each(invert[uint64])}).noGrad(discrete),
		unary(Popcount, always(tensor.Uint8), kernels{signed: popcount, unsigned: popcount}).noGrad(discrete),
		unary(RealPart, PartOf, kernels{complexes: each(func(z complex128) float64 { return real(z) })}).withGrad(castGrad),
		unary(ImagPart, PartOf, kernels{complexes: each(func(z complex128) float64 { return imag(z) })}).withGrad(imagGrad),

		rounding(Floor, math.Floor),
		rounding(Ceil, math.Ceil),
		rounding(Round, math.RoundToEven),

		analytic(Reciprocal, times(sparing(reciprocalSlope)), reciprocal[float64], reciprocal[complex128]),
		analytic(Sqrt, times(sparing(sqrtSlope)), math.Sqrt, cmplx.Sqrt),
		analytic(Rsqrt, times(sparing(rsqrtSlope)), func(x float64) float64 { return 1 / math.Sqrt(x) }, func(z complex128) complex128 { return 1 / cmplx.Sqrt(z) }),
		analytic(Exp, times(theResult), math.Exp, cmplx.Exp),
		analytic(Expm1, times(ofInput(Exp)), math.Expm1, complexExpm1),
		analytic(Log, over(theInput), math.Log, cmplx.Log),
		analytic(Log1p, over(onePlusInput), math.Log1p, complexLog1p),
		analytic(Sigmoid, times(sigmoidSlope), sigmoid, func(z complex128) complex128 { return 1 / (1 + cmplx.Exp(-z)) }),
		analytic(Sin, times(ofInput(Cos)), math.Sin, cmplx.Sin),
		analytic(Cos, negated(times(ofInput(Sin))), math.Cos, cmplx.Cos),
		analytic(Tan, times(tanSlope), math.Tan, cmplx.Tan),
		analytic(Asin, over(heightOfCircle), math.Asin, cmplx.Asin),
		analytic(Acos, negated(over(heightOfCircle)), math.Acos, cmplx.Acos),
		analytic(Atan, over(onePlusSquare), math.Atan, cmplx.Atan),
		analytic(Sinh, times(ofInput(Cosh)), math.Sinh, cmplx.Sinh),
		analytic(Cosh, times(ofInput(Sinh)), math.Cosh, cmplx.Cosh),
		analytic(Tanh, times(tanhSlope), math.Tanh, cmplx.Tanh),
		analytic(Asinh, over(ofResult(Cosh)), math.Asinh, cmplx.Asinh),
		analytic(Acosh, over(ofResult(Sinh)), math.Acosh, cmplx.Acosh),
		analytic(Atanh, over(oneMinusSquare), math.Atanh, cmplx.Atanh),

		floatUnary(Erf, times(erfSlope), math.Erf),
		floatUnary(Erfc, negated(times(erfSlope)), math.Erfc),
		floatUnary(Erfinv, times(erfinvSlope), math.Erfinv),
		floatUnary(Ndtri, times(ndtriSlope), ndtri),
		floatUnary(Lgamma, times(ofInput(Digamma)), lgamma),
		floatUnary(Digamma, times(trigamma), digamma),
	)
}

// A dtypeRule gives the dtype of an elementwise op's result from that of its arguments.
type dtypeRule func(tensor.DType) tensor.DType

func sameDType(dtype tensor.DType) tensor.DType { return dtype }

func always(dtype tensor.DType) dtypeRule { return func(tensor.DType) tensor.DType { return dtype } }

// PartOf returns the dtype of a complex dtype's parts, and any other dtype itself.
func PartOf(dtype tensor.DType) tensor.DType {
	switch dtype {
	case tensor.Complex64:
		return tensor.Float32
	case tensor.Complex128:
		return tensor.Float64
	}
	return dtype
}

func unary(code ir.Opcode, result dtypeRule, k kernels) Def {
	return Def{Code: code, Args: 1, Infer: elementwiseRule(k.class(), result), Follow: followKnown, Eval: k.by(0), Total: true, Elementwise: true, Shard: shardElementwise}
}

func floatUnary(code ir.Opcode, grad GradRule, f func(float64) float64) Def {
	return unary(code, sameDType, kernels{floats: each(f)}).withGrad(grad)
}

func analytic(code ir.Opcode, grad GradRule, f func(float64) float64, g func(complex128) complex128) Def {
	return unary(code, sameDType, kernels{floats: each(f), complexes: each(g)}).withGrad(grad)
}

func rounding(code ir.Opcode, f func(float64) float64) Def {
	return unary(code, sameDType, kernels{signed: copyFirst, unsigned: copyFirst, floats: each(f)}).noGrad(Flat)
}

func absInt(x int64) int64           { return max(x, -x) }
func neg[W wideNumber](x W) W        { return -x }
func reciprocal[W wideNumber](x W) W { return 1 / x }
func not(x bool) bool                { return !x }
func invert[W wideInteger](x W) W    { return ^x }

func sign[W int64 | float64](x W) W {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return x
}

func popcount(c *Call) error {
	size, counts := c.In(0).DType().Size(), c.Out(0).Bytes()
	clear(counts)
	for i, b := range c.In(0).Bytes() {
		counts[i/size] += uint8(bits.OnesCount8(b))
	}
	return nil
}
