package tflite

import (
	"errors"
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/format/tflite/builtin"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A scope is one inlining of a subgraph. Each of its values has the quantization that the file
// states for its tensor.
type scope struct {
	*importer
	graph  *subgraph
	region *ir.Region
	values map[int]*ir.Value
	fed    []int // Its inputs, which may be the outputs of operators that run for their other outputs.
}

func (im *importer) newScope(g *subgraph, region *ir.Region) *scope {
	return &scope{importer: im, graph: g, region: region, values: map[int]*ir.Value{}}
}

// run gives the input tensors their values, translates operators, and returns the output tensors' values.
func (s *scope) run(inputs []int, args []*ir.Value, operators, outputs []int) ([]*ir.Value, error) {
	b := &ops.Builder{Region: s.region, Source: s.graph.Name}
	s.fed = inputs
	for i, t := range inputs {
		s.set(b, t, args[i])
	}
	for _, i := range operators {
		if s.operators++; s.operators > limits.Nodes {
			return nil, limits.ErrNodes
		}
		if err := errors.Join(s.ctx.Err(), b.Err()); err != nil {
			return nil, err
		}
		if err := s.operator(i); err != nil {
			return nil, err
		}
	}
	return s.getAll(b, outputs), b.Err()
}

func (s *scope) set(b *ops.Builder, t int, v *ir.Value) {
	switch stated := s.graph.types[t]; {
	case s.graph.Tensors[t].Unreadable != "":
		b.Fail(s.unreadable(t))
	case v.Type.Kind != ir.Tensor:
	case v.Type.DType != stated.DType:
		b.Fail(fault.Invalid("tensor %q is said to hold %v, but is given %v", s.graph.names[t], stated.DType, v.Type.DType))
	default:
		v = b.Relabel(v, stated.Quant)
	}
	s.values[t] = v
}

func (s *scope) unreadable(t int) error {
	return fault.Unsupported("tensor %q %s", s.graph.names[t], s.graph.Tensors[t].Unreadable)
}

func (s *scope) get(b *ops.Builder, t int) *ir.Value {
	switch g := s.graph; {
	case t == schema.Absent:
		return nil
	case s.values[t] != nil:
		return s.values[t]
	case g.Tensors[t].Unreadable != "":
		return b.Fail(s.unreadable(t))
	case g.constants[t] != nil && g.Tensors[t].IsVariable:
		return b.Relabel(b.ReadVariable(s.variable(b, t), g.types[t].DType), g.types[t].Quant)
	case g.constants[t] != nil:
		return b.QuantizedConstant(g.constants[t], g.types[t].Quant)
	case g.types[t].IsStatic() && g.types[t].Count().Is(0): // It has no data to store.
		return b.Relabel(b.Tensor(tensor.Zeros(g.types[t].DType, g.types[t].Shape()...)), g.types[t].Quant)
	}
	return b.Fail(s.file.Damaged("tensor %q is used before anything gives it a value", s.graph.names[t]))
}

func (s *scope) getAll(b *ops.Builder, tensors []int) []*ir.Value {
	values := make([]*ir.Value, len(tensors))
	for i, t := range tensors {
		values[i] = s.get(b, t)
	}
	return values
}

func (s *scope) variable(b *ops.Builder, t int) *ir.Value {
	initial := s.graph.constants[t]
	return b.Variable(s.graph.variableName(t), initial.Type, initial)
}

func (g *subgraph) typesOf(tensors []int) []ir.Type {
	types := make([]ir.Type, len(tensors))
	for i, t := range tensors {
		types[i] = g.types[t]
	}
	return types
}

func (s *scope) operator(index int) error {
	op := &s.graph.Operators[index]
	b := &ops.Builder{Region: s.region, Source: fmt.Sprint("operator ", index)}
	if len(op.Outputs) > 0 {
		b.Source = s.graph.names[op.Outputs[0]]
	}
	n := &builtin.Node{
		Builder: b, Site: site{s, op}, Kind: nameOf(op.OpCode), Version: op.Version, Options: op.Options, CustomOptions: op.CustomOptions,
		Outputs: s.graph.typesOf(op.Outputs), Intermediates: s.graph.typesOf(op.Intermediates), ForGradients: s.forGradients,
	}
	s.translate(n, op)
	switch err := n.Err(); {
	case err == nil:
		return nil
	case errors.Is(err, fault.ErrUnsupported):
		s.refusals.Add(n.Kind, err.Error(), b.Source)
	case errors.Is(err, fault.ErrInvalidInput) && s.refusals.Any(): // A stand-in may be the cause.
	default:
		return (&ir.Op{Code: ir.Opcode(n.Kind), Source: b.Source}).Blame(err)
	}
	for i, t := range op.Outputs {
		s.values[t] = &ir.Value{Type: n.Outputs[i]}
	}
	return nil
}

func (s *scope) translate(n *builtin.Node, op *schema.Operator) {
	translation, err := s.translationOf(op.OpCode)
	if err != nil {
		n.Fail(err)
		return
	}
	n.Inputs = s.getAll(n.Builder, op.Inputs)
	s.bindBlockScales(n, op)
	if n.Err() != nil {
		return
	}
	results := translation.Apply(n)
	if len(results) != len(op.Outputs) {
		n.Invalid("it has %d outputs, not %d", len(op.Outputs), len(results))
	}
	for i := 0; i < len(op.Outputs) && n.Err() == nil; i++ {
		if slices.Contains(s.fed, op.Outputs[i]) {
			continue
		}
		if tap := s.taps[s.graph.names[op.Outputs[i]]]; tap != nil && len(s.calls) == 0 {
			results[i] = tap(n.Builder, results[i])
		}
		s.set(n.Builder, op.Outputs[i], results[i])
	}
}

func (s *scope) bindBlockScales(n *builtin.Node, op *schema.Operator) {
	for i, t := range op.Inputs {
		if t == schema.Absent || s.graph.Tensors[t].Blocks == nil {
			continue
		}
		blocks := s.graph.Tensors[t].Blocks
		if i != 1 || blocks.ZeroPoints != schema.Absent || n.Kind != "FULLY_CONNECTED" && n.Kind != "EMBEDDING_LOOKUP" {
			n.Refuse("tensor %q is quantized by blocks, which LiteRT runs only for weights with no zero points", s.graph.names[t])
		}
		n.BlockScales, n.BlockSize = s.get(n.Builder, blocks.Scales), blocks.Size
	}
}

// A site is an operator, where it is being translated.
type site struct {
	*scope
	op *schema.Operator
}

func (s site) Inline(b *ops.Builder, subgraph int, args []*ir.Value) []*ir.Value {
	if b.Err() != nil {
		return nil
	}
	results, err := s.inline(b.Region, subgraph, args)
	if err != nil {
		b.Fail(err)
	}
	return results
}

func (s site) InputTypes(subgraph int) []ir.Type {
	if g, err := s.subgraph(subgraph); err == nil {
		return g.typesOf(g.Inputs)
	}
	return nil
}

func (s site) Update(b *ops.Builder, input int, value *ir.Value) {
	if b.Err() != nil {
		return
	}
	switch t := s.op.Inputs[input]; {
	case !s.graph.Tensors[t].IsVariable:
		b.Fail(fault.Invalid("its state %q must be a variable tensor", s.graph.names[t]))
	case s.values[t] != nil: // Each run computes it or is given it, so nothing outlasts the run.
		s.set(b, t, value)
	default:
		b.AssignVariable(s.variable(b, t), b.Relabel(value, nil))
	}
}

func (s site) ReadAs() ir.Type {
	for _, op := range s.graph.Operators {
		if nameOf(op.OpCode) == "READ_VARIABLE" && slices.Equal(op.Inputs, s.op.Outputs) && len(op.Outputs) == 1 {
			t := s.graph.types[op.Outputs[0]]
			return t.WithDType(t.DType)
		}
	}
	return ir.Unranked(0)
}

func (s site) TensorFlowTranslation(op string) translate.Func {
	return translate.Choose(op, s.custom, s.forGradients)
}
