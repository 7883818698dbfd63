//go:build unix

package cpu

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A script gives one choice for each byte, so that a fuzzer's small change makes a small change to the graph.
type script struct {
	bytes []byte
	after rand.Source
}

func (s *script) Uint64() uint64 {
	if len(s.bytes) == 0 {
		return s.after.Uint64()
	}
	choice := rand.NewPCG(uint64(s.bytes[0]), 2).Uint64()
	s.bytes = s.bytes[1:]
	return choice
}

// oddShape has up to 7 axes, and sizes that may be 0 or straddle a vector.
func (g *graph) oddShape(rank int) []int {
	shape := make([]int, rank)
	for axis := range shape {
		if shape[axis] = pick(g, 1, 1, 2, 3, 5, pick(g, edges...), pick(g, 0, 1, 2, 4, 6)); intmath.Product(shape[:axis+1]) > 2000 {
			shape[axis] = 1
		}
	}
	return shape
}

// oddWindow slides a window that may be larger than its image, skip most of it, or lie only on padding.
func (g *graph) oddWindow(x *ir.Value) *ir.Value {
	shape := x.Type.Shape()
	spatial, channels := len(shape)-2, shape[len(shape)-1]
	each := func(count int, choices ...int) (values []int) {
		for range count {
			values = append(values, pick(g, choices...))
		}
		return values
	}
	window := each(spatial, 1, 2, 3, 3, 4, 11-3*spatial)
	attrs := ir.Attrs{"strides": each(spatial, 1, 1, 1, 2, 7, 1<<20), "padding": pick(g, "same", "valid", "explicit"), "pads": each(2*spatial, 0, 1, 1, 6)}
	if g.random.IntN(3) == 0 {
		attrs["window"], attrs["padding"] = window, pick(g, "same", "valid")
		return g.Op(pick(g, ops.MaxPool, ops.AvgPool), attrs, x)
	}
	attrs["dilations"] = each(spatial, 1, 1, 1, 2, 9)
	depth := pick(g, channels, channels, 1, channels/(2-channels%2))
	filter := g.scaled(1/float32(max(1, depth*intmath.Product(window))), append(window, depth, channels/max(depth, 1)*pick(g, 1, 1, 2, 5))...)
	return g.Op(ops.Conv, attrs, x, pick(g, g.Tensor, g.feed)(filter))
}

// odd adds an op of any kind that suits x. It may be one that x's shape makes invalid.
func (g *graph) odd(x *ir.Value, earlier []*ir.Value) *ir.Value {
	shape := x.Type.Shape()
	rank, isEmpty := len(shape), count(x) == 0
	switch choice := g.random.IntN(12); {
	case choice < 3 && rank >= 3 && rank <= 5:
		return g.oddWindow(x)
	case choice == 3 && rank == 4 && !isEmpty && shape[3] < 40:
		return g.mixed(x, earlier)
	case choice == 4 && rank == 4 && !isEmpty:
		return g.Resize(x, g.Ints(pick(g, 1, 2, 9), pick(g, 1, 3, 17)), pick(g, "nearest", "bilinear"), false, pick(g, false, true))
	case choice == 5 && rank < 7:
		return g.Broadcast(x, g.Ints(append([]int{pick(g, 0, 1, 3)}, shape...)...))
	case choice == 6 && rank > 0:
		return g.Op(ops.Reverse, nil, x, g.Ints(g.random.Perm(rank)[g.random.IntN(rank):]...))
	case choice == 7 && rank > 0:
		code := pick(g, ops.ReduceSum, ops.ReduceMax, ops.ReduceMin)
		y := g.Reduce(code, x, g.Ints(g.random.Perm(rank)[g.random.IntN(rank):]...), pick(g, false, true))
		if code == ops.ReduceSum && g.Err() == nil && !isEmpty { // A long sum would saturate the tanh, or show only its rounding if it cancels.
			y = g.Mul(y, g.number(float32(math.Sqrt(float64(count(y))/float64(count(x))))))
		}
		return g.Tanh(y)
	case choice == 8 && rank > 1:
		return g.Tanh(g.MatMul(x, g.Mul(g.scattered(pick(g, 0, 1, 7, 33), shape[rank-1]), g.number(0.1)), false, true))
	case isEmpty:
		return g.Add(x, g.partner(x, earlier))
	}
	return g.grow(x, earlier)
}

func (g *graph) oddResults() []*ir.Value {
	if g.random.IntN(4) == 0 {
		x := g.quantized(pick(g, tensor.Int8, tensor.Uint8), pick(g, 1, 3), pick(g, 1, 2, 9), pick(g, 1, 2, 19), pick(g, edges[:12]...))
		for steps := g.random.IntN(4); steps >= 0 && count(x) < 4000; steps-- {
			x = g.quantizedLayer(x)
		}
		return []*ir.Value{x}
	}
	values := []*ir.Value{g.scattered(g.oddShape(pick(g, 0, 1, 2, 3, 3, 4, 4, 4, 5, 7))...)}
	for steps := g.random.IntN(8); steps >= 0 && g.Err() == nil && count(values[len(values)-1]) < 8000; steps-- {
		values = append(values, g.odd(values[max(0, len(values)-pick(g, 1, 1, 1, 2))], values))
	}
	return []*ir.Value{values[len(values)-1], pick(g, values...)}
}

// FuzzOddGraphs compares compiled graphs with the reference, between guard pages and on an arena full of NaNs.
func FuzzOddGraphs(f *testing.F) {
	for seed := range uint64(200) {
		bytes := make([]byte, 120)
		_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(bytes)
		f.Add(bytes)
	}
	f.Fuzz(func(t *testing.T, choices []byte) {
		g := newGraph(uint64(len(choices)))
		g.random = rand.New(&script{slices.Clone(choices), rand.NewPCG(1, 1)})
		b := withCache(t, pick(g, 16, 256, 4096, 1<<20), pick(g, 1, 2)).eagerly(pick(g, 0, 0, 2, 1000))
		for _, d := range b.devices {
			d.(*eager).alwaysWinograd = pick(g, false, true)
		}
		optimizes, results := pick(g, false, true), g.oddResults()
		if g.Err() != nil {
			t.Skip(g.Err())
		}
		if optimizes {
			b = b.optimizing()
		}
		b.check(g, results...)
	})
}
