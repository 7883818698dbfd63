package linalg

import (
	"context"
	"math"
)

// eliminate makes the upper triangle of a square matrix its U by Gaussian elimination with partial
// pivoting, and does the same to the rows of b. It returns the determinant of the exchanges.
func eliminate[T Number](ctx context.Context, a, b Matrix[T]) (sign T) {
	sign = 1
	for k := 0; k < a.Rows && ctx.Err() == nil; k++ {
		best := k
		for i := k + 1; i < a.Rows; i++ {
			if abs(a.row(i)[k]) > abs(a.row(best)[k]) {
				best = i
			}
		}
		if best != k {
			a.swapRows(k, best)
			b.swapRows(k, best)
			sign = -sign
		}
		pivot := a.row(k)[k]
		for i := k + 1; i < a.Rows && pivot != 0; i++ {
			factor := a.row(i)[k] / pivot
			subtractScaled(a.row(i)[k+1:], factor, a.row(k)[k+1:])
			subtractScaled(b.row(i), factor, b.row(k))
		}
	}
	return sign
}

// Solve overwrites b with the x for which a·x = b, and spoils a. It reports whether a has an inverse.
func Solve[T Number](ctx context.Context, a, b Matrix[T]) bool {
	eliminate(ctx, a, b)
	for i := range a.Rows {
		if a.row(i)[i] == 0 {
			return false
		}
	}
	SolveTriangular(ctx, a, b, false)
	return true
}

// SolveTriangular overwrites b with the x for which a·x = b. It reads one triangle of a.
func SolveTriangular[T Number](ctx context.Context, a, b Matrix[T], lower bool) {
	for done := 0; done < a.Rows && ctx.Err() == nil; done++ {
		i, first := done, 0
		if !lower {
			i, first = a.Rows-1-done, a.Rows-done
		}
		for j := first; j < first+done; j++ {
			subtractScaled(b.row(i), a.row(i)[j], b.row(j))
		}
		divide(b.row(i), a.row(i)[i])
	}
}

// LogDeterminant returns the determinant of a, which it spoils, as sign × exp(log). The sign is 0
// if the logarithm is infinite.
func LogDeterminant[T Number](ctx context.Context, a Matrix[T]) (sign, log T) {
	sign = eliminate(ctx, a, New[T](a.Rows, 0))
	total := 0.0
	for i := range a.Rows {
		pivot := a.row(i)[i]
		sign *= pivot / fromReal[T](abs(pivot))
		total += math.Log(abs(pivot))
	}
	if math.IsInf(total, 0) {
		sign = 0
	}
	return sign, fromReal[T](total)
}
