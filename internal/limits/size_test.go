package limits

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
)

func TestArithmetic(t *testing.T) {
	const refused = -1
	answer := func(n int, ok bool) int {
		if !ok {
			return refused
		}
		return n
	}
	for i, c := range []struct{ got, want int }{
		{answer(Int(int64(math.MaxInt))), math.MaxInt},
		{answer(Int(uint64(math.MaxInt) + 1)), refused},
		{answer(Int(int32(-1))), refused},
		{answer(Sum(math.MaxInt-1, 1, 0)), math.MaxInt},
		{answer(Sum(math.MaxInt, 1)), refused},
		{answer(Sum(2, -1)), refused},
		{answer(Product()), 1},
		{answer(Product(math.MaxInt/2, 2)), math.MaxInt - 1},
		{answer(Product(math.MaxInt/2+1, 2)), refused},
		{answer(Product(math.MaxInt/2+1, 4)), refused}, // It wraps around to zero.
		{answer(Product(3, 0, 5)), 0},
		{answer(Product(math.MaxInt, 0, 2)), refused},
		{answer(Product(-1, -1)), refused},
	} {
		if c.got != c.want {
			t.Errorf("row %d gives %d, not %d", i, c.got, c.want)
		}
	}
}

func TestCount(t *testing.T) {
	for _, c := range []struct {
		shape []int
		count int
		err   error
	}{
		{[]int{TensorBytes / 4}, TensorBytes / 4, nil},
		{[]int{TensorBytes/4 + 1}, 0, fault.ErrLimit},
		{[]int{0, TensorBytes/4 + 1}, 0, fault.ErrLimit},
		{slices.Repeat([]int{1}, Rank), 1, nil},
		{slices.Repeat([]int{1}, Rank+1), 0, fault.ErrLimit},
		{[]int{2, -1}, 0, fault.ErrInvalidInput},
	} {
		if count, err := Count(4, c.shape); count != c.count || !errors.Is(err, c.err) {
			t.Errorf("%v gives %d and %v, not %d and %v", c.shape, count, err, c.count, c.err)
		}
	}
}
