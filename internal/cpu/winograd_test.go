//go:build unix

package cpu

import (
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func TestWinogradAtTileEdges(t *testing.T) {
	benches := []bench{withCache(t, 1<<20, 1).eagerly(0), withCache(t, 1024, 2).eagerly(3)}
	for seed := range uint64(160) {
		g, b := newGraph(seed), benches[seed%2]
		for _, d := range b.devices {
			d.(*eager).tilings = []*kernel.Tiling{kernel.OneTap, pick(g, kernel.TwoOutputs, kernel.FourOutputs)}
			d.(*eager).alwaysWinograd = true
		}
		size := pick(g, []int{3, 3}, []int{3, 3}, []int{3}, []int{1, 3}, []int{3, 1})
		attrs, shape := ir.Attrs{"strides": slices.Repeat([]int{1}, len(size)), "padding": "explicit"}, []int{pick(g, 1, 2)}
		var pads []int
		for _, taps := range size {
			before, after := g.random.IntN(2)*(taps/3), g.random.IntN(2)*(taps/3)
			pads, shape = append(pads, before, after), append(shape, taps-before-after+g.random.IntN(13))
		}
		attrs["pads"] = pads
		inputs, outputs := pick(g, edges[:8]...), pick(g, edges[2:11]...)
		x := g.Op(ops.Conv, attrs, g.scattered(append(shape, inputs)...), g.Tensor(g.scaled(0.2, append(size, inputs, outputs)...)))
		if kernels := b.check(g, g.activate(x)); !strings.Contains(strings.Join(kernels, ""), "winograd") {
			t.Fatalf("seed %d runs %q", seed, kernels)
		}
	}
}

func TestWinogradIsChosenByCost(t *testing.T) {
	for _, c := range []struct {
		options        Options
		side, channels int
		want           bool
	}{{Options{}, 56, 64, true}, {Options{NoWinograd: true}, 56, 64, false}, {Options{}, 56, 3, false}, {Options{}, 1, 512, false}} {
		g, d := newGraph(1), New(c.options).(*device)
		x := g.Op(ops.Conv, ir.Attrs{"strides": []int{1, 1}, "padding": "same"}, g.input(1, c.side, c.side, c.channels), g.weights(3, 3, c.channels, c.channels))
		if got := d.bestWinograds(g.Region)[x.Def] != nil; got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
		_ = d.Close()
	}
}
