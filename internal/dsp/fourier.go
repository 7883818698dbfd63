// Package dsp holds Fourier transforms of any length, and the audio features built on them.
package dsp

import (
	"math"
	"math/bits"
	"math/cmplx"

	"gonum.org/v1/gonum/dsp/fourier"
)

// maxFactor is the largest prime factor of a length that is transformed directly. That takes time
// in proportion to the factor.
const maxFactor = 61

func hasSmallFactors(n int) bool {
	for factor := 2; factor <= maxFactor; factor++ {
		for n%factor == 0 {
			n /= factor
		}
	}
	return n == 1
}

// PowerOfTwo returns the least power of two that is at least n, which is positive.
func PowerOfTwo(n int) int { return 1 << bits.Len(uint(n-1)) }

// Forward returns the transform, in place, of n complex numbers. Like the others here it takes a
// positive n, and the function that it returns serves one goroutine.
func Forward(n int) func(x []complex128) {
	if !hasSmallFactors(n) {
		return bluestein(n)
	}
	plan := fourier.NewCmplxFFT(n)
	return func(x []complex128) { plan.Coefficients(x, x) }
}

// Inverse returns the function that undoes Forward.
func Inverse(n int) func(x []complex128) {
	forward := Forward(n)
	return func(x []complex128) {
		conjugate(x, 1)
		forward(x)
		conjugate(x, 1/float64(n))
	}
}

func conjugate(x []complex128, scale float64) {
	for i, z := range x {
		x[i] = complex(real(z)*scale, -imag(z)*scale)
	}
}

// bluestein computes a transform as a convolution with a chirp, for which any longer length will do.
func bluestein(n int) func(x []complex128) {
	size := PowerOfTwo(2 * n)
	forward, inverse := Forward(size), Inverse(size)
	chirp, response, work := make([]complex128, n), make([]complex128, size), make([]complex128, size)
	for i := range chirp {
		phase := int64(i) * int64(i) % int64(2*n)
		chirp[i] = cmplx.Rect(1, -math.Pi*float64(phase)/float64(n))
		response[i], response[(size-i)%size] = cmplx.Conj(chirp[i]), cmplx.Conj(chirp[i])
	}
	forward(response)
	return func(x []complex128) {
		clear(work[n:])
		multiply(work[:n], x, chirp)
		forward(work)
		multiply(work, work, response)
		inverse(work)
		multiply(x, work, chirp)
	}
}

func multiply(dst, x, y []complex128) {
	for i := range dst {
		dst[i] = x[i] * y[i]
	}
}

// ForwardReal returns the transform of n real numbers to the n/2+1 frequencies that are not negative.
func ForwardReal(n int) func(spectrum []complex128, signal []float64) {
	if n >= 8 && n == PowerOfTwo(n) {
		return forwardRealPowerOfTwo(n)
	}
	if hasSmallFactors(n) {
		plan := fourier.NewFFT(n)
		return func(spectrum []complex128, signal []float64) { plan.Coefficients(spectrum, signal) }
	}
	forward, work := Forward(n), make([]complex128, n)
	return func(spectrum []complex128, signal []float64) {
		for i, x := range signal {
			work[i] = complex(x, 0)
		}
		forward(work)
		copy(spectrum, work)
	}
}

// InverseReal returns the function that undoes ForwardReal.
func InverseReal(n int) func(signal []float64, spectrum []complex128) {
	inverse, work := Inverse(n), make([]complex128, n)
	return func(signal []float64, spectrum []complex128) {
		for i, z := range spectrum {
			work[(n-i)%n], work[i] = cmplx.Conj(z), z
		}
		inverse(work)
		for i, z := range work {
			signal[i] = real(z)
		}
	}
}
