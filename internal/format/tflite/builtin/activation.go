package builtin

import (
	"math"

	"github.com/skerry-ml/skerry/internal/fixed"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func activationOps() Table {
	return Table{
		"ELU":              {like("Elu"), one(stepwise(sampled(realElu)))},
		"GELU":             either(gelu, quantizedGelu),
		"HARD_SWISH":       either(hardSwish, stepwise(hardSwishSteps)),
		"L2_NORMALIZATION": either(l2Normalize, alongRows(ops.QuantizedL2Normalize)),
		"LEAKY_RELU":       {like("LeakyRelu", "alpha", "alpha"), one(quantizedLeakyRelu)},
		"LOG_SOFTMAX":      either(direct(ops.LogSoftmax), alongRows(ops.QuantizedLogSoftmax)),
		"LOGISTIC":         either(direct(ops.Sigmoid), stepwise(sigmoidal(realSigmoid, fixed.SampledSigmoid, 0))),
		"PRELU":            either(prelu, quantizedPRelu),
		"RELU":             relu(intervals[schema.Relu]),
		"RELU6":            relu(intervals[schema.Relu6]),
		"RELU_0_TO_1":      relu(interval{0, 1}),
		"RELU_N1_TO_1":     relu(intervals[schema.ReluN1To1]),
		"SOFTMAX":          either(softmax, quantizedSoftmax),
		"TANH":             either(direct(ops.Tanh), stepwise(sigmoidal(single(math.Tanh), fixed.SampledTanh, 1))),
	}
}

func relu(bounds interval) Translation {
	return either(
		func(n *Node) *ir.Value { return n.clamp(n.In(0), bounds) },
		stepwise(func(from, to encoding) func(int32) int32 {
			m := ratio(from.scale, to.scale)
			low, high := bounds.stored(to)
			return func(q int32) int32 { return min(max(m.Scale(q-from.zeroPoint)+to.zeroPoint, low), high) }
		}),
	)
}

func realSigmoid(x float32) float32 { return 1 / (1 + single(math.Exp)(-x)) }

func realElu(x float32) float32 {
	if x < 0 {
		return single(math.Expm1)(x)
	}
	return x
}

// sigmoidal has its own way with 16 bits. There a scale of 2^-12, or of up to extraBits doublings
// of that, is taken as exact.
func sigmoidal(exact func(float32) float32, wide func(int32) int16, extraBits int) stepFunction {
	return func(from, to encoding) func(int32) int32 {
		if from.dtype != tensor.Int16 {
			return sampled(exact)(from, to)
		}
		if exponent, exact := from.exponent(); exact && -12 <= exponent && exponent <= extraBits-12 {
			return func(q int32) int32 { return int32(wide(3 * q << (exponent + 12))) }
		}
		gain, shift := float64(from.scale)*3*4096, 0
		for ; gain <= math.MaxInt16/2.0 && shift <= 30; shift++ {
			gain *= 2
		}
		return func(q int32) int32 { return int32(wide((q*int32(gain) + 1<<shift>>1) >> shift)) }
	}
}

// The approximate GELU is x × (1 + tanh(geluGain × (x + geluCubic × x³))) / 2.
const geluGain, geluCubic = math.Sqrt2 / math.SqrtPi, 0.044715

func gelu(n *Node) *ir.Value {
	x := n.In(0)
	times := func(v *ir.Value, factor float64) *ir.Value { return n.Mul(v, n.ScalarLike(x, factor)) }
	if !n.Options.Bool("approximate") {
		return n.Mul(times(x, 0.5), n.Op(ops.Erfc, nil, times(x, -1/math.Sqrt2)))
	}
	inner := times(n.Add(x, times(n.Mul(n.Mul(x, x), x), geluCubic)), geluGain)
	return n.Mul(times(x, 0.5), n.Add(n.Tanh(inner), n.ScalarLike(x, 1)))
}

func quantizedGelu(n *Node) *ir.Value {
	f := func(x float32) float32 { return 0.5 * x * single(math.Erfc)(x*(-1/math.Sqrt2)) }
	if n.Options.Bool("approximate") {
		f = func(x float32) float32 {
			return 0.5 * x * (1 + single(math.Tanh)(geluGain*(x+float32(geluCubic*x*x*x))))
		}
	}
	return stepwise(sampled(f))(n)
}

func hardSwish(n *Node) *ir.Value {
	x := n.In(0)
	return n.Mul(n.Mul(x, n.clamp(n.Add(x, n.ScalarLike(x, 3)), intervals[schema.Relu6])), n.ScalarLike(x, 1.0/6))
}

// hardSwishSteps multiplies x by a ramp from 0 at −3 to 1 at 3, both in 16 bits.
func hardSwishSteps(from, to encoding) func(int32) int32 {
	toResult, toRamp := ratio(from.scale/128, to.scale), ratio(from.scale/128, 3.0/32768)
	return func(q int32) int32 {
		x := int16((q - from.zeroPoint) << 7)
		early := max(toRamp.Shift-1, 0) // The last doubling waits, so that only the result can saturate.
		ramp := fixed.Shift(fixed.Mul(fixed.Shift(x, early), toRamp.Short()), toRamp.Shift-early)
		product := (int32(ramp) + 1<<15) >> 1 * int32(fixed.Mul(x, toResult.Short())) / (1 << 15)
		return fixed.Shift(product, toResult.Shift) + to.zeroPoint
	}
}

func quantizedLeakyRelu(n *Node) *ir.Value {
	alpha := float32(n.Options.Float("alpha"))
	return stepwise(func(from, to encoding) func(int32) int32 {
		above, below := ratio(from.scale, to.scale), ratio(from.scale*alpha, to.scale)
		return func(q int32) int32 {
			if q < from.zeroPoint {
				return below.Scale(q-from.zeroPoint) + to.zeroPoint
			}
			return above.Scale(q-from.zeroPoint) + to.zeroPoint
		}
	})(n)
}

func prelu(n *Node) *ir.Value {
	x := n.In(0)
	return n.Select(n.Less(x, n.ScalarLike(x, 0)), n.Mul(x, n.In(1)), x)
}

func quantizedPRelu(n *Node) *ir.Value {
	x := n.In(0)
	rescaled := relu(intervals[schema.NoActivation]).Quantized(n)[0]
	return n.Select(n.Less(x, n.zeroOf(x.Type)), n.requantized(ops.QuantizedMul, nil, x, n.In(1)), rescaled)
}

func softmax(n *Node) *ir.Value {
	x := n.In(0)
	if beta := n.Options.Float("beta"); beta != 1 {
		x = n.Mul(x, n.ScalarLike(x, beta))
	}
	return n.Op(ops.Softmax, nil, x)
}

func quantizedSoftmax(n *Node) *ir.Value {
	return n.requantized(ops.QuantizedSoftmax, ir.Attrs{"beta": n.Options.Float("beta")}, n.In(0))
}

func alongRows(code ir.Opcode) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value {
		if x := n.In(0).Type; x.DType.Size() != 1 {
			return n.Refuse("LiteRT does not run it on %v either", x.DType)
		}
		return n.requantized(code, nil, n.In(0))
	}
}

func l2Normalize(n *Node) *ir.Value {
	const leastNorm = 1e-6
	x := n.In(0)
	norm := n.Sqrt(n.Reduce(ops.ReduceSum, n.Mul(x, x), n.Int(-1), true))
	return n.Div(x, n.Maximum(norm, n.ScalarLike(x, leastNorm)))
}
