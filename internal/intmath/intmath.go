// Package intmath is the arithmetic of sizes and of lists of axes. It checks nothing for overflow:
// sizes that come from a file go through package limits first.
package intmath

// CeilDiv returns n / divisor, rounded up.
func CeilDiv(n, divisor int) int { return (n + divisor - 1) / divisor }

// Product multiplies sizes, which counts the elements of a shape.
func Product(sizes []int) int {
	product := 1
	for _, size := range sizes {
		product *= size
	}
	return product
}

// Series returns count numbers in a row, from first on.
func Series(first, count int) []int {
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}

// Inverse returns the permutation that undoes order.
func Inverse(order []int) []int {
	inverse := make([]int, len(order))
	for i, axis := range order {
		inverse[axis] = i
	}
	return inverse
}

// Pick returns the items at some indices, in their order.
func Pick[T any](items []T, indices []int) []T {
	picked := make([]T, len(indices))
	for i, index := range indices {
		picked[i] = items[index]
	}
	return picked
}
