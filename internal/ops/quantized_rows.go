package ops

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/skerry-ml/skerry/internal/fixed"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Quantized ops along the last axis. They take (x) {types}, and their results fill the dtype's range
// whatever scale that type states.
const (
	QuantizedSoftmax     ir.Opcode = "quantized_softmax"      // {beta}, which multiplies x. The results span [0, 1).
	QuantizedLogSoftmax  ir.Opcode = "quantized_log_softmax"  // The results span (−16, 0].
	QuantizedL2Normalize ir.Opcode = "quantized_l2_normalize" // The results span [−1, 1).
)

// RoundToInt8 is (x) {axis, asymmetric}: float32 x after a round trip through int8. All the
// elements from the axis on share a scale, which fits their own range. Dynamic-range models do
// this to whatever meets their weights.
const RoundToInt8 ir.Opcode = "round_to_int8"

// The whole bits of a softmax's differences, and of its sum.
const differenceBits, sumBits = 5, 12

func quantizedRowDefs() []Def {
	return onTensors(
		quantizedRows(QuantizedSoftmax, softmaxRow),
		quantizedRows(QuantizedLogSoftmax, logSoftmaxRow),
		quantizedRows(QuantizedL2Normalize, l2NormalizeRow),
		Def{Code: RoundToInt8, Args: 1, Total: true, Infer: inferRoundToInt8, Eval: unlessEmpty(evalRoundToInt8)},
	)
}

// quantizedRows defines an op by a function that rewrites a row. Its results are clamped afterwards.
func quantizedRows(code ir.Opcode, rewriter func(op *ir.Op) func(row []int32)) Def {
	return Def{
		Code: code, Args: 1, Total: true, Shard: shardRows,
		Infer: quantized(1, checked(inferLikeInput, func(op *ir.Op) error {
			return cmp.Or(wantMinRank("the input", op.Args[0], 1), want(op.Attrs.Float("beta") >= 0, "beta must not be negative"))
		})),
		Eval: unlessEmpty(func(c *Call) error {
			low, high := ClampOf(c.Op)
			rewrite, size := rewriter(c.Op), lastOf(c.In(0).Shape())
			row, wide := make([]int32, size), make([]int64, size)
			for start := 0; start < c.In(0).Len(); start += size {
				load(wide, c.In(0), start)
				convert(row, wide)
				rewrite(row)
				mapInto(wide, row, func(x int32) int64 { return int64(min(max(int(x), low), high)) })
				store(c.Out(0), start, wide)
				if err := c.tick(size); err != nil {
					return err
				}
			}
			return nil
		}),
	}
}

// A logitScale turns differences from a row's maximum into fixed-point numbers.
type logitScale struct {
	fixed.Multiplier
	least int32 // A difference below this counts as infinite.
}

func logitScaleOf(op *ir.Op, beta float64) logitScale {
	const fraction = 31 - differenceBits
	m := fixed.MultiplierOf(min(beta*float64(op.Args[0].Type.Quant.Scales[0])*(1<<fraction), math.MaxInt32))
	return logitScale{m, -((1<<differenceBits - 1) << fraction >> max(m.Shift, 0))}
}

func (s logitScale) exp(difference int32) int32 {
	if difference < s.least {
		return 0
	}
	return fixed.Exp(s.Scale(difference), differenceBits)
}

func subtractMaximum(row []int32) {
	greatest := slices.Max(row)
	mapInto(row, row, func(x int32) int32 { return x - greatest })
}

func sumOfExps(row []int32, exp func(int32) int32) int32 {
	var sum int64
	for _, x := range row {
		sum += int64(fixed.Shift(exp(x), -sumBits))
	}
	return fixed.Saturate[int32](sum)
}

func softmaxRow(op *ir.Op) func([]int32) {
	if op.Args[0].Type.DType.Size() > 1 {
		return wideSoftmaxRow(op)
	}
	scale, resultBits := logitScaleOf(op, op.Attrs.Float("beta")), 8*op.Result().Type.DType.Size()
	low, _ := ClampOf(op)
	var exps [math.MaxUint8 + 1]int32 // Long rows meet each difference many times.
	return func(row []int32) {
		subtractMaximum(row)
		for i, difference := range row {
			if exps[-difference] == 0 {
				exps[-difference] = scale.exp(difference)
			}
			row[i] = exps[-difference]
		}
		share := fixed.Reciprocal(sumOfExps(row, unchanged), sumBits)
		mapInto(row, row, func(x int32) int32 {
			return fixed.Shift(fixed.Mul(share.Mantissa, x), share.Shift-31+resultBits) + int32(low)
		})
	}
}

// SoftmaxCurves returns e^x on [−10, 0], and 1 / (1 + x) on [0, 1].
var SoftmaxCurves = sync.OnceValues(func() (exp, reciprocal *fixed.Curve) {
	const steps = math.MaxUint16
	return fixed.CurveOf(math.Exp, 10.0/steps, math.MaxInt16, 2.0/steps),
		fixed.CurveOf(func(x float64) float64 { return 1 / (1 + x) }, 1.0/steps, math.MinInt16, 2.0/steps)
})

