package convert

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/diff"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/tensor"
)

// A recording is a folder of testdata, with a SavedModel, its calibration data and TensorFlow's
// answers to other inputs. conformance/quantized_models.py defines them.
type recording string

const layers, learned, lopsided recording = "testdata/layers/", "testdata/learned/", "testdata/lopsided/"

func (r recording) model() string { return string(r) + "model" }
func (r recording) calibration() Option {
	return Calibration(SampleFiles(string(r) + "calibration.npz"))
}

// outputs returns TensorFlow's answers and a written model's, each for all the inputs end to end.
func (r recording) outputs(t *testing.T, path string) (want, got map[string][]float32) {
	t.Helper()
	answers := arraysAt(string(r) + "answers.npz")
	model := orPanic(skerry.Open(t.Context(), path, skerry.FloatInputs(), skerry.FloatOutputs()))
	defer model.Close()
	want, got = map[string][]float32{}, map[string][]float32{}
	shape := slices.Concat([]int{1}, answers["x"].Shape()[1:])
	for x := range slices.Chunk(floats(answers["x"]), answers["x"].Len()/answers["x"].Shape()[0]) {
		for name, y := range orPanic(model.Run(t.Context(), skerry.Tensors{"x": tensor.Of(x, shape...)})) {
			want[name], got[name] = floats(answers[name]), append(got[name], floats(y)...)
		}
	}
	return want, got
}

func (r recording) worstError(t *testing.T, path string) (worst float64) {
	t.Helper()
	want, got := r.outputs(t, path)
	for name := range want {
		var d diff.Deviation
		d.Add(tensor.Of(want[name]), tensor.Of(got[name]))
		worst = max(worst, d.Relative())
	}
	return worst
}

func arraysAt(path string) skerry.Tensors {
	file := orPanic(os.ReadFile(path))
	return orPanic(tensor.ReadNPZ(bytes.NewReader(file), int64(len(file))))
}

func floats(t *tensor.Tensor) []float32 { return orPanic(tensor.Values[float32](t)) }

func graphAt(path string) *graph.Model { return orPanic(graph.Read(orPanic(os.ReadFile(path)))) }

// tensorsOf returns a file's tensors of one type.
func tensorsOf(path string, element graph.Type) (found []*graph.Tensor) {
	for _, g := range graphAt(path).Subgraphs {
		found = append(found, slices.DeleteFunc(g.Tensors(), func(t *graph.Tensor) bool { return t.Type != element })...)
	}
	return found
}

func textModel(t *testing.T, text string) string {
	return written(t, filepath.Join(t.TempDir(), "model.ir"), "skerry.ir 1\n"+text)
}

func scratchFile(t *testing.T) string { return filepath.Join(t.TempDir(), "out.tflite") }

func TestEachModeStaysNearTensorFlow(t *testing.T) {
	var tensorflows map[string]float64 // The errors of its converter, by mode.
	if err := json.Unmarshal(orPanic(os.ReadFile(string(layers)+"errors.json")), &tensorflows); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		options []Option
		stored  graph.Type
		bound   string
	}{
		"float16":    {[]Option{Quantize(Float16)}, graph.Float16, "float16"},
		"weights":    {[]Option{Quantize(Weights)}, graph.Int8, "dynamic"},
		"4 bits":     {[]Option{Quantize(Weights), WeightBits(4)}, graph.Int4, "4 bits"},
		"dynamic":    {[]Option{Quantize(Dynamic)}, graph.Int8, "dynamic"},
		"int8":       {[]Option{Quantize(Int8), layers.calibration()}, graph.Int8, "int8"},
		"per tensor": {[]Option{Quantize(Int8), layers.calibration(), PerTensor(), MinMaxRanges(), IOType(tensor.Uint8)}, graph.Uint8, "int8 --per-tensor"},
		"percentile": {[]Option{Quantize(Int8), layers.calibration(), PercentileRanges(99.99)}, graph.Int8, "int8"},
		"int16":      {[]Option{Quantize(Int16), layers.calibration()}, graph.Int16, "int16"},
	} {
		path, report := converted(t, layers.model(), "out.tflite", c.options...)
		if worst := layers.worstError(t, path); worst > 1.1*tensorflows[c.bound] || len(tensorsOf(path, c.stored)) == 0 {
			t.Errorf("%s: the error is %v for TensorFlow's %v, or nothing is %v", name, worst, tensorflows[c.bound], c.stored)
		}
		if len(report.losses) == 0 || len(report.Warnings()) > 0 {
			t.Errorf("%s: the report is %v%q", name, report, report.Warnings())
		}
	}
}

