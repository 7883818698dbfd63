package skerry_test

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

func scalarX(x float32) skerry.Tensors { return skerry.Tensors{"x": tensor.Scalar(x)} }

func TestALaterSignatureWritesWhatAnEarlierOneFroze(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		ctx, model := t.Context(), openPath(t, "testdata/counter", device)
		read := must(model.Signature(ctx, "read"))
		readStream := must(model.NewStream().Signature(ctx, "read"))
		wantValues[float32](t, must(read.Run(ctx, nil))["total"], 0)
		must(model.Run(ctx, scalarX(2)))
		wantValues[float32](t, must(read.Run(ctx, nil))["total"], 2)
		wantValues[float32](t, must(readStream.Run(ctx, nil))["total"], 0)
	})
}

func TestWritersTakeTurns(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		const callers, runs = 16, 50
		ctx, model := t.Context(), openPath(t, "testdata/counter", device)
		read := must(model.Signature(ctx, "read"))
		totals := make([]float32, callers*runs)
		var group sync.WaitGroup
		for caller := range callers {
			group.Go(func() {
				for i := caller * runs; i < (caller+1)*runs; i++ {
					check(model.RunInto(ctx, scalarX(1), skerry.Tensors{"total": tensor.Of(totals[i : i+1]).Reshape()}))
					if later := must(tensor.Values[float32](must(read.Run(ctx, nil))["total"])); later[0] < totals[i] {
						t.Errorf("read %v after %v", later, totals[i])
					}
				}
			})
		}
		group.Wait()
		slices.Sort(totals)
		for i, total := range totals {
			if total != float32(i+1) {
				t.Fatalf("the run that came %dth saw %v", i+1, total)
			}
		}
	})
}

// accumulates adds to a variable, and then lets Go decide whether the run succeeds.
const accumulates = `func @main(%x: float32[2]) {
  %v = variable {name = "v", types = [float32[2]], initial = float32[2](1, 2)}
  %old = read_variable %v
  %new = add %old, %x
  assign_variable %v, %new
  %y = custom %x {_op = "Go", _types = [float32[2]]}
  return %old
}`

func TestAFailedRunLeavesStateAsItWas(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		var failure error
		interrupt := func() {}
		model := openText(t, accumulates, device, goOp(func(x *tensor.Tensor) ([]*tensor.Tensor, error) {
			interrupt()
			return []*tensor.Tensor{x}, failure
		}))
		inputs := skerry.Tensors{"x": floats(10, 10)}
		for round := float32(0); round < 4; round++ {
			failure = skerry.ErrLimit
			_, err := model.Run(t.Context(), inputs)
			wantError(t, err, skerry.ErrLimit)

			ctx, cancel := context.WithCancel(t.Context())
			failure, interrupt = nil, cancel
			_, err = model.Run(ctx, inputs)
			wantError(t, err, context.Canceled)

			wantValues(t, must(model.Run(t.Context(), inputs))["old"], 1+10*round, 2+10*round)
		}
	})
}

func TestAWaitingRunCanBeCancelled(t *testing.T) {
	var model *skerry.Model
	inputs := skerry.Tensors{"x": floats(1, 1)}
	model = openText(t, accumulates, goOp(func(x *tensor.Tensor) ([]*tensor.Tensor, error) {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, err := model.Run(ctx, inputs) // The outer run has the turn.
		wantError(t, err, context.DeadlineExceeded)
		return []*tensor.Tensor{x}, nil
	}))
	must(model.Run(t.Context(), inputs))
}

func TestStateKeepsNoInput(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		model := openText(t, `func @main(%x: float32[1]) {
		  %v = variable {name = "v", types = [float32[1]], initial = float32[1](0)}
		  %old = read_variable %v
		  assign_variable %v, %x
		  return %old
		}`, device)
		x := []float32{0}
		for range 4 {
			x[0]++
			wantValues(t, must(model.Run(t.Context(), skerry.Tensors{"x": tensor.Of(x)}))["old"], x[0]-1)
		}
	})
}

