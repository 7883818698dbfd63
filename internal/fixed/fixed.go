// Package fixed is the fixed-point arithmetic of quantized models. An error of one step can grow
// through a deep network, so each function rounds exactly where LiteRT's reference kernels do.
//
// A number is a raw integer and a count of whole bits, those between its sign and its point. With
// no whole bits it lies in [-1, 1). The product of two numbers has the whole bits of both.
package fixed

import (
	"math"
	"math/bits"
	"unsafe"
)

// Raw is an integer that holds a fixed-point number.
type Raw interface{ int16 | int32 }

// magnitude returns how many bits T has besides its sign.
func magnitude[T Raw]() int { return 8*int(unsafe.Sizeof(T(0))) - 1 }

// Saturate returns the T that is nearest to x.
func Saturate[T Raw](x int64) T {
	limit := int64(1) << magnitude[T]()
	return T(min(max(x, -limit), limit-1))
}

// Mul returns the upper half of 2ab, ties upward.
func Mul[T Raw](a, b T) T {
	n := magnitude[T]()
	return Saturate[T]((int64(a)*int64(b) + 1<<(n-1)) >> n)
}

// Shift returns x × 2^n. It saturates, and ties go away from zero.
func Shift[T Raw](x T, n int) T {
	if n >= 0 {
		return Saturate[T](int64(x) << min(n, 32))
	}
	n = min(-n, 62)
	half := int64(1) << (n - 1)
	if x < 0 {
		half--
	}
	return T((int64(x) + half) >> n)
}

// constant rounds a real number to one with that many whole bits. One saturates.
func constant[T Raw](number float64, whole int) T {
	return Saturate[T](int64(math.Round(math.Ldexp(number, magnitude[T]()-whole))))
}

// average returns (a + b) / 2, ties away from zero.
func average[T Raw](a, b T) T {
	sum := int64(a) + int64(b)
	return T(sum/2 + sum%2)
}

// A Multiplier is the real number Mantissa × 2^(Shift−31), by which integer kernels scale their sums.
type Multiplier struct {
	Mantissa int32
	Shift    int
}

// MultiplierOf rounds a finite number to a Multiplier. One below 2^-32 becomes zero.
func MultiplierOf(number float64) Multiplier {
	fraction, shift := math.Frexp(number)
	mantissa := int64(math.Round(fraction * (1 << 31)))
	if mantissa == 1<<31 {
		mantissa, shift = mantissa/2, shift+1
	}
	if shift < -31 {
		return Multiplier{}
	}
	return Multiplier{int32(mantissa), shift}
}

// Scale returns x × m, rounded twice: by Mul, and then by Shift. A shift to the left comes first
// instead, and wraps.
func (m Multiplier) Scale(x int32) int32 {
	return Shift(Mul(x<<max(m.Shift, 0), m.Mantissa), min(m.Shift, 0))
}

// ScaleWide returns x × m for an x of up to 48 bits. It rounds once, ties upward, with a Short mantissa.
func (m Multiplier) ScaleWide(x int64) int32 {
	shift := max(15-m.Shift, 1)
	return int32((x*int64(m.Short()) + 1<<(shift-1)) >> shift)
}

// Short returns the mantissa rounded to 16 bits.
func (m Multiplier) Short() int16 { return Saturate[int16]((int64(m.Mantissa) + 1<<15) >> 16) }

// Doubled returns m × 2^n.
func (m Multiplier) Doubled(n int) Multiplier { return Multiplier{m.Mantissa, m.Shift + n} }

// Over returns m / count, rounded down.
func (m Multiplier) Over(count int) Multiplier {
	shift := min(bits.Len(uint(count))-1, 32, 31+m.Shift)
	return Multiplier{int32(int64(m.Mantissa) << shift / int64(count)), m.Shift - shift}
}