func TestInt8LeavesNoFloatsAndKeepsToLiteRTsRules(t *testing.T) {
	options := []Option{Quantize(Int8), layers.calibration(), IOType(tensor.Int8)}
	path, _ := converted(t, layers.model(), "out.tflite", options...)
	if left := tensorsOf(path, graph.Float32); len(left) > 0 {
		t.Errorf("%q is a float", left[0].Name)
	}
	for _, op := range graphAt(path).Subgraphs[0].Operators {
		if op.Kind != "CONV_2D" {
			continue
		}
		x, filter, bias := op.Inputs[0], op.Inputs[1], op.Inputs[2]
		for channel, b := range orPanic(tensor.Values[int32](bias.Value())) {
			scale := x.Quant.Scales[0] * filter.Quant.Scales[channel]
			multiplier := scale / op.Outputs[0].Quant.Scales[0]
			if bias.Quant.Scales[channel] != scale || math.Abs(float64(b)) > 1.01*(1<<30) || multiplier < 0x1p-32 || multiplier >= 256 {
				t.Errorf("channel %d of %q has the bias %d and the multiplier %v", channel, filter.Name, b, multiplier)
			}
		}
		if slices.Contains(filter.Data, 0x80) {
			t.Errorf("%q holds -128", filter.Name)
		}
	}
	again, _ := converted(t, layers.model(), "out.tflite", options...)
	if !bytes.Equal(orPanic(os.ReadFile(path)), orPanic(os.ReadFile(again))) {
		t.Error("a second conversion gives other bytes")
	}
}

func TestDynamicPerTensorAvoidsKernelsThatNeedChannelScales(t *testing.T) {
	path, _ := converted(t, layers.model(), "out.tflite", Quantize(Dynamic), PerTensor())
	for _, op := range graphAt(path).Subgraphs[0].Operators {
		if (op.Kind == "DEPTHWISE_CONV_2D" || op.Kind == "TRANSPOSE_CONV") && op.Inputs[1].Type != graph.Float32 {
			t.Errorf("%s takes %v", op.Kind, op.Inputs[1].Type)
		}
	}
}

func TestLearnedRangesNeedNoDataAndMatchTensorFlow(t *testing.T) {
	const step = 4.0 / 255
	path, _ := converted(t, learned.model(), "out.tflite", Quantize(Int8), IOType(tensor.Int8))
	want, got := learned.outputs(t, path)
	for i, y := range got["y"] {
		if math.Abs(float64(y-want["y"][i])) > 1.01*step {
			t.Fatalf("output %d is %v, want %v", i, y, want["y"][i])
		}
	}
	if scale := graphAt(path).Subgraphs[0].Outputs[0].Quant.Scales[0]; math.Abs(float64(scale)/step-1) > 1e-6 {
		t.Errorf("the output's scale is %v, want %v", scale, step)
	}
	wantRefusal(t, skerry.ErrInvalidInput, "not trained with fake quantization", lopsided.model(), scratchFile(t), Quantize(Int8))
}

func TestAnInputWithNoLearnedRangeTakesTheNormalizations(t *testing.T) {
	model := textModel(t, `func @main(%x "x": float32[1,2,2,3]) {
		%low = const float32[](-1)
		%high = const float32[](1)
		%square = mul %x, %x
		%y = fake_quant %square, %low, %high {num_bits = 8}
		return "y" %y
	}`)
	wantRefusal(t, skerry.ErrUnsupported, "--mean and --std", model, scratchFile(t), Quantize(Int8))
	path, _ := converted(t, model, "out.tflite", Quantize(Int8), IOType(tensor.Uint8), Normalization([]float64{128}, []float64{64}))
	if q := graphAt(path).Subgraphs[0].Inputs[0].Quant; q.Scales[0] != 1.0/64 || q.ZeroPoints[0] != 128 {
		t.Errorf("the input has %v, but should take a pixel's levels as they are", q)
	}
}

// The recorded LSTM is in the corpus, since only a .tflite source holds the fused op.
func TestAFusedLSTMBecomesInt8(t *testing.T) {
	folder := filepath.Join(os.Getenv("SKERRY_CORPUS"), "tflm-mnist-lstm")
	if _, err := os.Stat(folder); err != nil {
		t.Skip("SKERRY_CORPUS does not name the corpus")
	}
	path, _ := converted(t, filepath.Join(folder, "model.tflite"), "out.tflite", Quantize(Int8), Calibration(SampleFiles(filepath.Join(folder, "inputs.npz"))))
	got := orPanic(opened(t, path).Run(t.Context(), arraysAt(filepath.Join(folder, "inputs.npz"))))
	likeliest := func(scores []float32) int { return slices.Index(scores, slices.Max(scores)) }
	for name, want := range arraysAt(filepath.Join(folder, "expected.npz")) {
		if likeliest(floats(got[name])) != likeliest(floats(want)) || len(tensorsOf(path, graph.Float32)) != 2 {
			t.Errorf("got %v, want %v, with floats only at the ports", got[name], want)
		}
	}
}

