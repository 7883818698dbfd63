package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// blockOps move blocks of pixels into the batch or the channels, and back.
func blockOps() Table {
	return Table{
		"BatchToSpace": pairwise(func(n *Node, x, crops *ir.Value) *ir.Value {
			return n.BatchToSpace(n.EnsureRank(x, 4), squareBlock(n), crops)
		}),
		"BatchToSpaceND": one(func(n *Node) *ir.Value { return n.BatchToSpace(n.In(0), n.In(1), n.In(2)) }),
		"DepthToSpace":   throughChannels((*ops.Builder).DepthToSpace),
		"SpaceToBatch":   one(func(n *Node) *ir.Value { return spaceToBatch(n, n.EnsureRank(n.In(0), 4), squareBlock(n)) }),
		"SpaceToBatchND": pairwise(spaceToBatch),
		"SpaceToDepth":   throughChannels((*ops.Builder).SpaceToDepth),
	}
}

func squareBlock(n *Node) *ir.Value {
	return n.Ints(n.Attrs.Int("block_size"), n.Attrs.Int("block_size"))
}

func spaceToBatch(n *Node, x, block *ir.Value) *ir.Value {
	return n.SpaceToBatch(x, block, n.Input("paddings"), n.Zero(x.Type.DType))
}

func throughChannels(move func(b *ops.Builder, x *ir.Value, block int) *ir.Value) Func {
	return one(func(n *Node) *ir.Value {
		l := layoutOf(n, 2)
		return l.leave(move(n.Builder, l.enter(n.In(0)), n.Attrs.Int("block_size")))
	})
}
