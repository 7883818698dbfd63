package cpu

import (
	"math"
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
	ops.Add: primitive(simd.Add), ops.Sub: primitive(simd.Sub), ops.Div: primitive(simd.Div),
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
	ops.Mul:        func(b *formula.Builder, args []formula.Ref) formula.Ref { return b.Product(args[0], args[1]) },
	ops.Rsqrt: func(b *formula.Builder, args []formula.Ref) formula.Ref {
		return b.Reciprocal(b.Apply(simd.Sqrt, args[0]))
	},
}

// integers is the ops whose arguments are integers.
var integers = map[ir.Opcode]spelling{
	ops.Add: primitive(simd.AddInt), ops.Sub: primitive(simd.SubInt), ops.Mul: primitive(simd.MulInt),
	ops.Maximum: primitive(simd.MaxInt), ops.Minimum: primitive(simd.MinInt),
	ops.And: primitive(simd.And), ops.Or: primitive(simd.Or), ops.Xor: primitive(simd.Xor),
	ops.Equal: primitive(simd.EqualInt), ops.NotEqual: negated(primitive(simd.EqualInt)),
	ops.Less: primitive(simd.LessInt), ops.GreaterEqual: negated(primitive(simd.LessInt)),
	ops.Greater: mirrored(simd.LessInt), ops.LessEqual: negated(mirrored(simd.LessInt)),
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

func negated(truth spelling) spelling {
	return func(b *formula.Builder, args []formula.Ref) formula.Ref { return b.Not(truth(b, args)) }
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
	from, to := op.Args[0].Type.DType, op.Result().Type.DType
	switch {
	case slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return !fitsLane(v) }) || !fitsLane(op.Result()):
		return nil
	case op.Code == ops.Cast:
		return func(b *formula.Builder, args []formula.Ref) formula.Ref { return cast(b, args[0], from, to) }
	case from == tensor.Bool:
		return logic[op.Code]
	case from == tensor.Float32 && op.Code == ops.Pow:
		return power(op.Args[1])
	case from == tensor.Float32 && arithmetic[op.Code] != nil:
		return arithmetic[op.Code]
	case from == tensor.Float32 || integers[op.Code] == nil:
		return quantizedSpelling(op)
	case op.Code == ops.Add || op.Code == ops.Sub || op.Code == ops.Mul: // They wrap around.
		return func(b *formula.Builder, args []formula.Ref) formula.Ref {
			return b.Narrowed(integers[op.Code](b, args), laneFormats[to])
		}
	}
	return integers[op.Code]
}

func cast(b *formula.Builder, x formula.Ref, from, to tensor.DType) formula.Ref {
	switch {
	case from == to:
		return x
	case from == tensor.Bool && to == tensor.Float32:
		return b.Apply(simd.And, x, b.Constant(1))
	case from == tensor.Bool:
		return b.Apply(simd.And, x, b.Int(1))
	case from == tensor.Float32 && to == tensor.Bool:
		return b.Apply(simd.NotEqual, x, b.Constant(0))
	case to == tensor.Bool:
		return b.Not(b.Apply(simd.EqualInt, x, b.Int(0)))
	case to == tensor.Float32:
		return b.Apply(simd.ToFloat, x)
	case from == tensor.Float32:
		x = b.Apply(simd.Select, b.Apply(simd.Less, b.Abs(x), b.Constant(1<<31)), b.Apply(simd.ToInt, x), b.Int(math.MinInt32))
	}
	return b.Narrowed(x, laneFormats[to])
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

// scalarOf returns the lane for a constant that has just one number.
func scalarOf(v *ir.Value) (float32, bool) {
	switch {
	case v.Constant == nil || count(v) != 1 || v.Type.DType == tensor.Bool:
		return 0, false
	case v.Type.DType == tensor.Float32:
		return elementsOf[float32](v.Constant.Tensor().Bytes())[0], true
	}
	return math.Float32frombits(uint32(ops.IntAt(v.Constant.Tensor(), 0))), true
}
