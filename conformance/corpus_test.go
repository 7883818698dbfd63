package conformance

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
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

	folder, signature string
	tags, fetches     []string
}

func TestCorpus(t *testing.T) {
	for _, c := range readCorpus(t, "SKERRY_CORPUS") {
		t.Run(filepath.Base(c.folder), func(t *testing.T) {
			t.Parallel()
			model, err := c.open(t.Context(), verifyPasses)
			must(t, err)
			defer model.Close()
			must(t, c.check(t.Context(), model, readNPZ(t, filepath.Join(c.folder, "inputs.npz")), readNPZ(t, filepath.Join(c.folder, "expected.npz"))))
			if warnings := model.Warnings(); len(warnings) > 0 {
				t.Errorf("the run took fallbacks: %q", warnings)
			}
		})
	}
}

// readCorpus returns the cases in the folder that an environment variable names.
func readCorpus(t *testing.T, variable string) (cases []publishedCase) {
	corpus := os.Getenv(variable)
	if corpus == "" {
		t.Skipf("set %s to a folder of models", variable)
	}
	paths, _ := filepath.Glob(filepath.Join(corpus, "*", "case.json"))
	if len(paths) == 0 {
		t.Fatalf("there are no cases in %s", corpus)
	}
	for _, path := range paths {
		c := publishedCase{folder: filepath.Dir(path)}
		must(t, json.Unmarshal(readFile(t, path), &c))
		flags := flag.NewFlagSet("args", flag.ContinueOnError)
		signature, tags, fetches := flags.String("signature", "", ""), flags.String("tags", "", ""), flags.String("fetch", "", "")
		must(t, flags.Parse(c.Args))
		list := func(text string) []string { return strings.FieldsFunc(text, func(r rune) bool { return r == ',' }) }
		c.signature, c.tags, c.fetches = *signature, list(*tags), list(*fetches)
		cases = append(cases, c)
	}
	return cases
}

func (c publishedCase) open(ctx context.Context, options ...skerry.Option) (*skerry.Model, error) {
	return skerry.Open(ctx, filepath.Join(c.folder, c.Model), append(options, skerry.Tags(c.tags...))...)
}

func (c publishedCase) entry(ctx context.Context, model session, inputs skerry.Tensors) (*skerry.Signature, error) {
	if c.Format == "graphdef" {
		return model.Subgraph(ctx, slices.Sorted(maps.Keys(inputs)), c.fetches)
	}
	return model.Signature(ctx, c.signature)
}

func (c publishedCase) check(ctx context.Context, model session, inputs, expected skerry.Tensors) error {
	entry, err := c.entry(ctx, model, inputs)
	if err != nil {
		return err
	}
	got, err := entry.Run(ctx, inputs)
	if err != nil {
		return err
	}
	for name, want := range expected {
		if !c.admits(got[name], want) {
			return fmt.Errorf("%s:\n got %.300v\nwant %.300v", name, got[name], want)
		}
	}
	return nil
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
