package tf

import (
	"slices"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
)

// tableInitializer is the node that tf.tables_initializer makes, and that freezing tools keep.
const tableInitializer = "init_all_tables"

// OpenGraph opens a GraphDef in binary form. The files that it names are looked for in dir.
func OpenGraph(dir *folder.Folder, file folder.File, options Options) (format.Source, error) {
	g, err := graph.Decode(file, file.Bytes, nil)
	if err != nil {
		return nil, err
	}
	if len(g.Nodes) == 0 {
		return nil, file.Damaged("it holds no nodes")
	}
	s := newSource("graphdef", dir, g, options)
	s.keepNamed(g)
	s.signatures = sync.OnceValue(s.impliedSignature)
	if n, err := g.Node(tableInitializer); err == nil {
		s.initOps = append(s.initOps, n)
	}
	return s, nil
}

// IsGraph reports whether data begins as a GraphDef in binary form does.
func IsGraph(data []byte) bool {
	number, kind, _ := protowire.ConsumeTag(data)
	return kind == protowire.BytesType && (number == pb.GraphNode || number == pb.GraphLibrary || number == pb.GraphVersions)
}

// impliedSignature takes a graph's placeholders, and returns the tensors that nothing uses.
func (s *source) impliedSignature() []signature {
	implied := signature{Signature: format.Signature{Name: defaultSignature}}
	for _, n := range sinks(s.graph) {
		for _, output := range resultsOf(n) {
			t, _ := output.Type() // The import reports a failure.
			implied.Outputs = append(implied.Outputs, format.Port{Name: output.String(), Type: t.Type})
			implied.fetches = append(implied.fetches, output.String())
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

// resultsOf returns the outputs of a sink that can be meant as results. Every tf.cond leaves a
// Switch unused, every variable a read and an assignment, and every saver a file's name.
func resultsOf(n *graph.Node) (results []graph.Output) {
	switch origin := (graph.Output{Node: n}).Origin().Node; origin.Op {
	case "Switch", "RefSwitch", "_SwitchN", "Const", "PlaceholderWithDefault", "Variable", "VariableV2", "ReadVariableOp", "VarIsInitializedOp":
		return nil
	case "Merge", "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3":
		return []graph.Output{{Node: n}}
	}
	attrs, err := n.Attrs()
	if err != nil || n.Signature() == nil {
		return []graph.Output{{Node: n}}
	}
	for i, t := range n.OutputTypes(attrs) {
		if t.Kind == ir.Tensor && !t.IsRef {
			results = append(results, graph.Output{Node: n, Index: i})
		}
	}
	return results
}
