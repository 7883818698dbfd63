package builtin

import (
	"math"

	"github.com/skerry-ml/skerry/internal/fixed"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func unaryOps() Table {
	return Table{
		"ABS":         either(direct(ops.Abs), stepwise(absSteps)),
		"BUCKETIZE":   plain(like("Bucketize", "boundaries", "boundaries")),
		"CEIL":        plain(like("Ceil")),
		"COMPLEX_ABS": plain(one(complexPart("ComplexAbs"))),
		"COS":         plain(like("Cos")),
		"EXP":         either(direct(ops.Exp), stepwise(sampled(single(math.Exp)))),
		"FLOOR":       plain(like("Floor")),
		"IMAG":        plain(one(complexPart("Imag"))),
		"LOG":         either(direct(ops.Log), stepwise(logSteps)),
		"LOGICAL_NOT": plain(like("LogicalNot")),
		"NEG":         plain(like("Neg")),
		"REAL":        plain(one(complexPart("Real"))),
		"ROUND":       plain(like("Round")),
		"RSQRT":       either(direct(ops.Rsqrt), stepwise(rsqrtSteps)),
		"SIGN":        plain(like("Sign")),
		"SIN":         plain(like("Sin")),
		"SQRT":        either(direct(ops.Sqrt), stepwise(sqrtSteps)),
		"SQUARE":      plain(like("Square")),
	}
}

func complexPart(op string) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value { return n.tf(op, ir.Attrs{"Tout": n.Out().DType}, n.All()...) }
}

func absSteps(from, to encoding) func(int32) int32 {
	m := ratio(from.scale, to.scale)
	return func(q int32) int32 { return m.Scale(max(q-from.zeroPoint, from.zeroPoint-q)) + to.zeroPoint }
}

func logSteps(from, to encoding) func(int32) int32 {
	low, _ := to.limits()
	return sampled(func(x float32) float32 {
		if x <= 0 {
			return to.decode(low)
		}
		return single(math.Log)(x)
	})(from, to)
}

// sqrtSteps truncates, as LiteRT does.
func sqrtSteps(from, to encoding) func(int32) int32 {
	return func(q int32) int32 {
		return to.offset(single(math.Trunc)(single(math.Sqrt)(from.decode(q)) / to.scale))
	}
}

func rsqrtSteps(from, to encoding) func(int32) int32 {
	_, high := to.limits()
	if from.dtype == tensor.Int16 {
		return sampled(func(x float32) float32 {
			if x <= 0 {
				return to.decode(high)
			}
			return 1 / single(math.Sqrt)(x)
		})(from, to)
	}
	const extraBits = 20
	m := fixed.MultiplierOf(1 / float64(single(math.Sqrt)(from.scale)*to.scale)).Doubled(-extraBits)
	return func(q int32) int32 {
		if q <= from.zeroPoint {
			return high
		}
		return m.Scale(fixed.Rsqrt(q-from.zeroPoint).Doubled(extraBits).Scale(1)) + to.zeroPoint
	}
}
