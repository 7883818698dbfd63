package ops

import (
	"maps"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/sharding"
)

func shardMatMul(d *Division) {
	shape, a, b := d.resultShape(), d.shapeOf(0), d.shapeOf(1)
	_, aRows, aDepth := asMatrices(intmath.Series(0, len(a)), d.Op.Attrs.Bool("transpose_a"))
	_, bDepth, bColumns := asMatrices(intmath.Series(0, len(b)), d.Op.Attrs.Bool("transpose_b"))
	d.broadcasting(shape, 2, 2)
	d.factor(a[aRows], len(shape)-2, aRows)
	d.factor(b[bColumns], len(shape)-1, Uncut, bColumns, 0) // A quantized one has a bias.
	d.combined(a[aDepth], aDepth, bDepth)
}

// shardWindow divides the batch and the spatial axes. A part reads a halo around its own pixels, and
// is padded only where it meets the edge.
func shardWindow(d *Division) {
	w, _ := WindowOf(d.Op)
	input := d.shapeOf(0)[1:]
	reach := func(axis int, s sharding.Span) (start, end int) {
		return s.Start*w.Strides[axis] - w.Before[axis], (s.End-1)*w.Strides[axis] - w.Before[axis] + w.span(axis)
	}
	shardBatch(d)
	for axis := range w.Size {
		f := d.factor(d.resultShape()[1+axis], 1+axis, 1+axis)
		f.reads = func(s sharding.Span) sharding.Span {
			start, end := reach(axis, s)
			return spanWithin(start, end, input[axis])
		}
		if max(w.Before[axis], w.After[axis]) >= w.span(axis) { // A part could see nothing but padding.
			f.forbid()
		}
	}
	d.build = func(b *Builder, part sharding.Box, operands []*ir.Value) []*ir.Value {
		attrs, pads := maps.Clone(d.Op.Attrs), make([]int, 0, 2*len(w.Size))
		for axis := range w.Size {
			if span := part[1+axis]; span.Len() == d.Factors[1+axis].Size {
				pads = append(pads, w.Before[axis], w.After[axis])
			} else {
				start, end := reach(axis, span)
				pads, attrs["padding"] = append(pads, max(-start, 0), max(end-input[axis], 0)), "explicit"
			}
		}
		attrs["pads"] = pads
		return b.OpN(1, d.Op.Code, attrs, operands...)
	}
}

func shardPool(d *Division) {
	shardWindow(d)
	last := len(d.resultShape()) - 1
	d.factor(d.resultShape()[last], last, last)
}

func shardConv(d *Division) {
	shardWindow(d)
	g, last := groupingOf(d.shapeOf(0), d.shapeOf(1)), len(d.resultShape())-1
	if g.groups > 1 {
		d.factor(g.groups, last, last, last, 0) // A quantized one has a bias.
		return
	}
	d.factor(g.outputs, last, Uncut, last, 0)
	d.combined(g.inputs, last, last-1)
}

func shardConvTranspose(d *Division) {
	shardBatch(d)
	d.withShapeArg(2)
}

func shardConvFilter(d *Division) { d.combined(d.shapeOf(0)[0], 0, 0) }

func shardMaxUnpool(d *Division) { d.factor(d.shapeOf(0)[0], 0, 0, 0) }

// shardKept is the rule of an op of (x, axes) that divides only along the axes that it keeps.
func shardKept(d *Division) { d.keptAxes() }

// keptAxes adds a factor for each axis that a reduction keeps, and marks the others.
func (d *Division) keptAxes() (reduced []bool) {
	axes, _ := KnownInts(d.Operands[1])
	reduced, _ = axisSet(axes, len(d.shapeOf(0)))
	next := 0
	for axis, size := range d.shapeOf(0) {
		if !reduced[axis] {
			d.factor(size, next, axis)
		}
		if !reduced[axis] || d.Op.Attrs.Bool("keep_dims") {
			next++
		}
	}
	return reduced
}

// shardReduction returns the rule of a reduction whose partial results that op combines.
func shardReduction(combine ir.Opcode) ShardRule {
	return func(d *Division) {
		d.Combine = combine
		for axis, gone := range d.keptAxes() {
			if gone {
				d.combined(d.shapeOf(0)[axis], axis)
			}
		}
	}
}

// shardMean weighs the mean of each part by its share of the elements.
func shardMean(d *Division) {
	if !d.Op.Result().Type.DType.IsFloat() {
		shardKept(d)
		return
	}
	shardReduction(Add)(d)
	d.build = func(b *Builder, part sharding.Box, operands []*ir.Value) []*ir.Value {
		mean, share := b.Op(ReduceMean, d.Op.Attrs, operands...), 1.0
		for i, f := range d.Factors {
			if f.Combined {
				share *= float64(part[i].Len()) / float64(f.Size)
			}
		}
		if share < 1 {
			mean = b.Mul(mean, b.ScalarLike(mean, share))
		}
		return []*ir.Value{mean}
	}
}
