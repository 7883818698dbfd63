package lower

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// Skerry computes shapes in int64, and LiteRT takes them in int32. So a cast to int32 moves back
// through the ops that made its argument, until it meets a shape, a constant or a cast from int32.

// index returns integers as the int32s that builtins take.
func (n *node) index(v *ir.Value) *ir.Value { return n.Cast(v, tensor.Int32) }

// indexVector is index for a list, which the IR also takes as a scalar.
func (n *node) indexVector(v *ir.Value) *ir.Value { return n.index(n.Flatten(v)) }

// scalar returns the one element of v.
func (n *node) scalar(v *ir.Value) *ir.Value {
	if v.Type.Rank() == 0 {
		return v
	}
	return n.Reshape(v, n.Ints())
}

func (n *node) int32s(ints ...int) *ir.Value { return n.index(n.Ints(ints...)) }

var (
	// wrapping ops give the same low bits whatever the high bits of their operands.
	wrapping = []ir.Opcode{ops.Add, ops.Sub, ops.Mul, ops.Neg, ops.ReduceSum, ops.ReduceProd}
	// choosing ops give nothing larger than their operands, but look at all of their bits.
	choosing = []ir.Opcode{
		ops.Maximum, ops.Minimum, ops.ReduceMax, ops.ReduceMin, ops.Div, ops.FloorDiv, ops.FloorMod, ops.Abs, ops.Range, ops.BroadcastShape,
	}
	// moving ops give the elements of their operands.
	moving = []ir.Opcode{
		ops.Reshape, ops.ExpandDims, ops.Squeeze, ops.Transpose, ops.Broadcast, ops.Slice, ops.StridedSlice, ops.Gather,
		ops.EnsureShape, ops.Concat, ops.Select, ops.Pad,
	}
)

// operandsOf returns where the arguments of one of those ops lie that are neither axes nor shapes.
func operandsOf(op *ir.Op) []int {
	switch {
	case op.Code == ops.Concat || op.Code == ops.Select:
		return intmath.Series(0, len(op.Args))[1:]
	case op.Code == ops.Pad:
		return []int{0, 2}
	case op.Code == ops.Range || op.Code == ops.BroadcastShape || ops.Lookup(op.Code).Elementwise:
		return intmath.Series(0, len(op.Args))
	}
	return []int{0}
}

// narrow returns the int64s of x as int32s with no cast of x itself, or nil.
func (n *node) narrow(x *ir.Value) *ir.Value {
	if n.scope.narrowed[x] == nil && x.Def != nil && n.owners[x] == n.scope {
		n.scope.narrowed[x] = n.recomputeNarrow(x.Def)
	}
	return n.scope.narrowed[x]
}

func (n *node) recomputeNarrow(op *ir.Op) *ir.Value {
	switch {
	case op.Code == ops.ShapeOf:
		return n.Op(ops.ShapeOf, ir.Attrs{"dtype": tensor.Int32}, op.Args[0])
	case op.Code == ops.Cast && op.Args[0].Type.DType.IsInteger():
		return n.index(op.Args[0])
	case op.Code == ops.EnsureShape:
		return n.index(op.Args[0])
	case !isShapeLike(op.Result().Type) && !n.fits(fitQuestion{op.Result(), true}):
		return nil
	case slices.Contains(wrapping, op.Code), slices.Contains(moving, op.Code),
		slices.Contains(choosing, op.Code) && n.allFit(intmath.Pick(op.Args, operandsOf(op))):
		args := slices.Clone(op.Args)
		for _, i := range operandsOf(op) {
			args[i] = n.index(args[i])
		}
		return n.Op(op.Code, op.Attrs, args...)
	}
	return nil
}

// A fitQuestion asks whether integers are known to lie in the range of int32.
type fitQuestion struct {
	value *ir.Value
	// Sums and products are trusted to only if they are of sizes, which LiteRT holds in int32 too.
	sizesOnly bool
}

// allFit reports whether the int64s among values would be the same as int32s.
func (l *lowering) allFit(values []*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool {
		return v != nil && v.Type.DType == tensor.Int64 && !l.fits(fitQuestion{v, false})
	})
}

func (l *lowering) fits(q fitQuestion) bool {
	answer, asked := l.fitting[q]
	if !asked {
		answer = l.findFit(q)
		l.fitting[q] = answer
	}
	return answer
}

func (l *lowering) findFit(q fitQuestion) bool {
	const maxFactor = 1 << 16
	v, op := q.value, q.value.Def
	switch {
	case !v.Type.DType.IsInteger():
		return false
	case v.Constant != nil:
		limit := int64(math.MaxInt32)
		if q.sizesOnly {
			limit = maxFactor
		}
		return !slices.ContainsFunc(ops.Int64sOf(v.Constant.Tensor()), func(n int64) bool { return n > limit || n < -limit })
	case !q.sizesOnly && (v.Type.DType.Size() < 4 || v.Type.DType == tensor.Int32):
		return true
	case op == nil || isBuiltin(op):
		return false
	case op.Code == ops.ShapeOf || op.Code == ops.Where || op.Code == ops.ArgMax || op.Code == ops.ArgMin:
		return true
	case op.Code == ops.Cast || slices.Contains(slices.Concat(wrapping, choosing, moving), op.Code):
		sizesOnly := q.sizesOnly || slices.Contains(wrapping, op.Code)
		return !slices.ContainsFunc(intmath.Pick(op.Args, operandsOf(op)), func(operand *ir.Value) bool { return !l.fits(fitQuestion{operand, sizesOnly}) })
	}
	return false
}
