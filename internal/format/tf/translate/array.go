package translate

import (
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// sliceMasks names the attributes of every op that takes a Python index.
var sliceMasks = []string{"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"}

// arrayOps cut, join, pad and reorder tensors.
func arrayOps() Table {
	return Table{
		"Concat":                   direct(ops.Concat),
		"ConcatV2":                 one(concat),
		"ConjugateTranspose":       one(func(n *Node) *ir.Value { return n.Op(ops.Transpose, nil, n.Conj(n.In(0)), n.In(1)) }),
		"Gather":                   one(func(n *Node) *ir.Value { return n.Gather(n.In(0), n.In(1), 0) }),
		"GatherNd":                 one(func(n *Node) *ir.Value { return n.Op(ops.GatherND, badIndices(n), n.Inputs...) }),
		"GatherV2":                 direct(ops.Gather, "batch_dims"),
		"MirrorPad":                one(mirrorPad),
		"Pack":                     one(func(n *Node) *ir.Value { return n.Stack(n.Attrs.Int("axis"), n.Inputs...) }),
		"Pad":                      one(func(n *Node) *ir.Value { return n.Pad(n.In(0), n.In(1), n.Zero(n.In(0).Type.DType)) }),
		"PadV2":                    one(func(n *Node) *ir.Value { return n.Pad(n.In(0), n.In(1), n.In(2)) }),
		"Reverse":                  pairwise(reverseFlagged),
		"ReverseSequence":          direct(ops.ReverseSequence, "batch_dim", "seq_dim"),
		"ReverseV2":                direct(ops.Reverse),
		"Roll":                     direct(ops.Roll),
		"Slice":                    direct(ops.Slice),
		"Split":                    func(n *Node) []*ir.Value { return split(n, n.In(0), n.In(1)) },
		"SplitV":                   func(n *Node) []*ir.Value { return split(n, n.In(2), n.In(0), n.In(1)) },
		"StridedSlice":             direct(ops.StridedSlice, sliceMasks...),
		"TensorStridedSliceUpdate": direct(ops.UpdateSlice, sliceMasks...),
		"Tile":                     direct(ops.Tile),
		"Transpose":                direct(ops.Transpose),
		"Unpack":                   func(n *Node) []*ir.Value { return unstack(n, n.In(0), n.Attrs.Int("axis")) },
	}
}

func concat(n *Node) *ir.Value {
	return n.Op(ops.Concat, nil, slices.Concat(n.InputList("axis"), n.InputList("values"))...)
}

func split(n *Node, args ...*ir.Value) []*ir.Value {
	return n.OpN(len(n.Outputs), ops.Split, ir.Attrs{"count": len(n.Outputs)}, args...)
}

// unstack gives each of the node's outputs an entry of x along an axis.
func unstack(n *Node, x *ir.Value, axis int) []*ir.Value {
	if len(n.Outputs) == 0 {
		return nil
	}
	parts := n.Split(x, axis, len(n.Outputs))
	for i, part := range parts {
		parts[i] = n.Squeeze(part, axis)
	}
	return parts
}

func reverseFlagged(n *Node, x, flags *ir.Value) *ir.Value {
	flags = n.Require(n.EnsureRank(flags, 1), n.Equal(n.SizeOf(flags, 0), n.RankOf(x)), "it needs a flag for each axis")
	return n.Op(ops.Reverse, nil, x, n.Flatten(n.Where(flags)))
}

func mirrorPad(n *Node) *ir.Value {
	return n.Op(ops.Pad, ir.Attrs{"mode": strings.ToLower(n.Attrs.Text("mode"))}, n.In(0), n.In(1), n.Zero(n.In(0).Type.DType))
}

// badIndices says what becomes of coordinates that are out of range.
func badIndices(n *Node) ir.Attrs {
	return ir.Attrs{"skip_bad": n.Attrs.Text("bad_indices_policy") == "IGNORE"}
}