func TestWarmStatefulRunsAllocateNothing(t *testing.T) {
	wantNoAllocation(t, openPath(t, "testdata/counter"), scalarX(1))
	wantNoAllocation(t, openText(t, `func @main(%n: int32[]) {
	  %v = variable {name = "v", types = [float32[2]], initial = float32[2](1, 2)}
	  %one = const int32[](1)
	  %end = while %one do (%i: int32[]) {
	    %more = less %i, %n
	    yield %more
	  } do (%j: int32[]) {
	    %old = read_variable %v
	    %new = neg %old
	    assign_variable %v, %new
	    %next = add %j, %one
	    yield %next
	  }
	  return %end
	}`), skerry.Tensors{"n": tensor.Scalar[int32](9)})
}

// scatters adds x to some of a large variable's elements, and returns the first four from before and after.
const scatters = `func @main(%at: int32[2,1], %x: float32[2]) {
  %zero = const int32[](0)
  %first = const int32[4](0, 1, 2, 3)
  %v = variable {name = "v", types = [float32[20000]], initial = float32[20000](ZEROS)}
  %old = read_variable %v
  %before = gather %old, %first, %zero
  %new = scatter %old, %at, %x {combine = "add"}
  assign_variable %v, %new
  %after = gather %new, %first, %zero
  %y = custom %x {_op = "Go", _types = [float32[2]]}
  return %before, %after
}`

func TestUpdatesInPlaceCanBeUndone(t *testing.T) {
	text := strings.Replace(scatters, "ZEROS", strings.Repeat("0, ", 19999)+"0", 1)
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		var failure error
		model := openText(t, text, device, goOp(func(x *tensor.Tensor) ([]*tensor.Tensor, error) { return []*tensor.Tensor{x}, failure }))
		add := func(at ...int32) (skerry.Tensors, error) {
			return model.Run(t.Context(), skerry.Tensors{"at": tensor.Of(at, 2, 1), "x": floats(1, 10)})
		}
		for round := float32(0); round < 3; round++ {
			_, err := add(1, 20000)
			wantError(t, err, skerry.ErrInvalidInput, "20000")
			failure = skerry.ErrLimit
			_, err = add(1, 1)
			wantError(t, err, skerry.ErrLimit)

			failure = nil
			out := must(add(0, 2))
			wantValues(t, out["before"], round, 0, 10*round, 0)
			wantValues(t, out["after"], round+1, 0, 10*round+10, 0)
		}
		out := must(model.NewStream().Run(t.Context(), skerry.Tensors{"at": tensor.Of([]int32{3, 3}, 2, 1), "x": floats(1, 10)}))
		wantValues[float32](t, out["after"], 0, 0, 0, 11)
	})
}

func TestFreshStateForgetsEachRun(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		model := openPath(t, "testdata/counter", device, skerry.FreshState())
		var group sync.WaitGroup
		for caller := range 4 {
			group.Go(func() {
				for range 20 {
					wantValues(t, must(model.Run(t.Context(), scalarX(float32(caller))))["total"], float32(caller))
				}
			})
		}
		group.Wait()
	})
	wantNoAllocation(t, openPath(t, "testdata/counter", skerry.FreshState()), scalarX(1))
}

func TestAVariableOfAnyShapeAllocatesNothingOnceItsShapeIsChecked(t *testing.T) {
	model := openText(t, `func @main(%x: float32[2]) {
	  %v = variable {name = "v", types = [float32[...]], initial = float32[2](1, 2)}
	  %any = read_variable %v
	  %old = ensure_shape %any {types = [float32[2]]}
	  %new = add %old, %x
	  assign_variable %v, %new
	  return %new
	}`)
	wantValues[float32](t, must(model.Run(t.Context(), skerry.Tensors{"x": floats(1, 1)}))["new"], 2, 3)
	wantNoAllocation(t, model, skerry.Tensors{"x": floats(1, 1)})
}