func TestMaxErrorRescuesAModelThatInt8Ruins(t *testing.T) {
	path, _ := converted(t, lopsided.model(), "out.tflite", Quantize(Int8), lopsided.calibration())
	if worst := lopsided.worstError(t, path); worst < 0.3 {
		t.Errorf("plain int8 has the error %v", worst)
	}
	for _, name := range bothFormats {
		path, report := converted(t, lopsided.model(), name, Quantize(Int8), lopsided.calibration(), MaxError(0.03))
		if worst := lopsided.worstError(t, path); worst > 0.03 || !strings.Contains(report.Warnings()[0], "layers stay in float32") {
			t.Errorf("%s: the error is %v: %q", name, worst, report.Warnings())
		}
	}
}

func TestABudgetThatCannotHoldWritesNothing(t *testing.T) {
	path := scratchFile(t)
	wantRefusal(t, skerry.ErrLimit, "no choice of layers", lopsided.model(), path, Quantize(Int8), lopsided.calibration(), MaxError(1e-6))
	if left := namesIn(filepath.Dir(path)); len(left) > 0 {
		t.Errorf("%q are left", left)
	}
}

func TestThePortsOfAQuantizedFileChangeTheirType(t *testing.T) {
	path, _ := converted(t, learned.model(), "out.tflite", Quantize(Int8))
	_, want := learned.outputs(t, path)
	count := len(graphAt(path).Subgraphs[0].Operators)
	for _, dtype := range []tensor.DType{tensor.Int8, tensor.Uint8, tensor.Float32} {
		path, _ = converted(t, path, "out.tflite", IOType(dtype))
		g, added := graphAt(path).Subgraphs[0], map[tensor.DType]int{tensor.Int8: -2}[dtype]
		_, got := learned.outputs(t, path)
		if g.Inputs[0].Type.DType() != dtype || g.Outputs[0].Type.DType() != dtype || len(g.Operators) != count+added || !slices.Equal(got["y"], want["y"]) {
			t.Errorf("%v: the ports are %v and %v, with %d ops for %d, or the answers differ", dtype, g.Inputs[0].Type, g.Outputs[0].Type, len(g.Operators), count)
		}
	}
	wantRefusal(t, skerry.ErrInvalidInput, "quantized already", path, scratchFile(t), Quantize(Dynamic))
	wantRefusal(t, skerry.ErrInvalidInput, "has no scale", lopsided.model(), scratchFile(t), IOType(tensor.Int8))
}

func TestTheScalesOfASavedModelsIntegerPortsAreReported(t *testing.T) {
	_, report := converted(t, learned.model(), "out", Quantize(Int8), IOType(tensor.Int8))
	learnedStep := fmt.Sprintf(`"y" %v `, float32(4)/255)
	if printed := strings.Join(strings.Fields(report.String()), " "); !strings.Contains(printed, "zero point") || !strings.Contains(printed, learnedStep) {
		t.Errorf("%s is missing from %v", learnedStep, report)
	}
}

func TestCompactWeightsAreQuantizedAgain(t *testing.T) {
	for _, mode := range []Mode{Float16, Weights, Dynamic} {
		compact, _ := converted(t, layers.model(), "out.tflite", Quantize(mode))
		path, _ := converted(t, compact, "out.tflite", Quantize(Int8), layers.calibration())
		if worst := layers.worstError(t, path); worst > 0.05 {
			t.Errorf("from mode %d, the error is %v", mode, worst)
		}
	}
}

func TestFloatOpsAreListedUnlessTheyAreAllowed(t *testing.T) {
	model := textModel(t, `func @main(%x "x": float32[n,32]) {
		%a = floor %x from "stairs"
		%b = tanh %a
		%c = ceil %b from "roof"
		return "y" %c
	}`)
	for _, listed := range []string{`"FLOOR" at node "stairs": it has no int8 form`, `"CEIL" at`, "--allow-float"} {
		wantRefusal(t, skerry.ErrUnsupported, listed, model, scratchFile(t), Quantize(Int8), lopsided.calibration())
	}
	path, report := converted(t, model, "out.tflite", Quantize(Int8), lopsided.calibration(), AllowFloat())
	if len(tensorsOf(path, graph.Int8)) != 2 || !strings.Contains(report.Warnings()[0], "FLOOR") {
		t.Errorf("only tanh should be int8: %q", report.Warnings())
	}
}

