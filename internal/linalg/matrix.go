// Package linalg factors dense matrices of real or complex numbers, and solves with them. The
// slow functions give up when their context ends, and the caller checks it.
package linalg

import (
	"math"
	"math/cmplx"
)

// Number is what a matrix holds.
type Number interface{ float64 | complex128 }

// A Matrix holds its elements row by row.
type Matrix[T Number] struct {
	Rows, Columns int
	Data          []T
}

// New returns a matrix of zeros.
func New[T Number](rows, columns int) Matrix[T] {
	return Matrix[T]{rows, columns, make([]T, rows*columns)}
}

// Identity returns a matrix with ones on its diagonal.
func Identity[T Number](rows, columns int) Matrix[T] {
	m := New[T](rows, columns)
	for i := range min(rows, columns) {
		m.row(i)[i] = 1
	}
	return m
}

func (m Matrix[T]) row(i int) []T { return m.Data[i*m.Columns:][:m.Columns] }

func (m Matrix[T]) swapRows(i, j int) {
	first, second := m.row(i), m.row(j)
	for k := range first {
		first[k], second[k] = second[k], first[k]
	}
}

// subtractScaled takes factor times x from y.
func subtractScaled[T Number](y []T, factor T, x []T) {
	x = x[:len(y)]
	for i := range y {
		y[i] -= factor * x[i]
	}
}

func divide[T Number](x []T, divisor T) {
	for i := range x {
		x[i] /= divisor
	}
}

func toComplex[T Number](x T) complex128 {
	if r, isReal := any(x).(float64); isReal {
		return complex(r, 0)
	}
	return any(x).(complex128)
}

func fromReal[T Number](r float64) T {
	if x, isReal := any(r).(T); isReal {
		return x
	}
	return any(complex(r, 0)).(T)
}

func conj[T Number](x T) T {
	if z, isComplex := any(x).(complex128); isComplex {
		return any(cmplx.Conj(z)).(T)
	}
	return x
}

func abs[T Number](x T) float64 {
	if r, isReal := any(x).(float64); isReal {
		return math.Abs(r)
	}
	return cmplx.Abs(toComplex(x))
}
