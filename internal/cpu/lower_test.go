//go:build unix

package cpu

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func pick[T any](g *graph, choices ...T) T { return choices[g.random.IntN(len(choices))] }

// partner returns an earlier value, or else a new one, that broadcasts to x's shape.
func (g *graph) partner(x *ir.Value, earlier []*ir.Value) *ir.Value {
	for _, y := range slices.Backward(earlier) {
		if y != x && g.random.IntN(3) > 0 && y.Type.Rank() <= x.Type.Rank() && !slices.ContainsFunc([]int{-1, -2, -3, -4, -5}, func(axis int) bool {
			return -axis <= y.Type.Rank() && !y.Type.Dim(axis).Is(1) && y.Type.Dim(axis) != x.Type.Dim(axis)
		}) {
			return y
		}
	}
	shape := x.Type.Shape()
	for axis := range shape {
		shape[axis] = pick(g, shape[axis], shape[axis], 1)
	}
	return pick(g, g.input, g.weights)(shape...)
}

// grow adds one random op after x.
func (g *graph) grow(x *ir.Value, earlier []*ir.Value) *ir.Value {
	shape := x.Type.Shape()
	if len(shape) == 0 {
		return g.Broadcast(x, g.Ints(2, 9))
	}
	rank, axis := len(shape), g.random.IntN(len(shape))
	switch choice := g.random.IntN(16); {
	case choice < 4:
		return pick(g, g.Add, g.Sub, g.Mul, g.Maximum)(x, g.partner(x, earlier))
	case choice == 4:
		return pick(g, g.Tanh, g.swish, g.Abs, g.relu6)(x)
	case choice == 5:
		return g.Op(ops.Softmax, nil, x)
	case choice == 6:
		return g.Reduce(pick(g, ops.ReduceMean, ops.ReduceMax), x, g.Ints(pick(g, []int{-1}, []int{axis}, g.random.Perm(rank)[axis:])...), pick(g, true, true, false))
	case choice == 7:
		return g.Transpose(x, g.random.Perm(rank)...)
	case choice == 8 && rank < 4:
		g.random.Shuffle(rank, func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
		return g.Reshape(x, g.Ints(pick(g, shape, append(shape, 1), []int{shape[0], -1})...))
	case choice == 9:
		begin, end, strides := make([]int, rank), slices.Clone(shape), slices.Repeat([]int{1}, rank)
		begin[axis], strides[axis] = g.random.IntN(shape[axis]), pick(g, 1, 2, -1)
		return g.Op(ops.StridedSlice, ir.Attrs{"end_mask": 1 << axis}, x, g.Ints(begin...), g.Ints(end...), g.Ints(strides...))
	case choice == 10 && count(x) < 2000:
		return g.Concat(axis, x, pick(g, x, g.Neg(x), g.input(shape...)))
	case choice == 11 && count(x) < 1000:
		pads := make([]int32, 2*rank)
		for i := range pads {
			pads[i] = int32(g.random.IntN(min(3, shape[i/2])))
		}
		return g.Op(ops.Pad, ir.Attrs{"mode": pick(g, "constant", "reflect", "symmetric")}, x, g.Tensor(tensor.Of(pads, rank, 2)), g.input())
	case choice == 12 && rank > 1:
		return g.Tanh(g.MatMul(x, pick(g, g.input, g.weights)(shape[rank-1], pick(g, shape[rank-1], 5, 18)), false, false))
	case choice == 13:
		return g.Gather(x, g.feed(tensor.Of([]int32{int32(shape[axis] - 1), 0, int32(shape[axis] / 2)})), axis)
	case choice == 14 && count(x) < 1000:
		multiples := slices.Repeat([]int{1}, rank)
		multiples[axis] = 2
		return g.Op(ops.Tile, nil, x, g.Ints(multiples...))
	}
	truth := g.Less(g.input(shape[axis:]...), g.number(0))
	return g.Select(pick(g, truth, g.Not(truth)), x, g.Cast(truth, tensor.Float32))
}

// island returns the results of a random graph.
func (g *graph) island() []*ir.Value {
	values := []*ir.Value{g.input([]int{pick(g, 1, 2), pick(g, 1, 3, 4), pick(g, 2, 6), pick(g, 1, 3, 17)}[g.random.IntN(4):]...)}
	for range 2 + g.random.IntN(14) {
		values = append(values, g.grow(values[max(0, len(values)-pick(g, 1, 1, 1, 2, 3))], values))
	}
	return []*ir.Value{values[len(values)-1], pick(g, values...)}
}

func TestRandomIslands(t *testing.T) {
	b := newBench(t)
	for seed := range uint64(600) {
		g := newGraph(seed)
		b.check(g, g.island()...)
	}
}

func TestMovesCostNoStep(t *testing.T) {
	b, g := newBench(t), newGraph(1)
	heads := func() *ir.Value { return g.Transpose(g.Reshape(g.input(10, 24), g.Ints(10, 3, 8)), 1, 0, 2) }
	mixed := g.MatMul(g.Op(ops.Softmax, nil, g.input(3, 10, 10)), heads(), false, false)
	b.checkKernels("rows matmul", g, g.Reshape(g.Transpose(mixed, 1, 0, 2), g.Ints(10, 24)))

	g = newGraph(1)
	dense := func() *ir.Value { return g.relu6(g.MatMul(g.input(4, 5), g.weights(5, 7), false, false)) }
	b.checkKernels("matmul matmul", g, g.Concat(1, dense(), dense()))
}

func TestFormulasPastTheLimitsAreCut(t *testing.T) {
	b, g := newBench(t), newGraph(1)
	sum, chain := g.input(20), g.input(20)
	var powers []*ir.Value
	for range 14 {
		sum, chain = g.Add(sum, g.input(20)), g.Op(ops.Erfc, nil, chain)
		powers = append(powers, g.Neg(append([]*ir.Value{sum}, powers...)[len(powers)]))
	}
	wide := g.Abs(powers[13])
	for _, power := range slices.Backward(powers) {
		wide = g.Maximum(wide, power)
	}
	b.check(g, sum, chain, wide)
}

func TestOtherDTypesAndEmptyTensors(t *testing.T) {
	b := newBench(t)
	for _, dtype := range []tensor.DType{tensor.Bool, tensor.Int16, tensor.Int32, tensor.Float64, tensor.Complex128} {
		g := newGraph(1)
		x := g.Cast(g.Mul(g.input(18, 20), g.number(9)), dtype)
		b.check(g, g.Concat(0, g.Transpose(x, 1, 0), g.Reshape(x, g.Ints(20, 18))), g.Gather(x, g.Ints(3, 1), 1))
	}
	g := newGraph(1)
	b.check(g, g.MatMul(g.input(3, 0), g.input(0, 2), false, false), g.Tanh(g.input(0, 4)), g.Concat(0, g.input(0), g.Tanh(g.input(2))),
		g.Reduce(ops.ReduceMax, g.input(0, 2), g.Ints(0), false))
}

// recurrence builds a loop whose values swap places, and that fills a table row by row.
func (g *graph) recurrence(trips int32) []*ir.Value {
	xs, w := g.Transpose(g.input(6, 4, 5), 1, 0, 2), g.weights(5, 5)
	initial := []*ir.Value{g.Tensor(tensor.Scalar[int32](0)), g.input(6, 5), g.input(6, 5), g.input(4, 6, 5)}
	limit := g.feed(tensor.Scalar(trips))
	condition := g.Nested(ir.Types(initial), func(b *ops.Builder, v []*ir.Value) []*ir.Value { return []*ir.Value{b.Less(v[0], limit)} })
	body := g.Nested(ir.Types(initial), func(b *ops.Builder, v []*ir.Value) []*ir.Value {
		h := b.Tanh(b.Add(b.MatMul(v[1], w, false, false), b.Gather(xs, v[0], 0)))
		arm := func(x *ir.Value) *ir.Region {
			return b.Nested(nil, func(b *ops.Builder, _ []*ir.Value) []*ir.Value { return []*ir.Value{b.Add(x, h)} })
		}
		row := b.Case(v[0], arm(v[2]), arm(b.Gather(v[3], v[0], 0)), arm(h))[0]
		row = b.If(b.Equal(v[0], b.ScalarLike(v[0], 1)), arm(row), arm(v[1]))[0]
		return []*ir.Value{b.Add(v[0], b.ScalarLike(v[0], 1)), v[2], v[1], b.PutRow(v[3], v[0], row)}
	})
	return g.While(initial, condition, body)
}

func TestLoopsAndBranches(t *testing.T) {
	b := newBench(t)
	for trips := range int32(5) {
		g := newGraph(1)
		copies := slices.DeleteFunc(b.check(g, g.recurrence(trips)...), func(kernel string) bool { return kernel != "copy float32[4,6,5]" })
		if len(copies) > 0 {
			t.Errorf("the table is copied %d times in %d trips", len(copies), trips)
		}
	}
}

func TestIndicesOutOfRangeAreErrors(t *testing.T) {
	b := newBench(t)
	for _, index := range []int64{-1, 4, 1 << 32} {
		for _, build := range []func(g *graph, index *ir.Value) *ir.Value{
			func(g *graph, index *ir.Value) *ir.Value { return g.Gather(g.input(4, 3), index, 0) },
			func(g *graph, index *ir.Value) *ir.Value { return g.PutRow(g.input(4, 3), index, g.input(3)) },
			func(g *graph, index *ir.Value) *ir.Value { return g.Slice(g.input(4), g.Flatten(index), g.Ints(1)) },
		} {
			g := newGraph(1)
			m := g.module(t, []*ir.Value{build(g, g.feed(tensor.Scalar(index)))})
			if _, _, err := b.run(b.devices[0], m, g.args, 1); !errors.Is(err, fault.ErrInvalidInput) {
				t.Errorf("index %d gives %v\n%v", index, err, m)
			}
		}
	}
}

// bound compiles a graph for the best instruction set, and returns a function that runs it.
func bound(t *testing.T, device exec.Device, g *graph, results ...*ir.Value) func(context.Context) error {
	executable, err := device.Compile(t.Context(), g.module(t, results).Entry().Body)
	if err != nil {
		t.Fatal(err)
	}
	var outputs []*tensor.Tensor
	for _, result := range results {
		outputs = append(outputs, tensor.Zeros(result.Type.DType, result.Type.Shape()...))
	}
	runner, run := executable.Bind(make([]byte, executable.ArenaSize())), &exec.Run{Threads: 2}
	return func(ctx context.Context) error {
		run.Context = ctx
		return runner.Run(run, g.args, outputs)
	}
}

func TestWarmRunsAllocateNothing(t *testing.T) {
	for _, device := range newBench(t).devices {
		g := newGraph(1)
		wide := g.layerNorm(g.MatMul(g.input(64, 128), g.weights(128, 128), false, false))
		run := bound(t, device, g, append(g.recurrence(4), wide)...)
		if allocations := testing.AllocsPerRun(5, func() { _ = run(context.Background()) }); allocations > 0 {
			t.Errorf("%s allocates %v times", device.Name(), allocations)
		}
	}
}

func TestAnEndlessLoopIsCancelled(t *testing.T) {
	g := newGraph(1)
	initial := []*ir.Value{g.feed(tensor.Scalar(true))}
	same := func(_ *ops.Builder, v []*ir.Value) []*ir.Value { return v }
	run := bound(t, newBench(t).devices[0], g, g.While(initial, g.Nested(ir.Types(initial), same), g.Nested(ir.Types(initial), same))...)
	ctx, cancel := context.WithCancel(t.Context())
	go cancel()
	if err := run(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestNewSizesNeedNoNewCodeOrPacking(t *testing.T) {
	d := New(Options{}).(*device)
	defer func() { _ = d.Close() }()
	weights := ir.NewConstant(newGraph(1).floats(8, 8))
	compile := func(from, to int) (kernels, packed int) {
		for size := from; size < to; size++ {
			g := newGraph(1)
			bound(t, d, g, g.Reduce(ops.ReduceMean, g.Tanh(g.input(size)), g.Ints(0), false), g.MatMul(g.input(size, 8), g.Constant(weights), false, false))
		}
		return d.kernels.Len(), d.weights.taken
	}
	kernels, _ := compile(1, 20)
	if later, packed := compile(20, 200); later != kernels || packed > 8*16*floatSize {
		t.Errorf("%d kernels became %d, and %d bytes were packed", kernels, later, packed)
	}
}

func TestRefusalsGiveTheReason(t *testing.T) {
	g := newGraph(1)
	words := g.Transpose(g.feed(tensor.Of([]string{"a", "b"}, 1, 2)), 1, 0)
	if reason := newBench(t).devices[0].Refusal(words.Def); !strings.Contains(reason, "strings") {
		t.Errorf("got %q", reason)
	}
}
