package ops

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Scalar adds a scalar of a numeric or bool dtype, converted as a cast would.
func (b *Builder) Scalar(dtype tensor.DType, value float64) *ir.Value {
	if dtype.Size() == 0 {
		return b.Fail(fault.Invalid("the operand must hold numbers, not %v", dtype))
	}
	t := tensor.Zeros(dtype)
	if dtype.IsInteger() {
		narrow(t, []int64{truncateToUint64(value)})
	} else {
		narrow(t, []float64{value})
	}
	return b.Tensor(t)
}

// ScalarLike adds a scalar of x's dtype.
func (b *Builder) ScalarLike(x *ir.Value, value float64) *ir.Value {
	return b.Scalar(x.Type.DType, value)
}

// Zero adds a scalar that is zero, false or the empty string.
func (b *Builder) Zero(dtype tensor.DType) *ir.Value { return b.Tensor(tensor.Zeros(dtype)) }

// Cast converts x, unless it has the dtype already.
func (b *Builder) Cast(x *ir.Value, dtype tensor.DType) *ir.Value {
	if x.Type.DType == dtype && x.Type.Kind == ir.Tensor {
		return x
	}
	return b.Op(Cast, ir.Attrs{"dtype": dtype}, x)
}

// Abs returns |x|.
func (b *Builder) Abs(x *ir.Value) *ir.Value { return b.Op(Abs, nil, x) }

// Neg returns −x.
func (b *Builder) Neg(x *ir.Value) *ir.Value { return b.Op(Neg, nil, x) }

// Exp returns e to the power x.
func (b *Builder) Exp(x *ir.Value) *ir.Value { return b.Op(Exp, nil, x) }

// Log returns the natural logarithm of x.
func (b *Builder) Log(x *ir.Value) *ir.Value { return b.Op(Log, nil, x) }

// Sqrt returns the square root of x.
func (b *Builder) Sqrt(x *ir.Value) *ir.Value { return b.Op(Sqrt, nil, x) }

// Rsqrt returns one over the square root of x.
func (b *Builder) Rsqrt(x *ir.Value) *ir.Value { return b.Op(Rsqrt, nil, x) }

// Floor returns x rounded down.
func (b *Builder) Floor(x *ir.Value) *ir.Value { return b.Op(Floor, nil, x) }

// Tanh returns the hyperbolic tangent of x.
func (b *Builder) Tanh(x *ir.Value) *ir.Value { return b.Op(Tanh, nil, x) }

// Sigmoid returns the logistic function of x.
func (b *Builder) Sigmoid(x *ir.Value) *ir.Value { return b.Op(Sigmoid, nil, x) }

// Not returns the logical or bitwise complement of x.
func (b *Builder) Not(x *ir.Value) *ir.Value { return b.Op(Not, nil, x) }

// Add returns x + y.
func (b *Builder) Add(x, y *ir.Value) *ir.Value { return b.Op(Add, nil, x, y) }

// Sub returns x − y.
func (b *Builder) Sub(x, y *ir.Value) *ir.Value { return b.Op(Sub, nil, x, y) }

// Mul returns x × y.
func (b *Builder) Mul(x, y *ir.Value) *ir.Value { return b.Op(Mul, nil, x, y) }

// Div returns x / y.
func (b *Builder) Div(x, y *ir.Value) *ir.Value { return b.Op(Div, nil, x, y) }

// Maximum returns the greater of x and y.
func (b *Builder) Maximum(x, y *ir.Value) *ir.Value { return b.Op(Maximum, nil, x, y) }

// Minimum returns the lesser of x and y.
func (b *Builder) Minimum(x, y *ir.Value) *ir.Value { return b.Op(Minimum, nil, x, y) }

// Equal returns x = y.
func (b *Builder) Equal(x, y *ir.Value) *ir.Value { return b.Op(Equal, nil, x, y) }

// NotEqual returns x ≠ y.
func (b *Builder) NotEqual(x, y *ir.Value) *ir.Value { return b.Op(NotEqual, nil, x, y) }

// Less returns x < y.
func (b *Builder) Less(x, y *ir.Value) *ir.Value { return b.Op(Less, nil, x, y) }

// LessEqual returns x ≤ y.
func (b *Builder) LessEqual(x, y *ir.Value) *ir.Value { return b.Op(LessEqual, nil, x, y) }

// Greater returns x > y.
func (b *Builder) Greater(x, y *ir.Value) *ir.Value { return b.Op(Greater, nil, x, y) }

// GreaterEqual returns x ≥ y.
func (b *Builder) GreaterEqual(x, y *ir.Value) *ir.Value { return b.Op(GreaterEqual, nil, x, y) }

// And returns the logical or bitwise conjunction of x and y.
func (b *Builder) And(x, y *ir.Value) *ir.Value { return b.Op(And, nil, x, y) }

// Or returns the logical or bitwise disjunction of x and y.
func (b *Builder) Or(x, y *ir.Value) *ir.Value { return b.Op(Or, nil, x, y) }

// Select returns then where the condition holds, and otherwise elsewhere.
func (b *Builder) Select(condition, then, otherwise *ir.Value) *ir.Value {
	return b.Op(Select, nil, condition, then, otherwise)
}

// Clamp returns x within [low, high].
func (b *Builder) Clamp(x, low, high *ir.Value) *ir.Value { return b.Minimum(b.Maximum(x, low), high) }

// Reduce applies one of the reductions along axes.
func (b *Builder) Reduce(code ir.Opcode, x, axes *ir.Value, keepDims bool) *ir.Value {
	return b.Op(code, ir.Attrs{"keep_dims": keepDims}, x, axes)
}

// MatMul returns the matrix product of x and y, either perhaps transposed.
func (b *Builder) MatMul(x, y *ir.Value, transposeX, transposeY bool) *ir.Value {
	return b.Op(MatMul, ir.Attrs{"transpose_a": transposeX, "transpose_b": transposeY}, x, y)
}

// Real returns the real part of a complex x.
func (b *Builder) Real(x *ir.Value) *ir.Value { return b.Op(RealPart, nil, x) }

// Imag returns the imaginary part of a complex x.
func (b *Builder) Imag(x *ir.Value) *ir.Value { return b.Op(ImagPart, nil, x) }

// Conj returns the complex conjugate of x, which is x itself if it is real.
func (b *Builder) Conj(x *ir.Value) *ir.Value {
	if !x.Type.DType.IsComplex() {
		return x
	}
	return b.Op(MakeComplex, nil, b.Real(x), b.Neg(b.Imag(x)))
}
