package cpu

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
)

const floatSize = 4

// A view is a tensor whose elements lie at regular strides in a buffer. Offsets and strides are in
// bytes. Views are values: their slices are never changed in place.
type view struct {
	buffer  *buffer
	offset  int
	size    int // Of an element.
	shape   []int
	strides []int
}

func denseView(b *buffer, size int, shape []int) view {
	strides := make([]int, len(shape))
	for axis, stride := len(shape)-1, size; axis >= 0; axis-- {
		strides[axis], stride = stride, stride*shape[axis]
	}
	return view{buffer: b, size: size, shape: shape, strides: strides}
}

func newAxes(rank int) (shape, strides []int) {
	both := make([]int, 2*rank)
	return both[:rank:rank], both[rank:]
}

// divide is for code that runs between kernels. On many processors, dividing 64 bits takes as long as a small one.
func divide(n, by int) (quotient, remainder int) {
	switch {
	case n < by:
		return 0, n
	case by == 1:
		return n, 0
	case n <= math.MaxInt32:
		return int(uint32(n) / uint32(by)), int(uint32(n) % uint32(by))
	}
	return n / by, n % by
}

func (v view) rank() int  { return len(v.shape) }
func (v view) count() int { return intmath.Product(v.shape) }

// dim and stride count from the end: 1 is the last axis.
func (v view) dim(fromEnd int) int    { return v.shape[len(v.shape)-fromEnd] }
func (v view) stride(fromEnd int) int { return v.strides[len(v.strides)-fromEnd] }

// hasDenseRows reports whether the last axis is contiguous.
func (v view) hasDenseRows() bool { return v.dim(1) == 1 || v.stride(1) == v.size }

func (v view) isDense() bool {
	for axis, stride := v.rank()-1, v.size; axis >= 0; axis-- {
		if v.shape[axis] != 1 && v.strides[axis] != stride {
			return false
		}
		stride *= v.shape[axis]
	}
	return true
}

// is reports whether v and w, which have one shape, are the same memory.
func (v view) is(w view) bool {
	for axis, size := range v.shape {
		if size != 1 && v.strides[axis] != w.strides[axis] {
			return false
		}
	}
	return v.buffer == w.buffer && v.offset == w.offset
}

// distinct returns how many different elements v has, which a broadcast makes fewer than count.
func (v view) distinct() int {
	n := 1
	for axis, size := range v.shape {
		if v.strides[axis] != 0 {
			n *= size
		}
	}
	return n
}

// offsetOf returns the offset of the index-th position along the first axes, in row-major order.
func (v *view) offsetOf(index, axes int) (offset int) {
	for axis := axes - 1; index > 0; axis-- {
		var position int
		index, position = divide(index, v.shape[axis])
		offset += position * v.strides[axis]
	}
	return offset
}

// reshape returns v's elements in another shape, if strides can express that.
func (v view) reshape(shape ...int) (view, bool) {
	if slices.Equal(v.shape, shape) && !slices.Contains(shape, 1) {
		return v, true
	}
	strides := make([]int, len(shape))
	// A run is old axes that step as one. Each new axis is cut from the low end of a run.
	old, run, stride := v.rank(), 1, v.size
	for axis, size := range slices.Backward(shape) {
		for size > 0 && run%size != 0 {
			old--
			switch {
			case run == 1:
				run, stride = v.shape[old], v.strides[old]
			case v.shape[old] == 1 || v.strides[old] == run*stride:
				run *= v.shape[old]
			default:
				return v, false
			}
		}
		strides[axis] = stride
		run, stride = run/max(size, 1), stride*size
	}
	v.shape, v.strides = shape, strides
	return v, true
}

// split is a reshape that only cuts axes in parts or adds ones, which strides can always express.
func (v view) split(shape ...int) view {
	v, _ = v.reshape(shape...)
	return v
}

func (v view) permute(order ...int) view {
	shape, strides := newAxes(len(order))
	for axis, from := range order {
		shape[axis], strides[axis] = v.shape[from], v.strides[from]
	}
	v.shape, v.strides = shape, strides
	return v
}

// swapLast exchanges the last two axes.
func (v view) swapLast() view {
	rows := v.rank() - 2
	return v.drop(rows+1).insert(rows, v.dim(1), v.stride(1))
}

func (v view) insert(axis, size, stride int) view {
	shape, strides := newAxes(v.rank() + 1)
	v.shape = append(append(append(shape[:0], v.shape[:axis]...), size), v.shape[axis:]...)
	v.strides = append(append(append(strides[:0], v.strides[:axis]...), stride), v.strides[axis:]...)
	return v
}

// drop keeps only the first position along an axis, and removes the axis.
func (v view) drop(axis int) view {
	shape, strides := newAxes(v.rank() - 1)
	v.shape = append(append(shape[:0], v.shape[:axis]...), v.shape[axis+1:]...)
	v.strides = append(append(strides[:0], v.strides[:axis]...), v.strides[axis+1:]...)
	return v
}

func (v view) broadcast(shape []int) view {
	if slices.Equal(v.shape, shape) && !slices.Contains(shape, 1) {
		return v
	}
	strides, added := make([]int, len(shape)), len(shape)-v.rank()
	for axis, size := range v.shape {
		if size != 1 {
			strides[added+axis] = v.strides[axis]
		}
	}
	v.shape, v.strides = shape, strides
	return v
}

func (v view) slice(axis, start, step, count int) view {
	v.offset += start * v.strides[axis]
	v.shape, v.strides = slices.Clone(v.shape), slices.Clone(v.strides)
	v.shape[axis], v.strides[axis] = count, step*v.strides[axis]
	return v
}

// mergeAxes joins those of the first axes that step as one in every view, and leaves at least one.
// The views agree in their sizes along these axes.
func mergeAxes(axes int, views ...view) []view {
	kept, sizes := make([]int, 0, 8), make([]int, 0, 8) // The innermost axis of each run, and the run's size.
	for axis, size := range views[0].shape[:axes] {
		switch last := len(kept) - 1; {
		case size == 1:
		case last >= 0 && !slices.ContainsFunc(views, func(v view) bool { return v.strides[kept[last]] != size*v.strides[axis] }):
			kept[last], sizes[last] = axis, sizes[last]*size
		default:
			kept, sizes = append(kept, axis), append(sizes, size)
		}
	}
	merged := make([]view, len(views))
	for i, v := range views {
		shape, strides := newAxes(len(kept) + v.rank() - axes)
		for j, axis := range kept {
			shape[j], strides[j] = sizes[j], v.strides[axis]
		}
		v.shape, v.strides = append(shape[:len(kept)], v.shape[axes:]...), append(strides[:len(kept)], v.strides[axes:]...)
		if len(kept) == 0 {
			v = v.insert(0, 1, 0)
		}
		merged[i] = v
	}
	return merged
}
