package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// A Window says how a filter or a pool slides over the spatial axes. It has an entry for each.
type Window struct {
	Size, Strides, Dilations []int
	Before, After            []int // The padding.
}

// WindowOf returns the window of a convolution or a pool, if its spatial sizes are static.
func WindowOf(op *ir.Op) (Window, bool) {
	rank := len(op.Attrs.Ints("strides"))
	size, sizeKnown := ir.Ints(windowSize(op))
	input, inputKnown := ir.Ints(ranked(op.Args[0].Type, rank+2).Dims[1 : rank+1])
	if !sizeKnown || !inputKnown {
		return Window{}, false
	}
	return resolveWindow(op.Attrs, input, size), true
}

// windowSize returns the spatial sizes of op's filter, or else its attribute window.
func windowSize(op *ir.Op) []ir.Dim {
	rank := len(op.Attrs.Ints("strides"))
	switch {
	case len(op.Args) == 1 || op.Code == MaxUnpool:
		return ir.Sizes(op.Attrs.Ints("window")...)
	case op.Code == ConvFilter:
		return elementsOrUnknown(op.Args[2], rank+2)[:rank]
	}
	return ranked(op.Args[1].Type, rank+2).Dims[:rank]
}

func dilationsOf(attrs ir.Attrs) []int {
	if dilations := attrs.Ints("dilations"); len(dilations) > 0 {
		return dilations
	}
	return slices.Repeat([]int{1}, len(attrs.Ints("strides")))
}

func resolveWindow(attrs ir.Attrs, input, size []int) Window {
	w := Window{
		Size: size, Strides: attrs.Ints("strides"), Dilations: dilationsOf(attrs),
		Before: make([]int, len(size)), After: make([]int, len(size)),
	}
	for axis := range size {
		w.Before[axis], w.After[axis] = paddingOf(attrs, axis, input[axis], w.span(axis))
	}
	return w
}

// span returns how far the window reaches along an axis.
func (w Window) span(axis int) int { return (w.Size[axis]-1)*w.Dilations[axis] + 1 }

func paddingOf(attrs ir.Attrs, axis, input, span int) (before, after int) {
	switch attrs.Text("padding") {
	case "explicit":
		pads := attrs.Ints("pads")
		return pads[2*axis], pads[2*axis+1]
	case "same":
		stride := attrs.Ints("strides")[axis]
		total := max((intmath.CeilDiv(input, stride)-1)*stride+span-input, 0)
		return total / 2, total - total/2
	}
	return 0, 0
}

// wantWindow checks the attributes of a window, and the rank of its input.
func wantWindow(attrs ir.Attrs, x *ir.Value) error {
	rank, padding := len(attrs.Ints("strides")), attrs.Text("padding")
	err := cmp.Or(
		want(padding == "valid" || padding == "same" || padding == "explicit", "the padding must be valid, same or explicit, not %q", padding),
		wantExtents("strides", attrs.Ints("strides"), rank, 1),
		wantExtents("dilations", dilationsOf(attrs), rank, 1),
		wantRank("the input", x, rank+2),
	)
	if padding == "explicit" {
		return cmp.Or(err, wantExtents("pads", attrs.Ints("pads"), 2*rank, 0))
	}
	return err
}

func wantExtents(name string, list []int, count, lowest int) error {
	if len(list) != count || slices.ContainsFunc(list, func(n int) bool { return n < lowest }) {
		return fault.Invalid("the %s %v must be %d numbers of %d or more", name, list, count, lowest)
	}
	for _, n := range list {
		if n > limits.WindowExtent {
			return wantAtMost("the "+name, n, limits.WindowExtent)
		}
	}
	return nil
}

// windowed returns x's type with the spatial sizes that a window of that size leaves, and with
// other channels. The attributes must have passed wantWindow.
func windowed(attrs ir.Attrs, x ir.Type, size []ir.Dim, channels ir.Dim) (ir.Type, error) {
	dims, dilations := []ir.Dim{x.Dim(0)}, dilationsOf(attrs)
	for axis, stride := range attrs.Ints("strides") {
		d := x.Dim(1 + axis)
		input, inputKnown := d.Int()
		taps, tapsKnown := size[axis].Int()
		span, same := (taps-1)*dilations[axis]+1, attrs.Text("padding") == "same"
		before, after := paddingOf(attrs, axis, input, span)
		switch slack := input + before + after - span; {
		case tapsKnown && (taps < 1 || taps > limits.WindowExtent):
			return x, fault.Invalid("the window %v must have sizes from 1 to %d", size, limits.WindowExtent)
		case same && inputKnown:
			d = ir.Size(intmath.CeilDiv(input, stride))
		case stride == 1 && (same || tapsKnown && slack == input-1):
		case !inputKnown || !tapsKnown:
			d = ir.Unknown
		case (slack+stride)/stride < 0:
			return x, fault.Invalid("the window %v is larger than the input %v", size, x)
		default:
			d = ir.Size((slack + stride) / stride)
		}
		dims = append(dims, d)
	}
	return ir.Shaped(x.DType, append(dims, channels)...), nil
}

// A tap is a position of the window that lies on a pixel of the input, and not on padding. Both
// are counted in row-major order, the pixel over the batch too.
type tap struct{ position, pixel int }

// slide calls visit with each pixel of the output and its taps, until the run is cancelled. The
// shapes are [batch, spatial axes..., channels].
func slide(c *Call, size, input, output []int, visit func(pixel int, taps []tap)) error {
	if intmath.Product(output) == 0 {
		return nil
	}
	rank := len(size)
	w, strides := resolveWindow(c.Op.Attrs, input[1:rank+1], size), stridesOf(output[:rank+1])
	hasPixels := intmath.Product(input) > 0 // An empty input bounds no list of taps.
	var taps, shorter []tap
	for pixel := range intmath.Product(output[:rank+1]) {
		if err := c.Context().Err(); err != nil {
			return err
		}
		if taps = taps[:0]; hasPixels {
			taps = append(taps, tap{pixel: pixel / strides[0]})
		}
		for axis, dilation := range w.Dilations {
			origin := pixel/strides[1+axis]%output[1+axis]*w.Strides[axis] - w.Before[axis]
			first, end := intmath.CeilDiv(max(-origin, 0), dilation), min(size[axis], intmath.CeilDiv(input[1+axis]-origin, dilation))
			taps, shorter = shorter[:0], taps
			for _, t := range shorter {
				for k := first; k < end; k++ {
					taps = append(taps, tap{t.position*size[axis] + k, t.pixel*input[1+axis] + origin + k*dilation})
				}
			}
		}
		visit(pixel, taps)
	}
	return nil
}
