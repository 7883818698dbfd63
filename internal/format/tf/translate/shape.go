package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// shapeOps read a shape, change one, or make a tensor from one.
func shapeOps() Table {
	return Table{
		"BroadcastTo": direct(ops.Broadcast),
		"Empty":       one(func(n *Node) *ir.Value { return n.Broadcast(n.Zero(n.Outputs[0].DType), n.In(0)) }),
		"ExpandDims":  direct(ops.ExpandDims),
		"Fill":        one(func(n *Node) *ir.Value { return n.Broadcast(asScalar(n, n.In(1)), n.In(0)) }),
		"LinSpace":    one(linSpace),
		"OnesLike":    one(func(n *Node) *ir.Value { return n.Broadcast(n.ScalarLike(n.In(0), 1), n.ShapeOf(n.In(0))) }),
		"Range":       direct(ops.Range),
		"Rank":        one(func(n *Node) *ir.Value { return n.Cast(n.RankOf(n.In(0)), n.Outputs[0].DType) }),
		"Reshape":     direct(ops.Reshape),
		"Shape":       shapes,
		"ShapeN":      shapes,
		"Size":        one(func(n *Node) *ir.Value { return n.Cast(n.CountOf(n.In(0)), n.Outputs[0].DType) }),
		"Squeeze":     one(func(n *Node) *ir.Value { return n.Squeeze(n.In(0), n.Attrs.Ints("squeeze_dims")...) }),
		"ZerosLike":   one(func(n *Node) *ir.Value { return n.Broadcast(n.Zero(n.In(0).Type.DType), n.ShapeOf(n.In(0))) }),
	}
}

func shapes(n *Node) []*ir.Value {
	results := make([]*ir.Value, len(n.Inputs))
	for i, x := range n.Inputs {
		results[i] = n.Op(ops.ShapeOf, ir.Attrs{"dtype": n.Outputs[i].DType}, x)
	}
	return results
}

// linSpace ends on stop itself, unless start is the only number.
func linSpace(n *Node) *ir.Value {
	start, stop, count := n.EnsureRank(n.In(0), 0), n.EnsureRank(n.In(1), 0), n.Cast(n.In(2), tensor.Int64)
	count = n.Require(count, n.Greater(count, n.Int(0)), "the count must be positive")
	steps, last := n.Range(n.Int(0), count), n.Maximum(n.Sub(count, n.Int(1)), n.Int(1))
	step := n.Div(n.Sub(stop, start), n.Cast(last, start.Type.DType))
	return n.Select(n.Equal(steps, last), stop, n.Add(start, n.Mul(step, n.Cast(steps, start.Type.DType))))
}

// asScalar takes the one element of x, which old graphs often give as a vector.
func asScalar(n *Node, x *ir.Value) *ir.Value {
	if x.Type.Rank() == 0 {
		return x
	}
	return n.Reshape(x, n.Ints())
}
