package open_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/tensor"
)

// conformance/samples.py writes testdata.

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// wantError checks an error's kind, and that it has each of the phrases.
func wantError(t *testing.T, err, kind error, phrases ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Fatalf("got the error %v, want one of the kind %q", err, kind)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("the error does not say %q: %v", phrase, err)
		}
	}
}

func opened(t *testing.T, path string, options ...skerry.Option) *skerry.Model {
	t.Helper()
	model := must(skerry.Open(t.Context(), path, options...))(t)
	t.Cleanup(func() { model.Close() })
	return model
}

// copyOf returns a copy of a sample folder that the test may damage.
func copyOf(t *testing.T, sample string) string {
	dir := filepath.Join(t.TempDir(), sample)
	check(t, os.CopyFS(dir, os.DirFS(filepath.Join("testdata", sample))))
	return dir
}

func write(t *testing.T, path string, contents []byte) string {
	check(t, os.MkdirAll(filepath.Dir(path), 0o777))
	check(t, os.WriteFile(path, contents, 0o666))
	return path
}

var words = skerry.Tensors{"x": tensor.Of([]string{"reef", "isle"})}

func wantScores(t *testing.T, model *skerry.Model) {
	t.Helper()
	if got := must(model.Run(t.Context(), words))(t)["score"].String(); got != "float32[2] [3.5 1.5]" {
		t.Errorf("got %v, want the scores that were saved", got)
	}
}

func TestWaysToNameASavedModel(t *testing.T) {
	versions := t.TempDir()
	for version, sample := range map[string]string{"9": "tagged", "0010": "scores", "latest": "tagged"} {
		check(t, os.CopyFS(filepath.Join(versions, version), os.DirFS(filepath.Join("testdata", sample))))
	}
	write(t, filepath.Join(versions, "11"), nil)
	for _, path := range []string{"testdata/scores", "testdata/scores/", "testdata/scores/saved_model.pb", versions} {
		wantScores(t, opened(t, path))
	}
	for _, name := range []string{".", "0010", "0010/saved_model.pb"} {
		model := must(skerry.OpenFS(t.Context(), os.DirFS(versions), name))(t)
		wantScores(t, model)
		check(t, model.Close())
	}
}

func TestTags(t *testing.T) {
	for want, tags := range map[string][]string{"serve": nil, "train": {"train"}, "serve+gpu": {"gpu", "serve"}} {
		outputs := must(opened(t, "testdata/tagged", skerry.Tags(tags...)).Run(t.Context(), nil))(t)
		if got := must(tensor.Values[string](outputs["tags"]))(t); got[0] != want {
			t.Errorf("the tags %q chose the graph %q", tags, got)
		}
	}
	_, err := skerry.Open(t.Context(), "testdata/tagged", skerry.Tags("gpu"))
	wantError(t, err, skerry.ErrInvalidInput, `"gpu"`, `"gpu,serve"`, `"train"`)
}

func TestTheInitOpIsNoSignature(t *testing.T) {
	model := opened(t, "testdata/no_signature")
	if names := model.Signatures(); len(names) > 0 {
		t.Errorf("it lists the signatures %q", names)
	}
	_, err := model.Run(t.Context(), nil)
	wantError(t, err, skerry.ErrInvalidInput, "no callable signature", "export")
}

func TestFeedsAndFetches(t *testing.T) {
	var runs []struct {
		Feeds, Outputs map[string]json.RawMessage
		Fetches        []string
	}
	check(t, json.Unmarshal(must(os.ReadFile("testdata/graph.json"))(t), &runs))
	for _, file := range []string{"graph.pb", "graph.pbtxt"} {
		model := must(skerry.OpenBytes(t.Context(), must(os.ReadFile("testdata/"+file))(t)))(t)
		defer model.Close()
		for _, run := range runs {
			var feeds []string
			inputs := skerry.Tensors{}
			for name, text := range run.Feeds {
				feeds, inputs[name] = append(feeds, name), floats(t, text)
			}
			subgraph := must(model.Subgraph(t.Context(), feeds, run.Fetches))(t)
			outputs := must(subgraph.Run(t.Context(), inputs))(t)
			if len(outputs) != len(run.Outputs) {
				t.Errorf("%s, fetching %q: got %v", file, run.Fetches, outputs)
			}
			for name, text := range run.Outputs {
				if got, want := outputs[name].String(), floats(t, text).String(); got != want {
					t.Errorf("%s, feeding %q: %s is %s, want %s", file, feeds, name, got, want)
				}
			}
		}
	}
}

