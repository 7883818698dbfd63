package ops

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// OneHot gives the indices a new axis of size depth, last if axis is -1, which holds on at each
// index and off elsewhere.
func (b *Builder) OneHot(indices, depth, on, off *ir.Value, axis int) *ir.Value {
	if indices.Type.DType != tensor.Int64 {
		indices = b.Cast(indices, tensor.Int32)
	}
	classes := b.Range(b.ScalarLike(indices, 0), b.Cast(depth, indices.Type.DType))
	if axis >= 0 {
		classes = b.ExtendRank(classes, b.Sub(b.RankOf(indices), b.Int(axis-1)))
	}
	return b.Select(b.Equal(b.ExpandDims(indices, axis), classes), on, off)
}

// Band returns a bool matrix that is true from lower diagonals below the main one to upper above
// it. All four arguments are int64 scalars.
func (b *Builder) Band(rows, columns, lower, upper *ir.Value) *ir.Value {
	offsets := b.Sub(b.Range(b.Int(0), columns), b.ExpandDims(b.Range(b.Int(0), rows), 1))
	return b.And(b.GreaterEqual(offsets, b.Neg(lower)), b.LessEqual(offsets, upper))
}

// LRN divides x by (bias + alpha × s) to the power beta, where s is the sum of the squares of the
// channels within a radius.
func (b *Builder) LRN(x *ir.Value, radius int, bias, alpha, beta float64) *ir.Value {
	channels := b.SizeOf(x, -1)
	neighbours := b.Select(b.Band(channels, channels, b.Int(radius), b.Int(radius)), b.ScalarLike(x, alpha), b.ScalarLike(x, 0))
	base := b.Add(b.MatMul(b.Mul(x, x), neighbours, false, false), b.ScalarLike(x, bias))
	return b.Mul(x, b.Exp(b.Mul(b.Log(base), b.ScalarLike(x, -beta))))
}
