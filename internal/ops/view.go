package ops

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/tensor"
)

// stridesOf returns how many elements apart the neighbours along each axis lie.
func stridesOf(shape []int) []int {
	strides, stride := make([]int, len(shape)), 1
	for axis, size := range slices.Backward(shape) {
		strides[axis] = stride
		stride *= size
	}
	return strides
}

// around sees a shape as three axes: all that are before axis, axis itself, and all after it.
func around(shape []int, axis int) (outer, size, inner int) {
	return intmath.Product(shape[:axis]), shape[axis], intmath.Product(shape[axis+1:])
}

// copyRun copies count neighbouring elements of any dtype.
func copyRun(dst *tensor.Tensor, to int, src *tensor.Tensor, from, count int) {
	if size := src.DType().Size(); size > 0 {
		copy(dst.Bytes()[to*size:], src.Bytes()[from*size:(from+count)*size])
	} else {
		copy(valuesOf[string](dst)[to:], valuesOf[string](src)[from:from+count])
	}
}

// copyAll copies between tensors that have the same dtype and number of elements.
func copyAll(dst, src *tensor.Tensor) { copyRun(dst, 0, src, 0, src.Len()) }

// A view picks elements of a tensor: the one at index (i, j, ...) lies at offset + i×strides[0] +
// j×strides[1] + .... Strides may be zero or negative.
type view struct {
	of      *tensor.Tensor
	offset  int
	shape   []int
	strides []int
}

func viewOf(t *tensor.Tensor) view {
	return view{of: t, shape: t.Shape(), strides: stridesOf(t.Shape())}
}

// slice keeps size entries of an axis, from start on and step apart.
func (v view) slice(axis, start, step, size int) view {
	v.shape, v.strides = slices.Clone(v.shape), slices.Clone(v.strides)
	v.offset += start * v.strides[axis]
	v.shape[axis] = size
	v.strides[axis] *= step
	return v
}

// transpose makes axis i of the result what axis order[i] was.
func (v view) transpose(order []int) view {
	return view{v.of, v.offset, intmath.Pick(v.shape, order), intmath.Pick(v.strides, order)}
}

// broadcast repeats v along new leading axes, and along its axes of size 1.
func (v view) broadcast(shape []int) view {
	strides, added := make([]int, len(shape)), len(shape)-len(v.shape)
	for axis, size := range v.shape {
		if size != 1 {
			strides[added+axis] = v.strides[axis]
		}
	}
	return view{v.of, v.offset, shape, strides}
}

// usualRank is the most axes that a copy goes through as they are. Each can cost a call for every element.
const usualRank = 8

// squeezed drops the axes of size 1.
func (v view) squeezed() view {
	kept := view{of: v.of, offset: v.offset}
	for axis, size := range v.shape {
		if size != 1 {
			kept.shape, kept.strides = append(kept.shape, size), append(kept.strides, v.strides[axis])
		}
	}
	return kept
}

// writeTo copies v's elements, in order, into a tensor that has as many.
func (v view) writeTo(t *tensor.Tensor) {
	view{of: t, shape: v.shape, strides: stridesOf(v.shape)}.set(v)
}

// set copies the elements of src, which has v's shape and dtype.
func (v view) set(src view) {
	if slices.Contains(v.shape, 0) {
		return
	}
	if len(v.shape) > usualRank {
		v, src = v.squeezed(), src.squeezed()
	}
	switch v.of.DType().Size() {
	case 0:
		copyStrided(valuesOf[string](v.of), valuesOf[string](src.of), v, src)
	case 1:
		copyStrided(rawOf[uint8](v.of), rawOf[uint8](src.of), v, src)
	case 2:
		copyStrided(rawOf[uint16](v.of), rawOf[uint16](src.of), v, src)
	case 4:
		copyStrided(rawOf[uint32](v.of), rawOf[uint32](src.of), v, src)
	case 8:
		copyStrided(rawOf[uint64](v.of), rawOf[uint64](src.of), v, src)
	default:
		copyStrided(rawOf[[2]uint64](v.of), rawOf[[2]uint64](src.of), v, src)
	}
}

func copyStrided[T any](dst, src []T, to, from view) {
	switch {
	case len(to.shape) == 0:
		dst[to.offset] = src[from.offset]
	case len(to.shape) > 1:
		for i := range to.shape[0] {
			copyStrided(dst, src, to.row(i), from.row(i))
		}
	case to.strides[0] == 1 && from.strides[0] == 1:
		copy(dst[to.offset:], src[from.offset:from.offset+to.shape[0]])
	default:
		for i := range to.shape[0] {
			dst[to.offset+i*to.strides[0]] = src[from.offset+i*from.strides[0]]
		}
	}
}

// row returns entry i of the first axis.
func (v view) row(i int) view {
	return view{v.of, v.offset + i*v.strides[0], v.shape[1:], v.strides[1:]}
}
