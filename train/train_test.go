package train_test

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/tensor"
	"github.com/skerry-ml/skerry/train"
)

var allVariables = []string{"head_bias", "head_kernel", "hidden_kernel", "scale", "table"}

// A fit is one of those in conformance/training_cases.py.
type fit struct {
	head      string
	loss      train.Loss
	labels    string
	optimizer train.Optimizer
	clip      train.Option
}

var fits = map[string]fit{
	"sgd":                {"softmax", train.SparseCategoricalCrossEntropy(), "classes", train.SGD(0.3, 0), nil},
	"momentum":           {"logits", train.MeanSquaredError(), "targets", train.SGD(0.05, 0.9), nil},
	"adam":               {"logits", train.SparseCategoricalCrossEntropy().FromLogits(), "classes", train.Adam(0.02), nil},
	"adamw":              {"softmax", train.CategoricalCrossEntropy(), "one_hot", train.AdamW(0.02, 0.5), nil},
	"clip_value":         {"logits", train.Huber(), "targets", train.SGD(0.3, 0), train.ClipValue(0.02)},
	"clip_norm":          {"logits", train.MeanAbsoluteError(), "targets", train.SGD(0.3, 0), train.ClipNorm(0.05)},
	"clip_global_norm":   {"sigmoid", train.BinaryCrossEntropy(), "one_hot", train.SGD(0.3, 0), train.ClipGlobalNorm(0.1)},
	"binary_shares":      {"shares", train.BinaryCrossEntropy(), "one_hot", train.SGD(0.3, 0), nil},
	"categorical_shares": {"shares", train.CategoricalCrossEntropy(), "one_hot", train.SGD(0.3, 0), nil},
	"sparse_shares":      {"shares", train.SparseCategoricalCrossEntropy(), "classes", train.SGD(0.3, 0), nil},
}

func (f fit) trainer(t *testing.T, signature *skerry.Signature, options ...train.Option) *train.Trainer {
	return must(train.New(t.Context(), signature, f.loss, f.optimizer, append(options, train.Prediction(f.head), f.clip)...))
}

// asKeras returns the schedule of the recorded fits.
func asKeras(more ...train.FitOption) []train.FitOption {
	return append([]train.FitOption{train.BatchSize(8), train.Epochs(3), train.ValidationSplit(0.15), train.NoShuffle()}, more...)
}

func TestFitFollowsKeras(t *testing.T) {
	for name, f := range fits {
		for device, option := range map[string]skerry.Option{"cpu": nil, "reference": skerry.Device("reference"), "replicas": skerry.Replicas(3)} {
			t.Run(name+"/"+device, func(t *testing.T) {
				signature := open(t, model, "", option)
				losses, validations := make([]float32, 3), []float32{}
				check(f.trainer(t, signature).Fit(t.Context(), samples(), answers()[f.labels], asKeras(train.OnStep(func(p train.Progress) {
					step, _ := p.Step()
					losses[p.Epoch()-1] += float32(p.Loss()) * []float32{2, 8, 8}[step%3] / 18
					if loss, ok := p.ValidationLoss(); ok {
						validations = append(validations, float32(loss))
					}
				}))...))
				wantAnswer(t, tensor.Of(losses), name+"/loss")
				wantAnswer(t, tensor.Of(validations), name+"/val_loss")
				for _, v := range allVariables {
					wantAnswer(t, variable(t, signature, v), name+"/"+v)
				}
			})
		}
	}
}

func TestRunsSeeWhatWasLearnedAndSaveKeepsIt(t *testing.T) {
	ctx, f, folder := t.Context(), fits["adam"], filepath.Join(t.TempDir(), "tuned")
	m := must(skerry.Open(ctx, model))
	defer m.Close()
	before := must(m.Run(ctx, samples()))["logits"] // This freezes the variables.
	trainer := f.trainer(t, must(m.Signature(ctx, "")))
	check(trainer.Save(ctx, folder))
	check(trainer.Fit(ctx, samples(), answers()[f.labels], asKeras()...))
	check(trainer.Save(ctx, folder))
	check(trainer.Close())
	wantError(t, errorOf(trainer.Step(ctx, samples(), answers()[f.labels])), skerry.ErrClosed)

	if after := must(m.Run(ctx, samples()))["logits"]; math.Abs(float64(floats(after)[0]-floats(before)[0])) < 0.01 {
		t.Errorf("the model still gives %v", after)
	}
	if stream := must(m.NewStream().Run(ctx, samples()))["logits"]; math.Abs(float64(floats(stream)[0]-floats(before)[0])) > 1e-5 {
		t.Errorf("a new stream gives %v, want %v", stream, before)
	}
	saved := open(t, folder, "")
	for _, v := range allVariables {
		wantAnswer(t, variable(t, saved, v), "adam/"+v)
	}
	wantAnswer(t, variable(t, open(t, folder, "cell"), "hidden_kernel"), "adam/hidden_kernel")
	if got := f.trainer(t, saved).Variables(); !slices.Equal(got, trainer.Variables()) {
		t.Errorf("the saved model's trainable variables are %q, want %q", got, trainer.Variables())
	}
}

