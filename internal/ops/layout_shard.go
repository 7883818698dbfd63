package ops

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/sharding"
	"github.com/skerry-ml/skerry/tensor"
)

// shardReshape pairs the axes that have equally many elements before them.
func shardReshape(d *Division) {
	from, to := d.shapeOf(0), d.resultShape()
	for i, size := range from {
		for j, other := range to {
			if common := commonDivisor(size, other); common > 1 && intmath.Product(from[:i]) == intmath.Product(to[:j]) {
				d.factor(common, j, i)
			}
		}
	}
	d.build = func(b *Builder, part sharding.Box, operands []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Reshape(operands[0], b.Ints(d.ResultBox(0, part).Shape()...))}
	}
}

func commonDivisor(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func shardTranspose(d *Division) {
	order, _ := KnownInts(d.Operands[1])
	for axis, from := range fromTheStart(order) {
		d.factor(d.shapeOf(0)[from], axis, from)
	}
}

func shardBroadcast(d *Division) {
	shardLikeFirst(d)
	d.withShapeArg(1)
}

// shardAcrossAxis is the rule of Concat and Split, which divide along any axis but their own.
func shardAcrossAxis(d *Division) {
	own, _ := knownAxis(d.Operands[0], d.Operands[1].Type)
	for axis, size := range d.resultShape() {
		if axis == own {
			continue
		}
		if f := d.factor(size, axis, Uncut, axis); d.Op.Code == Concat {
			fill(f.Operands[1:], axis)
		}
	}
}

func shardPad(d *Division) {
	amounts, _ := KnownInts(d.Operands[1])
	_, mirrors := mirrorSkip(d.Op.Attrs.Text("mode"))
	for axis, size := range d.shapeOf(0) {
		before, f := amounts[2*axis], d.factor(d.resultShape()[axis], axis, axis)
		switch {
		case f.Size == size:
		case mirrors:
			f.forbid()
		default:
			f.reads = func(s sharding.Span) sharding.Span { return spanWithin(s.Start-before, s.End-before, size) }
		}
	}
	d.build = func(b *Builder, part sharding.Box, operands []*ir.Value) []*ir.Value {
		var own []int
		for axis, size := range operands[0].Type.Shape() {
			before := min(max(amounts[2*axis]-part[axis].Start, 0), part[axis].Len())
			own = append(own, before, part[axis].Len()-before-size)
		}
		table := make([]int64, len(own))
		mapInto(table, own, func(n int) int64 { return int64(n) })
		return b.OpN(1, Pad, d.Op.Attrs, operands[0], b.Tensor(tensor.Of(table, len(part), 2)), operands[2])
	}
}

// spanWithin returns what lies within an axis of that size, of the span from start to end.
func spanWithin(start, end, size int) sharding.Span {
	return sharding.Span{Start: min(max(start, 0), size), End: min(max(end, 0), size)}
}

func shardSlice(d *Division) {
	starts, steps, sizes, ok := SliceGeometry(d.Op)
	if !ok || slices.ContainsFunc(steps, func(step int) bool { return step < 0 }) {
		return
	}
	result, next := d.resultShape(), 0
	for axis, size := range sizes {
		f := d.factor(size, Uncut, axis)
		if size == 1 {
			f.forbid()
			continue
		}
		next += slices.Index(result[next:], size) + 1 // The result may add and drop axes of size 1.
		if f.Results[0] = next - 1; size != d.shapeOf(0)[axis] {
			f.reads = func(s sharding.Span) sharding.Span {
				return sharding.Span{Start: starts[axis] + s.Start*steps[axis], End: starts[axis] + (s.End-1)*steps[axis] + 1}
			}
		}
	}
	d.build = func(b *Builder, part sharding.Box, operands []*ir.Value) []*ir.Value {
		begin, end := make([]int, len(part)), make([]int, len(part))
		for axis, span := range part {
			if span.Len() == sizes[axis] {
				begin[axis] = starts[axis]
			}
			end[axis] = begin[axis] + (span.Len()-1)*steps[axis] + 1
		}
		taken := b.Op(StridedSlice, nil, operands[0], b.Ints(begin...), b.Ints(end...), b.Ints(steps...))
		return []*ir.Value{b.Reshape(taken, b.Ints(d.ResultBox(0, part).Shape()...))}
	}
}

// shardGather divides the indices and the table's other axes, and also the table's rows: then each
// part gives zeros for the rows that it lacks.
func shardGather(d *Division) {
	table, indices := d.shapeOf(0), d.shapeOf(1)
	own, _ := knownAxis(d.Operands[2], d.Operands[0].Type)
	batch, _ := batchAxes(d.Op, len(indices), own)
	for axis, size := range d.resultShape() {
		switch after := axis - own - (len(indices) - batch); {
		case axis < batch:
			d.factor(size, axis, axis, axis)
		case axis < own:
			d.factor(size, axis, axis)
		case after < 0:
			d.factor(size, axis, Uncut, axis-own+batch)
		default:
			d.factor(size, axis, own+1+after)
		}
	}
	if batch > 0 {
		return
	}
	d.combined(table[own], own)
	d.build = func(b *Builder, part sharding.Box, operands []*ir.Value) []*ir.Value {
		rows := lastOf(part)
		if rows.Len() == table[own] {
			return b.OpN(1, Gather, d.Op.Attrs, operands...)
		}
		return []*ir.Value{b.gatherHeld(operands[0], b.Cast(operands[1], tensor.Int64), own, rows, table[own])}
	}
}

// gatherHeld gathers from held, which is those rows of a table that has so many.
func (b *Builder) gatherHeld(held, indices *ir.Value, axis int, rows sharding.Span, count int) *ir.Value {
	within := func(start, end int) *ir.Value {
		return b.And(b.GreaterEqual(indices, b.Int(start)), b.Less(indices, b.Int(end)))
	}
	indices = b.Require(indices, within(0, count), "an index is out of range for the table")
	isHeld := within(rows.Start, rows.End)
	picked := b.Gather(held, b.Select(isHeld, b.Sub(indices, b.Int(rows.Start)), b.Int(0)), axis)
	spread := append(indices.Type.Shape(), slices.Repeat([]int{1}, held.Type.Rank()-1-axis)...)
	nothing := b.ScalarLike(held, math.Copysign(0, -1)) // Only this zero leaves every sum as it is.
	return b.Select(b.Reshape(isHeld, b.Ints(spread...)), picked, nothing)
}

func shardPutRow(d *Division) {
	if shape := d.shapeOf(0); slices.Equal(shape[1:], d.shapeOf(2)) {
		for axis, size := range shape[1:] {
			d.factor(size, axis+1, axis+1, Uncut, axis)
		}
	}
}
