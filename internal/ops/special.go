package ops

import (
	"math"
	"math/cmplx"
)

// The scalar functions that Go's math packages lack.

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

func lgamma(x float64) float64 {
	if math.IsInf(x, 0) {
		return math.Inf(1)
	}
	magnitude, _ := math.Lgamma(x)
	return magnitude
}

// digamma reflects negative arguments, climbs by recurrence, and ends on the asymptotic series.
func digamma(x float64) float64 {
	if x <= 0 {
		if x == math.Floor(x) {
			return math.NaN()
		}
		return digamma(1-x) - math.Pi/math.Tan(math.Pi*(x-math.Round(x)))
	}
	var climbed float64
	for ; x < 12; x++ {
		climbed += 1 / x
	}
	z := 1 / (x * x)
	series := z * (1.0/12 - z*(1.0/120-z*(1.0/252-z*(1.0/240-z*(1.0/132-z*(691.0/32760-z/12))))))
	return math.Log(x) - 0.5/x - series - climbed
}

// ndtri refines the tails by Newton's method on the logarithm, because 2p − 1 loses their digits.
func ndtri(p float64) float64 {
	const tail = 0.01
	switch {
	case 1-tail < p && p < 1:
		return -ndtri(1 - p)
	case 0 < p && p < tail:
		x := max(-math.Sqrt(-2*math.Log(p)), -38) // Any lower, and the distribution underflows.
		for range 8 {
			below, density := math.Erfc(-x/math.Sqrt2)/2, math.Exp(-x*x/2)/(math.Sqrt2*math.SqrtPi)
			x -= math.Log(below/p) * (below / density)
		}
		return x
	}
	return math.Sqrt2 * math.Erfinv(2*p-1)
}

func complexSign(z complex128) complex128 {
	if z == 0 {
		return 0
	}
	magnitude := cmplx.Abs(z)
	return complex(real(z)/magnitude, imag(z)/magnitude)
}

func complexExpm1(z complex128) complex128 {
	sin, cos := math.Sincos(imag(z))
	halfSin := math.Sin(imag(z) / 2)
	return complex(math.Expm1(real(z))*cos-2*halfSin*halfSin, math.Exp(real(z))*sin)
}

func complexLog1p(z complex128) complex128 {
	if x, y := real(z), imag(z); cmplx.Abs(z) < 0.5 {
		return complex(math.Log1p(x*(2+x)+y*y)/2, math.Atan2(y, 1+x))
	}
	return cmplx.Log(1 + z)
}

func complexPow(x, y complex128) complex128 {
	if math.IsNaN(real(y)) {
		return cmplx.NaN() // Go's Pow can panic on these.
	}
	return cmplx.Pow(x, y)
}
