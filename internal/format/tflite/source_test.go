package tflite_test

import (
	"errors"
	"math"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/ir"
)

// sample returns one of the files that conformance/lite_samples.py writes.
func sample(t *testing.T, name string) []byte {
	data, err := os.ReadFile("testdata/" + name + ".tflite")
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func importBytes(t *testing.T, data []byte, options open.Options) error {
	source, err := open.Bytes(data, options)
	if err == nil {
		_, err = source.Import(t.Context(), "")
	}
	return err
}

func openSample(t *testing.T, name string) format.Source {
	source, err := open.Bytes(sample(t, name), open.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return source
}

func TestRefusalsNameTheirCause(t *testing.T) {
	for name, want := range map[string]struct {
		kind error
		text string
	}{
		"accelerated":       {fault.ErrUnsupported, "compiled for a Coral Edge TPU"},
		"custom":            {fault.ErrUnsupported, `"Gain" at node "t1": it is a custom op`},
		"external":          {fault.ErrCorrupt, "needs the file external.bin"},
		"external_outside":  {fault.ErrUnsupported, "lies outside the model's folder"},
		"external_packed":   {fault.ErrUnsupported, "packed for an accelerator"},
		"external_unlisted": {fault.ErrCorrupt, "external buffer 1, which it lacks"},
		"newer_format":      {fault.ErrUnsupported, "version 4 of the .tflite format"},
		"newer_op":          {fault.ErrUnsupported, `"builtin 999" at node "t1": it is newer than this release`},
		"newer_type":        {fault.ErrUnsupported, `tensor "t0" holds elements of type 99`},
		"newer_version":     {fault.ErrUnsupported, "its version 9 is newer than the 3 that Skerry knows"},
		"bad_index":         {fault.ErrCorrupt, "it refers to tensor 7, but has 2"},
		"out_of_order":      {fault.ErrCorrupt, "is used before anything gives it a value"},
		"recursive":         {fault.ErrCorrupt, "subgraph 1 calls itself"},
		"short_buffer":      {fault.ErrCorrupt, "8 bytes do not make a tensor of type float32[3]"},
		"huge_state":        {fault.ErrLimit, "1073741824 elements"},
	} {
		if err := importBytes(t, sample(t, name), open.Options{}); !errors.Is(err, want.kind) || !strings.Contains(err.Error(), want.text) {
			t.Errorf("%s: got %v, want %v with %q", name, err, want.kind, want.text)
		}
	}
}

func TestImpossibleCountsOfTensors(t *testing.T) {
	for count, want := range map[int]error{1: nil, -2: fault.ErrCorrupt, math.MaxInt32: fault.ErrLimit} {
		x, y := &graph.Tensor{Name: "x", Shape: []int{1}}, &graph.Tensor{Name: "y"}
		g := &graph.Subgraph{Inputs: []*graph.Tensor{x}, Outputs: []*graph.Tensor{y}}
		g.Add("PACK", ir.Attrs{"values_count": count}, g.Inputs, y)
		data, err := (&graph.Model{Subgraphs: []*graph.Subgraph{g}}).Bytes()
		if err != nil {
			t.Fatal(err)
		}
		if err := importBytes(t, data, open.Options{}); !errors.Is(err, want) {
			t.Errorf("packing %d gives %v, not %v", count, err, want)
		}
	}
}

func TestAllUnsupportedOpsAreListed(t *testing.T) {
	err := importBytes(t, sample(t, "unsupported"), open.Options{})
	listed, _ := errors.AsType[format.UnsupportedOps](err)
	var names []string
	for _, op := range listed {
		names = append(names, op.Name)
	}
	if !slices.Equal(names, []string{"STABLEHLO_CBRT", "Mystery", "FlexPyFunc"}) || len(listed[0].Nodes) != 2 || !strings.Contains(listed[2].Reason, "Python") {
		t.Errorf("got %v", err)
	}
}

func TestCutFilesAreDamaged(t *testing.T) {
	data := sample(t, "newer_version")
	for size := 8; size < len(data)-4; size++ { // The end is padding.
		if err := importBytes(t, data[:size], open.Options{}); !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), "damaged or cut short") {
			t.Fatalf("%d of %d bytes: got %v", size, len(data), err)
		}
	}
}

func TestSuppliedOpGetsItsOptions(t *testing.T) {
	var got ir.Attrs
	custom := translate.Table{"Gain": func(n *translate.Node) []*ir.Value {
		got = n.Attrs
		return n.Inputs
	}}
	err := importBytes(t, sample(t, "custom"), open.Options{Custom: custom})
	if want := (ir.Attrs{"by": 2.5, "axes": []int{1, 300}, "mode": "up", "on": true}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v (error %v), want %v", got, err, want)
	}
}

func TestDetails(t *testing.T) {
	details := openSample(t, "described").(format.Describer).Details()
	var facts []string
	for _, fact := range details.Metadata {
		facts = append(facts, fact.Name+": "+fact.Value)
	}
	want := []string{
		"written by: A sample.", "min_runtime_version: 1.5.0", "name: Seabirds", "license: CC0",
		"normalization of t0: mean [127.5], std [64]", "CONVERSION_METADATA: 3 bytes",
	}
	if !slices.Equal(facts, want) || !slices.Equal(details.Files, []format.PackedFile{{Name: "labels.txt", Bytes: 12}}) {
		t.Errorf("got %q and %v", facts, details.Files)
	}
}

func TestFeedsAndFetchesCutTheGraph(t *testing.T) {
	source := openSample(t, "described") // It is t0, ABS, t2, NEG, t3, SQUARE, t1.
	for _, c := range []struct{ feed, fetch, input, ops string }{
		{"", "t2", "t0", "abs"},
		{"t2", "t3", "t2", "neg"},
	} {
		var feeds []format.Feed
		if c.feed != "" {
			feeds = []format.Feed{{Name: c.feed, Type: ir.Unranked(0)}}
		}
		module, err := source.ImportSubgraph(t.Context(), feeds, []string{c.fetch})
		if err != nil {
			t.Fatal(err)
		}
		if f := module.Entry(); !slices.Equal(f.Inputs, []string{c.input}) || len(f.Body.Ops) != 1 || string(f.Body.Ops[0].Code) != c.ops {
			t.Errorf("from %q to %q: got %v", c.feed, c.fetch, module)
		}
	}
	if _, err := source.ImportSubgraph(t.Context(), nil, []string{"t9"}); !errors.Is(err, fault.ErrInvalidInput) {
		t.Errorf("fetching an unknown tensor: got %v", err)
	}
}
