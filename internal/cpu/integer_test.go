//go:build unix

package cpu

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// bits returns random integers of a dtype, a few of them at its limits.
func (g *graph) bits(dtype tensor.DType, shape ...int) *tensor.Tensor {
	t := tensor.Zeros(dtype, shape...)
	for i := range t.Bytes() {
		t.Bytes()[i] = byte(g.noise.Uint32())
		if g.noise.IntN(4) == 0 {
			t.Bytes()[i] = []byte{0, 0x7f, 0x80, 0xff}[g.noise.IntN(4)]
		}
	}
	return t
}

func (g *graph) quantization(dtype tensor.DType, scale float64) ir.Type {
	low, _ := limitsOf(dtype)
	zero := 0
	if dtype.Size() == 1 {
		zero = int(low) + pick(g, 0, 128, g.random.IntN(256))
	}
	// Powers of two make ties common.
	return ir.Type{DType: dtype, Quant: &ir.Quantization{Scales: []float32{float32(scale * pick(g, 1, 0.5+g.random.Float64()))}, ZeroPoints: []int{zero}}}
}

func (g *graph) quantized(dtype tensor.DType, shape ...int) *ir.Value {
	return g.Relabel(g.scatteredAs(func(shape ...int) *ir.Value { return g.feed(g.bits(dtype, shape...)) }, shape), g.quantization(dtype, 1).Quant)
}

// weighted adds a quantized op with weights whose output channels lie along an axis.
func (g *graph) weighted(code ir.Opcode, attrs ir.Attrs, x *ir.Value, axis int, shape ...int) *ir.Value {
	dtype, channels := x.Type.DType, shape[axis]
	q := g.quantization(dtype, 1).Quant
	if dtype == tensor.Int8 {
		q = &ir.Quantization{Axis: axis, ZeroPoints: make([]int, channels)}
		for range channels {
			q.Scales = append(q.Scales, pick(g, 1, 0.25, g.random.Float32(), g.random.Float32()))
		}
		q.Scales[0] *= pick[float32](g, 1, 1, 1, 1e-7, 1e4, 0)
	}
	bias := make([]int32, channels)
	for i := range bias {
		bias[i] = g.random.Int32N(20000) - 10000
	}
	bias[0] *= pick[int32](g, 1, 1, 1, 100000)
	out := g.quantization(dtype, float64(x.Type.Quant.Scales[0])*math.Exp2(6+math.Round(math.Log2(float64(intmath.Product(shape)/channels))/2)))
	if g.random.IntN(2) == 0 {
		attrs["clamp"] = []int{out.Quant.ZeroPoints[0], out.Quant.ZeroPoints[0] + 100}
	}
	return g.Quantized(code, out, attrs, x, g.QuantizedConstant(ir.NewConstant(g.bits(dtype, shape...)), q), g.Tensor(tensor.Of(bias)))
}

func (g *graph) quantizedLayer(x *ir.Value) *ir.Value {
	shape, dtype := x.Type.Shape(), x.Type.DType
	channels, size, stride := shape[3], pick(g, 1, 2, 3), pick(g, 1, 1, 2)
	window := ir.Attrs{"strides": []int{stride, stride}, "padding": "same"}
	like := g.quantization(dtype, float64(x.Type.Quant.Scales[0])*pick(g, 0.25, 1, 2, 100))
	switch g.random.IntN(10) {
	case 0:
		window["window"] = []int{size, size}
		return pick(g, func() *ir.Value { return g.Relabel(g.Op(ops.MaxPool, window, x), x.Type.Quant) }, func() *ir.Value { return g.Quantized(ops.QuantizedAvgPool, x.Type, window, x) })()
	case 1, 2:
		return g.weighted(ops.QuantizedConv, window, x, 3, size, size, 1, channels*pick(g, 1, 1, 2))
	case 3:
		return g.Quantized(pick(g, ops.QuantizedAdd, ops.QuantizedSub, ops.QuantizedMul), like, nil, x, g.quantized(dtype, pick(g, shape, shape[3:], []int{shape[2], 1}, nil)...))
	case 4:
		return g.Quantized(pick(g, ops.QuantizedMean, ops.QuantizedSum), like, ir.Attrs{"keep_dims": true}, x, g.Ints(pick(g, []int{1}, []int{1, 2}, []int{3})...))
	case 5:
		return g.Quantized(ops.Requantize, g.quantization(pick(g, tensor.Int8, tensor.Uint8), float64(like.Quant.Scales[0])), nil, x)
	case 6:
		return g.Quantized(ops.Quantize, like, nil, g.Op(ops.Dequantize, nil, x))
	case 7:
		return g.weighted(ops.QuantizedMatMul, ir.Attrs{"transpose_b": true}, x, 0, pick(g, edges[:17]...), channels)
	}
	groups := 2 - channels%2 - g.random.IntN(2)*(1-channels%2)
	return g.weighted(ops.QuantizedConv, window, x, 3, size, size, channels/groups, groups*pick(g, edges[:14]...))
}

