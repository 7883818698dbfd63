package ops_test

import (
	"context"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

type allocator struct{ ops.Runtime }

func (allocator) Context() context.Context { return context.Background() }

func (allocator) Allocate(dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	return tensor.Zeros(dtype, shape...), nil
}

func TestAnEvaluatorNoticesNewShapesAndNewValuesThatDecideThem(t *testing.T) {
	module, err := ops.Parse(`skerry.ir 1
	func @main(%x: int32[?], %times: int32[1]) {
	  %y = tile %x, %times
	  return %y
	}`)
	if err != nil {
		t.Fatal(err)
	}
	evaluator, times := ops.NewEvaluator(allocator{}, module.Entry().Body.Ops[0]), []int32{0}
	for _, call := range []struct {
		x     []int32
		times int
	}{{[]int32{1}, 2}, {[]int32{5}, 2}, {[]int32{5}, 3}, {[]int32{5}, -1}, {[]int32{5}, -1}, {[]int32{5}, 3}, {[]int32{6, 7}, 3}} {
		times[0] = int32(call.times) // The same memory, as a caller's reused input is.
		results, err := evaluator.Evaluate([]ops.Datum{tensor.Of(call.x), tensor.Of(times)})
		if (err != nil) != (call.times < 0) {
			t.Fatalf("%v gives the error %v", call, err)
		}
		if err == nil {
			if got, _ := tensor.Values[int32](results[0].(*tensor.Tensor)); !slices.Equal(got, slices.Repeat(call.x, call.times)) {
				t.Errorf("%v gives %v", call, got)
			}
		}
		evaluator.Forget()
	}
}
