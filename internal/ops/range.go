package ops

import (
	"cmp"
	"math"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Range is (start, limit, step): the numbers from start up to, but without, limit.
const Range ir.Opcode = "range"

func rangeDefs() []Def {
	return onTensors(Def{
		Code: Range, Args: 3, ShapeArgs: []int{0, 1, 2}, Total: true, Infer: inferRange, Follow: followKnown, NoGrad: Flat,
		Eval: kernels{signed: evalRange[int64], unsigned: evalRange[uint64], floats: evalRange[float64]}.by(0),
	})
}

func inferRange(op *ir.Op) ([]ir.Type, error) {
	start, limit, step := op.Args[0], op.Args[1], op.Args[2]
	if err := cmp.Or(
		wantClass("the start", start, realClass), wantSameDType(op.Args...),
		wantSingle("the start", start), wantSingle("the limit", limit), wantSingle("the step", step),
	); err != nil {
		return nil, err
	}
	count, err := ir.Unknown, error(nil)
	if start.Type.DType.IsInteger() {
		count, err = integerRangeLength(start, limit, step)
	} else if start.Constant != nil && limit.Constant != nil && step.Constant != nil {
		count, err = floatRangeLength(start.Constant.Tensor(), limit.Constant.Tensor(), step.Constant.Tensor())
	}
	return []ir.Type{ir.Shaped(start.Type.DType, count)}, err
}

func wantProgress[N int64 | float64](start, limit, step N) error {
	return want(step > 0 && start <= limit || step < 0 && start >= limit, "steps of %v do not lead from %v to %v", step, start, limit)
}

func integerRangeLength(startAt, limitAt, stepBy *ir.Value) (ir.Dim, error) {
	start, startKnown := knownInt64(startAt)
	limit, limitKnown := knownInt64(limitAt)
	step, stepKnown := knownInt64(stepBy)
	if !startKnown || !limitKnown || !stepKnown {
		return asSize(minus(singleOf(limitAt), singleOf(startAt)).Div(singleOf(stepBy))), nil
	}
	if err := wantProgress(start, limit, step); err != nil || start == limit {
		return ir.Size(0), err
	}
	distance, stride := uint64(max(start, limit)-min(start, limit)), uint64(max(step, -step))
	return ir.Size(int(min((distance-1)/stride, math.MaxInt-1)) + 1), nil
}

// knownInt64 is KnownInt for a number that need not fit an int.
func knownInt64(v *ir.Value) (int64, bool) {
	if v.Constant != nil && v.Type.Count().Is(1) {
		return int64At(v.Constant.Tensor(), 0), true
	}
	n, known := KnownInt(v)
	return int64(n), known
}

// floatRangeLength rounds each step to the dtype, as TensorFlow does: the length depends on it.
func floatRangeLength(startAt, limitAt, stepBy *tensor.Tensor) (ir.Dim, error) {
	start, limit, step := widen[float64](startAt)[0], widen[float64](limitAt)[0], widen[float64](stepBy)[0]
	dtype := startAt.DType()
	count := math.Ceil(roundedTo(dtype, roundedTo(dtype, limit-start)/step))
	if err := wantProgress(start, limit, step); err != nil {
		return ir.Unknown, err
	}
	if !(count < math.MaxInt) {
		return ir.Unknown, fault.Limit("there are too many steps of %v from %v to %v", step, start, limit)
	}
	return ir.Size(int(count)), nil
}

// roundedTo returns the float nearest to x that a dtype holds.
func roundedTo(dtype tensor.DType, x float64) float64 {
	t := tensor.Zeros(dtype)
	narrow(t, []float64{x})
	return widen[float64](t)[0]
}

func evalRange[W wideReal](c *Call) error {
	start, step, values := widen[W](c.In(0))[0], widen[W](c.In(2))[0], make([]W, c.Out(0).Len())
	for i := range values {
		values[i] = start + W(i)*step
	}
	narrow(c.Out(0), values)
	return nil
}
