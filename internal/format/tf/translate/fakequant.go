package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// fakeQuantOps round floats to the values that quantized ones could have.
func fakeQuantOps() Table {
	return Table{
		"FakeQuantWithMinMaxArgs":           one(fakeQuantArgs),
		"FakeQuantWithMinMaxVars":           fakeQuantVars(0),
		"FakeQuantWithMinMaxVarsPerChannel": fakeQuantVars(1),
		"QuantizeAndDequantize":             one(quantizeAndDequantize),
		"QuantizeAndDequantizeV2":           one(quantizeAndDequantize),
		"QuantizeAndDequantizeV3":           one(quantizeAndDequantize),
		"QuantizeAndDequantizeV4":           one(quantizeAndDequantize),
	}
}

func fakeQuantArgs(n *Node) *ir.Value {
	x, low, high := n.In(0), n.Attrs.Float("min"), n.Attrs.Float("max")
	if ordered := low < high; !ordered {
		return n.Invalid("min %v must be less than max %v", low, high)
	}
	return n.Op(ops.FakeQuant, n.Keep("num_bits", "narrow_range"), x, n.ScalarLike(x, low), n.ScalarLike(x, high))
}

// fakeQuantVars translates the op whose range has that rank.
func fakeQuantVars(rank int) Func {
	return one(func(n *Node) *ir.Value {
		attrs := n.Keep("num_bits", "narrow_range")
		attrs["divide"] = rank == 0
		return n.Op(ops.FakeQuant, attrs, n.In(0), n.EnsureRank(n.In(1), rank), n.In(2))
	})
}

// quantizeAndDequantize keeps 0 in the middle of the integers, or at their start if they are unsigned.
func quantizeAndDequantize(n *Node) *ir.Value {
	x, given := n.In(0), n.Attrs.Bool("range_given")
	values, integers := ownRange(n), integersOfWidth(n)
	if given {
		values = givenRange(n)
	}
	fromLow, fromHigh := scaleToReach(n, integers.low, values.low), scaleToReach(n, integers.high, values.high)
	lowBinds := n.Less(fromLow, fromHigh)
	step := n.Select(lowBinds, n.Div(values.low, integers.low), n.Div(values.high, integers.high))
	if given {
		x = n.Minimum(x, n.Select(lowBinds, n.Mul(integers.high, step), values.high))
		x = n.Maximum(x, n.Select(lowBinds, values.low, n.Mul(integers.low, step)))
	}
	return n.Mul(roundBy(n, n.Attrs.Text("round_mode"), n.Mul(x, n.Minimum(fromLow, fromHigh))), step)
}

// integersOfWidth returns the least and the greatest integer of the node's num_bits, in its input's dtype.
func integersOfWidth(n *Node) interval {
	bits, signed, widest := n.Input("num_bits"), n.Attrs.Bool("signed_input"), 62
	if bits == nil {
		bits = n.Int(n.Attrs.Int("num_bits"))
	}
	bits = n.Cast(n.EnsureRank(bits, 0), tensor.Int64)
	if signed {
		widest--
	}
	low, end := n.Int(0), n.Op(ops.ShiftLeft, nil, n.Int(1), bits)
	if signed {
		end = n.Div(end, n.Int(2))
		if low = n.Neg(end); n.Attrs.Bool("narrow_range") {
			low = n.Add(low, n.Int(1))
		}
	}
	dtype, fits := n.Outputs[0].DType, n.And(n.Greater(bits, n.Int(0)), n.LessEqual(bits, n.Int(widest)))
	return interval{n.Require(n.Cast(low, dtype), fits, "num_bits is out of range"), n.Cast(n.Sub(end, n.Int(1)), dtype)}
}

func givenRange(n *Node) interval {
	if len(n.Inputs) > 1 {
		return rangeOf(n).ordered(n).alongAxis(n)
	}
	return interval{n.ScalarLike(n.In(0), n.Attrs.Float("input_min")), n.ScalarLike(n.In(0), n.Attrs.Float("input_max"))}.ordered(n)
}

// ownRange returns the least and the greatest value of the input, or of each entry along the node's axis.
func ownRange(n *Node) interval {
	x := n.In(0)
	axes := n.Range(n.Int(0), n.RankOf(x))
	if axis, perEntry := quantizedAxis(n); perEntry {
		axes = n.Vector(n.Range(n.Int(0), n.Int(axis)), n.Range(n.Int(axis+1), n.RankOf(x)))
	}
	return interval{n.Reduce(ops.ReduceMin, x, axes, true), n.Reduce(ops.ReduceMax, x, axes, true)}
}
