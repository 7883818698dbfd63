package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A spelling writes an op in a formula, where a bool is a truth.
type spelling func(b *formula.Builder, args []formula.Ref) formula.Ref

// arithmetic is the ops whose arguments are float32.
var arithmetic = map[ir.Opcode]spelling{
	ops.Add: primitive(simd.Add), ops.Sub: primitive(simd.Sub), ops.Mul: primitive(simd.Mul), ops.Div: primitive(simd.Div),
	ops.Sqrt: primitive(simd.Sqrt), ops.Round: primitive(simd.Round), ops.Floor: primitive(simd.Floor), ops.Ceil: primitive(simd.Ceil),
	ops.Equal: primitive(simd.Equal), ops.NotEqual: primitive(simd.NotEqual),
	ops.Less: primitive(simd.Less), ops.LessEqual: primitive(simd.LessEqual),
	ops.Greater: mirrored(simd.Less), ops.GreaterEqual: mirrored(simd.LessEqual),
	ops.Maximum: extreme(simd.Max), ops.Minimum: extreme(simd.Min),

	ops.Abs:        function((*formula.Builder).Abs),
	ops.Neg:        function((*formula.Builder).Neg),
	ops.Reciprocal: function((*formula.Builder).Reciprocal),
	ops.Exp:        function((*formula.Builder).Exp),
	ops.Log:        function((*formula.Builder).Log),
	ops.Tanh:       function((*formula.Builder).Tanh),
	ops.Sigmoid:    function((*formula.Builder).Sigmoid),
	ops.Erf:        function((*formula.Builder).Erf),
	ops.Erfc:       function((*formula.Builder).Erfc),
	ops.Rsqrt: func(b *formula.Builder, args []formula.Ref) formula.Ref {
		return b.Reciprocal(b.Apply(simd.Sqrt, args[0]))
	},
}

// logic is the ops whose first argument is a bool.
var logic = map[ir.Opcode]spelling{
	ops.And: primitive(simd.And), ops.Or: primitive(simd.Or), ops.Not: function((*formula.Builder).Not),
	ops.Select: primitive(simd.Select),
}

func primitive(op simd.Op) spelling {
	return func(b *formula.Builder, args []formula.Ref) formula.Ref { return b.Apply(op, args...) }
}

func mirrored(op simd.Op) spelling {
	return func(b *formula.Builder, args []formula.Ref) formula.Ref { return b.Apply(op, args[1], args[0]) }
}

func extreme(op simd.Op) spelling {
	return func(b *formula.Builder, args []formula.Ref) formula.Ref { return b.Extreme(op, args[0], args[1]) }
}

func function(f func(*formula.Builder, formula.Ref) formula.Ref) spelling {
	return func(b *formula.Builder, args []formula.Ref) formula.Ref { return f(b, args[0]) }
}

func isElementwise(op *ir.Op) bool { return spellingOf(op) != nil }

// spellingOf returns how to write op in a formula, or nil.
func spellingOf(op *ir.Op) spelling {
	isForeign := func(v *ir.Value) bool { return v.Type.DType != tensor.Float32 && v.Type.DType != tensor.Bool }
	switch {
	case slices.ContainsFunc(op.Args, isForeign) || isForeign(op.Result()):
		return nil
	case op.Code == ops.Pow:
		return power(op.Args[1])
	case op.Args[0].Type.DType == tensor.Float32:
		return arithmetic[op.Code]
	case op.Code == ops.Cast && op.Result().Type.DType == tensor.Float32:
		return func(b *formula.Builder, args []formula.Ref) formula.Ref {
			return b.Apply(simd.And, args[0], b.Constant(1))
		}
	}
	return logic[op.Code]
}

// power spells the small whole powers that models use, as GELU does its cube.
func power(exponent *ir.Value) spelling {
	n, ok := scalarOf(exponent)
	if !ok || !slices.Contains([]float32{1, 2, 3, 4}, n) {
		return nil
	}
	return func(b *formula.Builder, args []formula.Ref) formula.Ref {
		result := args[0]
		for range int(n) - 1 {
			result = b.Apply(simd.Mul, result, args[0])
		}
		return result
	}
}

// scalarOf returns the value of a float32 constant that has just one.
func scalarOf(v *ir.Value) (float32, bool) {
	if v.Constant == nil || v.Type.DType != tensor.Float32 || count(v) != 1 {
		return 0, false
	}
	values, _ := tensor.Values[float32](v.Constant.Tensor())
	return values[0], true
}
