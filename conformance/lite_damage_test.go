package conformance

import (
	"bytes"
	"fmt"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
)

// TestFaultyLiteOperators gives an operator each fault that it can have in one of its tensors. Importing it may
// fail, but must not panic. It goes below the public API, which would recover.
func TestFaultyLiteOperators(t *testing.T) {
	seen, refused, total := map[string]bool{}, 0, 0
	for _, c := range liteCases(t) {
		model, err := schema.Decode(c.files[c.Models[0]].Data)
		if err != nil || len(model.Subgraphs) == 0 || len(model.Subgraphs[0].Operators) != 1 {
			continue
		}
		g := &model.Subgraphs[0]
		if form := formOf(g); !seen[form] {
			seen[form] = true
			withEachFault(g, func(fault string) {
				var file bytes.Buffer
				must(t, schema.Encode(&file, model))
				if total++; importDamaged(t, c.name+" with "+fault, file.Bytes()) != nil {
					refused++
				}
			})
		}
	}
	if refused == 0 || refused == total {
		t.Errorf("%d of %d faulty files were refused, but some faults are harmless and some are not", refused, total)
	}
}

// formOf is the same for graphs whose operators take one path through their translation, more or less.
func formOf(g *schema.Subgraph) string {
	form := fmt.Sprint(g.Operators[0].OpCode)
	for _, t := range g.Tensors {
		form += fmt.Sprint(t.Element, t.Quant != nil && len(t.Quant.Scales) > 1, t.Data != nil)
	}
	return form
}

func withEachFault(g *schema.Subgraph, try func(fault string)) {
	op := &g.Operators[0]
	for i := range op.Outputs {
		while(&op.Outputs, op.Outputs[:i], func() { try(fmt.Sprint(i, " outputs")) })
	}
	for i := range op.Inputs {
		while(&op.Inputs, op.Inputs[:i], func() { try(fmt.Sprint(i, " inputs")) })
		while(&op.Inputs[i], schema.Absent, func() { try(fmt.Sprint("no input ", i)) })
	}
	for i := range g.Tensors {
		t, count := &g.Tensors[i], 1
		for _, size := range t.Shape {
			count *= size
		}
		quantized := &ir.Quantization{Scales: []float32{1}, ZeroPoints: []int{0}}
		if t.Quant != nil {
			quantized = nil
		}
		while(&t.Quant, quantized, func() { try(fmt.Sprint("other quantization of tensor ", i)) })
		for _, shape := range [][]int{nil, {count}, append(slices.Clone(t.Shape), 1)} {
			while(&t.Signature, nil, func() { while(&t.Shape, shape, func() { try(fmt.Sprint("tensor ", i, " of shape ", shape)) }) })
		}
	}
}

// while gives a field another value for as long as do takes.
func while[T any](field *T, value T, do func()) {
	old := *field
	*field = value
	do()
	*field = old
}

func importDamaged(t *testing.T, name string, data []byte) error {
	defer func() {
		if failure := recover(); failure != nil {
			t.Errorf("%s: %v\n%s", name, failure, debug.Stack())
		}
	}()
	source, err := open.Bytes(data, open.Options{})
	if err != nil {
		return err
	}
	defer source.Close()
	if _, err = source.ImportInit(t.Context()); err == nil {
		_, err = source.Import(t.Context(), "")
	}
	return err
}
