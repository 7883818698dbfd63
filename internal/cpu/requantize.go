package cpu

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/fixed"
	"github.com/skerry-ml/skerry/internal/ops"
)

// scalerOperands is the most operands that a scaler adds to a formula.
const scalerOperands = 5

// A scaler spells fixed.Multiplier.Scale, bit for bit.
type scaler struct {
	*formula.Builder
	operand func(perChannel []int32) formula.Ref // It is not needed for a single multiplier.
}

func shiftsOut(m fixed.Multiplier) bool { return m.Shift > 30 }

func leftShift(m fixed.Multiplier) int  { return max(m.Shift, 0) }
func rightShift(m fixed.Multiplier) int { return max(-m.Shift, 0) }
func mantissa(m fixed.Multiplier) int   { return int(m.Mantissa) }

// requantize returns the result for a sum that is no larger than bound.
func (s scaler) requantize(sum formula.Ref, bound float64, r *ops.Requantization) formula.Ref {
	scaled := s.scale(sum, bound, r.Multipliers, r.Low < r.ZeroPoint)
	return s.Offset(s.ClampInt(scaled, r.Low-r.ZeroPoint, r.High-r.ZeroPoint), r.ZeroPoint)
}

// scale returns x times each channel's multiplier. Unless signed, a negative result may be one too high.
func (s scaler) scale(x formula.Ref, bound float64, multipliers []fixed.Multiplier, signed bool) formula.Ref {
	each := func(of func(fixed.Multiplier) int) formula.Ref {
		values := make([]int32, len(multipliers))
		for i, m := range multipliers {
			values[i] = int32(of(m))
		}
		if slices.Min(values) == slices.Max(values) {
			return s.Int(int(values[0]))
		}
		return s.operand(values)
	}
	if slices.ContainsFunc(multipliers, func(m fixed.Multiplier) bool { return math.Ldexp(bound, leftShift(m)) >= 1<<29 || rightShift(m) > 29 }) {
		return s.stepByStep(x, each)
	}
	// With room for two more bits, the upper half of the product is x × m in halves, rounded down.
	// Both roundings are then one addition and one shift.
	halves := s.Apply(simd.MulHigh, s.Apply(simd.ShiftLeft, x, each(func(m fixed.Multiplier) int { return leftShift(m) + 2 })), each(mantissa))
	if signed { // The second rounding takes ties away from zero.
		lower := each(func(m fixed.Multiplier) int { return -2 * min(rightShift(m), 1) })
		halves = s.Apply(simd.AddInt, halves, s.Apply(simd.And, s.Apply(simd.IsNegative, halves), lower))
	}
	halves = s.Apply(simd.AddInt, halves, each(func(m fixed.Multiplier) int { return 1<<rightShift(m) | 1 }))
	return s.Apply(simd.ShiftRight, halves, each(func(m fixed.Multiplier) int { return rightShift(m) + 1 }))
}

// stepByStep is scale for any x, at twice the cost.
func (s scaler) stepByStep(x formula.Ref, each func(func(fixed.Multiplier) int) formula.Ref) formula.Ref {
	x = s.Apply(simd.ShiftLeft, x, each(leftShift))
	m, shift := each(mantissa), each(rightShift)
	nextBits := s.Apply(simd.And, s.Apply(simd.ShiftRight, s.Apply(simd.MulInt, x, m), s.Int(30)), s.Int(3))
	high := s.Apply(simd.MulHigh, x, m)
	product := s.Apply(simd.AddInt, s.Apply(simd.AddInt, high, high), s.Apply(simd.ShiftRight, s.Offset(nextBits, 1), s.Int(1)))

	quotient := s.Apply(simd.ShiftRight, product, shift)
	remainder := s.Apply(simd.SubInt, product, s.Apply(simd.ShiftLeft, quotient, shift))
	underHalf := each(func(m fixed.Multiplier) int { return int((int64(1)<<rightShift(m) - 1) >> 1) })
	roundsUp := s.Apply(simd.LessInt, s.Apply(simd.SubInt, underHalf, s.Apply(simd.IsNegative, product)), remainder)
	return s.Apply(simd.SubInt, quotient, roundsUp)
}
