package fuzz

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	lite "github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/userfile"
)

// importAll opens a file that lies among others, and checks the entry points that it can import.
func importAll(t *testing.T, file []byte, beside fstest.MapFS, fetches ...string) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	beside = maps.Clone(beside)
	beside["model"] = &fstest.MapFile{Data: file}
	source, err := open.FS(beside, "model", open.Options{})
	if !accepted(t, err) {
		return
	}
	t.Cleanup(func() { source.Close() })
	if describer, ok := source.(format.Describer); ok {
		describer.Details()
	}
	check := func(m *ir.Module, err error) {
		if accepted(t, err) && m != nil {
			wantWellFormed(t, m)
		}
	}
	check(source.ImportInit(ctx))
	check(source.ImportSubgraph(ctx, nil, fetches))
	signatures := source.Signatures()
	for _, s := range signatures[:min(len(signatures), 4)] {
		check(source.Import(ctx, s.Name))
	}
}

// wantWellFormed checks what the passes rely on: each value is made before it is used, and constants fit their types.
func wantWellFormed(t *testing.T, m *ir.Module) {
	err := ir.Verify(m, func(op *ir.Op) error {
		for _, attr := range op.Attrs {
			if c, ok := attr.(*ir.Constant); ok && c != nil {
				wantUnfolds(t, c)
			}
		}
		for _, result := range op.Results {
			if result.Constant != nil {
				wantUnfolds(t, result.Constant)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatalf("the import is malformed: %v", err)
	}
}

// FuzzGraph takes a graph or a SavedModel, binary or text, through its import.
func FuzzGraph(f *testing.F) {
	const samples = "internal/format/open/testdata/"
	seeds, beside := recorded("saved_model.pb*", "basics", "control_flow"), filesIn(samples+"scores")
	for _, name := range slices.Sorted(maps.Keys(seeds)) {
		f.Add(seeds[name].Data)
	}
	for _, file := range files(f, samples+"graph.pb*", samples+"*/saved_model.pb", "testdata/*.pbtxt") {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) { importAll(t, file, beside, "branch/Merge", "output", "^step") })
}

// FuzzLite takes a .tflite file through its import and its rewriting, and reads the same bytes as the parts of one.
func FuzzLite(f *testing.F) {
	const samples = "internal/format/tflite/testdata"
	seeds, beside := recorded("*.tflite", "lite_foreign", "lite_mediapipe"), filesIn(samples)
	for _, name := range slices.Sorted(maps.Keys(seeds)) {
		f.Add(seeds[name].Data)
	}
	for _, file := range files(f, samples+"/*.tflite", "internal/format/tflite/schema/testdata/*.tflitemeta") {
		f.Add(file)
	}
	f.Add(must(schema.Decode(beside["custom.tflite"].Data)).Subgraphs[0].Operators[0].CustomOptions)
	f.Fuzz(func(t *testing.T, file []byte) {
		if !schema.Is(file) {
			readParts(t, file)
			return
		}
		importAll(t, file, beside)
		if model, err := lite.Read(file); accepted(t, err) {
			wantWrittenBack(t, model)
		}
	})
}

// wantWrittenBack checks that what is written can be read, and that writing it again changes nothing.
func wantWrittenBack(t *testing.T, model *lite.Model) {
	first, err := model.Bytes()
	if err != nil {
		return
	}
	if model, err = lite.Read(first); err != nil {
		t.Fatalf("what was written cannot be read: %v", err)
	}
	if second, err := model.Bytes(); !bytes.Equal(first, second) {
		t.Fatalf("the second copy differs from the first (error %v)", err)
	}
}

func readParts(t *testing.T, data []byte) {
	_, _ = schema.DecodeFlexMap(data)
	_, _ = schema.DecodeFlexStrings(data)
	if card, err := schema.DecodeCard(data); err == nil {
		first := card.Encode()
		if again, err := schema.DecodeCard(first); err != nil || !bytes.Equal(again.Encode(), first) {
			t.Fatalf("the metadata changes when it is written again (error %v)", err)
		}
	}
}

// printed returns the text of m, or "" if that would be long.
func printed(m *ir.Module) string {
	for _, f := range m.Funcs {
		for op := range f.Body.Walk() {
			isLarge := slices.ContainsFunc(op.Results, func(v *ir.Value) bool { return v.Constant != nil && !isSmall(v.Constant.Type) })
			for _, attr := range op.Attrs {
				c, ok := attr.(*ir.Constant)
				isLarge = isLarge || ok && c != nil && !isSmall(c.Type)
			}
			if isLarge {
				return ""
			}
		}
	}
	var text strings.Builder
	must(0, ir.Print(&text, m, ir.PrintOptions{AllConstants: true}))
	return text.String()
}

// FuzzTextIR parses text IR, infers its types, and prints it. Its seeds have nearly every op.
func FuzzTextIR(f *testing.F) {
	for _, file := range files(f, "internal/passes/testdata/*.txt") {
		for section := range strings.SplitSeq(string(file), "===") {
			_, text, _ := strings.Cut(section, "\n")
			text, _, _ = strings.Cut(text, "-->")
			f.Add("skerry.ir 1\n" + text)
		}
	}
	models, seen := recorded("*.[pt][bf]*", "basics"), map[ir.Opcode]int{}
	for _, name := range slices.Sorted(maps.Keys(models)) {
		if text := textOfNewOps(f, models[name].Data, seen); text != "" {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := ops.Parse(string(userfile.Text([]byte(text))))
		if !accepted(t, err) {
			return
		}
		wantWellFormed(t, m)
		if first := printed(m); first != "" {
			if again, err := ops.Parse(first); err != nil || printed(again) != first {
				t.Fatalf("this does not read back as it is (error %v):\n%s", err, first)
			}
		}
	})
}

// textOfNewOps returns the text IR of a model if it has an op that has been seen less than a few times.
func textOfNewOps(f *testing.F, file []byte, seen map[ir.Opcode]int) string {
	source, err := open.Bytes(file, open.Options{})
	if err != nil {
		return ""
	}
	m, err := source.Import(f.Context(), "")
	if err != nil {
		return ""
	}
	isNew := false
	for op := range m.Entry().Body.Walk() {
		seen[op.Code]++
		isNew = isNew || seen[op.Code] <= 3
	}
	if !isNew {
		return ""
	}
	text := printed(m)
	return text[:min(len(text), maxSeed)]
}
