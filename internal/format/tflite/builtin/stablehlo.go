package builtin

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// The format has codes for most of StableHLO, but LiteRT runs only a few of them.
func stableHLOOps() Table {
	return Table{
		"STABLEHLO_ADD":        plain(one(direct(ops.Add))),
		"STABLEHLO_AND":        plain(one(direct(ops.And))),
		"STABLEHLO_MAXIMUM":    plain(one(direct(ops.Maximum))),
		"STABLEHLO_MINIMUM":    plain(one(direct(ops.Minimum))),
		"STABLEHLO_MULTIPLY":   plain(one(direct(ops.Mul))),
		"STABLEHLO_PAD":        always(one(padInsideAndOut)),
		"STABLEHLO_SHIFT_LEFT": plain(like("LeftShift")),
	}
}

func padInsideAndOut(n *Node) *ir.Value {
	option := func(name string) *ir.Value { return n.Ints(n.Options.Ints(name)...) }
	dilated := n.dilated(n.In(0), n.Add(option("interior_padding"), n.Int(1)), n.scalar(1))
	return n.padOrCrop(dilated, option("edge_padding_low"), option("edge_padding_high"), n.scalar(1))
}

// padOrCrop takes paddings before and after each axis, of which the negative ones cut.
func (n *Node) padOrCrop(x, before, after, value *ir.Value) *ir.Value {
	positive := func(v *ir.Value) *ir.Value { return n.Maximum(v, n.Int(0)) }
	padded := n.Pad(x, n.Stack(1, positive(before), positive(after)), value)
	return n.Slice(padded, positive(n.Neg(before)), n.Add(n.ShapeOf(x), n.Add(before, after)))
}
