package builtin

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func gatherOps() Table {
	return Table{
		"EMBEDDING_LOOKUP":        always(one(embeddingLookup)),
		"EMBEDDING_LOOKUP_SPARSE": plain(one(sparseEmbeddingLookup)),
		"HASHTABLE_LOOKUP":        always(lookUpSorted),
		"GATHER":                  always(one(gather)),
		"GATHER_ND":               always(like("GatherNd")),
		"ONE_HOT":                 always(one(oneHot)),
		"SCATTER_ND":              always(like("ScatterNd")),
		"SPARSE_TO_DENSE":         always(one(sparseToDense)),
		"WHERE":                   always(like("Where")),
	}
}

// gather widens only what it takes from a compact table.
func gather(n *Node) *ir.Value {
	x, axis, batch := n.In(0), n.Options.Int("axis"), n.Options.Int("batch_dims")
	take := func(x *ir.Value) *ir.Value {
		return n.Op(ops.Gather, ir.Attrs{"batch_dims": batch}, x, n.In(1), n.Int(axis))
	}
	widening := x.From(ops.Cast, ops.Dequantize)
	switch {
	case widening == nil || widening.Args[0].Constant == nil:
		return take(x)
	case widening.Code == ops.Cast:
		return n.Cast(take(widening.Args[0]), x.Type.DType)
	case axis == 0 && batch == 0:
		return n.dequantizedRows(widening.Args[0], n.In(1))
	}
	return take(x)
}

// dequantizedRows returns some rows of a quantized table, as floats.
func (n *Node) dequantizedRows(table, indices *ir.Value) *ir.Value {
	q := table.Type.Quant
	switch {
	case n.Err() != nil:
		return table
	case len(q.Scales) == 1:
		return n.Op(ops.Dequantize, nil, n.Relabel(n.Gather(table, indices, 0), q))
	case q.Axis != 0:
		return n.Gather(n.Op(ops.Dequantize, nil, table), indices, 0)
	}
	zeroPoints := make([]float32, len(q.ZeroPoints))
	for i, zeroPoint := range q.ZeroPoints {
		zeroPoints[i] = float32(zeroPoint)
	}
	ofRows := func(values []float32) *ir.Value {
		column := n.Tensor(tensor.Of(values))
		for range table.Type.Rank() - 1 {
			column = n.ExpandDims(column, -1)
		}
		return n.Gather(column, indices, 0)
	}
	rows := n.Cast(n.Gather(n.Relabel(table, nil), indices, 0), tensor.Float32)
	return n.Mul(n.Sub(rows, ofRows(zeroPoints)), ofRows(q.Scales))
}

func embeddingLookup(n *Node) *ir.Value {
	indices, table, dtype := n.In(0), n.In(1), n.Out().DType
	switch {
	case n.BlockScales != nil:
		scales := n.Reshape(n.BlockScales, n.Vector(n.SizeOf(table, 0), n.Int(-1)))
		return n.Cast(n.scaleBlocks(n.Gather(table, indices, 0), n.Gather(scales, indices, 0)), dtype)
	case isQuantized(table) && dtype.IsFloat():
		return n.Cast(n.dequantizedRows(n.symmetric(table), indices), dtype)
	}
	return n.Gather(table, indices, 0)
}

// sparseEmbeddingLookup combines the weighted rows whose positions differ only in their last index.
func sparseEmbeddingLookup(n *Node) *ir.Value {
	const mean, rootOfSquares = 1, 2
	ids, weights, table := n.In(0), n.ExpandDims(n.In(3), 1), n.In(4)
	bags := n.Head(n.Cast(n.In(2), tensor.Int64), n.Ints(-1))
	positions := n.Slice(n.Cast(n.In(1), tensor.Int64), n.Ints(0, 0), n.Vector(n.Int(-1), n.SizeOf(bags, 0)))
	total := func(rows *ir.Value) *ir.Value {
		return n.tf("ScatterNd", nil, positions, rows, n.Vector(bags, n.SizeOf(rows, 1)))
	}

	rowShape := n.Tail(n.ShapeOf(table), n.Ints(1))
	sums := total(n.Mul(n.Reshape(n.Gather(table, ids, 0), n.Vector(n.SizeOf(ids, 0), n.Reduce(ops.ReduceProd, rowShape, n.Int(0), false))), weights))
	switch n.Options.Int("combiner") {
	case mean:
		sums = n.tf("DivNoNan", nil, sums, total(weights))
	case rootOfSquares:
		sums = n.tf("DivNoNan", nil, sums, n.Sqrt(total(n.Mul(weights, weights))))
	}
	return n.Reshape(sums, n.Vector(bags, rowShape))
}

// lookUpSorted gives the row of each key, or else zeros, and whether it found the key.
func lookUpSorted(n *Node) []*ir.Value {
	wanted, keys, table := n.In(0), n.In(1), n.In(2)
	places := n.Flatten(n.tf("LowerBound", nil, n.ExpandDims(keys, 0), n.ExpandDims(wanted, 0)))
	places = n.Minimum(places, n.Cast(n.Sub(n.SizeOf(keys, 0), n.Int(1)), tensor.Int32))
	found, rows := n.Equal(n.Gather(keys, places, 0), wanted), n.Gather(table, places, 0)
	return []*ir.Value{n.Select(n.ExtendRank(found, n.RankOf(rows)), rows, n.Zero(table.Type.DType)), n.Cast(found, tensor.Uint8)}
}

func oneHot(n *Node) *ir.Value {
	return n.tf("OneHot", ir.Attrs{"axis": n.Options.Int("axis")}, n.In(0), n.scalar(1), n.scalar(2), n.scalar(3))
}

func sparseToDense(n *Node) *ir.Value {
	return n.tf("SparseToDense", ir.Attrs{"validate_indices": false}, n.In(0), n.Cast(n.In(1), n.In(0).Type.DType), n.In(2), n.scalar(3))
}
