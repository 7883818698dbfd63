//go:build unix

package cpu

import (
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// layer adds a random layer of a convolutional network.
func (g *graph) layer(x *ir.Value, earlier []*ir.Value) *ir.Value {
	shape := x.Type.Shape()
	spatial, channels := len(shape)-2, shape[len(shape)-1]
	size, stride := slices.Repeat([]int{pick(g, 1, 3, 3, 2)}, spatial), pick(g, 1, 1, 1, 2)
	attrs := ir.Attrs{"strides": slices.Repeat([]int{stride}, spatial), "padding": "same"}
	switch g.random.IntN(8) {
	case 0:
		attrs["window"] = size
		return g.Op(pick(g, ops.MaxPool, ops.AvgPool), attrs, x)
	case 1:
		attrs["dilations"] = slices.Repeat([]int{pick(g, 1, 2)}, spatial)
		return g.Tanh(g.Op(ops.Conv, attrs, x, g.weights(append(size, 1, channels)...)))
	case 2:
		return g.Op(ops.Softmax, nil, x)
	case 4:
		return g.gated(x)
	case 3:
		if i := slices.IndexFunc(earlier, func(y *ir.Value) bool { return y.Type.SameShape(x.Type) }); i >= 0 {
			return g.Add(x, earlier[i])
		}
	}
	return g.Tanh(g.Mul(g.number(0.2), g.Op(ops.Conv, attrs, x, g.weights(append(size, channels, pick(g, channels, 4, 5, 9))...))))
}

// gated scales each channel of each image by what the whole image gives.
func (g *graph) gated(x *ir.Value) *ir.Value {
	shape := x.Type.Shape()
	mean := g.Reduce(ops.ReduceMean, x, g.Ints([]int{1, 2, 3}[:len(shape)-2]...), true)
	return g.Mul(x, g.Sigmoid(g.MatMul(mean, g.weights(shape[len(shape)-1], shape[len(shape)-1]), false, false)))
}

// withCache returns a bench whose devices take their cache to be so large.
func withCache(t *testing.T, bytes, threads int) bench {
	b := bench{T: t}
	for _, isa := range simd.Available() {
		b.add(Options{ISA: isa, Threads: threads, CacheBytes: bytes})
	}
	return b
}

func TestChainsOfLayers(t *testing.T) {
	benches, longest := []bench{withCache(t, 1024, 1).eagerly(2), withCache(t, 1024, 2).eagerly(5), withCache(t, 1024, 2).eagerly(1000)}, 0
	for seed := range uint64(240) {
		g := newGraph(seed)
		image := pick(g, []int{40}, []int{19, 6}, []int{13, 14}, []int{24, 3}, []int{7, 3, 4})
		values := []*ir.Value{g.scattered(slices.Concat([]int{pick(g, 1, 1, 3)}, image, []int{pick(g, 1, 3, 8)})...)}
		for range 2 + g.random.IntN(5) {
			values = append(values, g.layer(values[len(values)-1], values))
		}
		for _, kernel := range benches[seed%3].check(g, values[len(values)-1]) {
			longest = max(longest, strings.Count(kernel, " + ")+1)
		}
	}
	if longest < 6 {
		t.Errorf("the longest chain has %d stages", longest)
	}
}

func TestChainsOfAnyOps(t *testing.T) {
	b := withCache(t, 16, 2).eagerly(3)
	for seed := range uint64(400) {
		g := newGraph(seed)
		b.check(g, g.island()...)
	}
	for trips := range int32(3) {
		g := newGraph(1)
		b.check(g, g.recurrence(trips)...)
	}
}

func TestLargeResultsAreChained(t *testing.T) {
	g, same := newGraph(1), ir.Attrs{"strides": []int{1, 1}, "padding": "same"}
	x := g.relu6(g.Op(ops.Conv, same, g.input(1, 96, 32, 2), g.weights(1, 1, 2, 48)))
	x = g.Op(ops.Conv, same, g.relu6(g.Op(ops.Conv, same, x, g.weights(3, 3, 1, 48))), g.weights(1, 1, 48, 2))
	kernels := withCache(t, 128<<10, 1).check(g, x)
	if len(kernels) != 1 || !strings.HasPrefix(kernels[0], "conv 1x1 + depthwise 3x3 + conv 1x1") {
		t.Errorf("got %q", kernels)
	}
}

func TestABatchPassesThroughTheCacheSampleBySample(t *testing.T) {
	g, same := newGraph(1), ir.Attrs{"strides": []int{1, 1}, "padding": "same"}
	x := g.relu6(g.Op(ops.Conv, same, g.input(14, 16, 16, 2), g.weights(1, 1, 2, 32)))
	gate := g.Op(ops.Conv, same, g.gated(x), g.weights(1, 1, 32, 2))
	heads := func() *ir.Value { return g.Transpose(g.input(12, 80, 2, 4), 0, 2, 1, 3) }
	attention := g.MatMul(g.Op(ops.Softmax, nil, g.MatMul(heads(), g.input(12, 2, 4, 80), false, false)), heads(), false, false)
	kernels := withCache(t, 128<<10, 1).check(g, gate, attention)
	for _, want := range []string{"reduce + matmul + elementwise + conv 1x1", "matmul + rows + matmul"} {
		if !slices.ContainsFunc(kernels, func(kernel string) bool { return strings.Contains(kernel, want) }) {
			t.Errorf("%q is not among %q", want, kernels)
		}
	}
}
