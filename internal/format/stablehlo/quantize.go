package stablehlo

import (
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// quantizeRules treats quantized tensors as their plain integers.
func quantizeRules() rules {
	return rules{
		ops.Relabel:     single(func(n node) value { return n.in(0) }),
		ops.Quantize:    single(quantize),
		ops.Dequantize:  single(dequantize),
		ops.FakeQuant:   single(fakeQuant),
		ops.RoundToInt8: single(roundToInt8),
		ops.Tabulated:   single(tabulated),
	}
}

// scalesOf returns the scales and the zero points of q, in shapes that broadcast to x.
func (b *builder) scalesOf(q *ir.Quantization, x value) (scales, zeroPoints value) {
	var shape []int
	if len(q.Scales) > 1 {
		shape = with(repeat(1, x.rank()), q.Axis, len(q.Scales))
	}
	return b.reshape(b.tensor(tensor.Of(q.Scales)), shape...), b.reshape(b.intVector(q.ZeroPoints), shape...)
}

func quantize(n node) value {
	x, dtype := n.convert(n.in(0), tensor.Float32), n.out().dtype
	scales, zeroPoints := n.scalesOf(n.Result().Type.Quant, x)
	steps := n.apply("round_nearest_afz", n.quotient(x, scales))
	if dtype.Size() > 2 {
		steps = n.convert(steps, tensor.Float64)
	}
	q := n.apply("add", steps, n.convert(zeroPoints, steps.dtype))
	lowest, highest := n.convert(n.extreme(dtype, -1), q.dtype), n.convert(n.extreme(dtype, 1), q.dtype)
	return n.convert(n.choose(n.compare("GT", q, lowest), n.apply("minimum", q, highest), lowest), dtype)
}

func dequantize(n node) value {
	x := n.in(0)
	scales, zeroPoints := n.scalesOf(n.Args[0].Type.Quant, x)
	return n.apply("multiply", n.convert(n.apply("subtract", n.convert(x, tensor.Int64), zeroPoints), tensor.Float32), scales)
}

func tabulated(n node) value {
	x, entries := n.convert(n.in(0), tensor.Int32), n.in(1)
	return n.take(n.reshape(entries, entries.count()), n.apply("and", x, n.like(x, float64(entries.count()-1))), 0, 0)
}

func (b *builder) clamp(x, low, high value) value {
	return b.apply("maximum", b.apply("minimum", x, high), low)
}

// fakeQuant serves for a range that is data, as it is in training. A pass has expanded the others.
func fakeQuant(n node) value {
	x, low, high := n.in(0), n.in(1), n.in(2)
	zero, first, last := n.like(x, 0), n.like(x, 0), n.like(x, float64(int(1)<<n.Attrs.Int("num_bits")-1))
	if n.Attrs.Bool("narrow_range") {
		first = n.like(x, 1)
	}
	times := func(x, y value) value { return n.rounded(n.apply("multiply", x, y)) }
	roundHalfUp := func(x value) value { return n.apply("floor", n.apply("add", n.rounded(x), n.like(x, 0.5))) }
	isEmpty := n.apply("and", n.compare("EQ", low, zero), n.compare("EQ", high, zero))
	width, levels := n.apply("subtract", high, low), n.apply("subtract", last, first)
	step, perUnit := n.quotient(width, levels), n.quotient(levels, width)
	zeroPoint := n.apply("round_nearest_afz", n.clamp(n.apply("subtract", first, n.quotient(low, step)), first, last))
	low, high = times(n.apply("subtract", first, zeroPoint), step), times(n.apply("subtract", last, zeroPoint), step)
	offset := n.apply("subtract", n.clamp(x, low, high), low)
	steps := times(offset, perUnit)
	if n.Attrs.Bool("divide") {
		steps = n.quotient(offset, step)
	}
	belowZero := roundHalfUp(times(n.apply("negate", low), perUnit))
	return n.choose(isEmpty, zero, times(roundHalfUp(n.apply("subtract", steps, belowZero)), step))
}

// roundToInt8 follows ops.Int8GridOf.
func roundToInt8(n node) value {
	x := n.in(0)
	size := intmath.Product(x.shape[(n.Attrs.Int("axis")+x.rank())%x.rank():])
	x = n.reshape(x, x.count()/size, size)
	zero, least, most := n.like(x, 0), n.like(x, -128), n.like(x, 127)
	low, high := n.apply("minimum", n.reduceInPlace("minimum", x, 1), zero), n.apply("maximum", n.reduceInPlace("maximum", x, 1), zero)
	reach := n.apply("maximum", n.apply("negate", low), high)
	scale, gain, zeroPoint := n.quotient(reach, most), n.quotient(most, reach), zero
	if n.Attrs.Bool("asymmetric") {
		wide := func(x value) value { return n.convert(x, tensor.Float64) }
		exact := n.quotient(wide(n.apply("subtract", high, low)), n.scalar(tensor.Float64, 255))
		lowSteps, highSteps := n.quotient(wide(low), exact), n.quotient(wide(high), exact)
		fromBelow := n.compare("LT", n.apply("subtract", n.like(exact, 128), lowSteps), n.apply("add", wide(most), highSteps))
		zeroPoint = n.choose(fromBelow, n.apply("subtract", wide(least), lowSteps), n.apply("subtract", wide(most), highSteps))
		scale, zeroPoint = n.convert(exact, x.dtype), n.convert(n.apply("round_nearest_afz", zeroPoint), x.dtype)
		gain = n.quotient(n.like(x, 1), scale)
	}
	steps := n.clamp(n.apply("round_nearest_afz", n.apply("multiply", x, gain)), n.apply("subtract", least, zeroPoint), n.apply("subtract", most, zeroPoint))
	return n.reshape(n.choose(n.compare("EQ", low, high), zero, n.apply("multiply", scale, steps)), n.out().shape...)
}
