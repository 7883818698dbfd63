package passes

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// foldPad has a convolution or a max pool do the padding that came before it, and has a convolution
// leave out the margin that is cut off after it.
func foldPad(j *job) (bool, error) {
	return j.peepholes(func(p *peephole, op *ir.Op) *ir.Value {
		switch op.Code {
		case ops.Conv, ops.MaxPool:
			return takePadding(p, op)
		case ops.Pad:
			return mergePads(p, op)
		case ops.Slice, ops.StridedSlice:
			return dropMargin(p, op)
		}
		return nil
	})
}

const maxFoldedPadding = 1 << 16

func takePadding(p *peephole, op *ir.Op) *ir.Value {
	x, amounts := zeroPadding(p, op.Args[0])
	if x == nil || slices.Max(slices.Concat(amounts[:2], amounts[len(amounts)-2:])) > 0 {
		return nil
	}
	pads, known := explicitPadding(op)
	for i := range pads {
		pads[i] += amounts[2+i]
	}
	if !known || slices.Max(pads) > maxFoldedPadding || op.Code == ops.MaxPool && !poolIgnoresZeros(op, x, pads) {
		return nil
	}
	return p.likeWith(op, withPadding(op.Attrs, pads), x)
}

func dropMargin(p *peephole, slice *ir.Op) *ir.Value {
	whole := slice.Args[0]
	if reshape := p.sole(whole, reshapes...); reshape != nil && isAsImage(reshape.Args[0].Type, whole.Type) {
		whole = reshape.Args[0]
	}
	conv := p.sole(whole, ops.Conv)
	if conv == nil || countOf(slice.Result().Type) == 0 {
		return nil
	}
	starts, steps, sizes, sliceKnown := ops.SliceGeometry(slice)
	pads, padsKnown := explicitPadding(conv)
	if !sliceKnown || !padsKnown || slices.Min(steps) != 1 || slices.Max(steps) != 1 {
		return nil
	}
	if whole != slice.Args[0] {
		starts, sizes = slices.Insert(starts, 1, 0), slices.Insert(sizes, 1, 1)
	}
	for axis, stride := range conv.Attrs.Ints("strides") {
		pads[2*axis] -= starts[1+axis] * stride
		pads[2*axis+1] -= (whole.Type.Shape()[1+axis] - starts[1+axis] - sizes[1+axis]) * stride
	}
	if slices.Min(pads) < 0 {
		return nil
	}
	inner := p.likeWith(conv, withPadding(conv.Attrs, pads), conv.Args[0])
	if !slices.Equal(inner.Type.Shape(), sizes) { // The slice also cuts the batch or the channels.
		return nil
	}
	return reshapedLike(p, inner, slice)
}

// isAsImage reports whether image is sequence with a height of 1, which is how sequences are convolved.
func isAsImage(image, sequence ir.Type) bool {
	return sequence.Rank() > 1 && image.SameShape(sequence.WithDims(slices.Insert(slices.Clone(sequence.Dims), 1, ir.Size(1))...))
}

// zeroPadding returns the value that v pads with zeros and by how much, or nil.
func zeroPadding(p *peephole, v *ir.Value) (x *ir.Value, amounts []int) {
	if sequence := unreshaped(v); sequence.From(ops.Pad) != nil && isAsImage(v.Type, sequence.Type) {
		if x, amounts = zeroPadding(p, sequence); x == nil {
			return nil, nil
		}
		return p.ExpandDims(x, 1), slices.Insert(amounts, 2, 0, 0)
	}
	return zeroPad(v.From(ops.Pad))
}

// zeroPad returns what a pad, which may be nil, surrounds with zeros and by how much, or nil.
func zeroPad(pad *ir.Op) (x *ir.Value, amounts []int) {
	if pad == nil || pad.Attrs.Text("mode") != "constant" || !isFilledWith(pad.Args[2], 0) {
		return nil, nil
	}
	if amounts, known := ops.KnownInts(pad.Args[1]); known && len(amounts) > 0 && slices.Max(amounts) <= maxFoldedPadding {
		return pad.Args[0], amounts
	}
	return nil, nil
}

func mergePads(p *peephole, op *ir.Op) *ir.Value {
	padded, amounts := zeroPad(op)
	if padded == nil {
		return nil
	}
	x, earlier := zeroPad(padded.From(ops.Pad))
	if x == nil {
		return nil
	}
	for i, amount := range earlier {
		amounts[i] += amount
	}
	return p.Pad(x, p.reshape(p.Ints(amounts...), len(amounts)/2, 2), op.Args[2])
}

// explicitPadding returns the padding before and after each spatial axis of op, if that is known.
func explicitPadding(op *ir.Op) (pads []int, known bool) {
	switch op.Attrs.Text("padding") {
	case "valid":
		pads = make([]int, 2*len(op.Attrs.Ints("strides")))
	case "explicit":
		pads = slices.Clone(op.Attrs.Ints("pads"))
	default:
		window, _ := ops.WindowOf(op)
		for axis, before := range window.Before {
			pads = append(pads, before, window.After[axis])
		}
	}
	return pads, len(pads) > 0
}

func withPadding(attrs ir.Attrs, pads []int) ir.Attrs {
	attrs = maps.Clone(attrs)
	attrs["padding"], attrs["pads"] = "explicit", pads
	return attrs
}

// poolIgnoresZeros reports whether every window of a pool over x with these pads holds an element
// that is not negative.
func poolIgnoresZeros(pool *ir.Op, x *ir.Value, pads []int) bool {
	window, known := ops.WindowOf(pool)
	for axis, size := range window.Size {
		length, constant := x.Type.Dim(1 + axis).Int()
		known = known && constant && length > 0 && window.Dilations[axis] == 1 && max(pads[2*axis], pads[2*axis+1]) < size
	}
	return known && isRectified(x)
}

// isRectified reports whether x comes from a relu, perhaps with a ceiling.
func isRectified(x *ir.Value) bool {
	notNegative := func(bound float64) bool { return bound >= 0 }
	if y, ceiling := withConstant(x.From(ops.Minimum)); y != nil && isEvery(ceiling, notNegative) {
		x = y
	}
	y, floor := withConstant(x.From(ops.Maximum))
	return y != nil && isEvery(floor, notNegative)
}
