package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// maxInspected is the most elements of a constant that a rule reads.
const maxInspected = 1 << 16

// isEvery reports whether v is a constant of real numbers or bools that all pass the test.
func isEvery(v *ir.Value, test func(float64) bool) bool {
	count, dtype := countOf(v.Type), v.Type.DType
	if v.Constant == nil || count == 0 || count > maxInspected || dtype == tensor.String || dtype.IsComplex() {
		return false
	}
	t := v.Constant.Tensor()
	first := tensor.FromBytes(dtype, t.Bytes()[:dtype.Size()]) // It settles most questions.
	return test(ops.FloatsOf(first)[0]) && !slices.ContainsFunc(ops.FloatsOf(t), func(x float64) bool { return !test(x) })
}

// isFilledWith reports whether v is a constant that holds only value. True is 1.
func isFilledWith(v *ir.Value, value float64) bool {
	if op := v.From(ops.Broadcast); op != nil {
		v = op.Args[0]
	}
	return isEvery(v, func(x float64) bool { return x == value })
}

// countsUpTo reports whether v is the vector 0, 1, ... count-1.
func countsUpTo(v *ir.Value, count ir.Dim) bool {
	if v.Type.Rank() != 1 || !v.Type.Dim(0).Same(count) {
		return false
	}
	if op := v.From(ops.Range); op != nil {
		return dimOf(op.Args[0]).Is(0) && dimOf(op.Args[2]).Is(1)
	}
	ints, known := ops.KnownInts(v)
	return known && slices.Equal(ints, intmath.Series(0, len(ints)))
}

// withConstant sees an op of two arguments that commute as one on x and the constant c. Both are
// nil if op is, or if it has no constant.
func withConstant(op *ir.Op) (x, c *ir.Value) {
	switch {
	case op == nil:
	case op.Args[1].Constant != nil:
		return op.Args[0], op.Args[1]
	case op.Args[0].Constant != nil:
		return op.Args[1], op.Args[0]
	}
	return nil, nil
}

// fitsInto reports whether broadcasting c against x leaves x's shape as it is.
func fitsInto(c, x ir.Type) bool {
	if c.Rank() == 0 {
		return true
	}
	if c.Unranked || c.Rank() > x.Rank() {
		return false
	}
	for back := 1; back <= c.Rank(); back++ {
		if d := c.Dim(-back); !d.Is(1) && !d.Same(x.Dim(-back)) {
			return false
		}
	}
	return true
}

// dimOf returns what is known of a single integer.
func dimOf(v *ir.Value) ir.Dim {
	if v.Type.Count().Is(1) {
		if elements, known := ops.ElementsOf(v); known {
			return elements[0]
		}
	}
	return ir.Unknown
}
