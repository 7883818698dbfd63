package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func diagonalOps() Table {
	return Table{
		"Diag":             one(diag),
		"DiagPart":         one(diagPart),
		"MatrixBandPart":   one(bandPart),
		"MatrixDiag":       one(func(n *Node) *ir.Value { return n.Diagonal(n.In(0)) }),
		"MatrixDiagPart":   one(func(n *Node) *ir.Value { return mainDiagonal(n, n.In(0)) }),
		"MatrixDiagPartV2": direct(ops.Diagonals),
		"MatrixDiagPartV3": direct(ops.Diagonals, "align"),
		"MatrixDiagV2":     one(bandMatrix),
		"MatrixDiagV3":     one(bandMatrix),
		"MatrixSetDiag": pairwise(func(n *Node, x, diagonal *ir.Value) *ir.Value {
			return n.Op(ops.SetDiagonals, nil, x, diagonal, n.Int(0))
		}),
		"MatrixSetDiagV2": direct(ops.SetDiagonals),
		"MatrixSetDiagV3": direct(ops.SetDiagonals, "align"),
	}
}

func mainDiagonal(n *Node, x *ir.Value) *ir.Value {
	return n.Op(ops.Diagonals, nil, x, n.Int(0), n.Zero(x.Type.DType))
}

func diag(n *Node) *ir.Value {
	shape := n.ShapeOf(n.In(0))
	return n.Reshape(n.Diagonal(n.Flatten(n.In(0))), n.Vector(shape, shape))
}

func diagPart(n *Node) *ir.Value {
	halves := n.Split(n.ShapeOf(n.In(0)), 0, 2)
	shape := n.Require(halves[0], n.Equal(halves[0], halves[1]), "the two halves of the input's shape must be equal")
	side := n.Reduce(ops.ReduceProd, shape, n.Int(0), false)
	return n.Reshape(mainDiagonal(n, n.Reshape(n.In(0), n.Vector(side, side))), shape)
}

func bandPart(n *Node) *ir.Value {
	x := n.In(0)
	rows, columns := n.SizeOf(x, -2), n.SizeOf(x, -1)
	reach := func(diagonals, side *ir.Value) *ir.Value { // A negative number keeps them all.
		diagonals = n.Cast(n.EnsureRank(diagonals, 0), tensor.Int64)
		return bySign(n, diagonals, side, n.Require(diagonals, n.LessEqual(diagonals, side), "the band is wider than the matrices"))
	}
	return n.Select(n.Band(rows, columns, reach(n.In(1), rows), reach(n.In(2), columns)), x, n.Zero(x.Type.DType))
}

// bandMatrix makes a side that is -1 as small as holds the diagonals, and a square if both are.
func bandMatrix(n *Node) *ir.Value {
	diagonals, band, sides := n.In(0), n.Vector(n.In(1)), n.Vector(n.In(2), n.In(3))
	low, high, longest, zero := n.At(band, 0), n.At(band, -1), n.SizeOf(diagonals, -1), n.Int(0)
	least := n.Vector(n.Sub(longest, n.Minimum(high, zero)), n.Add(longest, n.Maximum(low, zero)))
	open := n.Equal(sides, n.Int(-1))
	square := n.Reduce(ops.ReduceMin, open, zero, false)
	sides = n.Select(square, n.Reduce(ops.ReduceMax, least, zero, false), n.Select(open, least, sides))
	batch := n.Head(n.ShapeOf(diagonals), n.Sub(n.Int(-1), n.Minimum(n.Sub(high, low), n.Int(1))))
	return n.Op(ops.SetDiagonals, n.Keep("align"), n.Broadcast(n.EnsureRank(n.In(4), 0), n.Vector(batch, sides)), diagonals, band)
}
