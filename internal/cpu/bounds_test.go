//go:build unix

package cpu

import (
	"errors"
	"math"
	"testing"

	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func TestViewsAtTheEdgesOfABuffer(t *testing.T) {
	whole := denseView(&buffer{bytes: 96}, floatSize, []int{4, 6})
	for name, c := range map[string]struct {
		view
		isInside bool
	}{
		"whole":              {whole, true},
		"reversed":           {whole.slice(0, 3, -1, 4), true},
		"broadcast":          {whole.insert(0, math.MaxInt, 0), true},
		"empty":              {whole.slice(0, 9, 1, 0), true},
		"an element too far": {whole.slice(1, 1, 1, 6), false},
		"a byte too far":     {whole.walkedDensely(97), false},
		"before the start":   {whole.slice(0, 2, -1, 4), false},
		"wrapping round":     {whole.insert(0, 5, math.MaxInt/2+1), false},
		"of a negative size": {whole.slice(0, 0, 1, -1), false},
	} {
		if c.view.isInside() != c.isInside {
			t.Errorf("%s: it is not %v", name, c.isInside)
		}
	}
}

// Each graph is valid until an argument shrinks, as a mistake in a type rule or a pass could leave it.
func TestNoKernelIsGivenLessThanItReads(t *testing.T) {
	same := func() ir.Attrs { return ir.Attrs{"strides": []int{1, 1}, "padding": "same"} }
	for name, build := range map[string]func(g *graph) (result, shrinking *ir.Value){
		"matmul": func(g *graph) (_, _ *ir.Value) {
			a := g.input(9, 4)
			return g.MatMul(a, g.input(9, 8), true, false), a
		},
		"convolution": func(g *graph) (_, _ *ir.Value) {
			x := g.input(2, 20, 20, 3)
			return g.Op(ops.Conv, same(), x, g.weights(2, 2, 3, 4)), x
		},
		"depthwise": func(g *graph) (_, _ *ir.Value) {
			x := g.input(2, 5, 5, 3)
			return g.Op(ops.Conv, same(), x, g.weights(3, 3, 1, 3)), x
		},
		"broadcast": func(g *graph) (_, _ *ir.Value) {
			x := g.input(6, 4)
			return g.Broadcast(x, g.Ints(2, 6, 4)), x
		},
		"table": func(g *graph) (_, _ *ir.Value) {
			table := g.feed(g.bits(tensor.Int8, 256))
			return g.Op(ops.Tabulated, nil, g.feed(g.bits(tensor.Int8, 9)), table), table
		},
	} {
		g := newGraph(1)
		result, shrinking := build(g)
		body := g.module(t, []*ir.Value{result}).Entry().Body
		shape := shrinking.Type.Shape()
		shape[0]--
		shrinking.Type = ir.TypeOf(tensor.Zeros(shrinking.Type.DType, shape...))
		if _, err := newBench(t).devices[0].Compile(t.Context(), body); !errors.Is(err, fault.ErrInternal) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTensorsThatAreTooSmallAreRefused(t *testing.T) {
	g := newGraph(1)
	executable, err := newBench(t).devices[0].Compile(t.Context(), g.module(t, []*ir.Value{g.Tanh(g.input(40))}).Entry().Body)
	if err != nil {
		t.Fatal(err)
	}
	runner := executable.Bind(aligned(executable.ArenaSize()))
	for _, sizes := range [][2]int{{40, 40}, {39, 40}, {40, 39}} {
		err := runner.Run(&exec.Run{Context: t.Context(), Threads: 1}, []*tensor.Tensor{g.floats(sizes[0])}, []*tensor.Tensor{g.floats(sizes[1])})
		if errors.Is(err, fault.ErrInternal) == (sizes == [2]int{40, 40}) {
			t.Errorf("%v: got %v", sizes, err)
		}
	}
}

// These are cut so that no call holds up the collector.
func TestWorkTooLongForOneCall(t *testing.T) {
	b, g := withCache(t, 1<<20, 1), newGraph(1)
	line := ir.Attrs{"strides": []int{1}, "padding": "valid"}
	b.check(g, g.MatMul(g.input(1, 40_000), g.Tensor(g.scaled(0.01, 40_000, 64)), false, false),
		g.Op(ops.MaxPool, ir.Attrs{"window": []int{90, 90}, "strides": []int{1, 1}, "padding": "valid"}, g.input(1, 90, 90, 275)),
		g.Op(ops.ConvFilter, line, g.input(1, 17_000, 64), g.feed(g.scaled(0.01, 1, 17_000, 64)), g.Ints(1, 1, 64)))
}
