package ops

import (
	"cmp"
	"math"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

func inferRaggedRange(op *ir.Op) ([]ir.Type, error) {
	rows := ir.Unknown
	for _, arg := range op.Args {
		var agree bool
		if rows, agree = rows.Merge(arg.Type.Dim(0)); !agree || arg.Type.Rank() > 1 {
			return nil, fault.Invalid("the bounds must be scalars or vectors of one length, but are %v", ir.Types(op.Args))
		}
	}
	types := []ir.Type{ir.Shaped(tensor.Int64, rows.Add(ir.Size(1))), anyVector(op.Args[0].Type.DType)}
	return types, cmp.Or(wantSameDType(op.Args...), wantClass("the bounds", op.Args[0], signedClass|floatClass))
}

// integerSteps and floatSteps count the numbers of a range whose step leads towards its limit.
func integerSteps(start, limit, step int64, _ tensor.DType) float64 {
	distance, stride := uint64(max(start, limit)-min(start, limit)), uint64(max(step, -step))
	return float64(distance/stride + min(distance%stride, 1))
}

func floatSteps(start, limit, step float64, dtype tensor.DType) float64 {
	return math.Ceil(math.Abs(roundedAs(dtype, roundedAs(dtype, limit-start)/step)))
}

// roundedAs returns x as a dtype of 32 or 64 bits holds it.
func roundedAs[W wideReal](dtype tensor.DType, x W) W {
	if dtype == tensor.Float32 {
		return W(float32(x))
	}
	return x
}

func raggedRange[W int64 | float64](countSteps func(start, limit, step W, dtype tensor.DType) float64) func(*Call) error {
	return func(c *Call) error {
		count, dtype := 1, c.In(0).DType()
		if c.Results[0] != nil { // Some bound is a vector.
			count = c.Out(0).Len() - 1
		}
		var bounds [3][]W
		for i := range bounds {
			bounds[i] = make([]W, count)
			loadBroadcast(bounds[i], c.In(i), []int{count}, 0)
		}
		rows := noRows(count)
		for row, step := range bounds[2] {
			start, limit, length := bounds[0][row], bounds[1][row], 0.0
			if step != 0 && (limit < start) == (step < 0) {
				length = countSteps(start, limit, step, dtype)
			}
			if step == 0 || !(length < math.MaxInt32) {
				return fault.Invalid("steps of %v from %v to %v make no range, or too long a one", step, start, limit)
			}
			rows = rows.with(int(length))
		}
		values, err := c.NewOut(1, rows.total())
		if err != nil {
			return err
		}
		if err := c.reserve(8 * float64(rows.total())); err != nil {
			return err
		}
		numbers := make([]W, rows.total())
		for row, next := range bounds[0] {
			for i := rows[row]; i < rows[row+1]; i++ {
				numbers[i], next = next, roundedAs(dtype, next+bounds[2][row])
			}
		}
		narrow(values, numbers)
		return putSplits(c, 0, rows)
	}
}
