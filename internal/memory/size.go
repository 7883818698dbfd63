package memory

import (
	"math"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
)

// alignment is that of a cache line, and of the widest vector.
const alignment = 64

// Overflow stands for any size that an int cannot hold. With 32 bits, three large tensors reach it.
const Overflow = math.MaxInt

// ErrOverflow is the error for working memory of that size.
var ErrOverflow = fault.Limit("the run needs more memory than this platform can address: use smaller inputs")

// Sum adds sizes, up to Overflow.
func Sum(sizes ...int) int {
	if sum, ok := limits.Sum(sizes...); ok {
		return sum
	}
	return Overflow
}

// Aligned rounds a size up to a multiple of 64, or to Overflow.
func Aligned(size int) int { return Sum(size, -size&(alignment-1)) }

func unaddressable(size int64) error {
	return fault.Limit("%d bytes do not fit in this process's address space", size)
}
