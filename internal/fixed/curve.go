package fixed

import (
	"math"
	"sync"
)

const curveSteps = 512

// A Curve is a function of 16-bit integers, as evenly spaced samples to interpolate between.
type Curve [curveSteps + 1]int16

// CurveOf samples f between two scales, of which only the input's has a zero point. Each sample is
// moved by half the error that interpolation would make in the middle of the step after it.
//
//nolint:unconvert // The conversions keep a compiler from fusing a product into the sum after it.
func CurveOf[F float32 | float64](f func(F) F, scale F, zeroPoint int, resultScale F) *Curve {
	round := func(x F) F { return F(math.Round(float64(x))) }
	saturate := func(x F) int16 { return int16(min(max(x, math.MinInt16), math.MaxInt16)) }
	first, last := F(scale*F(math.MinInt16-zeroPoint)), F(scale*F(math.MaxInt16-zeroPoint))
	step, gain := (last-first)/curveSteps, 65536/(F(resultScale*math.MaxInt16)-F(resultScale*math.MinInt16))
	scaled := func(x F) F { return F(f(x) * gain) }

	var c Curve
	for i := range curveSteps {
		x := first + F(F(i)*step)
		sample := round(scaled(x))
		interpolated := round((scaled(first+F(F(i+1)*step)) + sample) / 2)
		c[i] = saturate(sample - round((interpolated-round(scaled(x+step/2)))/2))
	}
	c[curveSteps] = saturate(round(scaled(last)))
	return &c
}

// At returns the curve's value at x.
func (c *Curve) At(x int16) int16 {
	i := curveSteps/2 + int(x>>7)
	return c[i] + int16((int32(c[i+1]-c[i])*int32(x&0x7f)+64)>>7)
}

// sigmoidSamples holds the logistic function of i/24, with 16 bits after the point, and moved as a
// Curve's samples are.
var sigmoidSamples = sync.OnceValue(func() (samples [256]int64) {
	f := func(i float64) float64 { return 65536 / (1 + math.Exp(-i/24)) }
	for i := range samples {
		x := float64(i)
		samples[i] = int64(math.Round(f(x) + (f(x+0.5)-(f(x)+f(x+1))/2)/2))
	}
	samples[255] = math.MaxUint16
	return samples
})

// sampledSigmoid interpolates at x / 2^bits, and gives 16 + bits bits after the point. It reports
// whether x is past the samples.
func sampledSigmoid(x int64, bits int) (y int64, past bool) {
	samples, i := sigmoidSamples(), x>>bits
	if i >= 255 {
		return 0, true
	}
	return samples[i]<<bits + (x-i<<bits)*(samples[i+1]-samples[i]), false
}

// SampledSigmoid returns the logistic function of x / (3 × 2^12), with no whole bits.
func SampledSigmoid(x int32) int16 {
	y, past := sampledSigmoid(max(int64(x), -int64(x)), 9)
	if past {
		y = math.MaxInt16 << 10
	}
	if x < 0 {
		y = 1<<25 - y - 1
	}
	return int16((y + 1<<9) >> 10)
}

// SampledTanh returns the hyperbolic tangent of x / (3 × 2^12), with no whole bits.
func SampledTanh(x int32) int16 {
	y, past := sampledSigmoid(max(int64(x), -int64(x)), 8)
	if past {
		y = math.MaxUint16 << 8
	}
	if y -= 1 << 23; x < 0 {
		y = -y - 1
	}
	return int16((y + 1<<7) >> 8)
}
