package convert

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/countdown"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/tensor"
)

// Models that TensorFlow saved: conformance/api_models.py, samples.py and lite_samples.py define them.
const (
	rankerModel  = "../testdata/ranker"
	counterModel = "../testdata/counter"
	graphModel   = "../internal/format/open/testdata/graph.pb"
	liteModels   = "../internal/format/tflite/testdata/"
)

var bothFormats = []string{"out.tflite", "out"}

func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func converted(t *testing.T, source, name string, options ...Option) (string, *Report) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	report, err := File(t.Context(), source, path, options...)
	if err != nil {
		t.Fatal(err)
	}
	return path, report
}

func opened(t *testing.T, path string) *skerry.Model {
	t.Helper()
	model := orPanic(skerry.Open(t.Context(), path))
	t.Cleanup(func() { model.Close() })
	return model
}

func wantOutput(t *testing.T, outputs skerry.Tensors, name string, want ...float32) {
	t.Helper()
	if got, err := tensor.Values[float32](outputs[name]); err != nil || !slices.Equal(got, want) {
		t.Errorf("%s is %v (%v), want %v", name, got, err, want)
	}
}

func wantRefusal(t *testing.T, kind error, message, source, destination string, options ...Option) {
	t.Helper()
	if _, err := File(t.Context(), source, destination, options...); !errors.Is(err, kind) || !strings.Contains(err.Error(), message) {
		t.Errorf("got %v, want %q", err, message)
	}
}

func namesIn(folder string) (names []string) {
	for _, entry := range orPanic(os.ReadDir(folder)) {
		names = append(names, entry.Name())
	}
	return names
}

