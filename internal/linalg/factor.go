package linalg

import (
	"context"
	"math"
)

// Cholesky overwrites a Hermitian matrix, whose lower triangle it reads, with the lower triangular L
// for which it is L·Lᴴ. If it is not positive definite, that triangle becomes NaN.
func Cholesky[T Number](ctx context.Context, a Matrix[T]) {
	column := make([]T, a.Rows)
	for k := 0; k < a.Rows && ctx.Err() == nil; k++ {
		square := real(toComplex(a.row(k)[k]))
		if square <= 0 {
			a.fillLower(fromReal[T](math.NaN()))
			return
		}
		root := fromReal[T](math.Sqrt(square))
		a.row(k)[k] = root
		clear(a.row(k)[k+1:])
		for i := k + 1; i < a.Rows; i++ {
			row := a.row(i)
			row[k] /= root
			column[i] = conj(row[k])
			subtractScaled(row[k+1:i+1], row[k], column[k+1:])
		}
	}
}

func (m Matrix[T]) fillLower(value T) {
	for i := range m.Rows {
		clear(m.row(i))
		for j := range i + 1 {
			m.row(i)[j] = value
		}
	}
}

// QR overwrites a with the upper triangular R for which it is Q·R, and returns that many leading
// columns of the unitary Q. The signs are those that LAPACK and Eigen choose.
func QR[T Number](ctx context.Context, a Matrix[T], columns int) Matrix[T] {
	var reflections []reflection[T]
	for k := 0; k < min(a.Rows, a.Columns) && ctx.Err() == nil; k++ {
		r := clearBelow(a, k)
		r.apply(a, k+1)
		reflections = append(reflections, r)
	}
	q := Identity[T](a.Rows, columns)
	for k := len(reflections) - 1; k >= 0 && ctx.Err() == nil; k-- {
		reflection[T]{reflections[k].normal, conj(reflections[k].weight)}.apply(q, k)
	}
	return q
}

// A reflection is Householder's I − weight·normal·normalᴴ, on as many last rows as the normal is long.
type reflection[T Number] struct {
	normal []T
	weight T
}

// clearBelow reflects column k alone, so that it has zeros below the diagonal.
func clearBelow[T Number](a Matrix[T], k int) reflection[T] {
	normal, below := make([]T, a.Rows-k), 0.0
	for i := 1; i < len(normal); i++ {
		normal[i], a.row(k + i)[k] = a.row(k + i)[k], 0
		below = math.Hypot(below, abs(normal[i]))
	}
	head := a.row(k)[k]
	if below == 0 && head == conj(head) {
		return reflection[T]{}
	}
	length := math.Hypot(below, abs(head))
	if real(toComplex(head)) >= 0 {
		length = -length
	}
	diagonal := fromReal[T](length)
	divide(normal, head-diagonal)
	normal[0], a.row(k)[k] = 1, diagonal
	return reflection[T]{normal, conj((diagonal - head) / diagonal)}
}

// apply reflects the columns of m from first on.
func (r reflection[T]) apply(m Matrix[T], first int) {
	top, along := m.Rows-len(r.normal), make([]T, m.Columns-first)
	for i, x := range r.normal {
		subtractScaled(along, -conj(x), m.row(top + i)[first:])
	}
	for i, x := range r.normal {
		subtractScaled(m.row(top + i)[first:], r.weight*x, along)
	}
}
