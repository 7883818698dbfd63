package tflite

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/tensor"
)

// A sketcher draws the subgraph of one entry point, with those that it calls as regions.
type sketcher struct {
	*importer
	drawn int
}

// Sketch implements format.Sketcher.
func (s *source) Sketch(ctx context.Context, name string) (*ir.Module, error) {
	e, err := s.entry(name)
	if err != nil {
		return nil, err
	}
	return s.sketch(ctx, e, e.graph.allOperators())
}

// SketchSubgraph implements format.Sketcher.
func (s *source) SketchSubgraph(ctx context.Context, feeds []format.Feed, fetches []string) (*ir.Module, error) {
	e, operators, err := s.between(feeds, fetches)
	if err != nil {
		return nil, err
	}
	return s.sketch(ctx, e, operators)
}

func (s *source) sketch(ctx context.Context, e entry, operators []int) (*ir.Module, error) {
	f := &ir.Func{Name: "main"}
	for _, port := range e.Inputs {
		f.Inputs = append(f.Inputs, port.Name)
	}
	for _, port := range e.Outputs {
		f.Outputs = append(f.Outputs, port.Name)
	}
	var err error
	f.Body, err = (&sketcher{importer: newImporter(memory.Watch(ctx), s)}).region(e.graph, operators, e.inputs, e.outputs, 0)
	return &ir.Module{Funcs: []*ir.Func{f}}, err
}

func (s *sketcher) region(g *subgraph, operators, inputs, outputs []int, depth int) (*ir.Region, error) {
	r, values := &ir.Region{}, map[int]*ir.Value{}
	for _, t := range inputs {
		values[t] = r.AddParam(g.types[t])
	}
	valuesOf := func(tensors []int) (found []*ir.Value) {
		for _, t := range tensors {
			if t == schema.Absent {
				continue
			}
			if values[t] == nil {
				stored := &ir.Op{Code: "tensor", Source: g.names[t], Attrs: ir.Attrs{"value": g.constants[t]}}
				r.Ops, values[t] = append(r.Ops, stored), stored.AddResult(g.types[t])
			}
			found = append(found, values[t])
		}
		return found
	}
	for _, i := range operators {
		operator := g.Operators[i]
		op := &ir.Op{Code: ir.Opcode(nameOf(operator.OpCode)), Args: valuesOf(operator.Inputs), Attrs: spelled(operator.Options), Source: fmt.Sprint("operator ", i)}
		for _, t := range operator.Outputs {
			values[t] = op.AddResult(g.types[t])
		}
		if len(operator.Outputs) > 0 {
			op.Source = g.names[operator.Outputs[0]]
		}
		if err := s.nest(op, depth); err != nil {
			return nil, err
		}
		r.Ops = append(r.Ops, op)
	}
	r.Results = valuesOf(outputs)
	return r, nil
}

// optionNames are the schema's names for the values of the commonest options.
var optionNames = map[string][]string{
	"padding": {schema.PaddingSame: "SAME", schema.PaddingValid: "VALID"},
	"fused_activation_function": {
		schema.NoActivation: "NONE", schema.Relu: "RELU", schema.ReluN1To1: "RELU_N1_TO_1",
		schema.Relu6: "RELU6", schema.Tanh: "TANH", schema.SignBit: "SIGN_BIT",
	},
}

// spelled returns options as people read them.
func spelled(options ir.Attrs) ir.Attrs {
	options = maps.Clone(options)
	for option, names := range optionNames {
		if number, ok := options[option].(int); ok && number >= 0 && number < len(names) {
			options[option] = names[number]
		}
	}
	if options["quantized_bias_type"] == tensor.Float32 { // The first type stands for none.
		delete(options, "quantized_bias_type")
	}
	return options
}

// nest gives op a region for each subgraph of its control flow.
func (s *sketcher) nest(op *ir.Op, depth int) error {
	called := slices.Clone(op.Attrs.Ints("branch_subgraph_indices"))
	for _, role := range []string{"cond", "body", "then", "else", "decomposition"} {
		if index, ok := op.Attrs[role+"_subgraph_index"].(int); ok {
			called = append(called, index)
		}
	}
	s.drawn += 1 + len(called)
	if err := format.CheckSketch(s.ctx, s.drawn, depth); err != nil {
		return err
	}
	for _, index := range called {
		g, err := s.subgraph(index)
		if err = cmp.Or(err, s.ctx.Err()); err != nil {
			return err
		}
		nested, err := s.region(g, g.allOperators(), g.Inputs, g.Outputs, depth+1)
		if err != nil {
			return err
		}
		op.Regions = append(op.Regions, nested)
	}
	return nil
}