func written(t *testing.T, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSignaturesShareTheirState(t *testing.T) {
	for _, name := range bothFormats {
		path, report := converted(t, counterModel, name)
		model := opened(t, path)
		for range 2 {
			orPanic(model.Run(t.Context(), skerry.Tensors{"x": tensor.Scalar[float32](3)}))
		}
		wantOutput(t, orPanic(orPanic(model.Signature(t.Context(), "read")).Run(t.Context(), nil)), "total", 6)
		if worst, checked := report.RelativeError(); worst != 0 || !checked || len(report.outputs) != 2 || len(report.Warnings()) > 0 {
			t.Errorf("%s: the report is %v%q", name, report, report.Warnings())
		}
	}
}

func TestTheSameInputGivesTheSameBytes(t *testing.T) {
	for name, file := range map[string]string{"out.tflite": "", "out": "saved_model.pb"} {
		first, report := converted(t, counterModel, name)
		second, _ := converted(t, counterModel, name)
		content := orPanic(os.ReadFile(filepath.Join(first, file)))
		if !bytes.Equal(content, orPanic(os.ReadFile(filepath.Join(second, file)))) || report.Size() < int64(len(content)) {
			t.Errorf("%s differs, or is not %d bytes", name, report.Size())
		}
	}
}

func TestAFeedFixesTheShapeOfASignaturesInput(t *testing.T) {
	for _, name := range bothFormats {
		path, _ := converted(t, rankerModel, name, Subgraph([]string{"ids::2x2"}, nil))
		model := opened(t, path)
		wantOutput(t, orPanic(model.Run(t.Context(), skerry.Tensors{"ids": tensor.Of([]int32{0, 1, 2, 3}, 2, 2)})), "score", 1.5, 6)
		if _, err := model.Run(t.Context(), skerry.Tensors{"ids": tensor.Of([]int32{0, 1}, 1, 2)}); err == nil {
			t.Errorf("%s: the batch is still free", name)
		}
	}
}

func TestASavedModelIsCutByKeysAndTensorsAlike(t *testing.T) {
	for _, option := range []Option{
		Subgraph([]string{"serving_default_ids:0::2x2"}, nil),
		Subgraph([]string{"ids::2x2"}, []string{"score", "serving_default_ids:0"}),
		Subgraph(nil, []string{"score", "serving_default_ids"}),
	} {
		path, _ := converted(t, rankerModel, "out.tflite", option)
		wantOutput(t, orPanic(opened(t, path).Run(t.Context(), skerry.Tensors{"ids": tensor.Of([]int32{0, 1, 2, 3}, 2, 2)})), "score", 1.5, 6)
	}
}

func TestMetadataFollowsTheTypeOfAnInput(t *testing.T) {
	ramp := make([]float32, 16*16)
	for i := range ramp {
		ramp[i] = float32(i) / 255
	}
	data := Samples(func(yield func(skerry.Tensors, error) bool) {
		yield(skerry.Tensors{"image": tensor.Of(ramp, 1, 16, 16, 1)}, nil)
	})
	floats, _ := converted(t, "../internal/demo/model", "out.tflite", Normalization(nil, []float64{255}), Labels(strings.Split("0123456789", "")...))
	path, _ := converted(t, floats, "out.tflite", Quantize(Int8), Calibration(data), MinMaxRanges(), IOType(tensor.Int8))
	m := orPanic(graph.Read(orPanic(os.ReadFile(path))))
	if image := orPanic(schema.DecodeCard(m.Metadata[1].Data)).Inputs[0]; image.Std[0] != 255 || image.Min[0] != -128 || image.Max[0] != 127 || len(m.Files) != 1 {
		t.Errorf("got %+v and %q", image, m.Files)
	}
}

// The answer is TensorFlow's, from graph.json.
func TestAPieceIsCutFromAGraph(t *testing.T) {
	for _, name := range bothFormats {
		path, _ := converted(t, graphModel, name, Subgraph([]string{"layer/product:0", "scale::[]"}, []string{"output:0"}))
		inputs := skerry.Tensors{"layer/product:0": tensor.Of([]float32{3, -4, 5, 6}, 2, 2), "scale": tensor.Scalar[float32](2)}
		wantOutput(t, orPanic(opened(t, path).Run(t.Context(), inputs)), "output:0", 6, 0, 10, 12)
	}
}

func TestFeedsAndFetchesAreChecked(t *testing.T) {
	for message, option := range map[string]Option{
		`input "ids" is int32[?,2], so it cannot be fed int32[4,3]`: Subgraph([]string{"ids::4x3"}, nil),
		"cannot be fed float32":                            Subgraph([]string{"ids:float32"}, nil),
		`has the inputs ["ids"] and the outputs ["score"]`: Subgraph(nil, []string{"scores"}),
		`"ids" is fed twice`:                               Subgraph([]string{"ids", "ids"}, nil),
		`no signature "other"`:                             Signatures("other"),
	} {
		wantRefusal(t, skerry.ErrInvalidInput, message, rankerModel, filepath.Join(t.TempDir(), "out.tflite"), option)
	}
}

func TestALiteSourceKeepsItsMetadataAndPackedFiles(t *testing.T) {
	for operators, option := range map[int]Option{3: nil, 1: Subgraph(nil, []string{"t2"})} {
		path, report := converted(t, liteModels+"described.tflite", "out.tflite", option)
		m := orPanic(graph.Read(orPanic(os.ReadFile(path))))
		card := orPanic(schema.DecodeCard(m.Metadata[1].Data))
		if card.Name != "Seabirds" || card.Inputs[0].Std[0] != 64 || string(m.Files[0].Data) != "tern\npuffin\n" || len(m.Subgraphs[0].Operators) != operators {
			t.Errorf("got %+v, %q and %d operators", card, m.Files, len(m.Subgraphs[0].Operators))
		}
		if worst, checked := report.RelativeError(); worst != 0 || !checked {
			t.Errorf("the report is %v", report)
		}
	}
}

func TestALiteSourceLosesTheSignaturesThatAreNotNamed(t *testing.T) {
	both, _ := converted(t, counterModel, "both.tflite")
	for _, name := range bothFormats {
		path, _ := converted(t, both, name, Signatures("read"))
		model := opened(t, path)
		wantOutput(t, orPanic(model.Run(t.Context(), nil)), "total", 0)
		if !slices.Contains(model.Signatures(), "read") {
			t.Errorf("%s has the signatures %q", name, model.Signatures())
		}
	}
}

func TestAModelThatCannotRunIsWrittenWithAWarning(t *testing.T) {
	path, report := converted(t, liteModels+"custom.tflite", "out.tflite")
	if op := orPanic(graph.Read(orPanic(os.ReadFile(path)))).Subgraphs[0].Operators[0]; op.Custom != "Gain" {
		t.Errorf("the operator is %+v", op)
	}
	if _, checked := report.RelativeError(); checked || !strings.Contains(strings.Join(report.Warnings(), ""), `not checked: the model needs ops`) {
		t.Errorf("the report is %v%q", report, report.Warnings())
	}
}

func TestASourceThatFailsOnMadeUpInputsIsStillWritten(t *testing.T) {
	source := written(t, filepath.Join(t.TempDir(), "sevens.pbtxt"), `
		node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape { dim { size: -1 } } } } }
		node { name: "shape" op: "Const" attr { key: "dtype" value { type: DT_INT32 } }
			attr { key: "value" value { tensor { dtype: DT_INT32 tensor_shape { dim { size: 2 } } int_val: [-1, 7] } } } }
		node { name: "y" op: "Reshape" input: ["x", "shape"] attr { key: "T" value { type: DT_FLOAT } } }`)
	path, report := converted(t, source, "out.tflite")
	wantOutput(t, orPanic(opened(t, path).Run(t.Context(), skerry.Tensors{"x:0": tensor.Zeros(tensor.Float32, 7)})), "y:0", make([]float32, 7)...)
	if !strings.Contains(strings.Join(report.Warnings(), ""), "does not run on made-up inputs") || !strings.Contains(report.String(), "not checked") {
		t.Errorf("the report is %v%q", report, report.Warnings())
	}
}

func TestAnInputOfAnyRankStaysSo(t *testing.T) {
	source := written(t, filepath.Join(t.TempDir(), "any.pbtxt"), `
		node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "y" op: "Neg" input: "x" attr { key: "T" value { type: DT_FLOAT } } }`)
	path, report := converted(t, source, "out.tflite")
	wantOutput(t, orPanic(opened(t, path).Run(t.Context(), skerry.Tensors{"x:0": tensor.Of([]float32{1, 2}, 1, 2)})), "y:0", -1, -2)
	if len(report.Warnings()) > 0 {
		t.Errorf("got %q", report.Warnings())
	}
}

func TestRuntimeMetadataThatIsLeftBehindGetsAWarning(t *testing.T) {
	path, _ := converted(t, counterModel, "out.tflite", Targets("CPU"))
	if warnings := orPanic(File(t.Context(), counterModel, path)).Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], "out.rtmeta") {
		t.Errorf("got %q", warnings)
	}
}

