package skerry_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

const sum = `func @main(%x: float32[n], %y: float32[n]) {
  %sum = add %x, %y
  return %sum
}`

const callsGo = `func @main(%x: float32[?]) {
  %y = custom %x {_op = "Go", _types = [float32[?]]}
  return %y
}`

func goOp(run func(x *tensor.Tensor) ([]*tensor.Tensor, error)) skerry.Option {
	return skerry.CustomOp("Go", nil, func(_ context.Context, inputs []*tensor.Tensor, _ map[string]any) ([]*tensor.Tensor, error) {
		return run(inputs[0])
	})
}

func TestBadInputsSayWhatWasExpected(t *testing.T) {
	model, one := openText(t, sum), floats(1)
	for message, inputs := range map[string]skerry.Tensors{
		`missing input "x", "y"; the inputs are "x" float32[?], "y" float32[?]`: nil,
		`there is no input "z"; the inputs are "x"`:                             {"x": one, "y": one, "z": one},
		`there is no input "Y"`:                                                 {"x": one, "Y": one},
		`input "y" must be float32[?], but got int32[1]`:                        {"x": one, "y": tensor.Of([]int32{1})},
		`input "y" must be float32[?], but got float32[]`:                       {"x": one, "y": one.Reshape()},
		`input "y": the tensor is nil`:                                          {"x": one, "y": nil},
		`input "y": shape [2] needs 2 elements, but there are 1`:                {"x": one, "y": one.Reshape(2)},
		`[3]`: {"x": floats(1, 2), "y": floats(1, 2, 3)},
	} {
		_, err := model.Run(t.Context(), inputs)
		wantError(t, err, skerry.ErrInvalidInput, message)
	}
	_, err := model.Signature(t.Context(), "predict")
	wantError(t, err, skerry.ErrInvalidInput, `no signature "predict"`, model.Signatures()[0])
}

func TestBadOutputs(t *testing.T) {
	model, buffer := openText(t, sum), make([]float32, 3)
	inputs := skerry.Tensors{"x": floats(1, 2), "y": tensor.Of(buffer[:2])}
	for message, outputs := range map[string]skerry.Tensors{
		"map of outputs is nil":                             nil,
		`there is no output "total"`:                        {"total": floats(0, 0)},
		`output "sum" must be float32[?], but got int32[2]`: {"sum": tensor.Of([]int32{0, 0})},
		`output "sum" shares memory with input "y"`:         {"sum": tensor.Of(buffer[1:])},
	} {
		wantError(t, model.RunInto(t.Context(), inputs, outputs), skerry.ErrInvalidInput, message)
	}
}

func TestBadOptions(t *testing.T) {
	for _, test := range []struct {
		option  skerry.Option
		kind    error
		message string
	}{
		{skerry.Threads(-1), skerry.ErrInvalidInput, "threads"},
		{skerry.MaxMemory(-1), skerry.ErrInvalidInput, "memory"},
		{skerry.Device("abacus"), skerry.ErrUnsupported, `"abacus"`},
		{skerry.CustomOp("Go", nil, nil), skerry.ErrInvalidInput, `"Go"`},
	} {
		_, err := skerry.Open(t.Context(), "testdata/ranker", test.option)
		wantError(t, err, test.kind, test.message)
	}
}

func TestEveryWayToOpen(t *testing.T) {
	model := closeLater(t, must(skerry.OpenFS(t.Context(), os.DirFS("testdata"), "ranker", skerry.Threads(1000))))
	wantValues[float32](t, must(model.Run(t.Context(), skerry.Tensors{"ids": tensor.Of([]int32{2, 3}, 1, 2)}))["score"], 6)
	if stats := model.Stats(); stats.Threads() != runtime.GOMAXPROCS(0) || stats.MemoryLimit() <= 0 {
		t.Errorf("got %d threads and a limit of %d", stats.Threads(), stats.MemoryLimit())
	}
	output := must(model.Signature(t.Context(), "")).Outputs()[0]
	if shape, ranked := output.Shape(); output.Name() != "score" || output.DType() != tensor.Float32 || !ranked || !slices.Equal(shape, []int{-1}) {
		t.Errorf("got the output %q %v", output.Name(), output)
	}
}

func TestResultsShareMemoryWithNothing(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		model := openText(t, `func @main(%x: float32[2], %s: string[1]) {
		  %c = const float32[2](5, 6)
		  %y = neg %x
		  return "x" %x, "c" %c, "y" %y, "again" %y, "s" %s
		}`, device)
		inputs := skerry.Tensors{"x": floats(1, 2), "s": tensor.Of([]string{"text"})}
		first := must(model.Run(t.Context(), inputs))
		for _, name := range []string{"x", "c", "y"} {
			clear(first[name].Bytes())
		}
		clear(must(tensor.Values[string](first["s"])))
		second := must(model.Run(t.Context(), inputs))
		check(model.Close())
		wantValues[float32](t, first["again"], -1, -2)
		wantValues[float32](t, second["x"], 1, 2)
		wantValues[float32](t, second["c"], 5, 6)
		wantValues(t, second["s"], "text")
	})
}

