package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// scatterOps send slices to the places that indices or segment ids name.
func scatterOps() Table {
	return Table{
		"DynamicPartition":      dynamicPartition,
		"DynamicStitch":         one(dynamicStitch),
		"InvertPermutation":     one(invertPermutation),
		"ParallelDynamicStitch": one(dynamicStitch),
		"ScatterNd":             one(scatterIntoZeros),
		"SegmentMax":            sortedSegment("max"),
		"SegmentMaxV2":          countedSegment("max"),
		"SegmentMean":           sortedSegment("mean"),
		"SegmentMin":            sortedSegment("min"),
		"SegmentMinV2":          countedSegment("min"),
		"SegmentProd":           sortedSegment("mul"),
		"SegmentProdV2":         countedSegment("mul"),
		"SegmentSum":            sortedSegment("add"),
		"SegmentSumV2":          countedSegment("add"),
		"TensorScatterAdd":      tensorScatter("add"),
		"TensorScatterMax":      tensorScatter("max"),
		"TensorScatterMin":      tensorScatter("min"),
		"TensorScatterSub":      tensorScatter("sub"),
		"TensorScatterUpdate":   tensorScatter("update"),
		"UnsortedSegmentMax":    unsortedSegment("max"),
		"UnsortedSegmentMin":    unsortedSegment("min"),
		"UnsortedSegmentProd":   unsortedSegment("mul"),
		"UnsortedSegmentSum":    unsortedSegment("add"),
	}
}

// scatterAttrs adds a way to combine updates to the node's policy on bad indices.
func scatterAttrs(n *Node, combine string) ir.Attrs {
	attrs := badIndices(n)
	attrs["combine"] = combine
	return attrs
}

func tensorScatter(combine string) Func {
	return one(func(n *Node) *ir.Value { return n.Scatter(n.In(0), n.In(1), n.In(2), scatterAttrs(n, combine)) })
}

func scatterIntoZeros(n *Node) *ir.Value {
	return n.Scatter(n.Broadcast(n.Zero(n.In(1).Type.DType), n.In(2)), n.In(0), n.In(1), scatterAttrs(n, "add"))
}

func sortedSegment(combine string) Func {
	return pairwise(func(n *Node, x, ids *ir.Value) *ir.Value { return n.Segment(combine, x, ids) })
}

func countedSegment(combine string) Func {
	return one(func(n *Node) *ir.Value {
		return n.Op(ops.Segment, ir.Attrs{"combine": combine}, n.In(0), n.In(1), n.In(2), n.Neutral(combine, n.In(0).Type.DType))
	})
}

func unsortedSegment(combine string) Func {
	return one(func(n *Node) *ir.Value { return n.UnsortedSegment(combine, n.In(0), n.In(1), n.In(2)) })
}

func invertPermutation(n *Node) *ir.Value {
	order := n.EnsureRank(n.In(0), 1)
	positions := n.Cast(n.Range(n.Int(0), n.SizeOf(order, 0)), order.Type.DType)
	unset := n.Broadcast(n.ScalarLike(order, -1), n.ShapeOf(order))
	inverse := n.Scatter(unset, n.ExpandDims(order, 1), positions, ir.Attrs{"combine": "update"})
	return n.Require(inverse, n.GreaterEqual(inverse, n.ScalarLike(order, 0)), "the permutation names a position twice")
}

// rowsFor returns data with the leading axes that it shares with the indices made into one.
func rowsFor(n *Node, data, indices *ir.Value) *ir.Value {
	shape, rank := n.ShapeOf(data), n.RankOf(indices)
	shared := n.Equal(n.Slice(shape, n.Ints(0), rank), n.ShapeOf(indices))
	data = n.Require(data, shared, "the shape of the data must begin with that of the indices")
	return n.Reshape(data, n.Vector(n.CountOf(indices), n.Tail(shape, rank)))
}

func dynamicPartition(n *Node) []*ir.Value {
	rows, parts := rowsFor(n, n.In(0), n.In(1)), make([]*ir.Value, len(n.Outputs))
	ids := n.Flatten(n.In(1))
	ids = n.Require(ids, within(n, ids, n.ScalarLike(ids, float64(len(parts)))), "a partition is out of range")
	for i := range parts {
		parts[i] = n.Op(ops.GatherND, nil, rows, n.Where(n.Equal(ids, n.ScalarLike(ids, float64(i)))))
	}
	return parts
}

// within reports which indices lie from zero up to, but without, size.
func within(n *Node, indices, size *ir.Value) *ir.Value {
	return n.And(n.GreaterEqual(indices, n.ScalarLike(indices, 0)), n.Less(indices, size))
}

func dynamicStitch(n *Node) *ir.Value {
	var parts []*ir.Value
	for i, data := range n.InputList("data") {
		parts = append(parts, rowsFor(n, data, n.In(i)))
	}
	indices, rows := n.Vector(n.InputList("indices")...), n.Concat(0, parts...)
	zeros := n.Broadcast(n.Zero(rows.Type.DType), n.Vector(n.CountNamed(indices), n.Tail(n.ShapeOf(rows), n.Ints(1))))
	return n.Scatter(zeros, n.ExpandDims(indices, 1), rows, ir.Attrs{"combine": "update"})
}
