package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func matMulOps() Table {
	return Table{
		"BatchMatMul":   one(batchMatMul),
		"BatchMatMulV2": one(batchMatMul),
		"BatchMatMulV3": one(batchMatMul),
		"Einsum":        direct(ops.Einsum, "equation"),
		"MatMul": pairwise(func(n *Node, a, b *ir.Value) *ir.Value {
			return n.MatMul(n.EnsureRank(a, 2), n.EnsureRank(b, 2), n.Attrs.Bool("transpose_a"), n.Attrs.Bool("transpose_b"))
		}),
	}
}

func batchMatMul(n *Node) *ir.Value {
	operand := func(x *ir.Value, adjoint bool) *ir.Value {
		if adjoint {
			x = n.Conj(x)
		}
		return n.Cast(x, n.Outputs[0].DType)
	}
	adjointX, adjointY := n.Attrs.Bool("adj_x"), n.Attrs.Bool("adj_y")
	return n.MatMul(operand(n.In(0), adjointX), operand(n.In(1), adjointY), adjointX, adjointY)
}
