package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// The reshapes and transposes that rules add. Each merges with the one before it, and is left out
// where it would do nothing.

// reshapes are the ops that keep their first argument's elements in order.
var reshapes = []ir.Opcode{ops.Reshape, ops.ExpandDims, ops.Squeeze}

// unreshaped returns the value that x is a reshape of, or else x.
func unreshaped(x *ir.Value) *ir.Value {
	if inner := x.From(reshapes...); inner != nil && inner.Args[0].Type.Count().Same(x.Type.Count()) {
		return inner.Args[0]
	}
	return x
}

// reshape adds x in another shape, of which one size may be -1.
func (p *peephole) reshape(x *ir.Value, shape ...int) *ir.Value {
	x = unreshaped(x)
	if own, plain := plainShape(x.Type.Dims); plain && !x.Type.Unranked && slices.Equal(own, shape) {
		return x
	}
	return p.fold(ops.Reshape, x, p.Ints(shape...))
}

// plainShape spells dims as a constant shape for a reshape, if -1 can stand for all that is not constant.
func plainShape(dims []ir.Dim) ([]int, bool) {
	shape := ir.Shaped(0, dims...).Sizes(-1)
	free := slices.Index(shape, -1)
	return shape, free < 0 || !slices.Contains(shape[free+1:], -1) && !slices.Contains(shape, 0)
}

// transposeOf returns what v is a transpose of and in which order, or nil.
func transposeOf(v *ir.Value) (x *ir.Value, order []int) {
	if op := v.From(ops.Transpose); op != nil && v.Type.Quant == nil {
		if order, ok := knownAxes(op.Args[1], v.Type.Rank()); ok && op.Args[0].Type.Rank() == len(order) {
			return op.Args[0], order
		}
	}
	return nil, nil
}

// transpose adds x with its axes in another order.
func (p *peephole) transpose(x *ir.Value, order []int) *ir.Value {
	if p.Err() != nil { // Then x may be a placeholder, with no axes.
		return x
	}
	if inner, first := transposeOf(x); inner != nil {
		x, order = inner, intmath.Pick(first, order)
	}
	if slices.IsSorted(order) {
		return x
	}
	if shape, ok := plainShape(intmath.Pick(x.Type.Dims, order)); ok && movesNothing(x.Type, order) {
		return p.reshape(x, shape...)
	}
	return p.fold(ops.Transpose, x, p.Ints(order...))
}

// movesNothing reports whether a transpose of t leaves the elements in their order.
func movesNothing(t ir.Type, order []int) bool {
	return slices.IsSorted(slices.DeleteFunc(slices.Clone(order), func(axis int) bool { return t.Dims[axis].Is(1) }))
}

// knownAxes returns the axes that v lists, counted from the start.
func knownAxes(v *ir.Value, rank int) ([]int, bool) {
	axes, ok := ops.KnownInts(v)
	for i, axis := range axes {
		if axis < 0 {
			axes[i] += rank
		}
	}
	return axes, ok && rank >= 0
}

// withRank returns dims with as many leading ones as broadcasting to that rank gives it.
func withRank(dims []ir.Dim, rank int) []ir.Dim {
	return append(slices.Repeat([]ir.Dim{ir.Size(1)}, rank-len(dims)), dims...)
}
