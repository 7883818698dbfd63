package translate

import "github.com/skerry-ml/skerry/internal/ir"

func basicOps() Table {
	return Table{
		"Const":                  one(constant),
		"DeepCopy":               forward,
		"GuaranteeConst":         forward,
		"IdentityN":              forward,
		"NoOp":                   forward,
		"PreventGradient":        forward,
		"PlaceholderWithDefault": forward,
		"Snapshot":               forward,
		"StopGradient":           forward,
	}
}

func forward(n *Node) []*ir.Value { return n.Inputs }

func constant(n *Node) *ir.Value { return n.Constant(n.Attrs.Constant("value")) }
