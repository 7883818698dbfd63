package cpu

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

const (
	// smallImage is the number of pixels below which tiles run on from one image of a batch to the next.
	smallImage = 256
	// A product's depth is cut only between taps, so taps are joined only up to this length.
	longestRun = 512
)

// conv lowers a group whose anchor is a convolution.
func (l *lowering) conv(d *draft) {
	op := d.anchor
	window, _ := ops.WindowOf(op)
	depth, _ := op.Args[1].Type.Dim(-2).Int()
	channels, _ := op.Args[0].Type.Dim(-1).Int()
	switch {
	case d.winograd != nil:
		l.winogradConv(d)
	case isDepthwise(op):
		l.depthwise(d, window)
	case isMatrixProduct(op, window):
		l.multiply("conv 1x1", d, l.input(op), l.rightSide(op, rightLayout{groups: 1, run: depth}))
	default:
		zero := l.inputEncoding(op).offset + zeroPointOf(op.Args[0])
		l.directConv(d, window, l.padded(l.input(op), window, byte(zero)), channels/depth)
	}
}

func (l *lowering) depthwise(d *draft, window ops.Window) {
	filter := d.anchor.Args[1]
	x := l.repeatChannels(l.input(d.anchor), count(filter)/intmath.Product(window.Size))
	weights := l.dense(l.viewAs(filter, centeredFloats(filter)))
	l.slide(windowName("depthwise", window), d, simd.MulAdd, x, &weights)
}

// repeatChannels repeats each channel of x until there are so many.
func (l *lowering) repeatChannels(x view, channels int) view {
	if channels == x.dim(1) {
		return x
	}
	return l.clone(x.insert(x.rank(), channels/x.dim(1), 0)).split(append(slices.Clone(x.shape[:x.rank()-1]), channels)...)
}

// isMatrixProduct reports whether a convolution multiplies each pixel by one matrix.
func isMatrixProduct(conv *ir.Op, w ops.Window) bool {
	return conv.Args[0].Type.Dim(-1) == conv.Args[1].Type.Dim(-2) && intmath.Product(w.Size) == 1 && intmath.Product(w.Strides) == 1 && !isPadded(w)
}

func windowName(kind string, w ops.Window) string {
	name := kind + " " + strings.ReplaceAll(strings.Trim(fmt.Sprint(w.Size), "[]"), " ", "x")
	if stride := slices.Max(w.Strides); stride > 1 {
		name += fmt.Sprint("/", stride)
	}
	return name
}

// directConv multiplies each window of x, which needs no more padding, where it lies.
func (l *lowering) directConv(d *draft, w ops.Window, x view, groups int) {
	shape := d.anchor.Result().Type.Shape()
	spatial, outputs, run := len(w.Size), shape[len(shape)-1], x.dim(1)/groups
	x = l.leftSide(x, run)
	starts, taps := x.drop(1+spatial), x.drop(1+spatial).drop(0)
	for i, size := range w.Size {
		starts = starts.slice(1+i, 0, w.Strides[i], shape[1+i])
		taps = taps.slice(i, 0, w.Dilations[i], size)
	}
	job := &productJob{a: x, together: groups, start: d.start, windows: x, rowAxes: 1 + spatial}
	job.windows.shape, job.windows.strides = slices.Concat(starts.shape, taps.shape, []int{x.dim(1)}), slices.Concat(starts.strides, taps.strides, []int{x.size})
	for taps.rank() > 0 && taps.stride(1) == run*x.size && run*taps.dim(1) <= longestRun { // Neighbouring taps make one longer run.
		run, taps = run*taps.dim(1), taps.drop(taps.rank()-1)
	}
	for _, offset := range offsetsOf(taps) {
		job.taps = append(job.taps, kernel.Tap{Input: offset})
	}
	images := 1
	if intmath.Product(shape[1:1+spatial]) >= smallImage {
		images, starts = shape[0], starts.drop(0)
	}
	job.rowOffsets = offsetsOf(starts)
	rows := len(job.rowOffsets)

	views := l.arrange(d, images, rows, outputs)
	for i, v := range views {
		views[i] = v.split(images, rows, groups, outputs/groups).permute(0, 2, 1, 3)
	}
	job.output = newOutput(d.formula, views...)
	job.a.shape, job.a.strides = []int{images, groups, rows, run}, []int{x.strides[0], x.dim(1) / groups * x.size, 0, x.size}
	b := l.rightSide(d.anchor, rightLayout{groups: groups, run: run})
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
