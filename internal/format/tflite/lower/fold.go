package lower

import (
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// How many elements a constant may have beyond those that it is made from.
const (
	maxRepeated = 1 << 12 // By an op that only repeats or counts, and so is cheap to run.
	maxGrowth   = 1 << 22
)

// fold makes constants of those results of op that are known: what rules do to weights and to
// shapes, and tensors with no elements, which many of LiteRT's kernels mishandle.
func fold(ctx context.Context, op *ir.Op) {
	if op.Code == ops.Const || len(op.Regions) > 0 || ops.EffectOf(op) != ops.Pure {
		return
	}
	for _, v := range op.Results {
		if ints, known := ir.Ints(v.Elements); v.Type.IsStatic() && (v.Elements != nil && known || v.Type.Count().Is(0)) {
			v.Constant = ir.NewConstant(integers(v.Type, ints))
		}
	}
	isComputed := func(v *ir.Value) bool { return v.Constant == nil }
	if slices.ContainsFunc(op.Args, isComputed) || !slices.ContainsFunc(op.Results, isComputed) {
		return
	}
	results, err := evaluate(ctx, op)
	if err != nil {
		return // It stays an op.
	}
	for i, v := range op.Results {
		if t, ok := results[i].(*tensor.Tensor); ok {
			v.Constant = ir.NewConstant(t)
			v.Type = v.Type.WithDims(v.Constant.Type.Dims...)
		}
	}
}

func integers(t ir.Type, ints []int) *tensor.Tensor {
	values := tensor.Zeros(t.DType, t.Shape()...)
	narrow, _ := tensor.Values[int32](values)
	wide, _ := tensor.Values[int64](values)
	for i := range narrow {
		narrow[i] = int32(ints[i])
	}
	for i := range wide {
		wide[i] = int64(ints[i])
	}
	return values
}

func evaluate(ctx context.Context, op *ir.Op) ([]ops.Datum, error) {
	runtime := workbench{ctx: ctx, room: maxGrowth}
	if op.Code == ops.Broadcast || op.Code == ops.Tile || op.Code == ops.Range {
		runtime.room = maxRepeated
	}
	args := make([]ops.Datum, len(op.Args))
	for i, arg := range op.Args {
		t := arg.Constant.Tensor()
		args[i], runtime.room = t, runtime.room+t.Len()
	}
	return ops.Evaluate(runtime, op, args)
}

// A workbench is the runtime of a pure op without regions, which asks only for these things.
type workbench struct {
	ops.Runtime
	ctx  context.Context
	room int // In elements.
}

func (w workbench) Budget() ops.Budget       { return nil }
func (w workbench) Context() context.Context { return w.ctx }

func (w workbench) Allocate(dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	if count, ok := ir.Product(ir.Sizes(shape...)).Int(); !ok || count > w.room {
		return nil, fault.Limit("the result is too large to store")
	}
	t := tensor.Zeros(dtype, shape...)
	return t, t.Err()
}

// scalarOf returns the value of a constant that is one real number.
func scalarOf(v *ir.Value) (float64, bool) {
	if dtype := v.Type.DType; v.Constant == nil || !v.Type.Count().Is(1) || !dtype.IsFloat() && !dtype.IsInteger() {
		return 0, false
	}
	return ops.FloatsOf(v.Constant.Tensor())[0], true
}

func isScalar(v *ir.Value, value float64) bool {
	number, ok := scalarOf(v)
	return ok && number == value
}

// withConstant sees an op of two arguments that commute as one on x and the constant c. Both are
// nil if op is, or if it has no constant.
func withConstant(op *ir.Op) (x, c *ir.Value) {
	for i := 1; op != nil && i >= 0; i-- {
		if op.Args[i].Constant != nil {
			return op.Args[1-i], op.Args[i]
		}
	}
	return nil, nil
}

// withScalar is withConstant for a single number that leaves x's shape as it is.
func withScalar(op *ir.Op) (x *ir.Value, number float64) {
	if x, c := withConstant(op); x != nil && c.Type.Rank() <= max(x.Type.Rank(), 0) {
		if number, ok := scalarOf(c); ok {
			return x, number
		}
	}
	return nil, 0
}
