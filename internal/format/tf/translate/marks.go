package translate

import (
	"math"
	"sync"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// marked has the translations for a model that will be differentiated. These are the ops whose gradient in
// TensorFlow is not that of their parts: at a kink, where a part that is not chosen has none, or by decree.
var marked = sync.OnceValue(func() Table {
	return Table{
		"StopGradient":    activation(stopGradient),
		"PreventGradient": activation(preventGradient),

		"Relu":      activation(func(n *Node, x *ir.Value) *ir.Value { return n.Rectified(relu(n, x), x, 0, math.Inf(1)) }),
		"Relu6":     activation(func(n *Node, x *ir.Value) *ir.Value { return n.Rectified(relu6(n, x), x, 0, 6) }),
		"LeakyRelu": withSlope(leakyRelu, leakyReluSlope),
		"Elu":       withSlope(elu, eluSlope),
		"Selu":      withSlope(selu, func(n *Node, x *ir.Value) *ir.Value { return n.Mul(eluSlope(n, x), seluScale(n, x)) }),
		"Softplus":  withSlope(softplus, func(n *Node, x *ir.Value) *ir.Value { return n.Sigmoid(x) }),

		"DivNoNan": awayFromZero(1),
		"Xdivy":    awayFromZero(0),
		"Xlog1py":  awayFromZero(0),
		"Xlogy":    awayFromZero(0),
		"MulNoNan": pairwise(mulNoNan),
		"Cast":     activation(straightCast),

		"FusedBatchNorm":   withFixedStatistics,
		"FusedBatchNormV2": withFixedStatistics,
		"FusedBatchNormV3": withFixedStatistics,

		"QuantizeAndDequantize":   activation(straightQuantization),
		"QuantizeAndDequantizeV2": activation(straightQuantization),
		"QuantizeAndDequantizeV3": activation(straightQuantization),
		"QuantizeAndDequantizeV4": activation(clippedQuantization),
	}
})

func stopGradient(n *Node, x *ir.Value) *ir.Value {
	if dtype := x.Type.DType; x.Type.Kind == ir.Resource || !dtype.IsFloat() && !dtype.IsComplex() {
		return x // A mark would only hide what is known of it.
	}
	return n.StopGradient(x)
}

func preventGradient(n *Node, x *ir.Value) *ir.Value {
	return n.RefuseGradient("the model prevents it: "+n.Attrs.Text("message"), x)
}

// in returns the node with another builder.
func (n *Node) in(b *ops.Builder) *Node {
	inner := *n
	inner.Builder = b
	return &inner
}

func withSlope(f, slope func(n *Node, x *ir.Value) *ir.Value) Func {
	return activation(func(n *Node, x *ir.Value) *ir.Value {
		return n.WithGradient(f(n, x), n.Inputs, func(b *ops.Builder, dy *ir.Value, _ int) *ir.Value { return b.Mul(dy, slope(n.in(b), x)) })
	})
}

func leakyReluSlope(n *Node, x *ir.Value) *ir.Value {
	return n.Select(n.Greater(x, n.ScalarLike(x, 0)), n.ScalarLike(x, 1), n.ScalarLike(x, n.Attrs.Float("alpha")))
}

func eluSlope(n *Node, x *ir.Value) *ir.Value { return n.Exp(n.Minimum(n.ScalarLike(x, 0), x)) }

// awayFromZero is for an op that gives zero where one input is. There it makes the second input 1, or else the
// cotangent of zero would meet an infinite slope.
func awayFromZero(input int) Func {
	return pairwise(func(n *Node, x, y *ir.Value) *ir.Value {
		safe := n.Select(n.Equal(n.In(input), n.ScalarLike(x, 0)), n.ScalarLike(y, 1), y)
		if n.Kind == "DivNoNan" {
			return zeroWhereZero(n, y, n.Div(x, safe))
		}
		n.Inputs = []*ir.Value{x, safe}
		return Lookup(n.Kind)(n)[0]
	})
}

func mulNoNan(n *Node, x, y *ir.Value) *ir.Value {
	return n.WithGradient(Lookup(n.Kind)(n)[0], n.Inputs, func(b *ops.Builder, dy *ir.Value, input int) *ir.Value {
		if input == 0 {
			return zeroWhereZero(n.in(b), y, b.Mul(dy, b.Conj(y)))
		}
		return zeroWhereZero(n.in(b), dy, b.Mul(dy, b.Conj(x)))
	})
}

// straightCast bridges the bit operations of a cast that truncates.
func straightCast(n *Node, x *ir.Value) *ir.Value {
	y := cast(n)
	if n.Attrs.Bool("Truncate") && x.Type.DType.IsFloat() && y.Type.DType.IsFloat() {
		return n.StraightThrough(y, x)
	}
	return y
}

func withFixedStatistics(n *Node) []*ir.Value {
	n.Inputs = append(n.Inputs[:3:3], n.StopGradient(n.In(3)), n.StopGradient(n.In(4)))
	return fusedBatchNorm(n)
}

func straightQuantization(n *Node, x *ir.Value) *ir.Value {
	return n.StraightThrough(quantizeAndDequantize(n), x)
}

// clippedQuantization passes the cotangent within the node's range, and gives the range zeros.
func clippedQuantization(n *Node, x *ir.Value) *ir.Value {
	y := quantizeAndDequantize(n)
	return n.CustomGradient([]*ir.Value{y}, n.Inputs, n.Nested([]ir.Type{y.Type}, func(b *ops.Builder, dy []*ir.Value) []*ir.Value {
		bounds := rangeOf(n.in(b)).alongAxis(n.in(b))
		inside := b.And(b.GreaterEqual(x, bounds.low), b.LessEqual(x, bounds.high))
		return []*ir.Value{b.Select(inside, dy[0], b.ScalarLike(x, 0)), b.ZerosLike(n.In(1)), b.ZerosLike(n.In(2))}
	}))[0]
}
