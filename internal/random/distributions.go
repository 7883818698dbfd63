package random

import (
	"math"
	"sort"
)

// The bits of fraction in the significands of float32 and float64.
const (
	singleBits = 23
	doubleBits = 52
)

// Reserve is how many positions TensorFlow sets aside for each value, since some take several tries.
const Reserve = 256

// A Distribution returns the function that draws values in turn, for a floating-point type whose
// significand has that many bits of fraction.
type Distribution func(g Generator, fractionBits int) func() float64

// Distributions has the distributions of real numbers by name.
var Distributions = map[string]Distribution{"uniform": uniform, "normal": normal, "truncated_normal": truncatedNormal}

// fraction returns a multiple of 2^-bits from 0 up to, but without, 1.
func (s *Stream) fraction(bits int) float64 {
	word, steps := uint64(s.Uint32()), uint64(1)<<bits
	if bits > 32 {
		word = word<<32 | uint64(s.Uint32())
	}
	return float64(word&(steps-1)) / float64(steps)
}

func uniform(g Generator, fractionBits int) func() float64 {
	s := g.Stream()
	return func() float64 { return s.fraction(fractionBits) }
}

// A gaussians draws normal values in pairs, by the Box–Muller transform.
type gaussians struct {
	stream   Stream
	double   bool // Otherwise it computes in float32, also for narrower types.
	spare    float64
	hasSpare bool
}

func (g *gaussians) draw() float64 {
	if g.hasSpare = !g.hasSpare; !g.hasSpare {
		return g.spare
	}
	bits, round := singleBits, func(x float64) float64 { return float64(float32(x)) }
	if g.double {
		bits, round = doubleBits, func(x float64) float64 { return x }
	}
	radius := round(math.Sqrt(-2 * round(math.Log(max(g.stream.fraction(bits), round(1e-7))))))
	sin, cos := math.Sincos(round(2 * math.Pi * g.stream.fraction(bits)))
	g.spare = round(round(cos) * radius)
	return round(round(sin) * radius)
}

func normal(g Generator, fractionBits int) func() float64 {
	return (&gaussians{stream: Stream{next: g}, double: fractionBits == doubleBits}).draw
}

// truncatedNormal stays within two deviations. Each 128 bits of values start from a fixed position.
func truncatedNormal(g Generator, fractionBits int) func() float64 {
	double, group := fractionBits == doubleBits, uint64(4)
	if double {
		group = 2
	}
	var source gaussians
	var drawn uint64
	return func() float64 {
		if drawn%group == 0 {
			source = gaussians{stream: Stream{next: g.Skip(drawn * Reserve / 4)}, double: double}
		}
		drawn++
		for {
			if x := source.draw(); math.Abs(x) < 2 {
				return x
			}
		}
	}
}

// Permutation returns the integers below n in a random order.
func (s *Stream) Permutation(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	for i := range n - 1 {
		j := i + int(uint64(s.Uint32())%uint64(n-i))
		order[i], order[j] = order[j], order[i]
	}
	return order
}

// Categorical returns the function that draws a class by the softmax of logits, which it overwrites.
// Logits that are not finite are never drawn; if all are such, it gives the number of classes.
func (s *Stream) Categorical(logits []float64) func() int {
	highest, total := math.Inf(-1), 0.0
	for i, logit := range logits {
		if math.IsNaN(logit) || math.IsInf(logit, 1) {
			logits[i] = math.Inf(-1)
		}
		highest = max(highest, logits[i])
	}
	for i, logit := range logits {
		if !math.IsInf(logit, -1) {
			total += math.Exp(logit - highest)
		}
		logits[i] = total
	}
	return func() int {
		point := s.fraction(doubleBits) * total
		return sort.Search(len(logits), func(i int) bool { return logits[i] > point })
	}
}
