package translate

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// sortOps rank elements, search among them and count them.
func sortOps() Table {
	return Table{
		"ApproxTopK": approxTopK,
		"ArgMax":     positions(ops.ArgMax, false),
		"ArgMin":     positions(ops.ArgMin, false),
		"Bincount": one(func(n *Node) *ir.Value {
			return n.Op(ops.Bincount, nil, n.Flatten(n.In(0)), n.In(1), n.Flatten(n.In(2)))
		}),
		"Bucketize":           one(bucketize),
		"DenseBincount":       direct(ops.Bincount, "binary_output"),
		"HistogramFixedWidth": one(histogram),
		"InTopK":              one(inTopK),
		"InTopKV2":            one(inTopK),
		"ListDiff":            listDiff,
		"LowerBound":          positions(ops.SearchSorted, false),
		"TopK":                topK,
		"TopKV2":              topK,
		"Unique":              unique,
		"UniqueV2":            unique,
		"UniqueWithCounts":    unique,
		"UniqueWithCountsV2":  unique,
		"UpperBound":          positions(ops.SearchSorted, true),
		"Where":               direct(ops.Where),
	}
}

// positions translates to an op that gives positions in the node's output dtype.
func positions(code ir.Opcode, right bool) Func {
	return one(func(n *Node) *ir.Value {
		attrs := ir.Attrs{"dtype": n.Outputs[0].DType}
		if right {
			attrs["right"] = true
		}
		return n.Op(code, attrs, n.Inputs...)
	})
}

// kOf returns k, which the first version of an op has as an attribute.
func kOf(n *Node) *ir.Value {
	if k := n.Input("k"); k != nil {
		return k
	}
	return n.Int(n.Attrs.Int("k"))
}

func topK(n *Node) []*ir.Value {
	values, positions := n.TopK(n.In(0), kOf(n), n.Outputs[1].DType)
	return []*ir.Value{values, positions}
}

// approxTopK is exact, as TensorFlow's is on a CPU.
func approxTopK(n *Node) []*ir.Value {
	if !n.Attrs.Bool("aggregate_to_topk") {
		n.Refuse("without aggregate_to_topk its result is in a TPU's own layout; export the model with that set")
	}
	attrs := ir.Attrs{"dtype": tensor.Int32, "smallest": !n.Attrs.Bool("is_max_k")}
	return n.OpN(2, ops.TopK, attrs, n.In(0), kOf(n), n.Int(n.Attrs.Int("reduction_dimension")))
}

// inTopK counts a tie at the edge as in. A row that is not all finite, or has no such target, is out.
func inTopK(n *Node) *ir.Value {
	scores, targets := n.EnsureRank(n.In(0), 2), n.Cast(n.EnsureRank(n.In(1), 1), tensor.Int64)
	isTarget := n.Equal(n.ExpandDims(targets, 1), n.Range(n.Int(0), n.SizeOf(scores, 1)))
	targeted := n.Reduce(ops.ReduceSum, n.Select(isTarget, scores, n.ScalarLike(scores, 0)), n.Int(1), true)
	better := n.Reduce(ops.ReduceSum, n.Cast(n.Greater(scores, targeted), tensor.Int64), n.Int(1), false)
	judged := n.And(within(n, targets, n.SizeOf(scores, 1)), n.Reduce(ops.ReduceMin, isFinite(n, scores), n.Int(1), false))
	return n.Require(n.And(judged, n.Less(better, n.Cast(kOf(n), tensor.Int64))),
		n.Equal(n.SizeOf(targets, 0), n.SizeOf(scores, 0)), "there must be a target for each row of predictions")
}

func bucketize(n *Node) *ir.Value {
	x, boundaries := n.In(0), n.Attrs.Floats("boundaries")
	if !slices.IsSorted(boundaries) {
		return n.Invalid("the boundaries %v must be sorted", boundaries)
	}
	if x.Type.DType.IsInteger() {
		x = n.Cast(x, tensor.Float32)
	}
	return n.Bucketize(x, n.Cast(n.Tensor(tensor.Of(boundaries)), x.Type.DType))
}

func histogram(n *Node) *ir.Value {
	x, bins := n.Flatten(n.In(0)), n.In(2)
	bounds := n.EnsureShape(n.In(1), ir.Static(x.Type.DType, 2))
	low, high, count := n.At(bounds, 0), n.At(bounds, 1), n.Cast(bins, tensor.Float64)
	x = n.Require(x, n.Equal(x, x), "the values must not hold a NaN")
	width := n.Div(n.Cast(n.Sub(high, low), tensor.Float64), count)
	width = n.Require(width, n.And(n.Less(low, high), n.Greater(count, n.ScalarLike(count, 0))), "the range must rise, and have at least one bin")
	offsets := n.Sub(n.Cast(n.Maximum(x, low), tensor.Float64), n.Cast(low, tensor.Float64))
	indices := n.Cast(n.Minimum(n.Div(offsets, width), n.Sub(count, n.ScalarLike(count, 1))), tensor.Int32)
	return n.Op(ops.Bincount, nil, indices, bins, n.Tensor(tensor.Zeros(n.Outputs[0].DType, 0)))
}

func unique(n *Node) []*ir.Value {
	x, axis := n.In(0), n.Input("axis")
	if axis == nil {
		x, axis = n.EnsureRank(x, 1), n.Int(0)
	} else { // An empty list stands for the one axis of a vector.
		x = n.Require(x, n.Or(n.Equal(n.CountOf(axis), n.Int(1)), n.Equal(n.Add(n.CountOf(axis), n.RankOf(x)), n.Int(1))),
			"it needs one axis, or a vector and no axis")
		axis = n.Reduce(ops.ReduceSum, n.Flatten(axis), n.Int(0), false)
	}
	different, positions, counts := n.Unique(x, axis, n.Outputs[1].DType)
	return []*ir.Value{different, positions, counts}[:len(n.Outputs)]
}

// listDiff numbers the values of y and then those of x: a number that y has not used is not in y.
func listDiff(n *Node) []*ir.Value {
	x, y := n.EnsureRank(n.In(0), 1), n.EnsureRank(n.In(1), 1)
	_, numbers, _ := n.Unique(n.Concat(0, y, x), n.Int(0), tensor.Int64)
	used := n.CountNamed(n.Head(numbers, n.ShapeOf(y)))
	kept := n.Flatten(n.Where(n.GreaterEqual(n.Tail(numbers, n.ShapeOf(y)), used)))
	return []*ir.Value{n.Gather(x, kept, 0), n.Cast(kept, n.Outputs[1].DType)}
}
