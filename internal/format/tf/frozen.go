package tf

import (
	"context"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// tableInitializer is the node that tf.tables_initializer makes, and that freezing tools keep.
const tableInitializer = "init_all_tables"

// OpenGraph opens a GraphDef in binary form. The files that it names are looked for in dir.
func OpenGraph(ctx context.Context, dir *folder.Folder, file folder.File, custom translate.Table) (format.Source, error) {
	g, err := graph.Decode(file, file.Bytes, nil)
	if err != nil {
		return nil, err
	}
	if len(g.Nodes) == 0 {
		return nil, file.Damaged("it holds no nodes")
	}
	s := newSource("graphdef", dir, g, custom)
	s.keepNamed(ctx, g)
	s.signatures = s.impliedSignature(ctx)
	if n, err := g.Node(tableInitializer); err == nil {
		s.initOps = append(s.initOps, n)
	}
	return s, ctx.Err()
}

// IsGraph reports whether data begins as a GraphDef in binary form does.
func IsGraph(data []byte) bool {
	number, kind, _ := protowire.ConsumeTag(data)
	return kind == protowire.BytesType && (number == pb.GraphNode || number == pb.GraphLibrary || number == pb.GraphVersions)
}

// impliedSignature takes a graph's placeholders, and returns the tensors that nothing uses.
// It stops early if ctx ends.
func (s *source) impliedSignature(ctx context.Context) []signature {
	implied := signature{Signature: format.Signature{Name: defaultSignature}}
	unused := sinks(s.graph)
	if implied.err = checkOutputs(ctx, unused); implied.err != nil {
		return []signature{implied}
	}
	for _, n := range unused {
		for i, t := range resultTypes(n) {
			if ctx.Err() != nil {
				return nil
			}
			if t.Kind == ir.Tensor && !t.IsRef {
				name := graph.Output{Node: n, Index: i}.String()
				implied.Outputs, implied.fetches = append(implied.Outputs, format.Port{Name: name, Type: t.Type}), append(implied.fetches, name)
			}
		}
	}
	if len(implied.Outputs) == 0 {
		return nil
	}
	request, err := s.subgraph(nil, implied.fetches)
	for _, input := range request.Inputs {
		implied.Inputs = append(implied.Inputs, format.Port{Name: input.Name, Type: input.Type, Aliases: []string{input.Tensor.Node.Name}})
		implied.feeds = append(implied.feeds, input.Name)
	}
	implied.err = err
	return []signature{implied}
}

// checkOutputs fails if nodes have too many outputs to list. A few bytes can ask for thousands.
func checkOutputs(ctx context.Context, nodes []*graph.Node) error {
	count := 0
	for i := 0; i < len(nodes) && ctx.Err() == nil; i++ {
		attrs, _ := nodes[i].Attrs() // The import reports a failure.
		if count += graph.CountAll(nodes[i].Signature().GetOutputArg(), attrs); count > limits.Nodes {
			return limits.ErrNodes
		}
	}
	return ctx.Err()
}

// sinks returns the nodes that have inputs and that no other node depends on.
func sinks(g *graph.Graph) []*graph.Node {
	needed := make([]bool, len(g.Nodes))
	for _, n := range g.Nodes {
		for _, earlier := range graph.Needs[bool](n, nil) {
			needed[earlier.Position] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(g.Nodes), func(n *graph.Node) bool { return needed[n.Position] || len(n.Inputs) == 0 })
}

// resultTypes returns the types of a sink's outputs, as far as those can be meant as results. Every tf.cond
// leaves a Switch unused, every variable a read and an assignment, and every saver a file's name.
func resultTypes(n *graph.Node) []graph.OutputType {
	switch origin := (graph.Output{Node: n}).Origin().Node; origin.Op {
	case "Switch", "RefSwitch", "_SwitchN", "Const", "PlaceholderWithDefault", "Variable", "VariableV2", "ReadVariableOp", "VarIsInitializedOp":
		return nil
	case "Merge", "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3":
		first, _ := graph.Output{Node: n}.Type() // The import reports a failure.
		return []graph.OutputType{{Type: first.Type}}
	}
	attrs, err := n.Attrs()
	if err != nil || n.Signature() == nil {
		return []graph.OutputType{{Type: ir.Unranked(0)}}
	}
	return n.OutputTypes(attrs)
}
