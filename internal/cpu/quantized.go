package cpu

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	// exactFloats bounds the integers that a float32 holds.
	exactFloats = 1 << 24
	// Below so many terms, an average in float32 cannot be mistaken for a tie.
	exactAverage = 1 << 13
)

func isQuantized(v *ir.Value) bool { return v.Type.Quant != nil && len(v.Type.Quant.Scales) == 1 }

// rangeOf bounds the distance between two of v's elements, or between one and its zero point.
func rangeOf(v *ir.Value) float64 {
	low, high := limitsOf(v.Type.DType)
	zero := float64(zeroPointOf(v))
	return max(high, zero) - min(low, zero)
}

func limitsOf(dtype tensor.DType) (low, high float64) {
	values := math.Ldexp(1, 8*dtype.Size())
	if dtype == tensor.Uint8 {
		return 0, values - 1
	}
	return -values / 2, values/2 - 1
}

// roundsTwice reports whether op requantizes in a way that a formula can.
func roundsTwice(op *ir.Op) bool {
	r := ops.RequantizationOf(op)
	return !r.RoundsOnce && !slices.ContainsFunc(r.Multipliers, shiftsOut)
}

// quantizedSpelling is spellingOf for the elementwise ops on quantized tensors.
func quantizedSpelling(op *ir.Op) spelling {
	x, result := op.Args[0], op.Result()
	switch op.Code {
	case ops.Quantize:
		if isQuantized(result) && rangeOf(result) < exactFloats {
			return func(b *formula.Builder, args []formula.Ref) formula.Ref { return quantize(b, args[0], result) }
		}
	case ops.Dequantize:
		if isQuantized(x) && rangeOf(x) < exactFloats {
			return func(b *formula.Builder, args []formula.Ref) formula.Ref {
				return b.Apply(simd.Mul, b.Apply(simd.ToFloat, b.Offset(args[0], -zeroPointOf(x))), b.Constant(x.Type.Quant.Scales[0]))
			}
		}
	case ops.Requantize, ops.QuantizedAdd, ops.QuantizedSub, ops.QuantizedMul:
		if roundsTwice(op) {
			return func(b *formula.Builder, args []formula.Ref) formula.Ref { return combine(b, op, args) }
		}
	}
	return nil
}

func quantize(b *formula.Builder, x formula.Ref, result *ir.Value) formula.Ref {
	low, high := limitsOf(result.Type.DType)
	zero := zeroPointOf(result)
	x = b.RoundAway(b.Apply(simd.Div, x, b.Constant(result.Type.Quant.Scales[0])))
	x = b.Apply(simd.Min, b.Apply(simd.Max, x, b.Constant(float32(low)-float32(zero))), b.Constant(float32(high)-float32(zero)))
	return b.Offset(b.Apply(simd.ToInt, x), zero)
}

// combine spells a Requantize, or a sum, difference or product of two quantized values.
func combine(b *formula.Builder, op *ir.Op, args []formula.Ref) formula.Ref {
	r, s := ops.RequantizationOf(op), scaler{Builder: b}
	for i := range args {
		args[i] = b.Offset(args[i], -r.InputZeroPoints[i])
	}
	bound := rangeOf(op.Args[0])
	switch op.Code {
	case ops.Requantize:
		return s.requantize(args[0], bound, &r)
	case ops.QuantizedMul:
		return s.requantize(b.Apply(simd.MulInt, args...), bound*rangeOf(op.Args[1]), &r)
	}
	bound = math.Ldexp(max(bound, rangeOf(op.Args[1])), r.InputShift)
	for i := range args {
		args[i] = s.scale(b.Apply(simd.ShiftLeft, args[i], b.Int(r.InputShift)), bound, r.InputMultipliers[i:i+1], true)
	}
	if op.Code == ops.QuantizedSub {
		return s.requantize(b.Apply(simd.SubInt, args...), bound, &r)
	}
	return s.requantize(b.Apply(simd.AddInt, args...), bound, &r)
}

// termsOf returns how many terms each sum of a quantized anchor has, and a bound on each.
func termsOf(op *ir.Op) (terms int, bound float64) {
	x := op.Args[0]
	switch op.Code {
	case ops.QuantizedConv:
		channels, _ := op.Args[1].Type.Dim(-1).Int()
		return count(op.Args[1]) / channels, rangeOf(x) * rangeOf(op.Args[1])
	case ops.QuantizedMatMul:
		shape := x.Type.Shape()
		if op.Attrs.Bool("transpose_a") {
			shape = shape[:len(shape)-1]
		}
		return shape[len(shape)-1], rangeOf(x) * rangeOf(op.Args[1])
	case ops.QuantizedAvgPool:
		return intmath.Product(op.Attrs.Ints("window")), rangeOf(x)
	}
	return count(x) / count(op.Result()), rangeOf(x)
}