// WideSoftmaxScale takes the differences of a softmax's 16-bit input to the steps of the first curve.
func WideSoftmaxScale(op *ir.Op) fixed.Multiplier {
	return fixed.MultiplierOf(float64(op.Args[0].Type.Quant.Scales[0]*float32(op.Attrs.Float("beta"))) / (10.0 / math.MaxUint16))
}

func wideSoftmaxRow(op *ir.Op) func([]int32) {
	exp, reciprocal := SoftmaxCurves()
	scale := WideSoftmaxScale(op)
	return func(row []int32) {
		subtractMaximum(row)
		var sum int64
		for i, x := range row {
			row[i] = int32(exp.At(fixed.Saturate[int16](int64(scale.Scale(x)) + math.MaxInt16)))
			sum += int64(row[i])
		}
		length := max(bits.Len64(uint64(sum)), 2)
		share := int64(reciprocal.At(fixed.Saturate[int16]((sum<<31>>length+1<<13)>>14 - 3<<15)))
		mapInto(row, row, func(x int32) int32 { return int32((int64(x)*share + 1<<(length-2)) >> (length - 1)) })
	}
}

func logSoftmaxRow(op *ir.Op) func([]int32) {
	const resultBits = 4
	scale := logitScaleOf(op, 1)
	inverse := fixed.MultiplierOf(math.Ldexp(1, 31-scale.Shift) / float64(scale.Mantissa))
	low, high := ClampOf(op)
	return func(row []int32) {
		subtractMaximum(row)
		log := fixed.Log(sumOfExps(row, scale.exp), sumBits, differenceBits)
		least := max(scale.least, inverse.Scale(log+math.MinInt32)+1) // Below it, the subtraction would overflow.
		mapInto(row, row, func(x int32) int32 {
			if x < least {
				return int32(low)
			}
			return fixed.Shift(scale.Scale(x)-log, differenceBits+resultBits-31) + int32(high)
		})
	}
}

func l2NormalizeRow(op *ir.Op) func([]int32) {
	zeroPoint := int32(op.Args[0].Type.Quant.ZeroPoints[0])
	low, _ := ClampOf(op)
	unsigned := low == 0
	return func(row []int32) {
		var sum int32
		for i := range row {
			row[i] -= zeroPoint
			sum += row[i] * row[i]
		}
		scale := fixed.Rsqrt(sum)
		if unsigned {
			mapInto(row, row, func(x int32) int32 { return scale.Scale(x<<7) + 128 })
		} else {
			mapInto(row, row, scale.Doubled(7).Scale)
		}
	}
}

func inferRoundToInt8(op *ir.Op) (_ []ir.Type, err error) {
	x := op.Args[0].Type
	if !x.Unranked {
		_, err = resolveAxis(op.Attrs.Int("axis"), x.Rank())
	}
	return []ir.Type{x}, cmp.Or(err, wantDType("the input", op.Args[0], tensor.Float32))
}

// zeroPointOf places a range of 255 steps. Which end it counts from decides a tie.
func zeroPointOf(low, high float64) float64 {
	if 128-low < 127+high {
		return math.Round(-128 - low)
	}
	return math.Round(127 - high)
}

// An Int8Grid is the values that one group of a RoundToInt8 can take: Scale times a whole number from
// Least to Most. Gain turns a value into such steps.
type Int8Grid struct{ Scale, Gain, Least, Most float32 }

// Int8GridOf fits a grid to a range that holds 0.
func Int8GridOf(low, high float32, asymmetric bool) Int8Grid {
	scale, gain, zeroPoint := max(-low, high)/127, 127/max(-low, high), 0.0
	if asymmetric {
		exact := float64(high-low) / 255
		scale, gain, zeroPoint = float32(exact), 1/float32(exact), zeroPointOf(float64(low)/exact, float64(high)/exact)
	}
	if low == high {
		gain, zeroPoint = 0, 0
	}
	return Int8Grid{scale, gain, float32(math.MinInt8 - zeroPoint), float32(math.MaxInt8 - zeroPoint)}
}

func evalRoundToInt8(c *Call) error {
	x, out, shape := valuesOf[float32](c.In(0)), valuesOf[float32](c.Out(0)), c.In(0).Shape()
	axis, err := resolveAxis(c.Op.Attrs.Int("axis"), len(shape))
	for start, size := 0, intmath.Product(shape[axis:]); start < len(x); start += size {
		group := x[start : start+size]
		grid := Int8GridOf(min(slices.Min(group), 0), max(slices.Max(group), 0), c.Op.Attrs.Bool("asymmetric"))
		mapInto(out[start:], group, func(v float32) float32 {
			return grid.Scale * min(max(float32(math.Round(float64(v*grid.Gain))), grid.Least), grid.Most)
		})
	}
	return err
}