func TestLoopsAndBranchesCarryIntegers(t *testing.T) {
	model := textModel(t, `func @main(%x "x": float32[1,32]) {
		%zero = const int32[](0)
		%one = const int32[](1)
		%three = const int32[](3)
		%count, %y = while %zero, %x do (%i: int32[], %s: float32[1,32]) {
			%more = less %i, %three
			yield %more
		} do (%j: int32[], %t: float32[1,32]) {
			%next = add %j, %one
			%sum = add %t, %x
			%bent = tanh %sum
			yield %next, %bent
		}
		%isDone = equal %count, %three
		%z = if %isDone do {
			%twice = add %y, %y
			yield %twice
		} do {
			yield %x
		}
		return "z" %z
	}`)
	path, report := converted(t, model, "out.tflite", Quantize(Int8), lopsided.calibration(), IOType(tensor.Int8))
	if worst, _ := report.RelativeError(); worst > 0.02 || len(tensorsOf(path, graph.Float32)) > 0 || len(graphAt(path).Subgraphs) < 3 {
		t.Errorf("the error is %v, or floats are left", worst)
	}
}

func TestALoopDoesNotRoundAFixedEncodingAgain(t *testing.T) {
	model := textModel(t, `func @main(%x "x": float32[1,32]) {
		%zero = const int32[](0)
		%one = const int32[](1)
		%three = const int32[](3)
		%low = const float32[](-0.5)
		%start = mul %x, %low
		%count, %y = while %zero, %start do (%i: int32[], %s: float32[1,32]) {
			%more = less %i, %three
			yield %more
		} do (%j: int32[], %t: float32[1,32]) {
			%next = add %j, %one
			%sum = add %t, %x
			%bent = tanh %sum
			%kept = maximum %bent, %low
			yield %next, %kept
		}
		return "y" %y
	}`)
	path, _ := converted(t, model, "out.tflite", Quantize(Int8), lopsided.calibration(), IOType(tensor.Int8))
	if q := graphAt(path).Subgraphs[0].Outputs[0].Quant; q.Scales[0] != 1.0/128 || q.ZeroPoints[0] != 0 {
		t.Errorf("the loop carries %v, which is not LiteRT's encoding of a tanh", q)
	}
}

func TestAConstantBeyondFloat16StaysFloat32(t *testing.T) {
	constant := func(x string) string { return "const float32[32](" + strings.Repeat("0.5, ", 31) + x + ")\n" }
	model := textModel(t, `func @main(%x "x": float32[n,32]) {
		%huge = `+constant("70000")+`%plain = `+constant("65504")+`%a = maximum %x, %huge
		%b = minimum %x, %plain
		return "a" %a, "b" %b
	}`)
	path, report := converted(t, model, "out.tflite", Quantize(Float16))
	if worst, _ := report.RelativeError(); worst != 0 || len(tensorsOf(path, graph.Float16)) != 1 {
		t.Errorf("the error is %v, with %d float16 tensors", worst, len(tensorsOf(path, graph.Float16)))
	}
}

func TestOptionsThatCannotWorkAreRefused(t *testing.T) {
	for message, options := range map[string][]Option{
		"4 with --quantize weights": {Quantize(Int8), WeightBits(4)},
		"is for integer weights":    {Quantize(Float16), PerTensor()},
		"choose ranges":             {Quantize(Dynamic), MinMaxRanges()},
		"nothing is quantized":      {AllowFloat()},
		"over 50":                   {Quantize(Int8), PercentileRanges(0.999)},
		"needs --quantize int8":     {Quantize(Int16), IOType(tensor.Int8)},
		"must be over 0":            {Quantize(Int8), MaxError(math.NaN())},
		"add --calibration":         {Quantize(Weights), MaxError(0.1)},
		"a dataset is empty":        {Quantize(Int8), Calibration(Samples(nil))},
		`the signature "other"`:     {Quantize(Int8), CalibrationOf("other", SampleFiles("x.npz"))},
	} {
		wantRefusal(t, skerry.ErrInvalidInput, message, lopsided.model(), scratchFile(t), options...)
	}
}

func TestAMalformedLiteFileIsNotQuantized(t *testing.T) {
	path, _ := converted(t, lopsided.model(), "float.tflite", Quantize(Float16))
	for message, damage := range map[string]func(*graph.Operator){
		"it has 0 outputs": func(op *graph.Operator) { op.Outputs = nil },
		"DEQUANTIZE":       func(op *graph.Operator) { op.Inputs = nil },
	} {
		m := graphAt(path)
		operators := m.Subgraphs[0].Operators
		damage(operators[slices.IndexFunc(operators, func(op *graph.Operator) bool { return op.Kind == "DEQUANTIZE" })])
		_, err := File(t.Context(), written(t, scratchFile(t), string(orPanic(m.Bytes()))), scratchFile(t), Quantize(Dynamic))
		if err == nil || !strings.Contains(err.Error(), message) || errors.Is(err, fault.ErrInternal) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}