func TestRunIntoReusesWhatFits(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		model, mine := openText(t, sum, device), floats(0, 0)
		outputs := skerry.Tensors{"sum": mine}
		check(model.RunInto(t.Context(), skerry.Tensors{"x": floats(1, 2), "y": floats(3, 4)}, outputs))
		check(model.RunInto(t.Context(), skerry.Tensors{"x": floats(1), "y": floats(1)}, outputs))
		wantValues[float32](t, mine, 4, 6)
		wantValues[float32](t, outputs["sum"], 2)
	})
	wantNoAllocation(t, openText(t, sum), skerry.Tensors{"x": floats(1, 2), "y": floats(3, 4)})
	wantNoAllocation(t, openPath(t, "testdata/ranker"), skerry.Tensors{"ids": tensor.Of([]int32{2, 3}, 1, 2)})
}

func TestQuantizedPortsTakeAndGiveFloatsOnRequest(t *testing.T) {
	const doubles = `func @main(%x: int8[?]{0.5:-2}, %plain: int8[1]) {
	  %y = relabel %x {types = [int8[...]{1:-2}]}
	  return %y, "same" %plain
	}`
	integers, plain := tensor.Of([]int8{-2, 1, -128, 127}), tensor.Of([]int8{7})
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		run := func(x *tensor.Tensor, options ...skerry.Option) *tensor.Tensor {
			out := must(openText(t, doubles, append(options, device)...).Run(t.Context(), skerry.Tensors{"x": x, "plain": plain}))
			wantValues[int8](t, out["same"], 7)
			return out["y"]
		}
		wantValues[int8](t, run(floats(0, 1.25, -900, 900), skerry.FloatInputs()), -2, 1, -128, 127)
		wantValues[float32](t, run(integers, skerry.FloatOutputs()), 0, 3, -126, 129)
		wantValues[float32](t, run(floats(1.5), skerry.FloatInputs(), skerry.FloatOutputs()), 3)
	})
	signature := must(openText(t, doubles, skerry.FloatOutputs()).Signature(t.Context(), ""))
	if scale, zeroPoint := signature.Inputs()[0].Quantization(); scale != 0.5 || zeroPoint != -2 {
		t.Errorf("got scale %v and zero point %v", scale, zeroPoint)
	}
	if output := signature.Outputs()[0]; output.String() != "float32[?]" {
		t.Errorf("got the output %v", output)
	}
	_, err := signature.Run(t.Context(), skerry.Tensors{"x": floats(1), "plain": plain})
	wantError(t, err, skerry.ErrInvalidInput, "int8[?]", "float inputs")
}

func TestPlansAreCachedAndBounded(t *testing.T) {
	model := openText(t, sum)
	signature := must(model.Signature(t.Context(), ""))
	wantError(t, signature.Prepare(t.Context(), map[string][]int{"x": {3}}), skerry.ErrInvalidInput, `"y" is float32[?]`)
	wantError(t, signature.Prepare(t.Context(), map[string][]int{"x": {3}, "y": {-1}}), skerry.ErrInvalidInput, "float32[-1]")
	check(signature.Prepare(t.Context(), map[string][]int{"x": {0}, "y": {0}}))
	missesAfter := func(size int) int64 {
		x := tensor.Zeros(tensor.Float32, size)
		must(model.Run(t.Context(), skerry.Tensors{"x": x, "y": x}))
		return model.Stats().PlanMisses()
	}
	for size := range 200 {
		if first, again := missesAfter(size), missesAfter(size); first != int64(size+1) || again != first {
			t.Fatalf("size %d left %d misses, and then %d", size, first, again)
		}
	}
	if kept, dropped := missesAfter(200-128), missesAfter(200-129); kept != 200 || dropped != 201 {
		t.Errorf("the oldest plan that is kept left %d misses, and the one before it %d", kept, dropped)
	}
}

func TestCloseLetsRunsFinish(t *testing.T) {
	started, proceed := make(chan struct{}), make(chan struct{})
	model := openText(t, callsGo, goOp(func(x *tensor.Tensor) ([]*tensor.Tensor, error) {
		close(started)
		<-proceed
		return []*tensor.Tensor{x}, nil
	}))
	var group sync.WaitGroup
	group.Go(func() { wantValues[float32](t, must(model.Run(t.Context(), skerry.Tensors{"x": floats(7)}))["y"], 7) })
	<-started
	group.Go(func() { check(model.Close()) })
	var err error
	for ; err == nil; runtime.Gosched() {
		_, err = model.Signature(t.Context(), "")
	}
	wantError(t, err, skerry.ErrClosed)
	close(proceed)
	group.Wait()
	_, err = model.NewStream().Run(t.Context(), nil)
	wantError(t, err, skerry.ErrClosed)
	if memory := model.Stats().Memory(); memory != 0 {
		t.Errorf("%d bytes are still in use", memory)
	}
}