// isQuantizedAnchor reports whether op is a quantized sum that a kernel can do exactly.
func isQuantizedAnchor(op *ir.Op) bool {
	switch op.Code {
	case ops.QuantizedConv, ops.QuantizedMatMul:
		if bias := op.Args[2]; bias.Constant == nil || bias.Type.DType != tensor.Int32 || !fitsLane(op.Args[1]) {
			return false
		}
		return (op.Code == ops.QuantizedMatMul || hasWindowKernel(op)) && (takesDots(op) || sumsInFloats(op)) && roundsTwice(op)
	case ops.QuantizedAvgPool:
		terms, bound := termsOf(op)
		return hasWindowKernel(op) && float64(terms)*bound < exactAverage*math.MaxUint8
	case ops.QuantizedSum, ops.QuantizedMean:
		_, ok := reductionOf(op)
		return ok && sumsInFloats(op) && roundsTwice(op)
	}
	return op.Code == ops.MaxPool && hasWindowKernel(op) && rangeOf(op.Args[0]) < exactFloats
}

func sumsInFloats(op *ir.Op) bool {
	terms, bound := termsOf(op)
	return float64(terms)*bound < exactFloats
}

// takesDots reports whether op is a product of bytes with constant weights, channel by channel.
func takesDots(op *ir.Op) bool {
	if op.Code != ops.QuantizedMatMul && (op.Code != ops.QuantizedConv || isDepthwise(op)) {
		return false
	}
	x, weights := op.Args[0], op.Args[1]
	isOneMatrix := op.Code == ops.QuantizedConv || weights.Type.Rank() == 2
	return weights.Constant != nil && isOneMatrix && rangeOf(x) == math.MaxUint8 && rangeOf(weights) == math.MaxUint8
}

// productOf returns the op by which an anchor multiplies, if it does.
func (l *lowering) productOf(anchor *ir.Op) simd.Op {
	switch {
	case !takesDots(anchor):
		return simd.MulAdd
	case !centersInByte(anchor.Args[1]):
		return simd.DotPairs
	}
	return l.kernels.Dot
}

// centersInByte reports whether weights less their zero point are int8s.
func centersInByte(weights *ir.Value) bool {
	low, _ := limitsOf(weights.Type.DType)
	return zeroPointOf(weights) == int(low)-math.MinInt8
}

// finishQuantized spells what a quantized anchor makes of its kernel's accumulator.
func (d *draft) finishQuantized(total formula.Ref) formula.Ref {
	b, op := &d.builder, d.anchor
	switch op.Code {
	case ops.MaxPool:
		return centeredFloats(op.Args[0]).decode(b, total, op.Result().Type.DType)
	case ops.QuantizedAvgPool:
		low, high := ops.ClampOf(op)
		return b.ClampInt(b.Apply(simd.ToInt, b.RoundAway(d.averaged(op, total))), low, high)
	}
	terms, bound := termsOf(op)
	bound *= float64(terms)
	if !takesDots(op) {
		total = b.Apply(simd.ToInt, total)
	}
	if op.Code == ops.QuantizedConv || op.Code == ops.QuantizedMatMul {
		bias := op.Args[2]
		values, _ := tensor.Values[int32](bias.Constant.Tensor())
		bound += max(float64(slices.Max(values)), -float64(slices.Min(values)))
		if takesDots(op) {
			d.startFrom(d.correctedBias(op))
		} else {
			total = b.Apply(simd.AddInt, total, d.ref(bias, op.Result()))
		}
	}
	r := ops.RequantizationOf(op)
	return scaler{b, func(values []int32) formula.Ref { return d.ref(constantValue(tensor.Of(values)), op.Result()) }}.requantize(total, bound, &r)
}

// correctedBias returns op's bias less what its products gain from inputs that are not centered.
func (l *lowering) correctedBias(op *ir.Op) *ir.Value {
	type key struct {
		bias         *ir.Constant
		excess, zero int
		transposed   bool
	}
	weights, bias := op.Args[1], op.Args[2]
	k := key{bias.Constant, l.inputEncoding(op).offset + zeroPointOf(op.Args[0]), zeroPointOf(weights), op.Attrs.Bool("transpose_b")}
	if k.excess == 0 {
		return bias
	}
	correct := func() *tensor.Tensor {
		corrected := k.bias.Tensor().Clone()
		sums, _ := tensor.Values[int32](corrected)
		weights.Constant.Borrow(func(t *tensor.Tensor) {
			centered, matrix := centering(t.DType(), k.zero), denseView(nil, 1, []int{t.Len() / len(sums), len(sums)})
			if k.transposed {
				matrix = denseView(nil, 1, t.Shape()).swapLast()
			}
			for row := range matrix.dim(2) {
				for column, bytes := 0, t.Bytes()[row*matrix.stride(2):]; column < len(sums); column++ {
					sums[column] -= int32(k.excess) * int32(centered[bytes[column*matrix.stride(1)]])
				}
			}
		})
		return corrected
	}
	return &ir.Value{Type: bias.Type, Constant: ir.Derive(weights.Constant, k, func() *ir.Constant { return ir.DeferredConstant(bias.Type, correct) })}
}

// centering returns, for each byte, the weight that it stands for less the zero point.
func centering(dtype tensor.DType, zeroPoint int) *[256]int16 {
	var centered [256]int16
	for bits := range centered {
		weight := bits
		if dtype == tensor.Int8 {
			weight = int(int8(bits))
		}
		centered[bits] = int16(weight - zeroPoint)
	}
	return &centered
}
