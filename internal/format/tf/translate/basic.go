package translate

import (
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// basicOps are constants, checks, and the ops that pass a tensor on unchanged.
func basicOps() Table {
	return Table{
		"Assert":                 assert,
		"Const":                  one(constant),
		"DeepCopy":               forward,
		"EnsureShape":            one(ensureShape),
		"GuaranteeConst":         forward,
		"IdentityN":              forward,
		"NoOp":                   forward,
		"PlaceholderWithDefault": forward,
		"PreventGradient":        forward,
		"Print":                  forward, // Skerry never logs.
		"PrintV2":                forward,
		"Snapshot":               forward,
		"StopGradient":           forward,
		"ToBool":                 one(func(n *Node) *ir.Value { return Truth(n.Builder, n.In(0)) }),
	}
}

func forward(n *Node) []*ir.Value { return n.Inputs[:len(n.Outputs)] }

func constant(n *Node) *ir.Value {
	if list, isList := n.Attrs["value"].(*graph.List); isList {
		return constantList(n, list)
	}
	return n.Constant(n.Attrs.Constant("value"))
}

func ensureShape(n *Node) *ir.Value {
	if n.In(0).Type.Kind != ir.Tensor {
		return n.In(0)
	}
	return n.EnsureShape(n.In(0), n.ShapeAttr("shape", n.In(0).Type.DType))
}

func assert(n *Node) []*ir.Value {
	failure := n.Nested(nil, func(b *ops.Builder, _ []*ir.Value) []*ir.Value {
		return b.OpN(0, ops.Fail, ir.Attrs{"message": "the model's assertion failed:"}, n.InputList("data")...)
	})
	return n.If(n.EnsureRank(n.In(0), 0), &ir.Region{}, failure)
}

// Truth turns any tensor into a bool scalar, as If and While do with their conditions: a scalar is
// true unless it is zero or "", and any other tensor unless it is empty.
func Truth(b *ops.Builder, x *ir.Value) *ir.Value {
	ofScalar := func(b *ops.Builder, _ []*ir.Value) []*ir.Value {
		scalar := b.EnsureRank(x, 0)
		if x.Type.DType != tensor.Bool {
			scalar = b.NotEqual(scalar, b.Zero(x.Type.DType))
		}
		return []*ir.Value{scalar}
	}
	ofOther := func(b *ops.Builder, _ []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Greater(b.CountOf(x), b.Int(0))}
	}
	switch {
	case x.Type.Unranked:
		return b.If(b.Equal(b.RankOf(x), b.Int(0)), b.Nested(nil, ofScalar), b.Nested(nil, ofOther))[0]
	case x.Type.Rank() == 0:
		return ofScalar(b, nil)[0]
	}
	return ofOther(b, nil)[0]
}
