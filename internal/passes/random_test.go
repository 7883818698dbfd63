package passes_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

var graphs = flag.Int("graphs", 300, "how many random graphs to try")

// The graphs are made of just the ops that rules look at, in tiny shapes, so that rules meet each other.
func TestRandomGraphsKeepTheirAnswers(t *testing.T) {
	for seed := range *graphs {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			free := seed % 4
			m := randomGraph(rand.New(rand.NewPCG(uint64(seed), 0)), free)
			if checkCase(t, "", m, "", free); t.Failed() {
				t.Log(m)
			}
		})
	}
}

func randomGraph(random *rand.Rand, free int) *ir.Module {
	g := &generator{Rand: random, free: free}
	var inputs []ir.Type
	for range 2 {
		t := ir.Static(tensor.Float32, g.ints(2+g.IntN(3), 1, 3)...)
		for axis := range t.Dims {
			if g.IntN(5) == 0 {
				t.Dims[axis] = []ir.Dim{ir.Symbol("n"), ir.Symbol("m"), ir.Unknown}[g.IntN(3)]
			}
		}
		inputs = append(inputs, t)
	}
	m := build(inputs, func(_ *ops.Builder, params []*ir.Value) []*ir.Value { return params[:1] })
	body := m.Entry().Body
	args := argumentsFor(m, free)
	for g.values = slices.Clone(body.Params); len(g.values) < 14; {
		before := len(body.Ops)
		g.Builder = &ops.Builder{Region: body}
		v := g.step(g.recent())
		if body.Results[0] = v; g.Err() == nil && runs(m, args) {
			g.values = append(g.values, v)
		} else {
			body.Ops = body.Ops[:before]
		}
	}
	body.Results, m.Entry().Outputs = append(body.Results, g.values[g.IntN(len(g.values))]), []string{"last", "any"}
	return m
}

func runs(m *ir.Module, args []ops.Datum) bool {
	results, err := ops.Interpret(context.Background(), m, nil, args)
	return err == nil && results[0].(*tensor.Tensor).Len() < 500
}

type generator struct {
	*rand.Rand
	*ops.Builder
	values []*ir.Value
	free   int // What each free size of an input will be.
}

func (g *generator) recent() *ir.Value {
	return g.values[len(g.values)-1-g.IntN(2)*g.IntN(len(g.values))]
}

func (g *generator) ints(count, low, high int) []int {
	ints := make([]int, count)
	for i := range ints {
		ints[i] = low + g.IntN(high-low+1)
	}
	return ints
}

func (g *generator) constant(shape ...int) *ir.Value {
	t := tensor.Zeros(tensor.Float32, shape...)
	fill(t, func() float32 { return []float32{0.5, -0.75, 1, 1, 1.25, -1}[g.IntN(6)] })
	return g.Tensor(t)
}

// operand returns a value that is likely to broadcast against a tensor of that shape.
func (g *generator) operand(shape []int) *ir.Value {
	shape = slices.Clone(shape[g.IntN(len(shape)+1):])
	for axis := range shape {
		shape[axis] = []int{1, shape[axis]}[g.IntN(2)]
	}
	return g.constant(shape...)
}

func (g *generator) window(axes int) ir.Attrs {
	padding := []string{"valid", "valid", "same"}[g.IntN(3)]
	return ir.Attrs{"padding": padding, "strides": g.ints(axes, 1, 2), "window": g.ints(axes, 1, 3)}
}

func (g *generator) step(x *ir.Value) *ir.Value {
	shape := x.Type.Sizes(g.free)
	rank := len(shape)
	if rank < 2 {
		return g.ExpandDims(x, g.IntN(rank+1))
	}
	channels, axis := shape[rank-1], g.IntN(2*rank)-rank
	steps := []func() *ir.Value{
		func() *ir.Value { return g.Add(x, g.operand(shape)) },
		func() *ir.Value { return g.Mul(g.operand(shape), x) },
		func() *ir.Value { return g.Op([]ir.Opcode{ops.Sub, ops.Div}[g.IntN(2)], nil, x, g.operand(shape)) },
		func() *ir.Value { return g.Sub(g.recent(), x) },
		func() *ir.Value { return g.Maximum(x, g.ScalarLike(x, 0)) },
		func() *ir.Value { return g.Transpose(x, g.Perm(rank)...) },
		func() *ir.Value { return g.Reshape(x, g.Ints(append([]int{-1}, g.ints(1+g.IntN(3), 1, 3)...)...)) },
		func() *ir.Value { return g.Reshape(x, g.ShapeOf(g.recent())) },
		func() *ir.Value { return g.ExpandDims(x, axis) },
		func() *ir.Value { return g.Squeeze(x, axis) },
		func() *ir.Value { return g.Broadcast(g.operand(shape), g.ShapeOf(x)) },
		func() *ir.Value { return g.Op(ops.Tile, nil, x, g.Ints(g.ints(rank, 1, 2)...)) },
		func() *ir.Value { return g.Concat(axis, x, g.recent()) },
		func() *ir.Value {
			return g.Slice(x, g.Ints(g.ints(rank, 0, 1)...), g.Ints(slices.Repeat([]int{-1}, rank)...))
		},
		func() *ir.Value {
			return g.Reduce(ops.ReduceSum, x, g.Ints(g.Perm(rank)[:g.IntN(3)]...), g.IntN(2) == 0)
		},
		func() *ir.Value {
			amounts := slices.Concat([]int{0, 0}, g.ints(2*rank-4, 0, 2), []int{0, g.IntN(5) / 4})
			return g.Pad(x, g.Reshape(g.Ints(amounts...), g.Ints(rank, 2)), g.ScalarLike(x, 0))
		},
		func() *ir.Value { return g.MatMul(x, g.constant(g.ints(2, 1, 3)...), g.IntN(3) == 0, g.IntN(2) == 0) },
		func() *ir.Value {
			filter := append(g.ints(rank-2, 1, 2), []int{1, channels}[g.IntN(2)], channels*(1+g.IntN(2)))
			return g.Op(ops.Conv, g.window(rank-2), x, g.constant(filter...))
		},
		func() *ir.Value { return g.Op(ops.MaxPool, g.window(rank-2), x) },
		func() *ir.Value { return g.einsum(x, g.recent()) },
	}
	return steps[g.IntN(len(steps))]()
}

func (g *generator) einsum(x, y *ir.Value) *ir.Value {
	labels := func(count int) (text string) {
		for _, label := range g.Perm(max(count, 5))[:count] {
			text += string(rune('a' + label))
		}
		return text
	}
	equation := labels(max(x.Type.Rank(), 0)) + "," + labels(max(y.Type.Rank(), 0)) + "->" + labels(g.IntN(4))
	return g.Op(ops.Einsum, ir.Attrs{"equation": equation}, x, y)
}
