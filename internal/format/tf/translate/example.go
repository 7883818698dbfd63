package translate

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// The versions of these ops differ in where they keep the keys, and in which outputs they have.
func exampleOps() Table {
	return Table{
		"ParseExample":               func(n *Node) []*ir.Value { return parseFeatures(n, n.EnsureRank(n.In(0), 1), "") },
		"ParseExampleV2":             func(n *Node) []*ir.Value { return parseFeatures(n, n.In(0), "") },
		"ParseSingleExample":         func(n *Node) []*ir.Value { return parseFeatures(n, n.EnsureRank(n.In(0), 0), "") },
		"ParseSequenceExample":       func(n *Node) []*ir.Value { return parseSequences(n, n.In(0)) },
		"ParseSequenceExampleV2":     func(n *Node) []*ir.Value { return parseSequences(n, n.In(0)) },
		"ParseSingleSequenceExample": parseSingleSequence,
	}
}

// A featureGroup is the features of one layout that a node asks for.
type featureGroup struct {
	layout  string
	types   []ir.Type
	results int       // For each feature.
	splits  []ir.Type // For each ragged feature, the dtype of its row splits.
}

// featureGroups returns the groups in the order of TensorFlow's outputs. Their attributes and inputs share a prefix.
func featureGroups(n *Node, prefix, denseTypes string) [3]featureGroup {
	dense, shapes := slices.Clone(n.Attrs.Types(denseTypes)), n.Attrs.Types(prefix+"dense_shapes")
	if len(dense) != len(shapes) {
		n.Invalid("it has %d dense features, but %d shapes", len(dense), len(shapes))
		dense = nil
	}
	for i, t := range dense {
		dense[i] = shapes[i].WithDType(t.DType)
	}
	return [...]featureGroup{
		{layout: ops.SparseLayout, types: n.Attrs.Types(prefix + "sparse_types"), results: 3},
		{layout: ops.DenseLayout, types: dense, results: 1},
		{layout: ops.RaggedLayout, types: n.Attrs.Types(prefix + "ragged_value_types"), results: 2, splits: n.Attrs.Types(prefix + "ragged_split_types")},
	}
}

// namedStrings returns as one vector the strings that an attribute or any number of inputs hold.
func namedStrings(n *Node, name string) *ir.Value {
	parts := []*ir.Value{n.Tensor(tensor.Of(n.Attrs.Texts(name)))}
	for _, input := range n.InputList(name) {
		parts = append(parts, n.Flatten(input))
	}
	return n.Concat(0, parts...)
}

// parseGroups adds an op that reads the groups, and orders its results as TensorFlow does: in each group,
// the first result of every feature, then the second, and so on.
func parseGroups(n *Node, code ir.Opcode, prefix string, groups [3]featureGroup, examples *ir.Value, more ...*ir.Value) (outputs []*ir.Value) {
	var layouts []string
	var types []ir.Type
	var keys []*ir.Value
	count := 0
	for _, g := range groups {
		layouts, types = append(layouts, slices.Repeat([]string{g.layout}, len(g.types))...), append(types, g.types...)
		keys = append(keys, n.EnsureShape(namedStrings(n, prefix+g.layout+"_keys"), ir.Static(tensor.String, len(g.types))))
		count += g.results * len(g.types)
	}
	results := n.OpN(count, code, ir.Attrs{"layouts": layouts, "types": types}, append([]*ir.Value{examples, n.Concat(0, keys...)}, more...)...)
	for _, g := range groups {
		for part := range g.results {
			for feature := range g.types {
				result := results[feature*g.results+part]
				if part > 0 && feature < len(g.splits) {
					result = n.Cast(result, g.splits[feature].DType)
				}
				outputs = append(outputs, result)
			}
		}
		results = results[g.results*len(g.types):]
	}
	return outputs
}

func parseFeatures(n *Node, examples *ir.Value, prefix string) []*ir.Value {
	groups := featureGroups(n, prefix, "T"+prefix+"dense")
	return parseGroups(n, ops.ParseExample, prefix, groups, examples, n.InputList(prefix+"dense_defaults")...)
}

func parseSequences(n *Node, examples *ir.Value) []*ir.Value {
	const prefix = "feature_list_"
	groups := featureGroups(n, prefix, prefix+"dense_types")
	groups[1].results++ // The lengths.
	groups[2].results++ // The splits of the steps.
	always := func(g featureGroup) *ir.Value { return n.Tensor(tensor.Of(slices.Repeat([]bool{true}, len(g.types)))) }
	optional := n.Concat(0, always(groups[0]), optionalLists(n), always(groups[2]))
	return append(parseFeatures(n, examples, "context_"), parseGroups(n, ops.ParseSequence, prefix, groups, examples, optional)...)
}

// optionalLists returns whether each dense feature list may be absent. Older ops list the keys of those that may.
func optionalLists(n *Node) *ir.Value {
	const name = "feature_list_dense_missing_assumed_empty"
	if flags := n.Input(name); flags != nil && flags.Type.DType == tensor.Bool {
		return n.Flatten(flags)
	}
	matches := n.Equal(n.ExpandDims(namedStrings(n, "feature_list_dense_keys"), 1), namedStrings(n, name))
	return n.Reduce(ops.ReduceMax, matches, n.Int(1), false)
}

func parseSingleSequence(n *Node) []*ir.Value {
	outputs := parseSequences(n, n.EnsureRank(n.In(0), 0))
	return outputs[:min(len(outputs), len(n.Outputs))] // It lacks the lengths, which come last.
}