func TestQuantizedNetworksAreExact(t *testing.T) {
	benches := []bench{newBench(t), withCache(t, 256, 2).eagerly(3)}
	for _, dot := range []simd.Op{simd.DotPairs, simd.DotSignedQuads} {
		isa := simd.Portable
		isa.Dot = dot
		benches[0].add(Options{ISA: isa})
	}
	for seed := range uint64(400) {
		g := newGraph(seed)
		x := g.quantized(pick(g, tensor.Int8, tensor.Int8, tensor.Uint8), pick(g, 1, 2), 1+g.random.IntN(7), 1+g.random.IntN(7), pick(g, edges[:9]...))
		for range 1 + g.random.IntN(3) {
			x = g.quantizedLayer(x)
		}
		for _, kernel := range benches[seed%2].check(g, x) {
			if strings.HasPrefix(kernel, "reference") {
				t.Errorf("seed %d runs %s", seed, kernel)
			}
		}
	}
}

func TestQuantizedCorners(t *testing.T) {
	b := newBench(t)
	for seed := range uint64(20) {
		g := newGraph(seed)
		wide, ties := g.quantization(tensor.Int16, 1), []float32{0.5, -0.5, 1.5, -2.5, 0.49999997, 1e10, -1e10, float32(math.NaN())}
		sums := g.Tensor(tensor.Zeros(tensor.Int32, 19))
		b.check(g, g.Quantized(ops.QuantizedAdd, wide, nil, g.quantized(tensor.Int16, 37), g.quantized(tensor.Int16, 37)),
			g.Quantized(ops.Requantize, g.quantization(tensor.Int8, 1<<24), nil, g.quantized(tensor.Int32, 37)),
			g.Quantized(ops.Quantize, g.quantization(tensor.Int8, 1), nil, g.feed(tensor.Of(ties))),
			g.Quantized(ops.QuantizedMatMul, g.quantization(tensor.Int8, 256), nil, g.quantized(tensor.Int8, 2, 5, 9), g.quantized(tensor.Int8, 2, 9, 19), sums),
			g.weighted(ops.QuantizedMatMul, ir.Attrs{}, g.quantized(tensor.Int8, 11, 1001), 1, 1001, 19))
	}
}

func TestIntegersAndBools(t *testing.T) {
	b, dtypes := newBench(t), []tensor.DType{tensor.Int8, tensor.Uint8, tensor.Int16, tensor.Int32}
	for i, columns := range edges[:9] {
		for _, dtype := range dtypes {
			g := newGraph(uint64(i))
			x, y := g.feed(g.bits(dtype, 3, columns)), g.feed(g.bits(dtype, pick(g, []int{3, columns}, []int{3, 1}, []int{columns})...))
			floats := g.Mul(g.input(3, columns), g.number(pick[float32](g, 300, 1e10)))
			results := []*ir.Value{g.Cast(x, tensor.Float32), g.Cast(x, tensor.Bool), g.Cast(x, pick(g, dtypes...)), g.Cast(floats, dtype), g.Cast(g.Less(x, y), dtype)}
			for code := range integers {
				results = append(results, g.Op(code, nil, x, y))
			}
			if kernels := b.check(g, results...); slices.ContainsFunc(kernels, func(k string) bool { return strings.HasPrefix(k, "reference") }) {
				t.Errorf("%v runs %q", dtype, kernels)
			}
		}
	}
}
