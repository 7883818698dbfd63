package kernel

import (
	"math"
	"unsafe"

	"github.com/x448/float16"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// This file does in Go what the vector machine does to each lane.

func loadAll(lanes []float32, from unsafe.Pointer, format simd.Format) {
	switch format {
	case simd.Int8:
		convert(intsOf(lanes), unsafe.Slice((*int8)(from), len(lanes)))
	case simd.Uint8:
		convert(intsOf(lanes), unsafe.Slice((*uint8)(from), len(lanes)))
	case simd.Int16:
		convert(intsOf(lanes), unsafe.Slice((*int16)(from), len(lanes)))
	case simd.Float16:
		widenHalves(lanes, unsafe.Slice((*float16.Float16)(from), len(lanes)))
	default:
		copy(lanes, floats(from, 0, len(lanes)))
	}
}

func widenHalves(lanes []float32, halves []float16.Float16) {
	const signBit, smallestNormal, infinity, rebias = 0x8000, 0x0400, 0x7c00, (127 - 15) << 23
	bits := intsOf(lanes)[:len(halves)]
	for i, half := range halves {
		if size := int32(half &^ signBit); smallestNormal <= size && size < infinity { // The library's call takes twice as long.
			bits[i] = int32(half&signBit)<<16 | (size<<13 + rebias)
		} else {
			bits[i] = bitsOf(half.Float32())
		}
	}
}

func storeAll(to unsafe.Pointer, lanes []float32, format simd.Format) {
	switch format {
	case simd.Int8, simd.Uint8:
		convert(unsafe.Slice((*uint8)(to), len(lanes)), intsOf(lanes))
	case simd.Int16:
		convert(unsafe.Slice((*int16)(to), len(lanes)), intsOf(lanes))
	default:
		copy(floats(to, 0, len(lanes)), lanes)
	}
}

func convert[To, From int8 | uint8 | int16 | int32 | float32](to []To, from []From) {
	from = from[:len(to)]
	for i, x := range from {
		to[i] = To(x)
	}
}

func fill(values []float32, value float32) {
	for i := range values {
		values[i] = value
	}
}

// foldAll combines each x into its total by a reduction's op.
func foldAll(op simd.Op, totals, x []float32) {
	switch op {
	case simd.Max:
		each(totals, totals, x, func(a, b float32) float32 { return max(a, b) })
	case simd.Min:
		each(totals, totals, x, func(a, b float32) float32 { return min(a, b) })
	default:
		applyAll(op, totals, totals, x, nil)
	}
}

// each is small enough to be inlined together with f.
func each[R, T any](out []R, a, b []T, f func(a, b T) R) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = f(a[i], b[i])
	}
}

func intsOf(lanes []float32) []int32 {
	return unsafe.Slice((*int32)(unsafe.Pointer(unsafe.SliceData(lanes))), len(lanes))
}

func bitsOf(x float32) int32 { return int32(math.Float32bits(x)) }

func truth(condition bool) int32 { return either[int32](condition, -1, 0) }

func either[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}

// applyAll is the meaning of each simd.Op but the dot products. The arguments that op does not take may be nil.
func applyAll(op simd.Op, out, a, b, c []float32) {
	switch op {
	case simd.Sqrt:
		each(out, a, a, func(a, _ float32) float32 { return float32(math.Sqrt(float64(a))) })
	case simd.Round:
		each(out, a, a, func(a, _ float32) float32 { return float32(math.RoundToEven(float64(a))) })
	case simd.Floor:
		each(out, a, a, func(a, _ float32) float32 { return float32(math.Floor(float64(a))) })
	case simd.Ceil:
		each(out, a, a, func(a, _ float32) float32 { return float32(math.Ceil(float64(a))) })
	case simd.ToFloat:
		convert(out, intsOf(a))
	case simd.ToInt:
		convert(intsOf(out), a)
	case simd.Add:
		each(out, a, b, func(a, b float32) float32 { return a + b })
	case simd.Sub:
		each(out, a, b, func(a, b float32) float32 { return a - b })
	case simd.Mul:
		each(out, a, b, func(a, b float32) float32 { return a * b })
	case simd.Div:
		each(out, a, b, func(a, b float32) float32 { return a / b })
	case simd.Max: // Choosing among integers takes no branch.
		each(intsOf(out), a, b, func(a, b float32) int32 { return either(a > b, bitsOf(a), bitsOf(b)) })
	case simd.Min:
		each(intsOf(out), a, b, func(a, b float32) int32 { return either(a < b, bitsOf(a), bitsOf(b)) })
	case simd.Equal:
		each(intsOf(out), a, b, func(a, b float32) int32 { return truth(a == b) })
	case simd.NotEqual:
		each(intsOf(out), a, b, func(a, b float32) int32 { return truth(a != b) })
	case simd.Less:
		each(intsOf(out), a, b, func(a, b float32) int32 { return truth(a < b) })
	case simd.LessEqual:
		each(intsOf(out), a, b, func(a, b float32) int32 { return truth(a <= b) })
	case simd.MulAdd:
		a, b, c = a[:len(out)], b[:len(out)], c[:len(out)]
		for i := range out {
			out[i] = a[i]*b[i] + c[i]
		}
	case simd.Select:
		blend(intsOf(out), intsOf(a), intsOf(b), intsOf(c))
	default:
		applyInts(op, intsOf(out), intsOf(a), intsOf(b))
	}
}

func blend(out, truths, then, otherwise []int32) {
	truths, then, otherwise = truths[:len(out)], then[:len(out)], otherwise[:len(out)]
	for i := range out {
		out[i] = truths[i]&then[i] | otherwise[i]&^truths[i]
	}
}

func applyInts(op simd.Op, out, a, b []int32) {
	switch op {
	case simd.IsNegative:
		each(out, a, a, func(a, _ int32) int32 { return a >> 31 })
	case simd.ToExponent:
		each(out, a, a, func(a, _ int32) int32 { return a << 23 })
	case simd.And:
		each(out, a, b, func(a, b int32) int32 { return a & b })
	case simd.Or:
		each(out, a, b, func(a, b int32) int32 { return a | b })
	case simd.Xor:
		each(out, a, b, func(a, b int32) int32 { return a ^ b })
	case simd.AddInt:
		each(out, a, b, func(a, b int32) int32 { return a + b })
	case simd.SubInt:
		each(out, a, b, func(a, b int32) int32 { return a - b })
	case simd.MulInt:
		each(out, a, b, func(a, b int32) int32 { return a * b })
	case simd.MaxInt:
		each(out, a, b, func(a, b int32) int32 { return max(a, b) })
	case simd.MinInt:
		each(out, a, b, func(a, b int32) int32 { return min(a, b) })
	case simd.EqualInt:
		each(out, a, b, func(a, b int32) int32 { return truth(a == b) })
	case simd.LessInt:
		each(out, a, b, func(a, b int32) int32 { return truth(a < b) })
	case simd.ShiftLeft:
		each(out, a, b, func(a, b int32) int32 { return a << (b & 31) })
	case simd.ShiftRight:
		each(out, a, b, func(a, b int32) int32 { return a >> (b & 31) })
	case simd.MulHigh:
		each(out, a, b, func(a, b int32) int32 { return int32(int64(a) * int64(b) >> 32) })
	}
}
