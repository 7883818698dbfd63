package graph

import "github.com/skerry-ml/skerry/internal/ir"

// lastAmbiguousProducer is the last version of the format that wrote an unknown shape as it did a scalar's.
const lastAmbiguousProducer = 21

// IsPlaceholder reports whether n must be fed.
func IsPlaceholder(n *Node) bool { return n.Op == "Placeholder" || n.Op == "PlaceholderV2" }

// Type returns what the graph declares of o: its dtype if the op is known, and a placeholder's shape.
func (o Output) Type() (OutputType, error) {
	n := o.Node
	attrs, err := n.Attrs()
	if err != nil || n.Signature() == nil {
		return OutputType{Type: ir.Unranked(0)}, err
	}
	types := n.OutputTypes(attrs)
	if o.Index >= len(types) {
		return OutputType{}, o.Missing(len(types))
	}
	t := types[o.Index]
	if IsPlaceholder(n) || n.Op == "PlaceholderWithDefault" {
		shape := attrs.Types("shape")[0]
		if shape.Rank() != 0 || n.Op != "Placeholder" || n.Graph.Library.Producer > lastAmbiguousProducer {
			t.Type = shape.WithDType(t.DType).WithKind(t.Kind)
		}
	}
	return t, nil
}
