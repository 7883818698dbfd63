package tflite

import (
	"fmt"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
)

// An Outline is a subgraph as LiteRT's interpreter shows it, with tensors that go by their indices.
type Outline struct {
	*schema.Subgraph
	Entry                     format.Signature // One that runs it.
	EntryInputs, EntryOutputs []int            // The tensors behind that entry's ports.
	Constants                 []*ir.Constant   // For each tensor, or nil. A variable's is its first value.
	Variables                 map[int]string   // The resource that holds each variable tensor.
}

// Outlines returns the subgraphs that can be run, by index, and the signatures as the file lists
// them. Both are nil unless this package opened the source.
func Outlines(opened format.Source) (map[int]Outline, []schema.Signature) {
	s, ok := opened.(*source)
	if !ok {
		return nil, nil
	}
	outlines := map[int]Outline{}
	for _, e := range s.entries {
		if _, done := outlines[e.graph.index]; !done {
			outlines[e.graph.index] = Outline{e.graph.Subgraph, e.Signature, e.inputs, e.outputs, e.graph.constants, e.graph.variables()}
		}
	}
	return outlines, s.model.Signatures
}

func (g *subgraph) variables() map[int]string {
	names := map[int]string{}
	for t := range g.Tensors {
		if g.Tensors[t].IsVariable && g.constants[t] != nil {
			names[t] = g.variableName(t)
		}
	}
	return names
}

func (g *subgraph) variableName(t int) string {
	return fmt.Sprintf("subgraph:%d/%s", g.index, g.names[t])
}
