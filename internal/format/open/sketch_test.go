package open_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/ir"
)

// sketchOf returns the default signature, or else what the fetches need.
func sketchOf(t *testing.T, path string, fetches ...string) *ir.Region {
	t.Helper()
	source := must(open.Path(path, open.Options{}))(t)
	t.Cleanup(func() { source.Close() })
	if len(fetches) > 0 {
		return must(source.(format.Sketcher).SketchSubgraph(t.Context(), nil, fetches))(t).Entry().Body
	}
	return must(source.(format.Sketcher).Sketch(t.Context(), ""))(t).Entry().Body
}

func firstOp(t *testing.T, r *ir.Region, code ir.Opcode) *ir.Op {
	t.Helper()
	for op := range r.Walk() {
		if op.Code == code {
			return op
		}
	}
	t.Fatalf("there is no %s among %s", code, codesOf(r))
	return nil
}

func codesOf(r *ir.Region) string {
	var codes []string
	for _, op := range r.Ops {
		if op.Attrs.Constant("value") == nil {
			codes = append(codes, string(op.Code))
		}
	}
	return strings.Join(codes, " ")
}

func TestASketchHasWeightsAtTheirOpsAndTheSavedShapes(t *testing.T) {
	body := sketchOf(t, "../../demo/model")
	conv := firstOp(t, body, "Conv2D")
	filter := conv.Args[1].Def.Attrs.Constant("value")
	if filter == nil || fmt.Sprint(filter.Type, conv.Result().Type) != "float32[3,3,1,16] float32[?,16,16,16]" {
		t.Errorf("got the filter %v and the result %v", filter, conv.Result().Type)
	}
	if codes := codesOf(body); strings.Contains(codes, "ReadVariableOp") || strings.Contains(codes, "PartitionedCall") {
		t.Errorf("got %s", codes)
	}
}

func TestASketchHasOnlyWhatItsFetchesNeed(t *testing.T) {
	for _, c := range []struct{ path, fetch, want string }{
		{"testdata/graph.pb", "after_python", "PyFunc Neg"},
		{"testdata/graph.pb", "^accumulate", "VariableV2 Sum AssignAdd"},
		{"../tflite/testdata/described.tflite", "t3", "ABS NEG"},
	} {
		got := strings.Fields(codesOf(sketchOf(t, c.path, c.fetch)))
		if want := strings.Fields(c.want); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
			t.Errorf("%s: got %s, want %s", c.fetch, got, want)
		}
	}
}

func TestASketchNumbersResultsAsTheFileDoes(t *testing.T) {
	body := sketchOf(t, "testdata/graph.pb", "halves:1")
	if split := firstOp(t, body, "Split"); len(split.Results) != 2 || body.Results[0] != split.Results[1] {
		t.Errorf("got %d results, or the wrong one", len(split.Results))
	}
}

func TestASketchShowsBothKindsOfLoop(t *testing.T) {
	merge := firstOp(t, sketchOf(t, "testdata/graph.pb", "loop/Exit"), "Merge")
	if back := merge.Args[1].Def; back.Code != "NextIteration" || back.Args[0].Def.Code != "Mul" {
		t.Errorf("the loop is closed by %s", back.Code)
	}
	loop := firstOp(t, sketchOf(t, "testdata/refused"), "While")
	if len(loop.Regions) != 2 || !strings.Contains(codesOf(loop.Regions[0]), "Less") || !strings.Contains(codesOf(loop.Regions[1]), "EagerPyFunc") {
		t.Errorf("got %d regions, or the wrong ones", len(loop.Regions))
	}
}
