package cpu

import (
	"math"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// This file says which convolutions and pools are of a size that kernels can take. It counts in
// floats, which cannot overflow.

const (
	// A kernel.Window is unrolled along its line, and each tile at an edge has a kernel of its own, so these bound the code.
	widestWindow  = 4096
	tileSteps     = 256
	mostEdgeSteps = 1 << 16
	// Windows that lie mostly on padding could make tables and padded copies of any size.
	mostTaps    = 1 << 22
	mostPadding = 1 << 24
	// Tables have an entry for each pixel of an image, and no budget counts them.
	mostPixels = 1 << 26
	// The least that a call can do is one window on a vector of channels, or in a product, one tap on all of them.
	mostMet    = 1 << 20
	deepestTap = 1 << 15
	// nearFloats is how far an offset in the code can reach, with room to spare.
	nearFloats = math.MaxInt32 / floatSize / 2
)

// hasWindowKernel reports whether op is a convolution or a pool that a kernel can do.
func hasWindowKernel(op *ir.Op) bool {
	if !isConv(op) && !isPool(op) {
		return false
	}
	w, ok := ops.WindowOf(op)
	if !ok || len(w.Size) == 0 {
		return false
	}
	to := op.Result().Type.Shape()
	switch pixels := intmath.Product(to[1 : len(to)-1]); {
	case pixels > mostPixels:
		return false
	case isConv(op) && !isDepthwise(op):
		depth, _ := op.Args[1].Type.Dim(-2).Int()
		return isWorthPadding(op.Args[0], w) && intmath.Product(w.Size) <= mostTaps && (pixels >= smallImage || pixels*to[0] <= mostPixels) &&
			(depth <= deepestTap || isMatrixProduct(op, w))
	}
	return canSlide(op, w)
}

// canSlide is hasWindowKernel for a pool or a depthwise convolution.
func canSlide(op *ir.Op, w ops.Window) bool {
	from, to, last := op.Args[0].Type.Shape(), op.Result().Type.Shape(), len(w.Size)-1
	size, stride, channels := float64(w.Size[last]), float64(w.Strides[last]), float64(to[2+last])
	taps, met := 1.0, size
	for axis, lines := range w.Size[:last] {
		taps, met = taps*float64(lines)*float64(to[1+axis]), met*float64(min(lines, from[1+axis]))
	}
	line := (float64(from[1+last]) + float64(w.Before[last]) + float64(w.After[last]) + stride) * channels // It is no shorter than a line of the weights.
	segments := float64(to[1+last]) * channels * met / (mostStreamed / floatSize)
	return max(taps, segments) <= mostTaps && met <= mostMet && size*float64(w.Dilations[last])+stride <= widestWindow && line < nearFloats &&
		(!hasLongEdges(w, to[1+last]) || isWorthPadding(op.Args[0], w))
}

// hasLongEdges reports whether the kernels for the ends of a line of so many results would be too much code.
func hasLongEdges(w ops.Window, width int) bool {
	last := len(w.Size) - 1
	pixels := min(float64(width), (float64(w.Before[last])+float64(w.After[last]))/float64(w.Strides[last]))
	return pixels*float64(w.Size[last]) > mostEdgeSteps
}

// hasFilterKernel reports whether kernels can find the gradient of a convolution's filter.
func hasFilterKernel(op *ir.Op, w ops.Window) bool {
	const mostCopies = 4096 // Each is a step.
	inputs, _ := op.Args[0].Type.Dim(-1).Int()
	outputs, _ := op.Args[1].Type.Dim(-1).Int()
	met := float64(count(op.Args[1])/outputs) * float64(intmath.Product(w.Size))
	switch {
	case !isWorthPadding(op.Args[0], w) || met*float64(max(inputs, outputs)) > math.MaxInt64/8:
		return false
	case isDepthwiseFilter(op):
		return outputs <= mostMet
	}
	return min(float64(w.Size[0]), met*float64(inputs)*floatSize/copiedBytes) <= mostCopies
}

// isWorthPadding reports whether a padded copy of x would be of a reasonable size.
func isWorthPadding(x *ir.Value, w ops.Window) bool {
	growth := 1.0
	for axis, size := range x.Type.Shape()[1 : 1+len(w.Size)] {
		growth *= (float64(size) + float64(w.Before[axis]) + float64(w.After[axis])) / float64(size)
	}
	return (growth-1)*float64(count(x)) <= 8*float64(count(x))+mostPadding
}