func TestRunsDuringTrainingSeeWholeSteps(t *testing.T) {
	// Each step adds 1 to both variables, and to nothing else.
	ctx, m := t.Context(), openText(t, `func @main() {
  %a = variable {name = "a", types = [float32[1]], initial = float32[1](0)}
  %b = variable {name = "b", types = [float32[1]], initial = float32[1](0)}
  %0 = read_variable %a {dtype = float32}
  %1 = read_variable %b {dtype = float32}
  %sum = add %0, %1
  return "sum" %sum
}`)
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() {
			for range 200 {
				if sum := floats(must(m.Run(ctx, nil))["sum"])[0]; int(sum)%2 != 0 {
					t.Errorf("a run sees half a step: %v", sum)
				}
			}
		})
	}
	trainer := must(train.New(ctx, must(m.Signature(ctx, "")), train.MeanAbsoluteError(), train.SGD(1, 0)))
	for range 100 {
		must(trainer.Step(ctx, nil, tensor.Of([]float32{1000})))
	}
	runs.Wait()
	wantFloats(t, must(m.Run(ctx, nil))["sum"], 200)
}

func TestMemoryThroughALoopIsLinearInItsTrips(t *testing.T) {
	const text = `skerry.ir 1
func @main(%x "x": float32[1024], %trips "trips": int32[]) {
  %variable = variable {name = "w", types = [float32[]], initial = float32[](1)}
  %w = read_variable %variable {dtype = float32}
  %zero = const int32[](0)
  %one = const int32[](1)
  %count, %y = while %zero, %x do (%i: int32[], %s: float32[1024]) {
    %more = less %i, %trips
    yield %more
  } do (%j: int32[], %t: float32[1024]) {
    %next = add %j, %one
    %scaled = mul %t, %w
    %bent = tanh %scaled
    yield %next, %bent
  }
  return "y" %y
}`
	const stateBytes = 4 * 1024
	x := tensor.Of(slices.Repeat([]float32{0.5}, 1024))
	for _, trips := range []int32{100, 400, 1600} {
		m := must(skerry.OpenBytes(t.Context(), []byte(text), skerry.MaxMemory(6*stateBytes*int64(trips))))
		defer m.Close()
		trainer := must(train.New(t.Context(), must(m.Signature(t.Context(), "")), train.MeanSquaredError(), train.SGD(0.1, 0)))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(trainer.Step(t.Context(), skerry.Tensors{"x": x, "trips": tensor.Scalar(trips)}, x))
		runtime.ReadMemStats(&after)
		if perTrip := (after.TotalAlloc - before.TotalAlloc) / uint64(trips); perTrip > 20*stateBytes {
			t.Errorf("each of %d trips allocates %d bytes", trips, perTrip)
		}
	}
}

func TestSaveReplacesNoOtherFolder(t *testing.T) {
	notes := filepath.Join(t.TempDir(), "notes.txt")
	check(os.WriteFile(notes, nil, 0o644))
	wantError(t, fits["sgd"].trainer(t, open(t, model, "")).Save(t.Context(), filepath.Dir(notes)), skerry.ErrInvalidInput, "name a new folder")
	must(os.Stat(notes))
}

