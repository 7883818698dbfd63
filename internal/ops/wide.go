package ops

import (
	"math"
	"unsafe"

	"github.com/skerry-ml/skerry/tensor"
)

// Evaluations compute in the widest Go type of a class and round once, when they store. For one
// arithmetic step that gives the very bits that the narrow type would.
type (
	wideInteger interface{ int64 | uint64 }
	wideReal    interface{ wideInteger | float64 }
	wideNumber  interface{ wideReal | complex128 }
	wide        interface{ wideNumber | bool | string }
)

type storedInteger interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64
}

type storedReal interface {
	storedInteger | float32 | float64
}

// widen returns a copy of t's elements. Real numbers and bools can be read as any wideReal.
func widen[W wide](t *tensor.Tensor) []W {
	values := make([]W, t.Len())
	load(values, t, 0)
	return values
}

// narrow sets all of t's elements. Numbers can be stored in any numeric dtype, as a cast does.
func narrow[W wide](t *tensor.Tensor, values []W) { store(t, 0, values) }

// load fills dst with the elements of t from start on.
func load[W wide](dst []W, t *tensor.Tensor, start int) {
	switch dst := any(dst).(type) {
	case []float64:
		loadReals(dst, t, start)
	case []int64:
		loadReals(dst, t, start)
	case []uint64:
		loadReals(dst, t, start)
	case []bool:
		copy(dst, valuesOf[bool](t)[start:])
	case []string:
		copy(dst, valuesOf[string](t)[start:])
	case []complex128:
		if t.DType() == tensor.Complex64 {
			convertComplex(dst, rawOf[complex64](t)[start:])
		} else {
			copy(dst, rawOf[complex128](t)[start:])
		}
	}
}

func loadReals[W wideReal](dst []W, t *tensor.Tensor, start int) {
	switch t.DType() {
	case tensor.Bool, tensor.Uint8:
		convert(dst, rawOf[uint8](t)[start:])
	case tensor.Uint16:
		convert(dst, rawOf[uint16](t)[start:])
	case tensor.Uint32:
		convert(dst, rawOf[uint32](t)[start:])
	case tensor.Uint64:
		convert(dst, rawOf[uint64](t)[start:])
	case tensor.Int8:
		convert(dst, rawOf[int8](t)[start:])
	case tensor.Int16:
		convert(dst, rawOf[int16](t)[start:])
	case tensor.Int32:
		convert(dst, rawOf[int32](t)[start:])
	case tensor.Int64:
		convert(dst, rawOf[int64](t)[start:])
	case tensor.Float16:
		mapInto(dst, rawOf[tensor.F16](t)[start:], func(h tensor.F16) W { return W(h.Float32()) })
	case tensor.BFloat16:
		mapInto(dst, rawOf[tensor.BF16](t)[start:], func(h tensor.BF16) W { return W(h.Float32()) })
	case tensor.Float32:
		convert(dst, rawOf[float32](t)[start:])
	case tensor.Float64:
		convert(dst, rawOf[float64](t)[start:])
	}
}

// store writes src over the elements of t from start on.
func store[W wide](t *tensor.Tensor, start int, src []W) {
	switch src := any(src).(type) {
	case []float64:
		storeReals(t, start, src)
	case []int64:
		storeReals(t, start, src)
	case []uint64:
		storeReals(t, start, src)
	case []bool:
		copy(valuesOf[bool](t)[start:], src)
	case []string:
		for i, s := range src { // A copy would make src escape.
			valuesOf[string](t)[start+i] = s
		}
	case []complex128:
		if t.DType() == tensor.Complex64 {
			convertComplex(rawOf[complex64](t)[start:], src)
		} else {
			copy(rawOf[complex128](t)[start:], src)
		}
	}
}

func storeReals[W wideReal](t *tensor.Tensor, start int, src []W) {
	switch t.DType() {
	case tensor.Bool:
		mapInto(rawOf[bool](t)[start:], src, func(x W) bool { return x != 0 })
	case tensor.Int8, tensor.Uint8:
		convert(rawOf[uint8](t)[start:], src)
	case tensor.Int16, tensor.Uint16:
		convert(rawOf[uint16](t)[start:], src)
	case tensor.Int32, tensor.Uint32:
		convert(rawOf[uint32](t)[start:], src)
	case tensor.Int64, tensor.Uint64:
		convert(rawOf[uint64](t)[start:], src)
	case tensor.Float16:
		mapInto(rawOf[tensor.F16](t)[start:], src, func(x W) tensor.F16 { return tensor.ToF16(float32(x)) })
	case tensor.BFloat16:
		mapInto(rawOf[tensor.BF16](t)[start:], src, func(x W) tensor.BF16 { return tensor.ToBF16(float32(x)) })
	case tensor.Float32:
		convert(rawOf[float32](t)[start:], src)
	case tensor.Float64:
		convert(rawOf[float64](t)[start:], src)
	case tensor.Complex64:
		mapInto(rawOf[complex64](t)[start:], src, func(x W) complex64 { return complex(float32(x), 0) })
	case tensor.Complex128:
		mapInto(rawOf[complex128](t)[start:], src, func(x W) complex128 { return complex(float64(x), 0) })
	}
}

// rawOf returns the memory of t, which holds no strings, as elements of type T.
func rawOf[T any](t *tensor.Tensor) []T {
	var element T
	data := t.Bytes()
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(data))), len(data)/int(unsafe.Sizeof(element)))
}

// convert, convertComplex and mapInto stop at the end of the shorter slice, as copy does.
func convert[D, S storedReal](dst []D, src []S) {
	for i := range min(len(dst), len(src)) {
		dst[i] = D(src[i])
	}
}

func convertComplex[D, S complex64 | complex128](dst []D, src []S) {
	for i := range min(len(dst), len(src)) {
		dst[i] = D(src[i])
	}
}

func mapInto[D, S any](dst []D, src []S, f func(S) D) {
	for i := range min(len(dst), len(src)) {
		dst[i] = f(src[i])
	}
}

func fill[T any](values []T, value T) {
	for i := range values {
		values[i] = value
	}
}

// extremes returns the least and the greatest value of a dtype, which are infinite for floats.
func extremes[W wideReal](dtype tensor.DType) (lowest, highest W) {
	all := uint64(math.MaxUint64) >> (64 - 8*min(dtype.Size(), 8))
	switch classOf(dtype) {
	case boolClass:
		return 0, 1
	case signedClass:
		return W(^int64(all >> 1)), W(all >> 1)
	case unsignedClass:
		return 0, W(all)
	}
	return W(math.Inf(-1)), W(math.Inf(1))
}
