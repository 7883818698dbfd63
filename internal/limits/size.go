package limits

import (
	"math"
	"math/bits"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
)

// Int converts a size that a file gives. It reports false if n is negative or too large for an int.
func Int[T ~int | ~int32 | ~int64 | ~uint32 | ~uint64](n T) (int, bool) {
	if n < 0 || uint64(n) > math.MaxInt {
		return 0, false
	}
	return int(n), true
}

// Sum adds sizes. It reports false if one is negative or the sum is too large for an int.
func Sum(sizes ...int) (int, bool) {
	sum := 0
	for _, size := range sizes {
		if size < 0 || size > math.MaxInt-sum {
			return 0, false
		}
		sum += size
	}
	return sum, true
}

// Product multiplies sizes. It reports false if one is negative, or if those that are not zero make
// more than an int holds: so no stride of an empty tensor overflows either.
func Product(sizes ...int) (int, bool) {
	product, bound := 1, uint(1)
	for _, size := range sizes {
		var overflow uint
		if overflow, bound = bits.Mul(bound, uint(max(size, 1))); size < 0 || overflow != 0 || bound > math.MaxInt {
			return 0, false
		}
		product *= size
	}
	return product, true
}

// Count returns the elements of a tensor of this shape, if one can exist with elements of that many bytes.
func Count(elementSize int, shape []int) (int, error) {
	if len(shape) > Rank {
		return 0, TooManyAxes(len(shape))
	}
	count, bytes := 1, elementSize
	for _, size := range shape {
		if size < 0 {
			return 0, fault.Invalid("shape %v has a negative size", slices.Clone(shape)) // The copy keeps shape off the heap.
		}
		var ok bool
		if bytes, ok = Product(bytes, max(size, 1)); !ok || bytes > TensorBytes {
			return 0, fault.Limit("shape %v is too large for a tensor", slices.Clone(shape))
		}
		count *= size
	}
	return count, nil
}

// TooManyAxes is the error for a rank that is over [Rank].
func TooManyAxes(rank int) error {
	return fault.Limit("a tensor may have at most %d axes, not %d", Rank, rank)
}

// The errors for a graph that is over [Nodes] or [Nesting], whatever its format.
var (
	ErrNodes   = fault.Limit("the model has more than %d nodes once its functions are inlined", Nodes)
	ErrNesting = fault.Limit("calls, branches and loops nest more than %d deep, or a function calls itself", Nesting)
)