func TestChoosingVariables(t *testing.T) {
	signature := open(t, model, "")
	for want, options := range map[string][]train.Option{
		"head_bias head_kernel hidden_kernel table": nil,
		"head_kernel hidden_kernel":                 {train.Variables("*kernel")},
		"head_bias scale":                           {train.Variables("scale:0", "h???_*"), train.Freeze("*kernel")},
	} {
		if got := strings.Join(fits["sgd"].trainer(t, signature, options...).Variables(), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	frozen := variable(t, signature, "table")
	must(fits["adamw"].trainer(t, signature, train.Freeze("table")).Step(t.Context(), samples(), answers()["one_hot"]))
	wantFloats(t, variable(t, signature, "table"), floats(frozen)...)
}

func TestBadSettings(t *testing.T) {
	ctx, signature, loss, adam := t.Context(), open(t, model, ""), train.MeanSquaredError(), train.Adam(0.1)
	logits := train.Prediction("logits")
	for message, err := range map[string]error{
		"signature is nil":              errorOf(train.New(ctx, nil, loss, adam)),
		"no loss":                       errorOf(train.New(ctx, signature, train.Loss{}, adam)),
		"takes no logits":               errorOf(train.New(ctx, signature, loss.FromLogits(), adam)),
		"learning rate must be":         errorOf(train.New(ctx, signature, loss, train.Adam(math.NaN()))),
		"momentum must be":              errorOf(train.New(ctx, signature, loss, train.SGD(0.1, 9))),
		"only one way":                  errorOf(train.New(ctx, signature, loss, adam, train.ClipNorm(1), train.ClipValue(1))),
		"which is the prediction":       errorOf(train.New(ctx, signature, loss, adam)),
		`no float output "y"`:           errorOf(train.New(ctx, signature, loss, adam, train.Prediction("y"))),
		`no variable matches "dense*"`:  errorOf(train.New(ctx, signature, loss, adam, logits, train.Variables("dense*"))),
		`give its whole name: "scale"`:  errorOf(train.New(ctx, signature, loss, adam, logits, train.Variables("sc*"))),
		"nothing to train":              errorOf(train.New(ctx, signature, loss, adam, logits, train.Freeze("*"))),
		"holds its weights as constant": errorOf(train.New(ctx, open(t, "testdata/cell.tflite", ""), loss, adam)),
		"would forget each step":        errorOf(train.New(ctx, open(t, model, "", skerry.FreshState()), loss, adam, logits)),
	} {
		wantError(t, err, skerry.ErrInvalidInput, message)
	}
}

func TestBadDataChangesNothing(t *testing.T) {
	ctx, signature, classes := t.Context(), open(t, model, ""), answers()["classes"]
	before, sparse := variable(t, signature, "table"), fits["sgd"].trainer(t, signature)
	all := func(label float32) *tensor.Tensor { return tensor.Of(slices.Repeat([]float32{label}, classes.Len())) }
	withNaN := samples()
	withNaN["x"] = withNaN["x"].Clone()
	floats(withNaN["x"])[5] = float32(math.NaN())
	forgotten := fit{"logits", train.SparseCategoricalCrossEntropy(), "", train.Adam(0.1), nil}.trainer(t, signature)
	for message, err := range map[string]error{
		"for one-hot labels, use categorical": errorOf(sparse.Step(ctx, samples(), answers()["one_hot"])),
		"whole number from 0 to 2":            errorOf(sparse.Step(ctx, samples(), all(3))),
		"must be a whole number":              errorOf(sparse.Step(ctx, samples(), all(0.5))),
		"must match the output in shape":      errorOf(sparse.Step(ctx, samples(), tensor.Of([]int32{1}))),
		"give each class its number":          errorOf(sparse.Step(ctx, samples(), tensor.Of([]string{"cat"}))),
		"the labels: the tensor is nil":       errorOf(sparse.Step(ctx, samples(), nil)),
		`missing input "ids"`:                 errorOf(sparse.Step(ctx, skerry.Tensors{"x": answers()["x"]}, classes)),
		"the loss is NaN or infinite":         errorOf(sparse.Step(ctx, withNaN, classes)),
		"if the model gives logits":           errorOf(forgotten.Step(ctx, samples(), classes)),
		"but the labels have 1":               sparse.Fit(ctx, samples(), tensor.Of([]int32{1})),
		"there are no samples":                sparse.Fit(ctx, samples(), tensor.Scalar(int32(1))),
		"shape [1000000 0], so there are no":  sparse.Fit(ctx, samples(), tensor.Zeros(tensor.Int32, 1_000_000, 0)),
		"too few":                             sparse.Fit(ctx, samples(), classes, train.ValidationSplit(0.99)),
		"a share below 1":                     sparse.Fit(ctx, samples(), classes, train.ValidationSplit(10)),
		"number of epochs":                    sparse.Fit(ctx, samples(), classes, train.Epochs(0)),
	} {
		wantError(t, err, skerry.ErrInvalidInput, message)
	}
	wantFloats(t, variable(t, signature, "table"), floats(before)...)
}

func TestLabelsMayHaveAnyDTypeAndALastAxisOfOne(t *testing.T) {
	classes := must(tensor.Values[int64](answers()["classes"]))
	narrow := make([]uint8, len(classes))
	for i, class := range classes {
		narrow[i] = uint8(class)
	}
	lossWith := func(labels *tensor.Tensor) float64 {
		return must(fits["sgd"].trainer(t, open(t, model, "")).Step(t.Context(), samples(), labels))
	}
	if got, want := lossWith(tensor.Of(narrow, len(narrow), 1)), lossWith(answers()["classes"]); got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// scaled has a fixed batch size, and a variable that its output does not need.
const scaled = `func @main(%x "x": float32[2]) {
  %w = variable {name = "w", types = [float32[]], initial = float32[](0)}
  %u = variable {name = "u", types = [float32[]], initial = float32[](1)}
  %0 = read_variable %w {dtype = float32}
  %1 = read_variable %u {dtype = float32}
  %y = mul %0, %x
  %root = sqrt %y
  return "y" %y, "root" %root, "u" %1
}`

func TestAnInfiniteGradientOfAFiniteLossIsRefused(t *testing.T) {
	signature, ones := must(openText(t, scaled).Signature(t.Context(), "")), tensor.Of([]float32{1, 1})
	trainer := must(train.New(t.Context(), signature, train.MeanSquaredError(), train.SGD(1, 0), train.Prediction("root")))
	wantError(t, errorOf(trainer.Step(t.Context(), skerry.Tensors{"x": ones}, ones)), skerry.ErrInvalidInput, "the gradients are NaN or infinite")
	wantFloats(t, variable(t, signature, "w"), 0)
}

func TestShufflingFollowsTheSeedAndUsesEachSampleOnce(t *testing.T) {
	m, labels := openText(t, scaled), tensor.Of([]float32{1, 2, 4, 8, 16, 32, 64, 128})
	signature := must(m.Signature(t.Context(), ""))
	batches := func(seed uint64) (sums []float64) { // At a rate of 0, twice the loss is the sum of a batch's labels.
		trainer := must(train.New(t.Context(), signature, train.MeanAbsoluteError(), train.SGD(0, 0), train.Prediction("y"), train.Seed(seed)))
		check(trainer.Fit(t.Context(), skerry.Tensors{"x": labels}, labels, train.Epochs(2), train.OnStep(func(p train.Progress) {
			sums = append(sums, 2*p.Loss())
		})))
		wantError(t, trainer.Fit(t.Context(), skerry.Tensors{"x": labels}, labels, train.BatchSize(4)), skerry.ErrInvalidInput, "exactly 2")
		return sums
	}
	sums := batches(1)
	for epoch := range slices.Chunk(sums, 4) {
		if epoch[0]+epoch[1]+epoch[2]+epoch[3] != 255 {
			t.Errorf("an epoch's batches are %v", epoch)
		}
	}
	if slices.Equal(sums[:4], sums[4:]) || !slices.Equal(sums, batches(1)) || slices.Equal(sums, batches(2)) {
		t.Errorf("the batches are %v and again %v, and with another seed %v", sums, batches(1), batches(2))
	}
	if warnings := m.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], `no gradient of the loss reaches "u"`) {
		t.Errorf("the warnings are %q", warnings)
	}
}

func TestPlainSGDTouchesOnlyTheRowsUsed(t *testing.T) {
	const rows = 20_000
	text := `func @main(%ids "ids": int32[n]) {
  %table = variable {name = "table", types = [float32[20000]], initial = float32[20000](0` + strings.Repeat(", 0", rows-1) + `)}
  %all = read_variable %table {dtype = float32}
  %axis = const int32[](0)
  %y = gather %all, %ids, %axis
  return "y" %y
}`
	inputs, labels := skerry.Tensors{"ids": tensor.Of([]int32{2, 0, 2, 2})}, tensor.Of([]float32{1, 1, 1, 1})
	for limit, want := range map[float64][]float32{0: {0.25, 0, 0.75}, 0.5: {0.25, 0, 0.5}} {
		m := openText(t, text)
		signature := must(m.NewStream().Signature(t.Context(), ""))
		trainer := must(train.New(t.Context(), signature, train.MeanAbsoluteError(), train.SGD(1, 0), train.ClipValue(limit)))
		must(trainer.Step(exec.WithProfile(t.Context(), func(step exec.StepTiming) {
			if strings.Contains(step.Kernel, "20000") && !strings.Contains(step.Kernel, "scatter") && !strings.Contains(step.Kernel, "variable") {
				t.Errorf("%s works on the whole table", step.Kernel)
			}
		}), inputs, labels))
		wantFloats(t, tensor.Of(floats(variable(t, signature, "table"))[:3]), want...)
		if memory := m.Stats().Memory() - 4*rows; memory > rows {
			t.Errorf("a step needs %d bytes besides the stream's table", memory)
		}
	}
}

func TestBinaryLabelsMustBeProbabilities(t *testing.T) {
	for _, name := range []string{"clip_global_norm", "binary_shares"} { // From logits, and from probabilities.
		trainer := fits[name].trainer(t, open(t, model, ""))
		for _, wrong := range []float32{-1, 2} {
			labels := answers()["one_hot"].Clone()
			floats(labels)[7] = wrong
			wantError(t, errorOf(trainer.Step(t.Context(), samples(), labels)), skerry.ErrInvalidInput, "must be from 0 to 1")
		}
	}
}
