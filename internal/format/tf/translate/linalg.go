package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func linalgOps() Table {
	return Table{
		"Cholesky":              direct(ops.Cholesky),
		"LogMatrixDeterminant":  direct(ops.LogDeterminant),
		"MatrixDeterminant":     one(determinant),
		"MatrixInverse":         one(func(n *Node) *ir.Value { return solve(n, "all", identityLike(n, n.In(0))) }),
		"MatrixSolve":           one(func(n *Node) *ir.Value { return solve(n, "all", n.In(1)) }),
		"MatrixTriangularSolve": one(triangularSolve),
		"Qr":                    direct(ops.QR, "full_matrices"),
	}
}

func determinant(n *Node) *ir.Value {
	parts := n.OpN(2, ops.LogDeterminant, nil, precise(n, n.In(0)))
	return n.Cast(n.Mul(parts[0], n.Exp(parts[1])), n.Outputs[0].DType)
}

func identityLike(n *Node, matrices *ir.Value) *ir.Value {
	indices := n.Range(n.Int(0), n.SizeOf(matrices, -1))
	return n.Select(n.Equal(n.ExpandDims(indices, 1), indices), n.ScalarLike(matrices, 1), n.ScalarLike(matrices, 0))
}

func triangularSolve(n *Node) *ir.Value {
	if n.Attrs.Bool("lower") != n.Attrs.Bool("adjoint") {
		return solve(n, "lower", n.In(1))
	}
	return solve(n, "upper", n.In(1))
}

// solve solves with the node's first input, or with its adjoint if the node says so.
func solve(n *Node, part string, rightSides *ir.Value) *ir.Value {
	matrices := n.In(0)
	if n.Attrs.Bool("adjoint") {
		rows := n.Sub(n.RankOf(matrices), n.Int(2))
		matrices = n.Op(ops.Transpose, nil, n.Conj(matrices), n.Vector(n.Range(n.Int(0), rows), n.Add(rows, n.Int(1)), rows))
	}
	return n.Op(ops.Solve, ir.Attrs{"part": part}, matrices, rightSides)
}
