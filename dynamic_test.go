package skerry_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/tensor"
)

var keepPositives = goOp(func(x *tensor.Tensor) ([]*tensor.Tensor, error) {
	kept := slices.DeleteFunc(must(tensor.Values[float32](x.Clone())), func(value float32) bool { return value <= 0 })
	return []*tensor.Tensor{tensor.Of(kept)}, nil
})

func TestShapesThatDependOnDataArePlannedOnceEach(t *testing.T) {
	model := openText(t, `func @main(%x: float32[3]) {
	  %kept = custom %x {_op = "Go", _types = [float32[?]]}
	  %shape = const int64[2](-1, 1)
	  %column = reshape %kept, %shape
	  %weights = const float32[1,2](1, 10)
	  %y = matmul %column, %weights
	  return %y
	}`, keepPositives)
	for range 3 {
		wantValues[float32](t, must(model.Run(t.Context(), skerry.Tensors{"x": floats(1, -1, 2)}))["y"], 1, 10, 2, 20)
		wantValues[float32](t, must(model.Run(t.Context(), skerry.Tensors{"x": floats(0, 3, 0)}))["y"], 3, 30)
		wantValues[float32](t, must(model.Run(t.Context(), skerry.Tensors{"x": floats(0, 0, 0)}))["y"])
	}
	if misses := model.Stats().PlanMisses(); misses != 1+3 {
		t.Errorf("made %d plans, want one for the model and one for each shape", misses)
	}
}

func TestInputsThatDecideAShape(t *testing.T) {
	model := openText(t, `func @main(%x: float32[], %size: int64[1]) {
	  %y = broadcast %x, %size
	  return %y
	}`)
	size := []int64{3}
	inputs := skerry.Tensors{"x": tensor.Scalar[float32](7), "size": tensor.Of(size)}
	wantNoAllocation(t, model, inputs)
	for size[0] = range 200 {
		wantValues(t, must(model.Run(t.Context(), inputs))["y"], slices.Repeat([]float32{7}, int(size[0]))...)
	}
	if misses := model.Stats().PlanMisses(); misses > 100 {
		t.Errorf("made %d plans for a value that never settles", misses)
	}
}

func TestALoopWhoseValueGrows(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		model := openText(t, `func @main(%x: float32[1], %n: int32[]) {
		  %zero = const int32[](0)
		  %one = const int32[](1)
		  %end, %y = while %zero, %x do (%i: int32[], %a: float32[?]) {
		    %more = less %i, %n
		    yield %more
		  } do (%j: int32[], %b: float32[?]) {
		    %next = add %j, %one
		    %negated = neg %b
		    %both = concat %zero, %b, %negated
		    yield %next, %both
		  }
		  return %y
		}`, device, skerry.MaxMemory(1<<20))
		run := func(trips int32) (skerry.Tensors, error) {
			return model.Run(t.Context(), skerry.Tensors{"x": floats(1), "n": tensor.Scalar(trips)})
		}
		want := []float32{1}
		for trips := range int32(15) {
			wantValues(t, must(run(trips))["y"], want...)
			for _, value := range want {
				want = append(want, -value)
			}
		}
		_, err := run(40)
		wantError(t, err, skerry.ErrLimit)
	})
}

// growsThroughMatMul doubles its rows n times, in a branch that multiplies the new ones by a matrix.
const growsThroughMatMul = `func @main(%x: float32[1,2], %n: int32[]) {
  %zero = const int32[](0)
  %one = const int32[](1)
  %swap = const float32[2,2](0, 2, 1, 0)
  %end, %y = while %zero, %x do (%i: int32[], %a: float32[?,2]) {
    %more = less %i, %n
    yield %more
  } do (%j: int32[], %b: float32[?,2]) {
    %next = add %j, %one
    %later = greater %j, %zero
    %new = if %later do () {
      %product = matmul %b, %swap
      yield %product
    } do () { yield %x }
    %both = concat %zero, %b, %new
    yield %next, %both
  }
  return %y
}`

func TestHeavyOpsOnChangingShapesAreCompiled(t *testing.T) {
	model, products := openText(t, growsThroughMatMul), 0
	ctx := exec.WithProfile(t.Context(), func(step exec.StepTiming) {
		if strings.HasPrefix(step.Kernel, "matmul") {
			products++
		}
	})
	inputs := skerry.Tensors{"x": floats(1, 3).Reshape(1, 2), "n": tensor.Scalar[int32](3)}
	wantValues[float32](t, must(model.Run(ctx, inputs))["y"], 1, 3, 1, 3, 3, 2, 3, 2, 3, 2, 3, 2, 2, 6, 2, 6)
	misses := model.Stats().PlanMisses()
	must(model.Run(ctx, inputs))
	if again := model.Stats().PlanMisses() - misses; products != 4 || again != 0 {
		t.Errorf("%d of 4 products ran compiled, and the second run made %d plans", products, again)
	}
}

func TestDataThatAlsoDecidesAShapeIsNoPartOfTheKey(t *testing.T) {
	model := openText(t, `func @main(%x: float32[1,1]) {
	  %weights = const float32[1,2](1, 10)
	  %one = const int64[1](1)
	  %y = matmul %x, %weights
	  %flat = reshape %x, %one
	  %size = cast %flat {dtype = int64}
	  %ones = broadcast %one, %size
	  return %y, %ones
	}`)
	for x := range 5 {
		out := must(model.Run(t.Context(), skerry.Tensors{"x": floats(float32(x)).Reshape(1, 1)}))
		wantValues(t, out["y"], float32(x), float32(10*x))
		wantValues(t, out["ones"], slices.Repeat([]int64{1}, x)...)
	}
	if misses := model.Stats().PlanMisses(); misses != 1 {
		t.Errorf("made %d plans, want 1", misses)
	}
}

// BenchmarkNewShape times a run that must plan a dense layer for a size that no cached plan has.
func BenchmarkNewShape(b *testing.B) {
	model := openText(b, `func @main(%x: float32[?,2]) {
	  %weights = const float32[2,2](1, 2, 3, 4)
	  %product = matmul %x, %weights
	  %y = tanh %product
	  return %y
	}`)
	values := make([]float32, 2*200)
	for i := 0; b.Loop(); i = (i + 1) % 200 {
		must(model.Run(b.Context(), skerry.Tensors{"x": tensor.Of(values[:2*i], i, 2)}))
	}
}

// BenchmarkHostStep times an op that stays on the host, in a chain of a thousand.
func BenchmarkHostStep(b *testing.B) {
	const count = 1000
	text := "func @main(%0 \"x\": string[2]) {\n%order = const int64[2](1, 0)\n%axis = const int64[](0)\n"
	for i := range count {
		text += fmt.Sprintf("%%%d = gather %%%d, %%order, %%axis\n", i+1, i)
	}
	model := openText(b, text+fmt.Sprintf("return %%%d\n}", count))
	inputs, outputs := skerry.Tensors{"x": tensor.Of([]string{"a", "b"})}, skerry.Tensors{}
	check(model.RunInto(b.Context(), inputs, outputs))
	for b.Loop() {
		check(model.RunInto(b.Context(), inputs, outputs))
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/step")
}
