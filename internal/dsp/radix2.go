package dsp

import (
	"math"
	"math/bits"
	"math/cmplx"
)

// forwardRealPowerOfTwo is ForwardReal for the lengths that audio features use, from 8 on, at several
// times the speed. It transforms the even and the odd samples as one complex signal, and then parts them.
func forwardRealPowerOfTwo(n int) func(spectrum []complex128, signal []float64) {
	half := n / 2
	turns := make([]complex128, n) // From each power of two on, that many steps of half a turn.
	for k := range half {
		turns[half+k] = cmplx.Rect(1, -math.Pi*float64(k)/float64(half))
	}
	for k := half - 1; k > 0; k-- {
		turns[k] = turns[2*k]
	}
	shift := bits.UintSize - bits.TrailingZeros(uint(half))
	return func(spectrum []complex128, signal []float64) {
		z := spectrum[:half]
		for k := range z {
			from := 2 * (bits.Reverse(uint(k)) >> shift)
			z[k] = complex(signal[from], signal[from+1])
		}
		butterflies(z, turns)
		spectrum[half], z[0] = complex(real(z[0])-imag(z[0]), 0), complex(real(z[0])+imag(z[0]), 0)
		for k := 1; k <= half/2; k++ {
			mirror := cmplx.Conj(z[half-k])
			even, odd := 0.5*(z[k]+mirror), -0.5i*(z[k]-mirror)*turns[half+k]
			z[k], z[half-k] = even+odd, cmplx.Conj(even-odd)
		}
	}
}

// butterflies transforms at least four numbers that are in bit-reversed order.
func butterflies(z, turns []complex128) {
	for rest := z; len(rest) >= 4; rest = rest[4:] { // The first two rounds need no products.
		a, b, c, d := rest[0]+rest[1], rest[0]-rest[1], rest[2]+rest[3], rest[2]-rest[3]
		d = complex(imag(d), -real(d))
		rest[0], rest[1], rest[2], rest[3] = a+c, b+d, a-c, b-d
	}
	for size := 4; size < len(z); size *= 2 {
		for start := 0; start < len(z); start += 2 * size {
			low, high := z[start:][:size], z[start+size:][:size]
			for k, turn := range turns[size:][:size] {
				turned := high[k] * turn
				low[k], high[k] = low[k]+turned, low[k]-turned
			}
		}
	}
}
