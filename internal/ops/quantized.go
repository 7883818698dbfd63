package ops

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/fixed"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Arithmetic on quantized tensors, bit for bit as LiteRT's reference kernels do it. Each op takes
// the arguments and the attributes of its plain namesake, and {types, clamp, rounding}: see
// Requantization. The rounding is "twice" unless it is "once".
//
// The first three take a bias last: an integer for each output channel, in the scale of the sums.
// Their second operand may have a scale for each output channel, but has one zero point. With
// {float32_scale}, the product of the operands' scales is rounded to a float32.
const (
	QuantizedConv          ir.Opcode = "quantized_conv"           // (x, filter, bias)
	QuantizedConvTranspose ir.Opcode = "quantized_conv_transpose" // (y, filter, shape, bias)
	QuantizedMatMul        ir.Opcode = "quantized_matmul"         // (a, b, bias)
	QuantizedAdd           ir.Opcode = "quantized_add"
	QuantizedSub           ir.Opcode = "quantized_sub"
	QuantizedMul           ir.Opcode = "quantized_mul"
	QuantizedDiv           ir.Opcode = "quantized_div"  // A divisor of zero fails.
	QuantizedProd          ir.Opcode = "quantized_prod" // It scales after each factor.
	QuantizedSum           ir.Opcode = "quantized_sum"
	QuantizedMean          ir.Opcode = "quantized_mean"
	// QuantizedAvgPool averages the stored integers, ties away from zero, and only clamps.
	QuantizedAvgPool ir.Opcode = "quantized_avg_pool"
)

func quantizedDefs() []Def {
	sum := reduce(sumOf[int64]())
	return onTensors(
		Def{Code: QuantizedConv, Args: 3, Infer: weighted(windowOperands(inferConv), 1), Eval: summed(conv[int64]), Shard: shardConv},
		Def{
			Code: QuantizedConvTranspose, Args: 4, ShapeArgs: []int{2},
			Infer: weighted(windowOperands(inferConvTranspose), 2), Eval: summed(convTranspose[int64]),
		},
		Def{Code: QuantizedMatMul, Args: 3, Infer: inferQuantizedMatMul, Eval: summed(matMul[int64]), Shard: shardMatMul},
		quantizedBinary(QuantizedAdd, func(r *Requantization, x, y int64) int64 { return r.aligned(0, x) + r.aligned(1, y) }),
		quantizedBinary(QuantizedSub, func(r *Requantization, x, y int64) int64 { return r.aligned(0, x) - r.aligned(1, y) }),
		quantizedBinary(QuantizedMul, func(r *Requantization, x, y int64) int64 { return r.centered(0, x) * r.centered(1, y) }),
		Def{Code: QuantizedDiv, Args: 2, Infer: inferQuantizedBinary, Eval: evalQuantizedDiv},
		Def{Code: QuantizedProd, Args: 2, ShapeArgs: []int{1}, Infer: quantized(1, inferReduction), Eval: unlessEmpty(evalQuantizedProd)},
		Def{Code: QuantizedSum, Args: 2, ShapeArgs: []int{1}, Infer: quantized(1, inferReduction), Eval: summed(sum), Shard: shardKept},
		Def{Code: QuantizedMean, Args: 2, ShapeArgs: []int{1}, Infer: quantized(1, inferReduction), Eval: summed(sum), Shard: shardKept},
		Def{Code: QuantizedAvgPool, Args: 1, Infer: quantized(1, checked(inferPooled, wantPool)), Eval: evalQuantizedAvgPool, Shard: shardPool},
	)
}

func windowOperands(rule typeRule) typeRule {
	return checked(rule, func(op *ir.Op) error {
		return cmp.Or(wantWindow(op.Attrs, op.Args[0]), wantRank("the filter", op.Args[1], len(op.Attrs.Ints("strides"))+2))
	})
}

// weighted returns the type rule of an op with weights and a bias. The weights' output channels
// lie along the axis that is fromEnd from their end.
func weighted(shape typeRule, fromEnd int) typeRule {
	rule := quantized(1, shape)
	return func(op *ir.Op) ([]ir.Type, error) {
		weights, bias := op.Args[1].Type, lastOf(op.Args)
		types, err := rule(op)
		if err := cmp.Or(err, wantQuantized("the weights", weights), wantClass("the bias", bias, signedClass), wantRank("the bias", bias, 1)); err != nil {
			return nil, err
		}
		q, channels := weights.Quant, types[0].Dim(-1)
		_, biasFits := bias.Type.Dim(0).Merge(channels)
		return types, cmp.Or(
			want(biasFits, "the bias %v does not fit %v channels", bias.Type.Dims, channels),
			want(len(q.Scales) == 1 || weights.Unranked || q.Axis == weights.Rank()-fromEnd, "the weights' scales must run along their output channels, not along axis %d", q.Axis),
			want(slices.Min(q.ZeroPoints) == slices.Max(q.ZeroPoints), "the weights must have one zero point"),
		)
	}
}

