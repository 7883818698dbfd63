//go:build unix

package cpu

import (
	"math"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func (g *graph) relu6(x *ir.Value) *ir.Value { return g.Clamp(x, g.number(0), g.number(6)) }
func (g *graph) swish(x *ir.Value) *ir.Value { return g.Mul(x, g.Sigmoid(x)) }

func (g *graph) gelu(x *ir.Value) *ir.Value {
	return g.Mul(g.Mul(g.number(0.5), x), g.Op(ops.Erfc, nil, g.Div(g.Neg(x), g.number(math.Sqrt2))))
}

func (g *graph) layerNorm(x *ir.Value) *ir.Value {
	columns, _ := x.Type.Dim(-1).Int()
	centred := g.Sub(x, g.Reduce(ops.ReduceMean, x, g.Ints(-1), true))
	variance := g.Reduce(ops.ReduceMean, g.Mul(centred, centred), g.Ints(-1), true)
	return g.Add(g.Mul(g.Mul(centred, g.Rsqrt(g.Add(variance, g.number(1e-3)))), g.weights(columns)), g.weights(columns))
}

// activate ends a kernel with one of several epilogues, from none to more than its registers hold.
func (g *graph) activate(x *ir.Value) *ir.Value {
	shape := x.Type.Shape()
	biased := func() *ir.Value { return g.Add(x, g.weights(shape[len(shape)-1])) }
	switch g.random.IntN(5) {
	case 0:
		return g.relu6(biased())
	case 1:
		return g.Add(g.swish(biased()), g.input(shape...))
	case 2:
		return g.Mul(g.gelu(biased()), g.input(append(shape[:len(shape)-1], 1)...))
	case 3:
		return g.Select(g.Less(x, g.number(0)), g.Tanh(x), biased())
	}
	return x
}

func TestMatMulAtTileEdges(t *testing.T) {
	b := newBench(t)
	for i, columns := range edges {
		for _, rows := range []int{1, 5, 6, 7, 8, 9, 13, 47, 49, 97} {
			g, depth := newGraph(uint64(i*100+rows)), edges[(i+rows)%10]
			b.checkKernels("matmul", g, g.activate(g.MatMul(g.input(rows, depth), g.weights(depth, columns), false, false)))
			g = newGraph(uint64(i*100 + rows))
			b.checkKernels("matmul", g, g.activate(g.MatMul(g.input(rows, depth), g.input(depth, columns), false, false)))
		}
	}
}

func TestMatMulBatchesAndTransposes(t *testing.T) {
	b := newBench(t)
	batches := [][]int{{}, {1}, {3}, {2, 1}, {2, 3}}
	for seed := range uint64(120) {
		g := newGraph(seed)
		rows, depth, columns := 1+g.random.IntN(20), 1+g.random.IntN(20), 1+g.random.IntN(40)
		side := func(transposed bool, rows, columns int) *ir.Value {
			if transposed {
				rows, columns = columns, rows
			}
			return pick(g, g.scattered, g.weights)(append(slices.Clone(pick(g, batches...)), rows, columns)...)
		}
		b.check(g, g.activate(g.MatMul(side(seed&1 != 0, rows, depth), side(seed&2 != 0, depth, columns), seed&1 != 0, seed&2 != 0)))
	}
	g := newGraph(1)
	b.check(g, g.activate(g.MatMul(g.input(150, 700), g.weights(700, 130), false, false)))
}

// window returns random attributes for a window, and an input size for each axis.
func (g *graph) window(rank, longest int) (attrs ir.Attrs, window, input []int) {
	var strides, dilations, pads []int
	padding := pick(g, "valid", "same", "explicit")
	for axis := range rank {
		size, dilation := pick(g, 1, 2, 3, 3, 5), pick(g, 1, 1, 1, 2)
		window, strides, dilations = append(window, size), append(strides, pick(g, 1, 1, 2, 3)), append(dilations, dilation)
		pads = append(pads, g.random.IntN(size+2), g.random.IntN(size+2))
		input = append(input, (size-1)*dilation+1+g.random.IntN(4))
		if axis == rank-1 {
			input[axis] += g.random.IntN(longest)
		}
	}
	return ir.Attrs{"strides": strides, "dilations": dilations, "padding": padding, "pads": pads}, window, input
}

// scattered returns an input that may lie in memory with its axes in any order, and one of them reversed.
func (g *graph) scattered(shape ...int) *ir.Value { return g.scatteredAs(g.input, shape) }

func (g *graph) scatteredAs(input func(shape ...int) *ir.Value, shape []int) *ir.Value {
	if g.random.IntN(2) == 0 || len(shape) == 0 {
		return input(shape...)
	}
	order, stored := g.random.Perm(len(shape)), make([]int, len(shape))
	for axis, from := range order {
		stored[from] = shape[axis]
	}
	x := g.Transpose(input(stored...), order...)
	return pick(g, x, g.Op(ops.Reverse, nil, x, g.Ints(g.random.IntN(len(shape)))))
}

func TestConvolutions(t *testing.T) {
	b := newBench(t)
	for seed := range uint64(300) {
		g := newGraph(seed)
		attrs, window, input := g.window(pick(g, 1, 2, 2, 2, 3), 36)
		groups, depth, outputs := 1, pick(g, 1, 1, 3, 4, 9), pick(g, edges[:17]...)
		switch seed % 3 {
		case 1:
			groups, depth, outputs = pick(g, edges[1:12]...), 1, pick(g, 1, 1, 1, 2)
		case 2:
			groups, outputs = pick(g, 2, 3), pick(g, edges[:8]...)
		}
		x := g.scattered(slices.Concat([]int{pick(g, 1, 2)}, input, []int{groups * depth})...)
		filter := pick(g, g.weights, g.weights, g.input)(append(window, depth, groups*outputs)...)
		for _, kernel := range b.check(g, g.activate(g.Op(ops.Conv, attrs, x, filter))) {
			if kernel[:4] == "refe" {
				t.Errorf("seed %d runs %s", seed, kernel)
			}
		}
	}
}

func TestLargeConvolutions(t *testing.T) {
	b := newBench(t)
	for _, c := range []struct{ image, filter []int }{
		{[]int{2, 18, 17, 3}, []int{3, 3, 3, 20}},
		{[]int{2, 9, 9, 24}, []int{1, 1, 24, 40}},
		{[]int{1, 3, 700, 50}, []int{3, 3, 1, 50}},
		{[]int{1, 2, 60, 10}, []int{1, 41, 1, 10}},
	} {
		g := newGraph(2)
		b.check(g, g.activate(g.Op(ops.Conv, ir.Attrs{"strides": []int{1, 1}, "padding": "same"}, g.input(c.image...), g.weights(c.filter...))))
	}
}

func TestPools(t *testing.T) {
	b := newBench(t)
	for seed := range uint64(150) {
		g := newGraph(seed)
		attrs, window, input := g.window(pick(g, 1, 2, 2, 3), 40)
		attrs["window"], attrs["padding"] = window, pick(g, "same", "valid")
		x := g.floats(slices.Concat([]int{pick(g, 1, 2)}, input, []int{pick(g, edges[:11]...)})...)
		code := pick(g, ops.MaxPool, ops.AvgPool)
		b.checkKernels(string(code), g, g.activate(g.Op(code, attrs, g.feed(x))))
	}
}

var reductions = []ir.Opcode{ops.ReduceSum, ops.ReduceMean, ops.ReduceMax, ops.ReduceMin, ops.ReduceProd}

func TestReductions(t *testing.T) {
	b := newBench(t)
	for i, size := range edges[1:] {
		for j, code := range reductions {
			g := newGraph(uint64(i*10 + j))
			b.checkKernels("rows", g, g.Reduce(code, g.input(3, size), g.Ints(1), j%2 == 0))
			g = newGraph(uint64(i*10 + j))
			b.checkKernels("reduce", g, g.activate(g.Reduce(code, g.input(2, 5, size), g.Ints(1), j%2 == 0)))
		}
	}
	for axes := range 16 {
		g := newGraph(uint64(axes))
		list := slices.DeleteFunc([]int{0, 1, 2, -1}, func(axis int) bool { return axes>>(axis&3)&1 == 0 })
		b.check(g, g.Reduce(pick(g, reductions...), g.input(2, 3, 1, 5), g.Ints(list...), false), g.Reduce(ops.ReduceSum, g.input(3, 4, 2, 9), g.Ints(list...), true))
	}
	for _, shape := range [][]int{{1, 2 * longestRow, 1}, {2, longestRow + 1, 1}, {2, longestColumn + 1, 3}, {1, 3*longestColumn + 9, 17}} {
		g := newGraph(3)
		b.check(g, g.Reduce(ops.ReduceMean, g.Abs(g.input(shape...)), g.Ints(1), false), g.Reduce(ops.ReduceMax, g.input(shape...), g.Ints(1), false))
	}
}

func TestNaNWinsEveryExtreme(t *testing.T) {
	b := newBench(t)
	for position := range 70 {
		g := newGraph(1)
		values, _ := tensor.Values[float32](g.floats(70))
		values[position] = float32(math.NaN())
		x, y := g.feed(tensor.Of(values)), g.input(70)
		pool := ir.Attrs{"window": []int{3}, "strides": []int{2}, "padding": "same"}
		b.check(g, g.Maximum(x, y), g.Minimum(y, x), g.relu6(x), g.Op(ops.Softmax, nil, x), g.Reduce(ops.ReduceMax, x, g.Ints(0), false),
			g.Reduce(ops.ReduceMin, g.Reshape(x, g.Ints(7, 10)), g.Ints(0), false), g.Op(ops.MaxPool, pool, g.Reshape(x, g.Ints(1, 7, 10))))
	}
}

func TestRowsAtVectorEdges(t *testing.T) {
	b := newBench(t)
	for _, columns := range append(edges[1:], 300) {
		for _, build := range []func(g *graph, x *ir.Value) *ir.Value{
			func(g *graph, x *ir.Value) *ir.Value {
				return g.Op(ops.Softmax, nil, g.Add(g.Mul(x, g.number(9)), g.input(2, 1, columns)))
			},
			func(g *graph, x *ir.Value) *ir.Value { return g.Op(ops.LogSoftmax, nil, x) },
			func(g *graph, x *ir.Value) *ir.Value { return g.layerNorm(g.Add(x, g.input(2, 3, columns))) },
			func(g *graph, x *ir.Value) *ir.Value {
				return g.Sqrt(g.Add(g.Reduce(ops.ReduceSum, g.Mul(x, x), g.Ints(2), false), g.Abs(g.input(3))))
			},
		} {
			g := newGraph(uint64(columns))
			kernels := b.check(g, build(g, g.input(2, 3, columns)))
			if last := kernels[len(kernels)-1]; len(kernels) > 2 || last[:4] != "rows" {
				t.Errorf("%d columns run as %q", columns, kernels)
			}
		}
		g := newGraph(1)
		b.checkKernels("elementwise", g, g.Sub(g.gelu(g.Mul(g.input(3, columns), g.input(3, 1))), g.weights(columns)))
	}
	g := newGraph(1)
	b.checkKernels("elementwise", g, g.Add(g.input(5, 3*pieceColumns+5), g.input(3*pieceColumns+5)))
}

func TestTransposesAtTileEdges(t *testing.T) {
	b := newBench(t)
	for _, rows := range edges {
		g := newGraph(1)
		var results []*ir.Value
		for _, columns := range edges {
			results = append(results, g.Transpose(g.input(2, rows, columns), 0, 2, 1))
		}
		b.check(g, results...)
	}
	g := newGraph(1)
	b.checkKernels("transpose", g, g.Transpose(g.input(17, 3, 40, 2), 1, 2, 3, 0))
}

// TestFunctions holds each function to its relative error, in units of the last place.
func TestFunctions(t *testing.T) {
	b := newBench(t)
	inputs := []float32{0, float32(math.Inf(1)), math.MaxFloat32, float32(math.NaN()), 88.7, 88.73, 1}
	for x := 1e-30; x < 1e30; x *= 1.37 {
		inputs = append(inputs, float32(x))
	}
	for x := 0.0; x < 100; x += 0.0137 {
		inputs = append(inputs, float32(x))
	}
	for _, x := range slices.Clone(inputs) {
		inputs = append(inputs, -x)
	}
	for _, c := range []struct {
		code  ir.Opcode
		exact func(float64) float64
		units float64
	}{
		{ops.Exp, math.Exp, 3}, {ops.Log, math.Log, 2}, {ops.Tanh, math.Tanh, 3}, {ops.Erf, math.Erf, 4},
		{ops.Erfc, math.Erfc, 40}, // Squaring its argument rounds, and the exponential magnifies that.
		{ops.Sigmoid, func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, 3},
		{ops.Rsqrt, func(x float64) float64 { return 1 / math.Sqrt(x) }, 1},
		{ops.Round, math.RoundToEven, 0}, {ops.Floor, math.Floor, 0}, {ops.Ceil, math.Ceil, 0},
	} {
		g := newGraph(1)
		m := g.module(t, []*ir.Value{g.Op(c.code, nil, g.feed(tensor.Of(inputs)))})
		for _, device := range b.devices {
			results, _, err := b.run(device, m, g.args, 1)
			if err != nil {
				t.Fatal(err)
			}
			values, _ := tensor.Values[float32](results[0])
			for i, got := range values {
				const flushed = 4e-38
				want := c.exact(float64(inputs[i]))
				near := math.Abs(float64(got)-want) <= c.units*0x1p-23*math.Abs(want)+flushed
				if !near && got != float32(want) && (got == got || want == want) {
					t.Errorf("%s: %s(%v) is %v, not %v", device.Name(), c.code, inputs[i], got, want)
					break
				}
			}
		}
	}
}
