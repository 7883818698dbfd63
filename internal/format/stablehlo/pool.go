package stablehlo

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// maxTaps bounds the windows of the ops that are spelled with a slice for each position.
const maxTaps = 1024

func poolRules() rules {
	return rules{
		ops.MaxPool: single(maxPool), ops.MaxPoolBy: single(maxPool), ops.AvgPool: single(avgPool),
		ops.MaxPoolIndex: single(maxPoolIndex), ops.MaxUnpool: single(maxUnpool),
		ops.Patches: single(patches), ops.Dilate: single(dilate),
	}
}

// window returns the op's window with entries for the batch and the channels too.
func (n node) window() ops.Window {
	op := n.Op
	if n.Code == ops.MaxPoolBy {
		op = &ir.Op{Args: n.Args[:1], Attrs: ir.Attrs{"window": n.ints(1), "strides": n.ints(2), "padding": n.Attrs.Text("padding")}}
	}
	w, _ := ops.WindowOf(op)
	framed := func(ns []int, edge int) []int { return slices.Concat([]int{edge}, ns, []int{edge}) }
	return ops.Window{
		Size: framed(w.Size, 1), Strides: framed(w.Strides, 1), Dilations: framed(w.Dilations, 1),
		Before: framed(w.Before, 0), After: framed(w.After, 0),
	}
}

func (b *builder) reduceWindow(x, identity value, w ops.Window, shape []int, combine func(x, y value) value) value {
	return b.opWithRegions("reduce_window", []typ{x.shaped(shape...)}, []value{x, identity}, b.combiner(x.dtype, combine),
		array("window_dimensions", w.Size), array("window_strides", w.Strides), array("window_dilations", w.Dilations),
		paddingAttr(w.Before, w.After))[0]
}

func (b *builder) pool(combine string, x value, w ops.Window, shape []int) value {
	return b.reduceWindow(x, b.identity(combine, x.dtype), w, shape, b.by(combine))
}

func maxPool(n node) value { return n.pool("maximum", n.in(0), n.window(), n.out().shape) }

func avgPool(n node) value {
	totals, counts := n.poolSums(n.widened(n.in(0)))
	return n.convert(n.apply("divide", totals, counts), n.out().dtype)
}

// poolSums returns the total of each window, and how many pixels it holds.
func (n node) poolSums(x value) (totals, counts value) {
	w, out := n.window(), n.out()
	counts = n.like(x, float64(intmath.Product(w.Size)))
	if slices.Max(slices.Concat(w.Before, w.After)) > 0 {
		plane := func(shape []int) []int { return with(with(shape, 0, 1), len(shape)-1, 1) }
		counts = n.pool("add", n.filled(x.shaped(plane(x.shape)...), 1), w, plane(out.shape))
	}
	return n.pool("add", x, w, out.shape), counts
}

// origins returns, for each position of a window, where the first window has it. Padding lies before 0.
func (b *builder) origins(w ops.Window) [][]int {
	if intmath.Product(w.Size) > maxTaps {
		b.refuse("its window has over %d positions", maxTaps)
	}
	return mapped(intmath.Series(0, intmath.Product(w.Size)), func(position int) []int {
		return mapped(intmath.Series(0, len(w.Size)), func(axis int) int {
			return position/intmath.Product(w.Size[axis+1:])%w.Size[axis]*w.Dilations[axis] - w.Before[axis]
		})
	})
}

// taps returns, for each position of the window, what all the windows see there.
func (b *builder) taps(x, fill value, w ops.Window, shape []int) []value {
	axes := intmath.Series(0, x.rank())
	paddedShape := mapped(axes, func(axis int) int { return w.Before[axis] + x.shape[axis] + w.After[axis] })
	padded := b.place(x, fill, paddedShape, w.Before, repeat(1, x.rank()))
	return mapped(b.origins(w), func(origin []int) value {
		return b.slice(padded, mapped(axes, func(axis int) int { return origin[axis] + w.Before[axis] }), w.Strides, shape)
	})
}

func patches(n node) value {
	x := n.in(0)
	last := x.rank() - 1
	return n.concat(last, n.taps(x, n.like(x, 0), n.window(), with(n.out().shape, last, x.shape[last]))...)
}

func dilate(n node) value {
	x, w, out := n.in(0), n.window(), n.out()
	filter := n.reshape(n.in(1), intmath.Product(w.Size), x.shape[x.rank()-1])
	isInside := n.taps(n.filled(x.of(tensor.Bool), 1), n.scalar(tensor.Bool, 0), w, out.shape)
	peaks := n.finiteLowest(x.dtype)
	for position, tap := range n.taps(x, n.like(x, 0), w, out.shape) {
		sums := n.apply("add", tap, n.part(filter, 0, position, 1))
		peaks = n.choose(n.apply("and", isInside[position], n.compare("GT", sums, peaks)), sums, peaks)
	}
	return peaks
}

func (b *builder) finiteLowest(dtype tensor.DType) value {
	largest := map[tensor.DType]float64{
		tensor.Float16: 65504, tensor.BFloat16: 0x1.fep127, tensor.Float32: math.MaxFloat32, tensor.Float64: math.MaxFloat64,
	}
	if dtype.IsFloat() {
		return b.scalar(dtype, -largest[dtype])
	}
	return b.extreme(dtype, -1)
}

// firstMaxima returns where in all of x the greatest element of each window first lies.
func (b *builder) firstMaxima(x value, w ops.Window, shape []int) value {
	positions := b.reshape(b.iota(typ{tensor.Int64, []int{x.count()}}, 0), x.shape...)
	none := b.like(positions, -1)
	places, elements := b.taps(positions, none, w, shape), b.taps(x, b.like(x, 0), w, shape)
	place, best := places[0], elements[0]
	for i := 1; i < len(places); i++ {
		isBetter := b.apply("or", b.compare("EQ", place, none), b.compare("GT", elements[i], best))
		wins := b.apply("and", b.compare("NE", places[i], none), isBetter)
		place, best = b.choose(wins, places[i], place), b.choose(wins, elements[i], best)
	}
	return place
}

func maxPoolIndex(n node) value {
	x := n.in(0)
	places := n.firstMaxima(x, n.window(), n.out().shape)
	if n.Attrs.Bool("with_batch") {
		return places
	}
	return n.apply("remainder", places, n.like(places, float64(intmath.Product(x.shape[1:]))))
}

func maxUnpool(n node) value {
	x, y, w := n.in(0), n.in(1), n.window()
	zero := n.like(x, 0)
	if !n.Attrs.Bool("all_ties") {
		places := n.reshape(n.firstMaxima(x, w, y.shape), y.count())
		return n.reshape(n.scatterRows(n.broadcast(zero, []int{x.count()}), places, n.reshape(y, y.count()), n.by("add")), x.shape...)
	}
	peaks, total, origins := n.pool("maximum", x, w, y.shape), zero, n.origins(w)
	for position, tap := range n.taps(x, zero, w, y.shape) {
		share := n.choose(n.compare("EQ", tap, peaks), y, zero)
		total = n.apply("add", total, n.place(share, zero, x.shape, origins[position], w.Strides))
	}
	return total
}
