package builtin

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/fixed"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func binaryOps() Table {
	return Table{
		"ADD":                either(activated(ops.Add), quantizedSum(ops.QuantizedAdd)),
		"ADD_N":              plain(one(func(n *Node) *ir.Value { return n.tf("AddN", ir.Attrs{"N": max(len(n.Inputs), 1)}, n.All()...) })),
		"ATAN2":              plain(like("Atan2")),
		"BITWISE_XOR":        plain(like("BitwiseXor")),
		"DIV":                either(activated(ops.Div), quantizedProduct(ops.QuantizedDiv)),
		"EQUAL":              comparison(ops.Equal),
		"FLOOR_DIV":          always(like("FloorDiv")),
		"FLOOR_MOD":          always(like("FloorMod")),
		"GREATER":            comparison(ops.Greater),
		"GREATER_EQUAL":      comparison(ops.GreaterEqual),
		"LESS":               comparison(ops.Less),
		"LESS_EQUAL":         comparison(ops.LessEqual),
		"LOGICAL_AND":        plain(one(direct(ops.And))),
		"LOGICAL_OR":         plain(one(direct(ops.Or))),
		"MAXIMUM":            always(one(direct(ops.Maximum))),
		"MINIMUM":            always(one(direct(ops.Minimum))),
		"MUL":                either(activated(ops.Mul), quantizedProduct(ops.QuantizedMul)),
		"NOT_EQUAL":          comparison(ops.NotEqual),
		"POW":                plain(like("Pow")),
		"RIGHT_SHIFT":        plain(like("RightShift")),
		"SELECT":             always(like("Select")),
		"SELECT_V2":          always(like("SelectV2")),
		"SQUARED_DIFFERENCE": {like("SquaredDifference"), one(quantizedSquaredDifference)},
		"SUB":                either(activated(ops.Sub), quantizedSum(ops.QuantizedSub)),
	}
}

func activated(code ir.Opcode) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value { return n.Activate(direct(code)(n)) }
}

func quantizedProduct(code ir.Opcode) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value { return n.requantized(code, nil, n.All()...) }
}

func quantizedSum(code ir.Opcode) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value {
		operands, to := n.All(), n.encodingOf(n.Out())
		inexact := func(t ir.Type) bool {
			_, exact := n.encodingOf(t).exponent()
			return !exact
		}
		if to.dtype == tensor.Int16 && n.Options.Bool("pot_scale_int16") && !slices.ContainsFunc(append(ir.Types(operands), n.Out()), inexact) {
			for i, operand := range operands { // With powers of two, the operands are rounded and the sum is not.
				operands[i] = n.applySteps(operand, to, shiftSteps)
			}
		}
		return n.requantized(code, nil, operands...)
	}
}

func shiftSteps(from, to encoding) func(int32) int32 {
	before, _ := from.exponent()
	after, _ := to.exponent()
	return func(q int32) int32 { return fixed.Shift(q, before-after) }
}

// widened returns x as int32s in another scale, after gaining some bits.
func (n *Node) widened(x *ir.Value, extraBits int, scale float64) *ir.Value {
	wide := n.applySteps(x, encoding{tensor.Int32, 1, 0}, func(from, _ encoding) func(int32) int32 {
		m := fixed.MultiplierOf(float64(from.scale) / scale)
		return func(q int32) int32 { return m.Scale((q - from.zeroPoint) << extraBits) }
	})
	return n.Relabel(wide, nil)
}

func comparison(code ir.Opcode) Translation {
	return either(direct(code), func(n *Node) *ir.Value {
		if n.In(0).Type.DType.Size() > 1 { // LiteRT compares the stored integers.
			return direct(code)(n)
		}
		return n.Op(code, nil, n.widened(n.In(0), 8, 1), n.widened(n.In(1), 8, 1))
	})
}

func quantizedSquaredDifference(n *Node) *ir.Value {
	const extraBits = 7
	x, y := n.In(0), n.In(1)
	if x.Type.DType != tensor.Int8 {
		return n.Refuse("LiteRT does not run it on %v either", x.Type.DType)
	}
	common := 2 * float64(max(n.encodingOf(x.Type).scale, n.encodingOf(y.Type).scale))
	difference := n.Sub(n.widened(x, extraBits, common), n.widened(y, extraBits, common))
	return n.rescale(n.Mul(difference, difference), math.Ldexp(common*common, -2*extraBits)/float64(n.encodingOf(n.Out()).scale))
}

// rescale makes the operator's quantized output from int32 sums.
func (n *Node) rescale(sums *ir.Value, multiplier float64) *ir.Value {
	sums = n.Relabel(sums, encoding{scale: 1}.quantization())
	return n.Quantized(ops.Requantize, n.Out(), ir.Attrs{"multiplier": multiplier}, sums)
}