func TestAnInterruptionAtAnyPointLeavesWhatWasThere(t *testing.T) {
	for _, c := range []struct {
		name, file string
		option     Option
	}{{"out.tflite", "out.tflite", Targets("CPU")}, {"out", "out/saved_model.pb", nil}} {
		folder := t.TempDir()
		old := filepath.Join(folder, c.file)
		if err := os.MkdirAll(filepath.Dir(old), 0o777); err != nil {
			t.Fatal(err)
		}
		written(t, old, "older")
		for patience := int64(0); ; patience += 1 + patience/16 {
			ctx := countdown.Context(t.Context(), patience)
			_, err := File(ctx, rankerModel, filepath.Join(folder, c.name), Signatures("serving_default"), c.option)
			if err == nil && patience > 0 {
				break
			}
			if !errors.Is(err, context.Canceled) || len(namesIn(folder)) != 1 || string(orPanic(os.ReadFile(old))) != "older" {
				t.Fatalf("after %d: got %v, and the folder holds %q", patience, err, namesIn(folder))
			}
		}
	}
}

func TestADestinationThatWouldDoHarmIsRefused(t *testing.T) {
	folder := t.TempDir()
	notes := written(t, filepath.Join(folder, "notes"), "mine")
	lite, _ := converted(t, counterModel, "out.tflite")
	saved, _ := converted(t, counterModel, "out")
	invalid := skerry.ErrInvalidInput
	wantRefusal(t, invalid, `holds "notes"`, counterModel, folder)
	wantRefusal(t, invalid, "is a file", counterModel, notes)
	wantRefusal(t, invalid, "there is no folder", counterModel, filepath.Join(folder, "below", "out.tflite"))
	wantRefusal(t, invalid, "the model itself", lite, lite)
	wantRefusal(t, invalid, "the model itself", written(t, filepath.Join(saved, "variables", "kept.tflite"), string(orPanic(os.ReadFile(lite)))), saved)
	version, _ := converted(t, counterModel, "1")
	wantRefusal(t, invalid, "the model itself", filepath.Dir(version), version)
	wantRefusal(t, invalid, "calibration data", counterModel, filepath.Join(folder, "new", "1"), Calibration(SampleFiles(notes)))
	wantRefusal(t, invalid, "stores a mean", counterModel, filepath.Join(folder, "out"), Normalization([]float64{1}, nil))
	wantRefusal(t, invalid, "the model itself", filepath.Join(saved, "saved_model.pb"), saved)
	wantRefusal(t, skerry.ErrUnsupported, "name a .tflite", counterModel, filepath.Join(folder, "out.onnx"))
	wantRefusal(t, invalid, "are for a .tflite file", counterModel, filepath.Join(folder, "out"), Targets("CPU"))
	wantRefusal(t, invalid, "the std cannot be 0", counterModel, filepath.Join(folder, "out.tflite"), Normalization(nil, []float64{0}))
	wantRefusal(t, skerry.ErrUnsupported, "ParseExample", rankerModel, filepath.Join(folder, "out.tflite"))
	if names := namesIn(folder); len(names) != 1 {
		t.Errorf("the folder holds %q", names)
	}
}
