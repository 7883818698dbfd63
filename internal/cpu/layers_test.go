//go:build unix

package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/tensor"
)

// optimizing puts the passes between the reference and the devices.
func (b bench) optimizing() bench {
	b.prepare = func(m *ir.Module) {
		if warnings, err := passes.Optimize(b.Context(), m, passes.Options{Verify: true}); err != nil || len(warnings) > 0 {
			b.Fatal(err, warnings, m)
		}
	}
	return b
}

// checkOptimized is check after the passes. No op may lack a kernel.
func (b bench) checkOptimized(g *graph, results ...*ir.Value) {
	b.Helper()
	b.optimizing().checkCompiled(g, results...)
}

func TestTransposedConvolutions(t *testing.T) {
	b := newBench(t)
	for seed := range uint64(100) {
		g := newGraph(seed)
		attrs, window, input := g.window(pick(g, 1, 2, 2, 3), 9)
		groups, depth := pick(g, 1, 1, 2), pick(g, 1, 3)
		shape := slices.Concat([]int{pick(g, 1, 2)}, input, []int{groups * depth})
		filter := pick(g, g.weights, g.weights, g.input)(append(window, depth, groups*pick(g, 1, 4))...)
		y := g.input(g.Op(ops.Conv, attrs, g.weights(shape...), filter).Type.Shape()...)
		b.checkOptimized(g, g.activate(g.Op(ops.ConvTranspose, attrs, y, filter, g.Ints(shape...))))
	}
}

func TestResizes(t *testing.T) {
	b := newBench(t)
	for seed := range uint64(60) {
		g := newGraph(seed)
		x := g.scattered(pick(g, 1, 2), 1+g.random.IntN(9), 1+g.random.IntN(9), pick(g, 1, 3, 16, 17, 300))
		b.checkOptimized(g, g.Resize(x, g.Ints(1+g.random.IntN(12), 1+g.random.IntN(12)), pick(g, "nearest", "bilinear"), seed%3 == 0, seed%3 == 1))
	}
}

func TestShortRowsSplitsAndTables(t *testing.T) {
	b, g := newBench(t), newGraph(1)
	parts := g.Split(g.input(3, 20), 1, 2)
	b.checkOptimized(g, g.Mul(g.Sub(g.input(2, 35, 33, 3), g.weights(3)), g.input(3)), g.Add(g.input(1031, 2), g.input(1031, 1)),
		g.Mul(parts[0], g.Op(ops.Reverse, nil, parts[1], g.Ints(0, -1))),
		g.Op(ops.Tabulated, nil, g.feed(g.bits(tensor.Int8, 300)), g.Tensor(g.bits(tensor.Int8, 256))))
}

func TestCompactWeightsStayCompact(t *testing.T) {
	const depth, columns = 300, 70
	for seed := range uint64(4) {
		b, g, transposed := newBench(t), newGraph(seed), seed&1 != 0
		shape, q := []int{depth, columns}, &ir.Quantization{Axis: 1, ZeroPoints: make([]int, columns)}
		if transposed {
			shape, q.Axis = []int{columns, depth}, 0
		}
		q.Scales, _ = tensor.Values[float32](g.floats(columns))
		for i, scale := range q.Scales {
			q.Scales[i] = scale * scale
		}
		weights := g.Op(ops.Dequantize, nil, g.QuantizedConstant(ir.NewConstant(g.bits(tensor.Int8, shape...)), q))
		if seed&2 != 0 {
			weights = g.Cast(g.Tensor(evaluated(t, func(g *graph) *ir.Value { return g.Cast(g.weights(shape...), tensor.Float16) })), tensor.Float32)
		}
		b.checkOptimized(g, g.Abs(g.Add(g.MatMul(g.input(9, depth), weights, false, transposed), g.weights(columns))))
		for _, d := range b.devices {
			if packed := d.(*device).weights.taken; packed > depth*columns*3 {
				t.Errorf("%s packs %d bytes", d.Name(), packed)
			}
		}
	}
}

func evaluated(t *testing.T, build func(*graph) *ir.Value) *tensor.Tensor {
	g := newGraph(1)
	results, err := ops.Interpret(t.Context(), g.module(t, []*ir.Value{build(g)}), nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return results[0].(*tensor.Tensor)
}

func TestEnormousWindowsCompileAtOnce(t *testing.T) {
	const far = 1 << 29
	b, g := newBench(t), newGraph(1)
	x := g.input(1, 2, 2, 2)
	padded := ir.Attrs{"strides": []int{far, far}, "padding": "explicit", "pads": []int{far, far, far, far}}
	b.check(g, g.Op(ops.AvgPool, ir.Attrs{"window": []int{far, 1}, "strides": []int{1, 1}, "padding": "same"}, x),
		g.Op(ops.Conv, padded, x, g.weights(2, 2, 2, 3)),
		g.Op(ops.Conv, ir.Attrs{"strides": []int{1, 1}, "dilations": []int{1, far}, "padding": "same"}, x, g.weights(1, 3, 1, 2)))
}

func TestTopK(t *testing.T) {
	b := newBench(t)
	nan, infinity := float32(math.NaN()), float32(math.Inf(1))
	for seed, size := range []int{1, 2, 9, 100, 1000} {
		for _, smallest := range []bool{false, true} {
			g := newGraph(uint64(seed))
			x := g.floats(3, size)
			values, _ := tensor.Values[float32](x)
			for i := size; i < len(values); i++ { // The later rows are mostly ties.
				values[i] = pick(g, values[i], 0, float32(math.Copysign(0, -1)), nan, infinity, -infinity, 0.5)
			}
			attrs := ir.Attrs{"dtype": pick(g, tensor.Int32, tensor.Int64), "smallest": smallest}
			b.checkKernels("top_k", g, g.OpN(2, ops.TopK, attrs, g.feed(x), g.Int(pick(g, size, intmath.CeilDiv(size, 7))), g.Int(-1))...)
		}
	}
}

func TestRoundToInt8(t *testing.T) {
	b := newBench(t)
	for seed, shape := range [][]int{{1, 1}, {3, 17}, {2, 5, 64}, {1, 20_000}} {
		for _, asymmetric := range []bool{false, true} {
			g := newGraph(uint64(seed))
			round := func(x *ir.Value) *ir.Value {
				return g.Op(ops.RoundToInt8, ir.Attrs{"axis": pick(g, 1, -1), "asymmetric": asymmetric}, x)
			}
			x := g.input(shape...)
			b.checkCompiled(g, round(x), round(g.Abs(x)), round(g.Sub(x, x)))
		}
	}
}

func TestCounters(t *testing.T) {
	b := newBench(t)
	for _, pair := range [][2]int64{{1, 2}, {2, 2}, {math.MaxInt64, -1 << 40}} {
		for code := range counterOps {
			g := newGraph(1)
			b.checkKernels("counter", g, g.Op(code, nil, g.feed(tensor.Scalar(pair[0])), g.Tensor(tensor.Of(pair[1:]))))
		}
	}
}

func TestNarrowPools(t *testing.T) {
	b := newBench(t)
	for seed := range uint64(30) {
		g := newGraph(seed)
		attrs := ir.Attrs{"window": []int{pick(g, 2, 3, 5), pick(g, 1, 3)}, "strides": []int{pick(g, 1, 3), pick(g, 1, 2)}, "padding": pick(g, "same", "valid")}
		pooled := g.Op(pick(g, ops.MaxPool, ops.AvgPool), attrs, g.input(2, pick(g, 20, 41), 3, pick(g, 1, 8, 17)))
		b.check(g, g.Add(pooled, g.partner(pooled, nil)))
	}
}