func floats(t *testing.T, text []byte) *tensor.Tensor {
	return must(tensorio.ParseJSON(string(text), tensor.Float32))(t)
}

func TestAGraphsSignatureIsItsPlaceholdersAndUnusedTensors(t *testing.T) {
	source := must(open.Path("testdata/graph.pb", open.Options{}))(t)
	defer source.Close()
	var got []string
	for _, port := range slices.Concat(source.Signatures()[0].Inputs, source.Signatures()[0].Outputs) {
		got = append(got, port.Name)
	}
	if want := []string{"x:0", "output:0", "difference:0", "after_python:0", "branch/Merge:0"}; !slices.Equal(got, want) {
		t.Errorf("the ports are %q, want %q", got, want)
	}
}

func TestPlaceholdersThatAreNotFedBecomeInputs(t *testing.T) {
	subgraph := must(opened(t, "testdata/graph.pb").Subgraph(t.Context(), []string{"scale"}, []string{"output"}))(t)
	var got []string
	for _, input := range subgraph.Inputs() {
		got = append(got, input.Name()+" "+input.String())
	}
	if want := []string{"scale float32[]", "x:0 float32[?,2]"}; !slices.Equal(got, want) {
		t.Errorf("the inputs are %q, want %q", got, want)
	}
}

func TestEarlyPlaceholders(t *testing.T) {
	for _, c := range []struct{ op, producer, want string }{
		{"Placeholder", "21", "float32[...]"}, // An unknown shape was then written as a scalar's.
		{"Placeholder", "22", "float32[]"},
		{"PlaceholderV2", "21", "float32[]"},
	} {
		model := textGraph(t, `versions { producer: `+c.producer+` } node { name: "y" op: "Neg" input: "early" `+ofFloats+` }
			node { name: "early" op: "`+c.op+`" attr { key: "dtype" value { type: DT_FLOAT } } attr { key: "shape" value { shape {} } } }`)
		if got := must(model.Signature(t.Context(), ""))(t).Inputs()[0].String(); got != c.want {
			t.Errorf("a %s of version %s is %s, want %s", c.op, c.producer, got, c.want)
		}
	}
}

func TestBadFeedsAndFetches(t *testing.T) {
	model := opened(t, "testdata/graph.pb")
	for _, c := range []struct{ feeds, fetch, phrase string }{
		{"", "nothing:0", `no node "nothing"`},
		{"", "product", `but it has "layer/product"`},
		{"", "Output", `but it has "output"`},
		{"", "output:1", "has 1 outputs"},
		{"", "x:1", "has 1 outputs"},
		{"", "output:first", `"output:0"`},
		{"", "^nothing", `no node "nothing"`},
		{"", "branch/then:0", "only one branch"},
		{"", "loop/mul:0", "inside a loop"},
		{"", "loop/Less:0", "inside a loop"},
		{"y", "output", `cannot feed "y"`},
		{"x:1", "output", "has 1 outputs"},
		{"x x:0", "output", "fed twice"},
		{"x:int32", "output", "given as int32"},
		{"x:0:float32:1x3", "output", "float32[?,2]"},
		{"layer/product:0:int64", "output", "the graph has float32"},
	} {
		t.Run(c.feeds+" "+c.fetch, func(t *testing.T) {
			_, err := model.Subgraph(t.Context(), strings.Fields(c.feeds), []string{c.fetch})
			wantError(t, err, skerry.ErrInvalidInput, c.phrase)
		})
	}
}
