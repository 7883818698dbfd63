package builtin

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/random"
	"github.com/skerry-ml/skerry/tensor"
)

// The format has codes for most of StableHLO, but LiteRT runs only a few of them.
func stableHLOOps() Table {
	return Table{
		"REDUCE_WINDOW":               always(one(reduceGivenWindows)),
		"STABLEHLO_ADD":               plain(one(direct(ops.Add))),
		"STABLEHLO_AND":               plain(one(direct(ops.And))),
		"STABLEHLO_GATHER":            always(one(gatherWindows)),
		"STABLEHLO_MAXIMUM":           plain(one(direct(ops.Maximum))),
		"STABLEHLO_MINIMUM":           plain(one(direct(ops.Minimum))),
		"STABLEHLO_MULTIPLY":          plain(one(direct(ops.Mul))),
		"STABLEHLO_PAD":               always(one(padInsideAndOut)),
		"STABLEHLO_REDUCE_WINDOW":     always(one(reducePaddedWindows)),
		"STABLEHLO_RNG_BIT_GENERATOR": plain(randomBits),
		"STABLEHLO_SCATTER":           always(one(scatterWindows)),
		"STABLEHLO_SHIFT_LEFT":        plain(like("LeftShift")),
	}
}

// What bodyOp returns for a body that does nothing, and for one that is not one op on its two inputs.
const noOp, otherOps ir.Opcode = "no op", "other ops"

// bodyOp returns the op with which the subgraph that an option names combines two of the first input's elements.
func (n *Node) bodyOp(option string) ir.Opcode {
	element := ir.Static(n.In(0).Type.DType)
	body := n.nested([]ir.Type{element, element}, func(n *Node, pair []*ir.Value) []*ir.Value { return n.call(option, pair) })
	if len(body.Ops) == 0 {
		return noOp
	}
	op := body.Ops[0]
	takesBoth := slices.Contains(op.Args, body.Params[0]) && slices.Contains(op.Args, body.Params[1])
	if !takesBoth || !slices.Equal(op.Results, body.Results) {
		return otherOps
	}
	return op.Code
}

// randomBits takes a key, a position and, for Philox, perhaps the position's high half. It returns
// them moved on, and the bits.
func randomBits(n *Node) []*ir.Value {
	algorithm, known := map[int]string{0: "philox", 1: "philox", 2: "threefry"}[n.Options.Int("algorithm")]
	if !known || len(n.Outputs) != 2 {
		n.Invalid("it needs two outputs and an algorithm from 0 to 2, not %d and %d", len(n.Outputs), n.Options.Int("algorithm"))
		return nil
	}
	out := n.Outputs[1]
	wordsEach, wordsPerStep := out.DType.Size()/4, random.Algorithms[algorithm].Words
	words, isStatic := out.Count().Mul(ir.Size(wordsEach)).Int()
	if !out.DType.IsInteger() || wordsEach == 0 || !isStatic {
		n.Invalid("it must make a fixed shape of 32-bit or 64-bit integers, not %v", out)
		return nil
	}

	state := n.EnsureShape(n.In(0), ir.OfRank(tensor.Uint64, 1))
	length, longest := n.ShapeOf(state), map[string]int{"philox": 3, "threefry": 2}[algorithm]
	state = n.Require(state, n.Equal(length, n.Clamp(length, n.Int(2), n.Int(longest))), "the state must have 2 elements, or 3 for Philox")
	generator := n.Head(n.Concat(0, state, state), n.Ints(3)) // The key stands in for a missing high half.
	drawn := n.Op(ops.RandomWords, ir.Attrs{"algorithm": algorithm}, generator, n.Int(words))
	if wordsEach > 1 {
		drawn = n.Reshape(drawn, n.Ints(words/wordsEach, wordsEach))
	}
	steps := n.Head(n.Ints(0, (words+wordsPerStep-1)/wordsPerStep, 0), length)
	return []*ir.Value{
		n.Add(state, n.Cast(steps, tensor.Uint64)),
		n.Reshape(n.Op(ops.Bitcast, ir.Attrs{"dtype": out.DType}, drawn), n.Ints(out.Shape()...)),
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
