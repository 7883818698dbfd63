package conformance

import (
	"bytes"
	"encoding/json"
	"flag"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

// A publishedCase is the case.json of a third-party model. docs/testing.md describes its folder.
type publishedCase struct {
	Model, Format string
	Args          []string
	Tolerance     float64
}

func TestCorpus(t *testing.T) {
	corpus := os.Getenv("SKERRY_CORPUS")
	if corpus == "" {
		t.Skip("set SKERRY_CORPUS to a folder of published models")
	}
	paths, _ := filepath.Glob(filepath.Join(corpus, "*", "case.json"))
	if len(paths) == 0 {
		t.Fatalf("there are no cases in %s", corpus)
	}
	for _, path := range paths {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			t.Parallel()
			var c publishedCase
			must(t, json.Unmarshal(readFile(t, path), &c))
			got := c.run(t, filepath.Dir(path))
			for name, want := range readNPZ(t, filepath.Join(filepath.Dir(path), "expected.npz")) {
				if !c.admits(got[name], want) {
					t.Errorf("%s:\n got %.300v\nwant %.300v", name, got[name], want)
				}
			}
		})
	}
}

func (c publishedCase) run(t *testing.T, folder string) skerry.Tensors {
	flags := flag.NewFlagSet("args", flag.ContinueOnError)
	name, tags, fetches := flags.String("signature", "", ""), flags.String("tags", "", ""), flags.String("fetch", "", "")
	must(t, flags.Parse(c.Args))
	list := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) }

	model, err := skerry.Open(t.Context(), filepath.Join(folder, c.Model), skerry.Tags(list(*tags)...), verifyPasses)
	must(t, err)
	defer model.Close()
	inputs := readNPZ(t, filepath.Join(folder, "inputs.npz"))
	var entry *skerry.Signature
	if c.Format == "graphdef" {
		entry, err = model.Subgraph(t.Context(), slices.Sorted(maps.Keys(inputs)), list(*fetches))
	} else {
		entry, err = model.Signature(t.Context(), *name)
	}
	must(t, err)
	outputs, err := entry.Run(t.Context(), inputs)
	must(t, err)
	if warnings := model.Warnings(); len(warnings) > 0 {
		t.Errorf("the run took fallbacks: %q", warnings)
	}
	return outputs
}

// admits applies the corpus's rule. A tolerance is a share of the largest float or, from 1 up, steps of a quantized integer.
func (c publishedCase) admits(got, want *tensor.Tensor) bool {
	dtype := want.DType()
	switch {
	case dtype.IsInteger() && dtype.Size() <= 2 && c.Tolerance >= 1:
		return difference(got, want, c.Tolerance) == ""
	case !dtype.IsFloat() && !dtype.IsComplex() || !sameType(got, want):
		return difference(got, want, 0) == ""
	}
	largest := 1e-6
	for _, w := range reals(want) {
		if isFinite(w) {
			largest = max(largest, math.Abs(w))
		}
	}
	return slices.EqualFunc(reals(got), reals(want), func(g, w float64) bool {
		return g == w || math.IsNaN(g) && math.IsNaN(w) || math.Abs(g-w) <= c.Tolerance*largest
	})
}

func readNPZ(t *testing.T, path string) skerry.Tensors {
	data := readFile(t, path)
	tensors, err := tensor.ReadNPZ(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	return tensors
}

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