func inferQuantizedMatMul(op *ir.Op) ([]ir.Type, error) {
	fromEnd := 1
	if op.Attrs.Bool("transpose_b") {
		fromEnd = 2
	}
	return weighted(func(op *ir.Op) ([]ir.Type, error) {
		a, b := op.Args[0].Type, op.Args[1].Type.WithDType(op.Args[0].Type.DType)
		return inferMatMul(&ir.Op{Attrs: op.Attrs, Args: []*ir.Value{{Type: a}, {Type: b}}})
	}, fromEnd)(op)
}

// summed returns the evaluation that applies a plain kernel to the operands less their zero
// points, adds any bias, and requantizes.
func summed(kernel func(*Call) error) func(*Call) error {
	return func(c *Call) error {
		r, out := RequantizationOf(c.Op), c.Out(0)
		plain := &Call{Runtime: c.Runtime, Op: c.Op, Args: slices.Clone(c.Args), Results: make([]Datum, 1)}
		hasWeights := len(c.Args) > 2
		plain.Args[0] = centered(c.In(0), r.InputZeroPoints[0])
		if hasWeights {
			plain.Args[1] = centered(c.In(1), r.InputZeroPoints[1])
		}
		sums, err := c.Allocate(tensor.Int64, out.Shape()...)
		if plain.Results[0] = sums; err != nil {
			return err
		}
		if err := kernel(plain); err != nil {
			return err
		}
		values, bias := valuesOf[int64](sums), []int64{0}
		if hasWeights {
			bias = widen[int64](c.In(len(c.Args) - 1))
		}
		for i, sum := range values {
			values[i] = r.Apply(sum+bias[i%len(bias)], i)
		}
		narrow(out, values)
		return nil
	}
}

func centered(t *tensor.Tensor, zeroPoint int) *tensor.Tensor {
	if zeroPoint == 0 {
		return t
	}
	values := widen[int64](t)
	mapInto(values, values, func(x int64) int64 { return x - int64(zeroPoint) })
	return tensor.Of(values).Reshape(t.Shape()...)
}

func quantizedBinary(code ir.Opcode, combine func(r *Requantization, x, y int64) int64) Def {
	return Def{Code: code, Args: 2, Total: true, Shard: shardElementwise, Infer: inferQuantizedBinary, Eval: func(c *Call) error {
		r := RequantizationOf(c.Op)
		return zip(func(x, y int64) int64 { return r.Apply(combine(&r, x, y), 0) })(c)
	}}
}

var inferQuantizedBinary = quantized(2, func(op *ir.Op) ([]ir.Type, error) {
	t, err := broadcastType(op.Args[0].Type.DType, op.Args)
	return []ir.Type{t}, cmp.Or(err, wantSameDType(op.Args...))
})

func evalQuantizedDiv(c *Call) error {
	r := RequantizationOf(c.Op)
	if slices.Contains(IntsOf(c.In(1)), r.InputZeroPoints[1]) {
		return fault.Invalid("it divides by zero")
	}
	return zip(func(x, y int64) int64 {
		dividend, divisor := int32(r.centered(0, x)), int32(r.centered(1, y))
		if divisor < 0 {
			dividend, divisor = -dividend, -divisor
		}
		reciprocal, headroom := fixed.Reciprocal(divisor, 31), bits.LeadingZeros32(uint32(max(dividend, ^dividend)))-1
		quotient := fixed.Mul(dividend<<headroom, reciprocal.Mantissa)
		return r.finish(r.Multipliers[0].Doubled(reciprocal.Shift - headroom).Scale(quotient))
	})(c)
}

func evalQuantizedProd(c *Call) error {
	r, x, out := RequantizationOf(c.Op), widen[int64](c.In(0)), c.Out(0)
	kept, err := keptShape(c.In(0).Shape(), c.In(1))
	if err != nil {
		return err
	}
	s, m := spreadOf(kept, c.In(0).Shape()), r.Multipliers[0]
	products, started := make([]int64, out.Len()), make([]bool, out.Len())
	for i, element := range x {
		at, factor := s.source(i), r.centered(0, element)
		if started[at] {
			factor = int64(m.ScaleWide(products[at] * factor))
		}
		products[at], started[at] = factor, true
	}
	mapInto(products, products, func(product int64) int64 { return r.finish(m.ScaleWide(product)) })
	narrow(out, products)
	return nil
}

func evalQuantizedAvgPool(c *Call) error {
	low, high := ClampOf(c.Op)
	return pool(meanOf(func(total int64, count int) int64 {
		half := int64(count / 2)
		if total < 0 {
			half = -half
		}
		return min(max((total+half)/int64(max(count, 1)), int64(low)), int64(high))
	}))(c)
}
