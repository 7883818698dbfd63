package abi

import "unsafe"

// An Array is a TfLiteIntArray or a TfLiteFloatArray: a count, and then the elements.
type Array[T int32 | float32] struct {
	size int32
}

// NewArray returns an array that is a block of its own, since C may free it.
func NewArray[T int32 | float32, From int | float32](heap Heap, values []From) *Array[T] {
	a := (*Array[T])(unsafe.Pointer(&makeSmall[T](heap, 1+len(values))[0]))
	a.size = int32(len(values))
	for i, value := range values {
		a.Values()[i] = T(value)
	}
	return a
}

// Values returns the elements in place. A nil array has none.
func (a *Array[T]) Values() []T {
	if a == nil {
		return nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(a)), 1+a.size)[1:]
}

// Convert returns integers as another type, as from C's int to Go's.
func Convert[To, From int | int32](values []From) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = To(value)
	}
	return converted
}
