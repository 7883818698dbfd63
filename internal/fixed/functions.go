package fixed

import (
	"math"
	"math/bits"
)

// one returns 1 with that many whole bits. With none it is the greatest number below 1.
func one[T Raw](whole int) T { return Saturate[T](1 << (magnitude[T]() - whole)) }

// quarterPowers holds e^(−2^k / 4) for each k, with no whole bits.
var quarterPowers = func() (powers [7]float64) {
	for k := range powers {
		powers[k] = math.Exp(-math.Ldexp(0.25, k))
	}
	return powers
}()

// Exp returns e^x, with no whole bits, for an x that is not positive.
func Exp[T Raw](x T, whole int) T {
	fraction := magnitude[T]() - whole
	switch {
	case x == 0:
		return one[T](0)
	case int64(x) < -32<<fraction:
		return 0
	}
	quarter := T(1) << (fraction - 2)
	rest := x&(quarter-1) - quarter
	result, quarters := expNearZero(Shift(rest, whole)), (rest-x)>>(fraction-2)
	for k, power := range quarterPowers {
		if quarters>>k&1 != 0 {
			result = Mul(result, constant[T](power, 0))
		}
	}
	return result
}

// expNearZero returns e^x for an x in [−1/4, 0), by four terms of the series around −1/8.
func expNearZero[T Raw](x T) T {
	const expOfCenter = 0.8824969025845955
	center := constant[T](expOfCenter, 0)
	x += one[T](3)
	square := Mul(x, x)
	higher := Shift(Mul(Shift(Mul(square, square), -2)+Mul(square, x), constant[T](1.0/3, 0))+square, -1)
	return Saturate[T](int64(center) + int64(Mul(center, x+higher)))
}

// twoOverOnePlus returns 2 / (1 + x), with two whole bits, for an x in [0, 1), by Newton's method.
func twoOverOnePlus[T Raw](x T) T {
	half := average(x, one[T](0))
	y := constant[T](48.0/17, 2) + Mul(half, constant[T](-32.0/17, 2))
	for range 3 {
		y += Shift(Mul(y, one[T](2)-Mul(half, y)), 2)
	}
	return y
}

func oneOverOnePlus[T Raw](x T) T { return Shift(twoOverOnePlus(x), 1) }

// Sigmoid returns the logistic function of x, with no whole bits.
func Sigmoid[T Raw](x T, whole int) T {
	switch {
	case x > 0:
		return oneOverOnePlus(Exp(-x, whole))
	case x < 0:
		return one[T](0) - oneOverOnePlus(Exp(x, whole))
	}
	return one[T](1)
}

// Tanh returns the hyperbolic tangent of x, with no whole bits.
func Tanh[T Raw](x T, whole int) T {
	if x == 0 {
		return 0
	}
	size := Shift(twoOverOnePlus(Exp(min(x, -x), whole+1))-one[T](2), 2)
	if x < 0 {
		return -size
	}
	return size
}

// Reciprocal returns 1 / x for a positive x.
func Reciprocal(x int32, whole int) Multiplier {
	zeros := bits.LeadingZeros32(uint32(x))
	return Multiplier{oneOverOnePlus(int32(uint32(x)<<zeros - 1<<31)), zeros - whole}
}

// Rsqrt returns one over the square root of an integer, which counts as 1 if it is less.
func Rsqrt(n int32) Multiplier {
	if n <= 1 {
		return Multiplier{math.MaxInt32, 0}
	}
	shift := -11
	for ; n >= 1<<29; n /= 4 {
		shift--
	}
	pairs := (bits.LeadingZeros32(uint32(n))-1)/2 - 1
	half, y := Shift(n<<(2*pairs)>>1, -1), one[int32](3)
	for range 5 {
		cube := Shift(Mul(Mul(y, y), y), 6)
		y = Shift(Mul(constant[int32](1.5, 3), y)-Mul(half, cube), 3)
	}
	shift += pairs
	return Multiplier{Mul(y, constant[int32](math.Sqrt2/2, 0)) << max(shift, 0), min(shift, 0)}
}

// Log returns the natural logarithm, with resultWhole whole bits, of an x that is at least 1.
func Log(x int32, whole, resultWhole int) int32 {
	const root = 1.189207115002721 // The fourth root of 2.
	c := func(number float64) int32 { return constant[int32](number, 0) }
	sumWhole := resultWhole + 1
	power := func(zeros int, nudge float64) int32 {
		return Saturate[int32](int64(Shift(int32(whole-zeros), 31-sumWhole)) + int64(constant[int32](nudge, sumWhole)))
	}

	// Of two ways to write x as r × 2^exponent, take the one with r nearer to 1/root.
	zeros, otherZeros := bits.LeadingZeros32(uint32(x)), bits.LeadingZeros32(uint32(Mul(x, c(math.Sqrt2/2))))-1
	r := min(Shift(Mul(Shift(x, zeros-1), c(math.Sqrt2/2)), 1), Shift(x, otherZeros))
	exponent := max(power(zeros, 0.25), power(otherZeros, -0.25))

	mean, offset := average(r, c(1/root)), 2*(r-c(1/root))
	square := Mul(offset, offset)
	numerator := Mul(offset, r) + Mul(Mul(offset, square), c(11.0/240*root))
	denominator := Mul(mean, c(2/root-root)+offset+Mul(c(root/20), square)) + Mul(c(root/4), offset)
	return Shift(Mul(exponent, c(math.Ln2))+Mul(Shift(numerator, -sumWhole), oneOverOnePlus(denominator)), 1)
}
