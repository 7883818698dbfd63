package ops

import (
	"math"

	"github.com/skerry-ml/skerry/internal/fixed"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A Requantization is all that an integer kernel needs besides its operands. A result is
//
//	clamp(Multiplier.Scale(sum) + ZeroPoint, Low, High)
//
// where the sum is what the op makes of its operands less their zero points, plus any bias.
type Requantization struct {
	InputZeroPoints [2]int
	// An addition first brings each operand to a common scale: InputMultipliers[i].Scale(x << InputShift).
	InputShift       int
	InputMultipliers [2]fixed.Multiplier

	Multipliers          []fixed.Multiplier // One for each output channel, or one for all.
	RoundsOnce           bool               // Sums have 64 bits, and ScaleWide takes the place of Scale.
	ZeroPoint, Low, High int
}

// RequantizationOf returns the arithmetic of a quantized op; for a reduction, one with static shapes.
// Which steps are taken in float32 decides the last bit, and follows LiteRT's reference kernels.
// The attribute multiplier, if there is one, overrides what the scales of a product give.
func RequantizationOf(op *ir.Op) Requantization {
	x, out := op.Args[0].Type, op.Result().Type
	r := Requantization{RoundsOnce: op.Attrs.Text("rounding") == "once"}
	r.Low, r.High = ClampOf(op)
	xScale, xZero := x.Quant.Scales[0], x.Quant.ZeroPoints[0]
	outScale := out.Quant.Scales[0]
	r.InputZeroPoints[0], r.ZeroPoint = xZero, out.Quant.ZeroPoints[0]
	var yScales []float32
	if len(op.Args) > 1 && op.Args[1].Type.Quant != nil {
		yScales, r.InputZeroPoints[1] = op.Args[1].Type.Quant.Scales, op.Args[1].Type.Quant.ZeroPoints[0]
	}

	if number := op.Attrs.Float("multiplier"); number != 0 {
		r.Multipliers = []fixed.Multiplier{fixed.MultiplierOf(number)}
		return r
	}
	switch op.Code {
	case QuantizedConv, QuantizedConvTranspose, QuantizedMatMul:
		for _, yScale := range yScales {
			product := float64(xScale) * float64(yScale)
			if op.Attrs.Bool("float32_scale") {
				product = float64(float32(product))
			}
			r.Multipliers = append(r.Multipliers, fixed.MultiplierOf(product/float64(outScale)))
		}
	case QuantizedAdd, QuantizedSub:
		common := 2 * float64(max(xScale, yScales[0]))
		r.InputShift = 20
		if x.DType.Size() == 2 {
			r.InputShift = 15
		}
		r.InputMultipliers = [2]fixed.Multiplier{fixed.MultiplierOf(float64(xScale) / common), fixed.MultiplierOf(float64(yScales[0]) / common)}
		r.Multipliers = []fixed.Multiplier{fixed.MultiplierOf(common / float64(outScale) / float64(int(1)<<r.InputShift))}
	case QuantizedMul:
		r.Multipliers = []fixed.Multiplier{fixed.MultiplierOf(float64(float32(xScale*yScales[0]) / outScale))}
	case QuantizedDiv:
		ratio := float64(xScale) / (float64(yScales[0]) * float64(outScale))
		if x.DType == tensor.Uint8 { // LiteRT widens the scales only for the other dtypes.
			ratio = float64(xScale / (yScales[0] * outScale))
		}
		r.Multipliers = []fixed.Multiplier{fixed.MultiplierOf(ratio)}
	case QuantizedProd:
		r.Multipliers = []fixed.Multiplier{fixed.MultiplierOf(float64(xScale) / math.Pow(float64(outScale), 1/float64(reducedCount(op))))}
	case QuantizedMean:
		r.Multipliers = []fixed.Multiplier{fixed.MultiplierOf(float64(xScale) / float64(outScale)).Over(reducedCount(op))}
	default:
		r.Multipliers = []fixed.Multiplier{fixed.MultiplierOf(float64(xScale) / float64(outScale))}
	}
	return r
}

// reducedCount returns how many elements a reduction makes each result of, or else 1.
func reducedCount(op *ir.Op) int {
	return max(intmath.Product(op.Args[0].Type.Shape())/max(intmath.Product(op.Result().Type.Shape()), 1), 1)
}

// ClampOf returns the least and the greatest result of a quantized op: its attribute clamp, or else
// the range of its dtype.
func ClampOf(op *ir.Op) (low, high int) {
	lowest, highest := extremes[int64](op.Result().Type.DType)
	if clamp := op.Attrs.Ints("clamp"); len(clamp) == 2 {
		return max(clamp[0], int(lowest)), min(clamp[1], int(highest))
	}
	return int(lowest), int(highest)
}

// Apply returns the result for the sum at an index of the output, whose last axis is the channel.
func (r *Requantization) Apply(sum int64, index int) int64 {
	m := r.Multipliers[index%len(r.Multipliers)]
	if r.RoundsOnce {
		return r.finish(m.ScaleWide(sum))
	}
	return r.finish(m.Scale(int32(sum)))
}

func (r *Requantization) finish(scaled int32) int64 {
	return min(max(int64(scaled)+int64(r.ZeroPoint), int64(r.Low)), int64(r.High))
}

// centered returns operand i's element less its zero point.
func (r *Requantization) centered(i int, x int64) int64 { return x - int64(r.InputZeroPoints[i]) }

// aligned returns operand i's element in the common scale of an addition.
func (r *Requantization) aligned(i int, x int64) int64 {
	return int64(r.InputMultipliers[i].Scale(int32(r.centered(i, x)) << r.InputShift))
}
