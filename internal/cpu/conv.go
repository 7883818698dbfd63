package cpu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// smallImage is the number of pixels below which tiles run on from one image of a batch to the next.
const smallImage = 256

// conv lowers a group whose anchor is a convolution.
func (l *lowering) conv(d *draft) {
	op := d.anchor
	window, _ := ops.WindowOf(op)
	x, filter := l.view(op.Args[0]), op.Args[1]
	depth, _ := filter.Type.Dim(-2).Int()
	groups := x.dim(1) / depth
	switch {
	case isDepthwise(op):
		if repeats := count(filter) / product(window.Size) / groups; repeats > 1 {
			x = l.clone(x.insert(x.rank(), repeats, 0)).split(append(slices.Clone(x.shape[:x.rank()-1]), groups*repeats)...)
		}
		weights := l.dense(l.view(filter))
		l.slide(windowName("depthwise", window), d, simd.MulAdd, x, &weights)
	case groups == 1 && isPointwise(window):
		l.multiply("conv 1x1", d, l.withDenseRows(x), l.rightSide(filter, rightLayout{groups: 1}))
	default:
		l.directConv(d, window, l.withDenseRows(l.zeroPadded(x, window)), groups)
	}
}

func isPointwise(w ops.Window) bool {
	return product(w.Size) == 1 && product(w.Strides) == 1 && !isPadded(w)
}

func isPadded(w ops.Window) bool { return slices.Max(slices.Concat(w.Before, w.After)) > 0 }

func windowName(kind string, w ops.Window) string {
	name := kind + " " + strings.ReplaceAll(strings.Trim(fmt.Sprint(w.Size), "[]"), " ", "x")
	if stride := slices.Max(w.Strides); stride > 1 {
		name += fmt.Sprint("/", stride)
	}
	return name
}

// zeroPadded returns x with the window's padding in memory. That costs little beside a convolution's
// arithmetic, and spares its kernel every edge.
func (l *lowering) zeroPadded(x view, w ops.Window) view {
	if !isPadded(w) {
		return x
	}
	shape := slices.Clone(x.shape)
	for i := range w.Size {
		shape[1+i] += w.Before[i] + w.After[i]
	}
	padded := l.allocate(floatSize, shape...)
	l.padInto(padded, x, slices.Concat([]int{0}, w.Before, []int{0}), "constant", l.view(constantValue(tensor.Scalar[float32](0))))
	return padded
}

// directConv multiplies each window of x, which needs no more padding, where it lies.
func (l *lowering) directConv(d *draft, w ops.Window, x view, groups int) {
	shape := d.anchor.Result().Type.Shape()
	spatial, outputs := len(w.Size), shape[len(shape)-1]
	starts, taps := x.drop(1+spatial), x.drop(1+spatial).drop(0)
	for i, size := range w.Size {
		starts = starts.slice(1+i, 0, w.Strides[i], shape[1+i])
		taps = taps.slice(i, 0, w.Dilations[i], size)
	}
	job := &productJob{depth: x.dim(1) / groups}
	for taps.rank() > 0 && taps.stride(1) == job.depth*floatSize { // Neighbouring taps make one longer run.
		job.depth, taps = job.depth*taps.dim(1), taps.drop(taps.rank()-1)
	}
	for _, offset := range offsetsOf(taps) {
		job.taps = append(job.taps, kernel.Tap{Input: offset})
	}
	images := 1
	if product(shape[1:1+spatial]) >= smallImage {
		images, starts = shape[0], starts.drop(0)
	}
	job.rowOffsets = offsetsOf(starts)
	rows := len(job.rowOffsets)

	views := l.arrange(d, images, rows, outputs)
	for i, v := range views {
		views[i] = v.split(images, rows, groups, outputs/groups).permute(0, 2, 1, 3)
	}
	job.output = newOutput(d.formula, views...)
	job.a = x
	job.a.shape, job.a.strides = []int{images, groups, rows, job.depth}, []int{x.strides[0], x.dim(1) / groups * floatSize, 0, floatSize}
	b := l.rightSide(d.anchor.Args[1], rightLayout{groups: groups})
	l.addProduct(windowName("conv", w), job, b, b.forEachRow([]int{images, groups, rows}))
}

// offsetsOf lists the offset of each of v's elements from the first.
func offsetsOf(v view) []int {
	offsets := append(make([]int, 0, v.count()), 0)
	for axis, size := range slices.Backward(v.shape) {
		inner := offsets
		for i := 1; i < size; i++ {
			for _, offset := range inner {
				offsets = append(offsets, offset+i*v.strides[axis])
			}
		}
	}
	return offsets
}
