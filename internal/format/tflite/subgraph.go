package tflite

import (
	"context"
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
)

// A subgraph is one of the file's, with what all imports share about each of its tensors.
type subgraph struct {
	*schema.Subgraph
	index     int
	names     []string // No two are equal.
	types     []ir.Type
	constants []*ir.Constant // A variable's is its first value. Nil for what flows.
}

func (s *source) newSubgraph(ctx context.Context, decoded *schema.Subgraph, index int, statesRanks bool) (*subgraph, error) {
	g := &subgraph{Subgraph: decoded, index: index, names: uniqueNames(decoded)}
	for i := range g.Tensors {
		if err := ctx.Err(); err != nil { // Tensors that share a buffer may each take a copy.
			return nil, err
		}
		t := &g.Tensors[i]
		file, err := s.locate(t)
		var c *ir.Constant
		if err == nil {
			c, err = constantOf(file, t)
		}
		if err != nil {
			return nil, fmt.Errorf("tensor %q: %w", g.names[i], err)
		}
		g.constants, g.types = append(g.constants, c), append(g.types, typeOf(t, c, statesRanks))
	}
	return g, nil
}

// uniqueNames gives a tensor its index where its name is missing or taken. Ports choose first.
func uniqueNames(g *schema.Subgraph) []string {
	names, taken := make([]string, len(g.Tensors)), map[string]bool{"": true}
	name := func(i int) {
		if names[i] != "" {
			return
		}
		for names[i] = g.Tensors[i].Name; taken[names[i]]; {
			names[i] += fmt.Sprint("#", i)
		}
		taken[names[i]] = true
	}
	for _, i := range slices.Concat(g.Inputs, g.Outputs) {
		name(i)
	}
	for i := range names {
		name(i)
	}
	return names
}

func typeOf(t *schema.Tensor, c *ir.Constant, statesRanks bool) ir.Type {
	typ := ir.Type{Kind: t.Element.Kind, DType: t.Element.DType}
	shape := t.Shape
	if len(t.Signature) > 0 {
		shape = t.Signature
	}
	switch {
	case c != nil:
		typ.Dims = c.Type.Dims
	case typ.Kind != ir.Tensor, len(shape) == 0 && statesRanks && !t.HasRank:
		typ.Unranked = true
	default:
		typ.Dims = ir.Sizes(shape...)
		for axis, size := range shape {
			if size < 0 {
				typ.Dims[axis] = ir.Unknown
			}
		}
	}
	// Old converters give indices a scale of zero, and no kernel reads the scale of a bias.
	if q := t.Quant; q != nil && (c != nil && typ.DType.Size() <= 2 || c == nil && slices.Max(q.Scales) > 0) {
		typ.Quant = q
	}
	return typ
}

// ports describes tensors. A signature's keys for them are their aliases.
func (g *subgraph) ports(tensors []int, keys []schema.NamedTensor) []format.Port {
	ports, position, taken := make([]format.Port, len(tensors)), map[int]*format.Port{}, map[string]bool{}
	for i, t := range tensors {
		ports[i] = format.Port{Name: g.names[t], Type: g.types[t]}
		position[t], taken[g.names[t]] = &ports[i], true
	}
	for _, key := range keys {
		if port := position[key.Tensor]; port != nil && !taken[key.Key] {
			port.Aliases, taken[key.Key] = append(port.Aliases, key.Key), true
		}
	}
	return ports
}

func (g *subgraph) find(name string) (int, error) {
	i := slices.Index(g.names, name)
	if i < 0 {
		return 0, fault.Invalid("the model's first subgraph has no tensor %q", name)
	}
	return i, nil
}

func (g *subgraph) allOperators() []int { return intmath.Series(0, len(g.Operators)) }

// neededFor returns the operators that lead from the fed tensors to the fetched, and the subgraph's
// other inputs that those reach.
func (g *subgraph) neededFor(fetched, fed []int) (operators, inputs []int) {
	needed := map[int]bool{}
	need := func(tensors []int) {
		for _, t := range tensors {
			needed[t] = !slices.Contains(fed, t)
		}
	}
	need(fetched)
	for i, op := range slices.Backward(g.Operators) {
		if slices.ContainsFunc(op.Outputs, func(t int) bool { return needed[t] }) {
			operators = append(operators, i)
			need(op.Inputs)
		}
	}
	slices.Reverse(operators)
	return operators, slices.DeleteFunc(distinct(g.Inputs), func(t int) bool { return !needed[t] })
}