func TestEndlessLoopsCanBeCancelled(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		model := openText(t, `func @main(%go: bool[], %x: float32[]) {
		  %y = while %x do (%a: float32[]) { yield %go } do (%b: float32[]) {
		    %c = neg %b
		    yield %c
		  }
		  return %y
		}`, device)
		inputs := skerry.Tensors{"go": tensor.Scalar(false), "x": tensor.Scalar[float32](3)}
		wantValues[float32](t, must(model.Run(t.Context(), inputs))["y"], 3)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		inputs["go"] = tensor.Scalar(true)
		_, err := model.Run(ctx, inputs)
		wantError(t, err, context.DeadlineExceeded)
	})
}

func TestMemoryLimit(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		model := openText(t, `func @main(%x: float32[], %size: int64[1]) {
		  %a = broadcast %x, %size
		  %b = neg %a
		  %c = exp %b
		  %d = neg %c
		  return %d
		}`, device, skerry.MaxMemory(1<<20))
		run := func(size int64) error {
			_, err := model.Run(t.Context(), skerry.Tensors{"x": tensor.Scalar[float32](0), "size": tensor.Of([]int64{size})})
			return err
		}
		wantError(t, run(1<<18+1), skerry.ErrLimit, "1048576")
		wantError(t, run(1<<30), skerry.ErrLimit)
		for range 20 { // Two such values fit at once, and four do not.
			check(run(100_000))
		}
	})
}

func TestFaultsInCustomOpsAreErrors(t *testing.T) {
	for message, op := range map[string]func(*tensor.Tensor) ([]*tensor.Tensor, error){
		"Go: file does not exist":              func(*tensor.Tensor) ([]*tensor.Tensor, error) { return nil, os.ErrNotExist },
		"Go: its function panicked: oh":        func(*tensor.Tensor) ([]*tensor.Tensor, error) { panic("oh") },
		"returned 0 tensors, not 1":            func(*tensor.Tensor) ([]*tensor.Tensor, error) { return nil, nil },
		"the tensor is nil":                    func(*tensor.Tensor) ([]*tensor.Tensor, error) { return []*tensor.Tensor{nil}, nil },
		"must be float32[?], but is float32[]": func(x *tensor.Tensor) ([]*tensor.Tensor, error) { return []*tensor.Tensor{x.Reshape()}, nil },
	} {
		_, err := openText(t, callsGo, goOp(op)).Run(t.Context(), skerry.Tensors{"x": floats(1)})
		if err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got error %v, want one that says %q", err, message)
		}
	}
}

func BenchmarkRunIntoOneOp(b *testing.B) {
	model, ctx := openText(b, sum), b.Context()
	inputs, outputs := skerry.Tensors{"x": floats(1), "y": floats(2)}, skerry.Tensors{}
	check(model.RunInto(ctx, inputs, outputs))
	b.ReportAllocs()
	for b.Loop() {
		check(model.RunInto(ctx, inputs, outputs))
	}
}

func BenchmarkRunTwentyInputs(b *testing.B) {
	inputs, params, sums := skerry.Tensors{}, make([]string, 20), "%sum0 = neg %feature0\n"
	for i := range params {
		name := fmt.Sprint("feature", i)
		inputs[name], params[i] = floats(1), "%"+name+": float32[?]"
		sums += fmt.Sprintf("%%sum%d = add %%sum%d, %%%s\n", i+1, i, name)
	}
	model, ctx := openText(b, "func @main("+strings.Join(params, ", ")+") {\n"+sums+"return %sum20\n}"), b.Context()
	outputs := must(model.Run(ctx, inputs))
	b.Run("Run", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			must(model.Run(ctx, inputs))
		}
	})
	b.Run("RunInto", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			check(model.RunInto(ctx, inputs, outputs))
		}
	})
}

func TestASubgraphTakesTheKeysOfTheDefaultSignature(t *testing.T) {
	part := must(openPath(t, "testdata/ranker").Subgraph(t.Context(), []string{"ids::2x2"}, nil))
	out := must(part.Run(t.Context(), skerry.Tensors{"ids": tensor.Of([]int32{0, 1, 2, 3}, 2, 2)}))
	if got := fmt.Sprint(out["score"]); got != "float32[2] [1.5 6]" {
		t.Errorf("the score is %s", got)
	}
}
