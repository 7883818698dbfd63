package open_test

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/convert"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tf"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

const side = 256

// weightyGraph returns a graph whose weights are large enough to stay in its file. One is folded and
// packed, one is read where it lies by generated code on every thread, and one is gathered from.
func weightyGraph(t *testing.T) []byte {
	g := &graphText{}
	g.WriteString(`node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } }
		attr { key: "shape" value { shape { dim { size: 256 } dim { size: 256 } } } } }`)
	const square = "dim { size: 256 } dim { size: 256 }"
	product := g.add("MatMul", ofFloats, "x", g.add("Mul", ofFloats, g.constant(square), g.constant("")))
	sum := g.add("AddV2", ofFloats, g.add("Tanh", ofFloats, product), g.constant(square))
	axis := g.add("Const", `attr { key: "dtype" value { type: DT_INT32 } } attr { key: "value" value { tensor { dtype: DT_INT32 } } }`)
	rows := g.add("ArgMax", ofFloats, "x", axis)
	g.add("AddV2", ofFloats, sum, g.add("Gather", `attr { key: "Tparams" value { type: DT_FLOAT } }
		attr { key: "Tindices" value { type: DT_INT64 } }`, g.constant(square), rows))

	graph := &pb.Graph{}
	must(pb.FromText([]byte(g.String()), graph))(t)
	for _, node := range graph.Node {
		if value := node.Attr["value"].GetTensor(); len(value.GetTensorShape().GetDim()) == 2 {
			value.FloatVal, value.TensorContent = nil, waves(float64(value.FloatVal[0])*1e6, side, side).Bytes()
		}
	}
	return must(proto.Marshal(graph))(t)
}

func waves(step float64, shape ...int) *tensor.Tensor {
	wavy := tensor.Zeros(tensor.Float32, shape...)
	values, _ := tensor.Values[float32](wavy)
	for i := range values {
		values[i] = float32(math.Sin(step * float64(i+1)))
	}
	return wavy
}

// A weighty is the files of a model, and the one among them that has its weights.
type weighty struct {
	files          fstest.MapFS
	model, weights string
}

// weighties returns the graph, the same as a .tflite file, and a SavedModel with variables.
func weighties(t *testing.T) []weighty {
	dir := t.TempDir()
	graph := write(t, filepath.Join(dir, "graph.pb"), weightyGraph(t))
	must(convert.File(t.Context(), graph, filepath.Join(dir, "model.tflite")))(t)
	check(t, os.CopyFS(filepath.Join(dir, "saved"), os.DirFS("../../demo/model")))
	of := func(model string, names ...string) weighty {
		w := weighty{fstest.MapFS{}, model, names[0]}
		for _, name := range names {
			w.files[name] = &fstest.MapFile{Data: must(os.ReadFile(filepath.Join(dir, name)))(t)}
		}
		return w
	}
	return []weighty{
		of("graph.pb", "graph.pb"), of("model.tflite", "model.tflite"),
		of("saved", "saved/"+shardFile, "saved/"+indexFile, "saved/"+graphFile),
	}
}

// place writes the files to a new folder.
func (w weighty) place(t *testing.T) (model, weights string) {
	dir := filepath.Join(t.TempDir(), "model")
	check(t, os.CopyFS(dir, w.files))
	return filepath.Join(dir, w.model), filepath.Join(dir, w.weights)
}

func wavyInputs(signature *skerry.Signature) skerry.Tensors {
	input := signature.Inputs()[0]
	shape, _ := input.Shape()
	shape[0] = max(shape[0], 1)
	return skerry.Tensors{input.Name(): waves(0.1, shape...)}
}

func answerOf(t *testing.T, model *skerry.Model) []byte {
	t.Helper()
	signature := must(model.Signature(t.Context(), ""))(t)
	outputs := must(signature.Run(t.Context(), wavyInputs(signature)))(t)
	return outputs[signature.Outputs()[0].Name()].Bytes()
}

