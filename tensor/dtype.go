package tensor

import (
	"math"

	"github.com/x448/float16"
)

// DType is the type of a tensor's elements. The zero DType is not valid.
type DType uint8

// The element types.
const (
	Bool DType = iota + 1
	Int8
	Int16
	Int32
	Int64
	Uint8
	Uint16
	Uint32
	Uint64
	Float16
	BFloat16
	Float32
	Float64
	Complex64
	Complex128
	String
)

var dtypes = [...]struct {
	name string
	size int
}{
	{"invalid", 0},
	Bool: {"bool", 1},
	Int8: {"int8", 1}, Int16: {"int16", 2}, Int32: {"int32", 4}, Int64: {"int64", 8},
	Uint8: {"uint8", 1}, Uint16: {"uint16", 2}, Uint32: {"uint32", 4}, Uint64: {"uint64", 8},
	Float16: {"float16", 2}, BFloat16: {"bfloat16", 2}, Float32: {"float32", 4}, Float64: {"float64", 8},
	Complex64: {"complex64", 8}, Complex128: {"complex128", 16},
	String: {"string", 0},
}

// String returns the name that NumPy and TensorFlow use, such as "float32".
func (d DType) String() string { return dtypes[d.index()].name }

// Size returns the bytes per element, which is 0 for String.
func (d DType) Size() int { return dtypes[d.index()].size }

// IsInteger reports whether d is a signed or an unsigned integer type.
func (d DType) IsInteger() bool { return Int8 <= d && d <= Uint64 }

// IsFloat reports whether d is a real floating-point type.
func (d DType) IsFloat() bool { return Float16 <= d && d <= Float64 }

// IsComplex reports whether d is Complex64 or Complex128.
func (d DType) IsComplex() bool { return d == Complex64 || d == Complex128 }

func (d DType) index() DType {
	if d > String {
		return 0
	}
	return d
}

// F16 holds the bits of a Float16 element, an IEEE half-precision number.
type F16 uint16

// ToF16 rounds f to the nearest F16, ties to even.
func ToF16(f float32) F16 { return F16(float16.Fromfloat32(f)) }

// Float32 widens h exactly.
func (h F16) Float32() float32 { return float16.Float16(h).Float32() }

// BF16 holds the bits of a BFloat16 element, the upper half of a float32.
type BF16 uint16

// ToBF16 rounds f to the nearest BF16, ties to even.
func ToBF16(f float32) BF16 {
	bits := math.Float32bits(f)
	if f != f {
		return BF16(bits>>16 | 0x40) // Rounding could turn a NaN into an infinity.
	}
	return BF16((bits + 0x7fff + bits>>16&1) >> 16)
}

// Float32 widens h exactly.
func (h BF16) Float32() float32 { return math.Float32frombits(uint32(h) << 16) }

// Element is a Go type that a tensor can hold. Both string and []byte make String tensors.
type Element interface {
	bool | int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 |
		F16 | BF16 | float32 | float64 | complex64 | complex128 | string | []byte
}

func dtypeOf[T Element]() DType {
	switch any((*T)(nil)).(type) {
	case *bool:
		return Bool
	case *int8:
		return Int8
	case *int16:
		return Int16
	case *int32:
		return Int32
	case *int64:
		return Int64
	case *uint8:
		return Uint8
	case *uint16:
		return Uint16
	case *uint32:
		return Uint32
	case *uint64:
		return Uint64
	case *F16:
		return Float16
	case *BF16:
		return BFloat16
	case *float32:
		return Float32
	case *float64:
		return Float64
	case *complex64:
		return Complex64
	case *complex128:
		return Complex128
	default:
		return String
	}
}
