package builtin

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func reduceOps() Table {
	return Table{
		"ARG_MAX":               always(like("ArgMax", "output_type", "output_type")),
		"ARG_MIN":               always(like("ArgMin", "output_type", "output_type")),
		"CUMSUM":                plain(like("Cumsum", "exclusive", "exclusive", "reverse", "reverse")),
		"MEAN":                  either(reduction(ops.ReduceMean), quantizedReduction(ops.QuantizedMean)),
		"REDUCE_ALL":            plain(one(reduction(ops.ReduceMin))),
		"REDUCE_ANY":            plain(one(reduction(ops.ReduceMax))),
		"REDUCE_MAX":            always(one(reduction(ops.ReduceMax))),
		"REDUCE_MIN":            always(one(reduction(ops.ReduceMin))),
		"REDUCE_PROD":           either(reduction(ops.ReduceProd), quantizedReduction(ops.QuantizedProd)),
		"SEGMENT_SUM":           plain(like("SegmentSum")),
		"SUM":                   either(reduction(ops.ReduceSum), quantizedReduction(ops.QuantizedSum)),
		"TOPK_V2":               always(like("TopKV2")),
		"UNIQUE":                always(like("Unique")),
		"UNSORTED_SEGMENT_MAX":  plain(unsortedSegment("UnsortedSegmentMax")),
		"UNSORTED_SEGMENT_MIN":  plain(unsortedSegment("UnsortedSegmentMin")),
		"UNSORTED_SEGMENT_PROD": plain(unsortedSegment("UnsortedSegmentProd")),
		"UNSORTED_SEGMENT_SUM":  plain(unsortedSegment("UnsortedSegmentSum")),
	}
}

func reduction(code ir.Opcode) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value { return n.Reduce(code, n.In(0), reducedAxes(n), n.Options.Bool("keep_dims")) }
}

func quantizedReduction(code ir.Opcode) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value {
		return n.requantized(code, ir.Attrs{"keep_dims": n.Options.Bool("keep_dims")}, n.In(0), reducedAxes(n))
	}
}

// reducedAxes lists each axis once, as LiteRT lets them repeat. It also ignores those of a scalar.
func reducedAxes(n *Node) *ir.Value {
	axes, known := ops.KnownInts(n.In(1))
	rank := n.In(0).Type.Rank()
	switch {
	case rank == 0:
		return n.Ints()
	case !known || rank < 0:
		return n.In(1)
	}
	for i, axis := range axes {
		if -rank <= axis && axis < 0 {
			axes[i] += rank
		}
	}
	slices.Sort(axes)
	return n.Ints(slices.Compact(axes)...)
}

func unsortedSegment(op string) Func {
	return one(func(n *Node) *ir.Value { return n.tf(op, nil, n.In(0), n.In(1), n.scalar(2)) })
}

// scalar returns an input of one element, which LiteRT takes in any rank.
func (n *Node) scalar(input int) *ir.Value {
	if x := n.In(input); x.Type.Rank() != 0 {
		return n.Reshape(x, n.Ints())
	}
	return n.In(input)
}
