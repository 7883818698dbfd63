package translate

import (
	"math"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// unaryOps are the elementwise ops of one input.
func unaryOps() Table {
	return Table{
		"Abs":             direct(ops.Abs),
		"Acos":            direct(ops.Acos),
		"Acosh":           direct(ops.Acosh),
		"Angle":           one(func(n *Node) *ir.Value { return n.Op(ops.Atan2, nil, n.Imag(n.In(0)), n.Real(n.In(0))) }),
		"Asin":            direct(ops.Asin),
		"Asinh":           direct(ops.Asinh),
		"Atan":            direct(ops.Atan),
		"Atanh":           direct(ops.Atanh),
		"Bitcast":         one(func(n *Node) *ir.Value { return n.Op(ops.Bitcast, ir.Attrs{"dtype": n.Outputs[0].DType}, n.In(0)) }),
		"Cast":            one(cast),
		"Ceil":            direct(ops.Ceil),
		"CheckNumerics":   one(checkNumerics),
		"CheckNumericsV2": one(checkNumerics),
		"ComplexAbs":      direct(ops.Abs),
		"Conj":            one(func(n *Node) *ir.Value { return n.Conj(n.In(0)) }),
		"Cos":             direct(ops.Cos),
		"Cosh":            direct(ops.Cosh),
		"Digamma":         direct(ops.Digamma),
		"Erf":             direct(ops.Erf),
		"Erfc":            direct(ops.Erfc),
		"Erfinv":          direct(ops.Erfinv),
		"Exp":             direct(ops.Exp),
		"Expm1":           direct(ops.Expm1),
		"Floor":           direct(ops.Floor),
		"Imag":            direct(ops.ImagPart),
		"Inv":             direct(ops.Reciprocal),
		"Invert":          direct(ops.Not),
		"IsFinite":        one(func(n *Node) *ir.Value { return isFinite(n, n.In(0)) }),
		"IsInf":           one(func(n *Node) *ir.Value { return n.Equal(n.Abs(n.In(0)), n.ScalarLike(n.In(0), math.Inf(1))) }),
		"IsNan":           one(func(n *Node) *ir.Value { return n.NotEqual(n.In(0), n.In(0)) }),
		"Lgamma":          direct(ops.Lgamma),
		"Log":             direct(ops.Log),
		"Log1p":           direct(ops.Log1p),
		"LogicalNot":      direct(ops.Not),
		"Ndtri":           direct(ops.Ndtri),
		"Neg":             direct(ops.Neg),
		"PopulationCount": direct(ops.Popcount),
		"Real":            direct(ops.RealPart),
		"Reciprocal":      direct(ops.Reciprocal),
		"Rint":            direct(ops.Round),
		"Round":           direct(ops.Round),
		"Rsqrt":           direct(ops.Rsqrt),
		"Sigmoid":         direct(ops.Sigmoid),
		"Sign":            direct(ops.Sign),
		"Sin":             direct(ops.Sin),
		"Sinh":            direct(ops.Sinh),
		"Sqrt":            direct(ops.Sqrt),
		"Square":          one(func(n *Node) *ir.Value { return n.Mul(n.In(0), n.In(0)) }),
		"Tan":             direct(ops.Tan),
		"Tanh":            direct(ops.Tanh),
	}
}

// binaryOps are the elementwise ops of several inputs.
func binaryOps() Table {
	return Table{
		"AccumulateNV2":     one(addAll),
		"Add":               direct(ops.Add),
		"AddN":              one(addAll),
		"AddV2":             direct(ops.Add),
		"ApproximateEqual":  pairwise(approximateEqual),
		"Atan2":             direct(ops.Atan2),
		"BitwiseAnd":        direct(ops.And),
		"BitwiseOr":         direct(ops.Or),
		"BitwiseXor":        direct(ops.Xor),
		"ClipByValue":       one(func(n *Node) *ir.Value { return n.Maximum(n.Minimum(n.In(0), n.In(2)), n.In(1)) }),
		"Complex":           direct(ops.MakeComplex),
		"Cross":             pairwise(crossProduct),
		"Div":               direct(ops.Div),
		"DivNoNan":          pairwise(func(n *Node, x, y *ir.Value) *ir.Value { return zeroWhereZero(n, y, n.Div(x, y)) }),
		"Equal":             equality(ops.Equal),
		"FloorDiv":          pairwise(floorDiv),
		"FloorMod":          direct(ops.FloorMod),
		"Greater":           direct(ops.Greater),
		"GreaterEqual":      direct(ops.GreaterEqual),
		"LeftShift":         direct(ops.ShiftLeft),
		"Less":              direct(ops.Less),
		"LessEqual":         direct(ops.LessEqual),
		"LogicalAnd":        direct(ops.And),
		"LogicalOr":         direct(ops.Or),
		"Maximum":           direct(ops.Maximum),
		"Minimum":           direct(ops.Minimum),
		"Mod":               direct(ops.Remainder),
		"Mul":               direct(ops.Mul),
		"MulNoNan":          pairwise(func(n *Node, x, y *ir.Value) *ir.Value { return zeroWhereZero(n, y, n.Mul(x, y)) }),
		"NotEqual":          equality(ops.NotEqual),
		"Pow":               direct(ops.Pow),
		"RealDiv":           direct(ops.Div),
		"RightShift":        direct(ops.ShiftRight),
		"Select":            one(selectRows),
		"SelectV2":          direct(ops.Select),
		"SquaredDifference": pairwise(func(n *Node, x, y *ir.Value) *ir.Value { return squaredMagnitude(n, n.Sub(x, y)) }),
		"Sub":               direct(ops.Sub),
		"TruncateDiv":       pairwise(truncateDiv),
		"TruncateMod":       direct(ops.Remainder),
		"Xdivy":             pairwise(func(n *Node, x, y *ir.Value) *ir.Value { return zeroWhereZero(n, x, n.Div(x, y)) }),
		"Xlog1py":           timesLogarithm(ops.Log1p),
		"Xlogy":             timesLogarithm(ops.Log),
	}
}

func pairwise(translate func(n *Node, x, y *ir.Value) *ir.Value) Func {
	return one(func(n *Node) *ir.Value { return translate(n, n.In(0), n.In(1)) })
}

func cast(n *Node) *ir.Value {
	x, to := n.In(0), n.Outputs[0].DType
	dropped := ops.FractionBits[x.Type.DType] - ops.FractionBits[to]
	if n.Attrs.Bool("Truncate") && to.IsFloat() && dropped > 0 && x.Type.DType.Size() >= 4 {
		x = n.Select(n.NotEqual(x, x), x, clearLowBits(n, x, dropped))
	}
	return n.Cast(x, to)
}

// clearLowBits rounds a float32 or a float64 toward zero, by dropping bits of its significand.
func clearLowBits(n *Node, x *ir.Value, count int) *ir.Value {
	word := tensor.Int32
	if x.Type.DType == tensor.Float64 {
		word = tensor.Int64
	}
	kept := n.And(n.Op(ops.Bitcast, ir.Attrs{"dtype": word}, x), n.Scalar(word, -math.Ldexp(1, count)))
	return n.Op(ops.Bitcast, ir.Attrs{"dtype": x.Type.DType}, kept)
}

func isFinite(n *Node, x *ir.Value) *ir.Value { return n.Less(n.Abs(x), n.ScalarLike(x, math.Inf(1))) }

func checkNumerics(n *Node) *ir.Value {
	failure := n.Nested(nil, func(b *ops.Builder, _ []*ir.Value) []*ir.Value {
		return b.OpN(0, ops.Fail, ir.Attrs{"message": "the model found a NaN or an infinity: " + n.Attrs.Text("message")})
	})
	n.If(n.Reduce(ops.ReduceMin, n.Flatten(isFinite(n, n.In(0))), n.Int(0), false), &ir.Region{}, failure)
	return n.In(0)
}

// equality lets tensors whose shapes are known not to broadcast be unequal, as Python's == does.
func equality(code ir.Opcode) Func {
	return pairwise(func(n *Node, x, y *ir.Value) *ir.Value {
		if !n.Attrs.Bool("incompatible_shape_error") && !ops.MayBroadcast(x.Type, y.Type) {
			return n.Tensor(tensor.Scalar(code == ops.NotEqual))
		}
		return n.Op(code, nil, x, y)
	})
}

func crossProduct(n *Node, a, b *ir.Value) *ir.Value {
	a = n.Require(a, n.And(n.Equal(n.ShapeOf(a), n.ShapeOf(b)), n.Equal(n.SizeOf(a, -1), n.Int(3))), "the inputs must have one shape that ends in 3")
	next, last := n.Ints(1, 2, 0), n.Ints(2, 0, 1)
	return n.Sub(n.Mul(n.Gather(a, next, -1), n.Gather(b, last, -1)), n.Mul(n.Gather(a, last, -1), n.Gather(b, next, -1)))
}

func addAll(n *Node) *ir.Value {
	if len(n.Inputs) == 0 {
		return n.Invalid("it needs at least one input")
	}
	total := n.In(0)
	for _, x := range n.Inputs[1:] {
		total = n.Add(total, x)
	}
	return total
}

func approximateEqual(n *Node, x, y *ir.Value) *ir.Value {
	distance := n.Abs(n.Sub(x, y))
	return n.LessEqual(distance, n.ScalarLike(distance, n.Attrs.Float("tolerance")))
}

// zeroWhereZero returns result, but zero wherever x is, even if the result is a NaN there.
func zeroWhereZero(n *Node, x, result *ir.Value) *ir.Value {
	zero := n.ScalarLike(x, 0)
	return n.Select(n.Equal(x, zero), zero, result)
}

func timesLogarithm(log ir.Opcode) Func {
	return pairwise(func(n *Node, x, y *ir.Value) *ir.Value { return zeroWhereZero(n, x, n.Mul(x, n.Op(log, nil, y))) })
}

func squaredMagnitude(n *Node, x *ir.Value) *ir.Value { return n.Mul(n.Conj(x), x) }

func floorDiv(n *Node, x, y *ir.Value) *ir.Value {
	if x.Type.DType.IsInteger() {
		return n.Op(ops.FloorDiv, nil, x, y)
	}
	return n.Floor(n.Div(x, y))
}

func truncateDiv(n *Node, x, y *ir.Value) *ir.Value {
	quotient := n.Div(x, y)
	if x.Type.DType.IsInteger() {
		return quotient
	}
	return n.Select(n.Less(quotient, n.ScalarLike(x, 0)), n.Op(ops.Ceil, nil, quotient), n.Floor(quotient))
}

// selectRows is the first Select, whose condition lines up with the leading axes of the choices.
func selectRows(n *Node) *ir.Value {
	condition, then := n.In(0), n.In(1)
	if rank := condition.Type.Rank(); rank < 0 || rank > 0 && rank != then.Type.Rank() {
		condition = n.ExtendRank(condition, n.RankOf(then))
	}
	return n.Select(condition, then, n.In(2))
}
