package ops

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// ShapeOf returns x's shape as an int64 vector.
func (b *Builder) ShapeOf(x *ir.Value) *ir.Value {
	return b.Op(ShapeOf, ir.Attrs{"dtype": tensor.Int64}, x)
}

// SizeOf returns x's size along an axis, which may count from the end, as an int64 scalar.
func (b *Builder) SizeOf(x *ir.Value, axis int) *ir.Value { return b.At(b.ShapeOf(x), axis) }

// RankOf returns x's number of axes as an int64 scalar.
func (b *Builder) RankOf(x *ir.Value) *ir.Value { return b.SizeOf(b.ShapeOf(x), 0) }

// CountOf returns x's number of elements as an int64 scalar.
func (b *Builder) CountOf(x *ir.Value) *ir.Value {
	return b.Reduce(ReduceProd, b.ShapeOf(x), b.Int(0), false)
}

// EnsureShape returns x, which must also have the type t. It adds no op if x is known to.
func (b *Builder) EnsureShape(x *ir.Value, t ir.Type) *ir.Value {
	if merged, ok := x.Type.Merge(t); ok && merged.Equal(x.Type) {
		return x
	}
	return b.Op(EnsureShape, ir.Attrs{"types": []ir.Type{t}}, x)
}

// EnsureRank returns x, which must have that many axes.
func (b *Builder) EnsureRank(x *ir.Value, rank int) *ir.Value {
	return b.EnsureShape(x, ir.OfRank(x.Type.DType, rank))
}

// Reshape gives x a shape, in which one size may be -1.
func (b *Builder) Reshape(x, shape *ir.Value) *ir.Value { return b.Op(Reshape, nil, x, shape) }

// Flatten returns x's elements as a vector.
func (b *Builder) Flatten(x *ir.Value) *ir.Value {
	if x.Type.Rank() == 1 {
		return x
	}
	return b.Reshape(x, b.Ints(-1))
}

// ExpandDims gives x a new axis of size 1.
func (b *Builder) ExpandDims(x *ir.Value, axis int) *ir.Value {
	return b.Op(ExpandDims, nil, x, b.Int(axis))
}

// Squeeze removes axes of size 1: those listed, or else all.
func (b *Builder) Squeeze(x *ir.Value, axes ...int) *ir.Value {
	return b.Op(Squeeze, ir.Attrs{"axes": axes}, x)
}

// Transpose makes axis i of the result what axis order[i] of x was.
func (b *Builder) Transpose(x *ir.Value, order ...int) *ir.Value {
	return b.Op(Transpose, nil, x, b.Ints(order...))
}

// Broadcast repeats x to fill a shape.
func (b *Builder) Broadcast(x, shape *ir.Value) *ir.Value { return b.Op(Broadcast, nil, x, shape) }

// Concat joins tensors along an axis.
func (b *Builder) Concat(axis int, parts ...*ir.Value) *ir.Value {
	return b.Op(Concat, nil, append([]*ir.Value{b.Int(axis)}, parts...)...)
}

// Stack joins tensors of one shape along a new axis.
func (b *Builder) Stack(axis int, parts ...*ir.Value) *ir.Value {
	expanded := make([]*ir.Value, len(parts))
	mapInto(expanded, parts, func(part *ir.Value) *ir.Value { return b.ExpandDims(part, axis) })
	return b.Concat(axis, expanded...)
}

// Vector joins integer scalars and vectors into one int64 vector, such as a shape.
func (b *Builder) Vector(parts ...*ir.Value) *ir.Value {
	vectors := make([]*ir.Value, len(parts))
	mapInto(vectors, parts, func(part *ir.Value) *ir.Value { return b.Flatten(b.Cast(part, tensor.Int64)) })
	return b.Concat(0, vectors...)
}

// Split cuts x into count equal parts along an axis.
func (b *Builder) Split(x *ir.Value, axis, count int) []*ir.Value {
	return b.OpN(count, Split, ir.Attrs{"count": count}, b.Int(axis), x)
}

// Slice returns the box of x that starts at begin. A size of -1 takes the rest of its axis.
func (b *Builder) Slice(x, begin, size *ir.Value) *ir.Value { return b.Op(Slice, nil, x, begin, size) }

// At returns x[index]. This and the next two count negative positions from the end, as Python does.
func (b *Builder) At(x *ir.Value, index int) *ir.Value {
	return b.Op(StridedSlice, ir.Attrs{"shrink_axis_mask": 1}, x, b.Ints(index), b.Ints(0), b.Ints(1))
}

// Head returns x[:end].
func (b *Builder) Head(x, end *ir.Value) *ir.Value {
	return b.Op(StridedSlice, nil, x, b.Ints(0), end, b.Ints(1))
}

// Tail returns x[begin:].
func (b *Builder) Tail(x, begin *ir.Value) *ir.Value {
	return b.Op(StridedSlice, ir.Attrs{"end_mask": 1}, x, begin, b.Ints(0), b.Ints(1))
}

// Gather returns the entries of x at the indices along an axis.
func (b *Builder) Gather(x, indices *ir.Value, axis int) *ir.Value {
	return b.Op(Gather, nil, x, indices, b.Int(axis))
}

// Pad surrounds x with a scalar. The paddings are a row of before and after for each axis.
func (b *Builder) Pad(x, paddings, value *ir.Value) *ir.Value {
	return b.Op(Pad, ir.Attrs{"mode": "constant"}, x, paddings, value)
}

// Range returns the numbers from start up to, but without, limit.
func (b *Builder) Range(start, limit *ir.Value) *ir.Value {
	return b.Op(Range, nil, start, limit, b.ScalarLike(start, 1))
}

// ExtendRank gives x trailing axes of size 1, until it has the rank that an int64 scalar holds.
func (b *Builder) ExtendRank(x, rank *ir.Value) *ir.Value {
	return b.Reshape(x, b.Vector(b.ShapeOf(x), b.Broadcast(b.Int(1), b.Sub(rank, b.RankOf(x)))))
}
