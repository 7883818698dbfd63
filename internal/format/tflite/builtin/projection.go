package builtin

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that early text models made their features with.
func projectionOps() Table {
	return Table{"LSH_PROJECTION": always(one(hashProjection)), "SKIP_GRAM": plain(one(skipGrams))}
}

// skipGrams reads only the first string, as LiteRT does.
func skipGrams(n *Node) *ir.Value {
	attrs := ir.Attrs{"width": n.Options.Int("ngram_size"), "skip": n.Options.Int("max_skip_size"), "shorter": n.Options.Bool("include_all_ngrams")}
	return n.Op(ops.SkipGrams, attrs, n.At(n.Flatten(n.In(0)), 0))
}

// hashProjection makes a bit for each of a matrix of seeds. The sparse form reads each row of bits as a
// number, and keeps the rows' ranges apart.
func hashProjection(n *Node) *ir.Value {
	const sparse, dense = 1, 2
	seeds := n.EnsureShape(n.In(0), ir.OfRank(tensor.Float32, 2))
	signs := n.Cast(n.projectedSigns(n.Flatten(seeds), n.In(1), n.Optional(2)), tensor.Int64)
	switch form := n.Options.Int("type"); {
	case form == dense:
		return n.Cast(signs, tensor.Int32)
	case form != sparse:
		return n.Invalid("it has no type %d", form)
	}
	width := n.SizeOf(seeds, 1)
	places := n.Sub(n.Sub(width, n.Int(1)), n.Range(n.Int(0), width))
	numbers := n.Reduce(ops.ReduceSum, n.Op(ops.ShiftLeft, nil, n.Reshape(signs, n.ShapeOf(seeds)), places), n.Int(1), false)
	return n.Cast(n.Add(numbers, n.Op(ops.ShiftLeft, nil, n.Range(n.Int(0), n.SizeOf(seeds, 0)), width)), tensor.Int32)
}

// projectedSigns hashes each seed's bytes followed by each item's, and says for each seed whether the
// weighted sum of its hashes is positive.
func (n *Node) projectedSigns(seeds, items, weights *ir.Value) *ir.Value {
	if items.Type.DType == tensor.String {
		return n.Refuse("it is given strings, of which LiteRT hashes its own layout in memory")
	}
	bitcast := func(x *ir.Value, dtype tensor.DType) *ir.Value { return n.Op(ops.Bitcast, ir.Attrs{"dtype": dtype}, x) }
	pairs := n.Vector(n.SizeOf(seeds, 0), n.SizeOf(items, 0))
	forEachPair := func(rows *ir.Value) *ir.Value { return n.Broadcast(rows, n.Vector(pairs, n.SizeOf(rows, -1))) }
	itemBytes := n.Reshape(bitcast(n.Relabel(items, nil), tensor.Uint8), n.Vector(n.SizeOf(items, 0), n.Int(-1)))
	keys := n.Concat(2, forEachPair(n.ExpandDims(bitcast(seeds, tensor.Uint8), 1)), forEachPair(itemBytes))
	hashes := n.Op(ops.Fingerprint, nil, n.Reshape(keys, n.Vector(n.Int(-1), n.SizeOf(keys, 2))), n.Tensor(tensor.Scalar("farmhash64")))
	scores := n.Reshape(n.Cast(bitcast(hashes, tensor.Int64), tensor.Float64), pairs)
	if weights != nil {
		scores = n.Mul(scores, n.Cast(n.EnsureRank(weights, 1), tensor.Float64))
	}
	return n.Greater(n.Reduce(ops.ReduceSum, scores, n.Int(1), false), n.Zero(tensor.Float64))
}
