package ops

import (
	"context"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// The ways in which ops follow small integer tensors by value.

// elementsIfFew is ElementsOf for tensors that are small enough to follow. It never reads a table.
func elementsIfFew(v *ir.Value) ([]ir.Dim, bool) {
	if !followable(v.Type) || hidesLongAxes(v.Type) || v.Constant != nil && !fitsInts(v.Constant.Tensor()) {
		return nil, false
	}
	return ElementsOf(v)
}

// hidesLongAxes reports whether t would be too large to follow but for a size of 0. An evaluation may
// go along such axes, and nothing can end it here.
func hidesLongAxes(t ir.Type) bool {
	count := 1.0
	for _, d := range t.Dims {
		count *= max(countIn(d), 1)
	}
	return count > maxFollowed
}

// fitsInts reports whether IntsOf is exact for t. Followed elements become constants again, so they must be.
func fitsInts(t *tensor.Tensor) bool {
	return math.MaxInt == math.MaxInt64 || !slices.ContainsFunc(Int64sOf(t), func(n int64) bool { return int64(int(n)) != n })
}

// followSame suits an op whose result has the elements of its first argument.
func followSame(op *ir.Op) []ir.Dim {
	elements, _ := elementsIfFew(op.Args[0])
	return fitted(slices.Clone(elements), op.Result().Type.DType)
}

// fitted forgets the elements that would wrap around in dtype.
func fitted(elements []ir.Dim, dtype tensor.DType) []ir.Dim {
	for i, element := range elements {
		if n, _ := element.Int(); dtype == tensor.Int32 && (n < math.MinInt32 || n > math.MaxInt32) {
			elements[i] = ir.Unknown
		}
	}
	return elements
}

// followKnown suits any op: it evaluates the op if all its arguments are known.
func followKnown(op *ir.Op) []ir.Dim {
	args := make([]Datum, len(op.Args))
	for i, arg := range op.Args {
		if args[i] = knownTensor(arg); args[i] == nil {
			return nil
		}
	}
	if result := evaluateSmall(op, args); result != nil {
		return ir.Sizes(result...)
	}
	return nil
}

// followMoved suits an op that only moves the elements of the arguments that isData selects. It
// evaluates the op on their positions, to see where each one goes.
func followMoved(isData func(arg int) bool) func(*ir.Op) []ir.Dim {
	return func(op *ir.Op) []ir.Dim {
		var moved []ir.Dim
		args := make([]Datum, len(op.Args))
		for i, arg := range op.Args {
			if !isData(i) {
				args[i] = knownTensor(arg)
			} else if elements, ok := elementsIfFew(arg); ok && arg.Type.IsStatic() {
				args[i] = intTensor(arg.Type, intmath.Series(len(moved), len(elements)))
				moved = append(moved, elements...)
			}
			if args[i] == nil {
				return nil
			}
		}
		if positions := evaluateSmall(op, args); positions != nil {
			return intmath.Pick(moved, positions)
		}
		return nil
	}
}

func isFirst(arg int) bool { return arg == 0 }

// followPairs suits an elementwise op of two arguments that f can apply to symbols.
func followPairs(f func(x, y ir.Dim) ir.Dim) func(*ir.Op) []ir.Dim {
	return func(op *ir.Op) []ir.Dim {
		if known := followKnown(op); known != nil {
			return known
		}
		x, y, result := op.Args[0], op.Args[1], op.Result().Type
		xs, xOK := elementsIfFew(x)
		ys, yOK := elementsIfFew(y)
		if !xOK || !yOK || !x.Type.IsStatic() || !y.Type.IsStatic() {
			return nil
		}
		shape := result.Shape()
		xSpread, ySpread := spreadOf(x.Type.Shape(), shape), spreadOf(y.Type.Shape(), shape)
		elements := make([]ir.Dim, intmath.Product(shape))
		for i := range elements {
			elements[i] = f(xs[xSpread.source(i)], ys[ySpread.source(i)])
		}
		return fitted(elements, result.DType)
	}
}

// knownTensor returns a small integer tensor whose elements are all known, or nil.
func knownTensor(v *ir.Value) Datum {
	elements, few := elementsIfFew(v)
	if ints, known := ir.Ints(elements); few && known && v.Type.IsStatic() {
		return intTensor(v.Type, ints)
	}
	return nil
}

// evaluateSmall returns the elements of all op's results, or nil if op fails.
func evaluateSmall(op *ir.Op, args []Datum) []int {
	results, err := Evaluate(&interpreter{ctx: context.Background()}, op, args)
	if err != nil {
		return nil
	}
	ints := []int{}
	for _, result := range results {
		if !fitsInts(result.(*tensor.Tensor)) {
			return nil
		}
		ints = append(ints, IntsOf(result.(*tensor.Tensor))...)
	}
	return ints
}

// intTensor returns a tensor of a static integer type.
func intTensor(t ir.Type, ints []int) *tensor.Tensor {
	result := tensor.Zeros(t.DType, t.Shape()...)
	setInts(result, ints)
	return result
}

// setInts sets all the elements of an integer tensor.
func setInts(t *tensor.Tensor, ints []int) {
	values := make([]int64, len(ints))
	mapInto(values, ints, func(n int) int64 { return int64(n) })
	narrow(t, values)
}
