package translate

import "github.com/skerry-ml/skerry/internal/ir"

// gradientOps are what tf.GradientTape leaves in a signature that differentiates an activation or a root.
func gradientOps() Table {
	return Table{
		"ReluGrad": pairwise(func(n *Node, dy, x *ir.Value) *ir.Value {
			return n.Mul(dy, n.Cast(n.Less(n.ScalarLike(x, 0), x), x.Type.DType))
		}),
		"SigmoidGrad": pairwise(func(n *Node, y, dy *ir.Value) *ir.Value {
			return n.Mul(dy, n.Mul(y, n.Sub(n.ScalarLike(y, 1), y)))
		}),
		"TanhGrad": pairwise(func(n *Node, y, dy *ir.Value) *ir.Value {
			return n.Mul(dy, n.Sub(n.ScalarLike(y, 1), n.Mul(y, y)))
		}),
		"SqrtGrad": pairwise(func(n *Node, y, dy *ir.Value) *ir.Value {
			return zeroWhereZero(n, dy, n.Div(n.Mul(n.ScalarLike(dy, 0.5), dy), n.Conj(y)))
		}),
		"RsqrtGrad": pairwise(func(n *Node, y, dy *ir.Value) *ir.Value {
			return zeroWhereZero(n, dy, n.Mul(n.Mul(n.ScalarLike(dy, -0.5), dy), n.Conj(n.Mul(y, n.Mul(y, y)))))
		}),
	}
}
