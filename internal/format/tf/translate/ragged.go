package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func raggedOps() Table {
	return Table{
		"RaggedBincount":          one(raggedBincount),
		"RaggedFillEmptyRows":     raggedFillEmptyRows,
		"RaggedGather":            raggedGather,
		"RaggedRange":             raggedRange,
		"RaggedTensorFromVariant": raggedFromVariant,
		"RaggedTensorToSparse":    direct(ops.RaggedToSparse),
		"RaggedTensorToTensor":    direct(ops.RaggedToDense, "row_partition_types"),
		"RaggedTensorToVariant":   direct(ops.WrapRagged, "batched_input"),
	}
}

func raggedRange(n *Node) []*ir.Value {
	results := n.OpN(2, ops.RaggedRange, nil, n.Inputs...)
	return []*ir.Value{n.Cast(results[0], n.Outputs[0].DType), results[1]}
}

func raggedGather(n *Node) []*ir.Value {
	return n.OpN(len(n.Outputs), ops.RaggedGather, ir.Attrs{"levels": len(n.Outputs) - 1}, n.Inputs...)
}

func raggedFromVariant(n *Node) []*ir.Value {
	levels, each, variants := n.Attrs.Int("output_ragged_rank"), n.Attrs.Int("input_ragged_rank"), n.In(0)
	if each > levels {
		n.Invalid("variants with %d levels of rows cannot make %d", each, levels)
	} else if each >= 0 && levels > 0 {
		variants = n.EnsureRank(variants, levels-each)
	}
	types := []ir.Type{ir.Unranked(n.Attrs.DType("Tsplits")), ir.Unranked(n.Attrs.DType("Tvalues"))}
	return n.OpN(len(n.Outputs), ops.UnwrapRagged, ir.Attrs{"levels": levels, "types": types}, variants)
}

func raggedFillEmptyRows(n *Node) []*ir.Value {
	indices, shape := n.ExpandDims(n.EnsureRank(n.In(0), 1), 1), n.Vector(n.EnsureRank(n.In(2), 0))
	results := n.OpN(4, ops.FillEmptyRows, nil, indices, n.In(1), shape, n.In(3))
	results[0] = n.Flatten(results[0])
	return results
}

func raggedBincount(n *Node) *ir.Value {
	bins := n.Flatten(n.In(1))
	sparse := n.OpN(3, ops.RaggedToSparse, nil, n.Cast(n.In(0), tensor.Int64), bins)
	return countInRows(n, n.Head(sparse[2], n.Ints(1)), leadingColumns(n, sparse[0], n.Int(1)), bins)
}