func TestAModelOutlastsItsFiles(t *testing.T) {
	for _, w := range weighties(t) {
		path, _ := w.place(t)
		want := answerOf(t, opened(t, path))
		for name, c := range map[string]struct {
			option skerry.Option
			change func(weights string) error
		}{
			"deleted":      {nil, os.Remove},
			"renamed over": {nil, func(weights string) error { return os.Rename(write(t, weights+".new", []byte("other")), weights) }},
			"overwritten":  {skerry.CopyWeights(), func(weights string) error { return os.WriteFile(weights, make([]byte, 1<<20), 0o666) }},
			"cut":          {skerry.CopyWeights(), func(weights string) error { return os.Truncate(weights, 0) }},
		} {
			path, weights := w.place(t)
			model := opened(t, path, c.option)
			check(t, c.change(weights))
			if !slices.Equal(answerOf(t, model), want) {
				t.Errorf("%s gives another answer once it is %s", w.weights, name)
			}
		}
	}
}

func TestBytesThatAreCopiedMayChange(t *testing.T) {
	data := weightyGraph(t)
	want := answerOf(t, opened(t, write(t, filepath.Join(t.TempDir(), "graph.pb"), data)))
	model := must(skerry.OpenBytes(t.Context(), data, skerry.CopyWeights()))(t)
	defer model.Close()
	if clear(data); !slices.Equal(answerOf(t, model), want) {
		t.Error("the answer has changed")
	}
}

// readingGraph has a node y that reads a file.
func readingGraph(name string) string {
	return fmt.Sprintf(`node { name: "file" op: "Const" attr { key: "dtype" value { type: DT_STRING } }
		attr { key: "value" value { tensor { dtype: DT_STRING string_val: %q } } } }
		node { name: "y" op: "ReadFile" input: "file" }`, name)
}

// readingModel is a SavedModel whose signature reads the asset note.txt.
var readingModel = `meta_graphs { graph_def {` + readingGraph("/where/it/was/exported") + `}
	asset_file_def { tensor_info { name: "file:0" } filename: "note.txt" }
	signature_def { key: "read" value { outputs { key: "y:0" value { name: "y:0" dtype: DT_STRING } } } } }`

func TestASignatureThatIsImportedLateReadsTheOldAssets(t *testing.T) {
	for name, text := range map[string]string{"saved_model.pbtxt": readingModel, "graph.pbtxt": readingGraph("assets/note.txt")} {
		for _, note := range []string{"short", strings.Repeat("long enough to be mapped ", 1000)} {
			dir := filepath.Join(t.TempDir(), "model")
			write(t, filepath.Join(dir, "assets", "note.txt"), []byte(note))
			model := opened(t, write(t, filepath.Join(dir, name), []byte(text)))
			check(t, os.RemoveAll(dir))
			write(t, filepath.Join(dir, "assets", "note.txt"), []byte("newer"))
			if got := must(tensor.Values[string](must(model.Run(t.Context(), nil))(t)["y:0"]))(t); got[0] != note {
				t.Errorf("%s reads %.20q", name, got)
			}
		}
	}
}

func TestAssetsAreExportedThoughTheFolderIsGone(t *testing.T) {
	dir := copyOf(t, "scores")
	write(t, filepath.Join(dir, "assets.extra", "notes", "a.txt"), []byte("a"))
	source := must(open.Path(dir, open.Options{}))(t)
	defer source.Close()
	check(t, os.RemoveAll(dir))
	files := must(tf.PackagingOf(source))(t).Files
	if len(files) != 2 || string(files["assets.extra/notes/a.txt"]) != "a" || len(files[assetFile]) == 0 {
		t.Errorf("got %q", slices.Sorted(maps.Keys(files)))
	}
}

func TestTheLimitOnAssets(t *testing.T) {
	files := fstest.MapFS{"saved_model.pbtxt": {Data: []byte(readingModel)}}
	for _, c := range []struct {
		count int
		want  error
	}{{limits.AssetFiles, nil}, {limits.AssetFiles + 1, skerry.ErrLimit}} {
		for i := range c.count {
			files[fmt.Sprint("assets/", i)] = &fstest.MapFile{}
		}
		source := must(open.FS(files, ".", open.Options{}))(t)
		_, err := tf.PackagingOf(source)
		wantError(t, err, c.want)
	}
}
