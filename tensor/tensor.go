// Package tensor holds the dense arrays that models take and return, and reads and writes
// NumPy's .npy and .npz files.
package tensor

import (
	"cmp"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
)

// A Tensor is a dense array in row-major order.
//
// The constructors never panic. One that is given an impossible shape returns a tensor that
// carries the error, which Err, Values and a model's Run all report.
type Tensor struct {
	dtype   DType
	shape   []int
	data    []byte
	strings []string
	err     error
}

// Of returns a tensor that shares the memory of values; only [][]byte is copied. With no shape
// it is a vector.
func Of[T Element](values []T, shape ...int) *Tensor {
	if len(shape) == 0 {
		shape = []int{len(values)}
	}
	t := &Tensor{dtype: dtypeOf[T]()}
	switch values := any(values).(type) {
	case []string:
		t.strings = values
	case [][]byte:
		t.strings = make([]string, len(values))
		for i, value := range values {
			t.strings[i] = string(value)
		}
	}
	if t.dtype != String {
		t.data = unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*t.dtype.Size())
	}
	return t.Reshape(shape...)
}

// Scalar returns a tensor of rank 0.
func Scalar[T Element](value T) *Tensor {
	return Of([]T{value}).Reshape()
}

// Zeros returns a new tensor of zeros or empty strings. With no shape it is a scalar.
func Zeros(dtype DType, shape ...int) *Tensor {
	count, err := countOf(dtype, shape)
	if err != nil {
		return &Tensor{err: err}
	}
	t := &Tensor{dtype: dtype, shape: slices.Clone(shape)}
	if dtype == String {
		t.strings = make([]string, count)
		return t
	}
	size := count * dtype.Size()
	words := make([]uint64, (size+7)/8) // A short []byte need not be aligned.
	t.data = unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(words))), size)
	return t
}

// FromBytes returns a tensor that shares data, which holds its elements in the machine's byte
// order. With no shape it is a scalar.
func FromBytes(dtype DType, data []byte, shape ...int) *Tensor {
	if dtype.Size() == 0 || len(data)%dtype.Size() != 0 {
		return &Tensor{err: fault.Invalid("%d raw bytes do not make %v elements", len(data), dtype)}
	}
	return (&Tensor{dtype: dtype, data: data}).Reshape(shape...)
}

// Values returns t's elements in row-major order. They share t's memory, unless T is []byte.
func Values[T Element](t *Tensor) ([]T, error) {
	if err := t.Err(); err != nil {
		return nil, err
	}
	if want := dtypeOf[T](); t.dtype != want {
		return nil, fault.Invalid("the tensor holds %v, not %v", t.dtype, want)
	}
	switch any((*T)(nil)).(type) {
	case *string:
		return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(t.strings))), len(t.strings)), nil
	case *[]byte:
		copies := make([][]byte, len(t.strings))
		for i, s := range t.strings {
			copies[i] = []byte(s)
		}
		return any(copies).([]T), nil
	}
	if len(t.data) == 0 {
		return nil, nil
	}
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(t.data))), t.Len()), nil
}

// Err reports why t could not be made, or nil.
func (t *Tensor) Err() error {
	switch {
	case t == nil:
		return fault.Invalid("the tensor is nil")
	case t.err == nil && t.dtype == 0:
		return fault.Invalid("the tensor was not made by this package")
	}
	return t.err
}

// DType returns the type of t's elements.
func (t *Tensor) DType() DType { return t.dtype }

// Shape returns t's size along each axis. The caller must not change it.
func (t *Tensor) Shape() []int { return t.shape }

// Len returns the number of elements.
func (t *Tensor) Len() int {
	if size := t.dtype.Size(); size > 0 {
		return len(t.data) >> bits.TrailingZeros(uint(size)) // It is a power of two.
	}
	return len(t.strings)
}

// Bytes returns the memory of t's elements, or nil if they are strings.
func (t *Tensor) Bytes() []byte { return t.data }

// Reshape returns a tensor that shares t's elements. With no shape it is a scalar.
func (t *Tensor) Reshape(shape ...int) *Tensor {
	err := t.Err()
	if err != nil {
		return &Tensor{err: err}
	}
	shape = slices.Clone(shape)
	count, err := countOf(t.dtype, shape)
	if err == nil && count != t.Len() {
		err = fault.Invalid("shape %v needs %d elements, but there are %d", shape, count, t.Len())
	}
	if err != nil {
		return &Tensor{err: err}
	}
	return &Tensor{dtype: t.dtype, shape: shape, data: t.data, strings: t.strings}
}

// Clone returns a copy of t that shares no memory that can change.
func (t *Tensor) Clone() *Tensor {
	if err := t.Err(); err != nil {
		return &Tensor{err: err}
	}
	clone := Zeros(t.dtype, t.shape...)
	copy(clone.data, t.data)
	copy(clone.strings, t.strings)
	return clone
}

// stringSize is what a string takes in memory besides its text.
const stringSize = int(unsafe.Sizeof(""))

// countOf multiplies a shape out. Empty tensors are held to the limit too, so that no stride overflows.
func countOf(dtype DType, shape []int) (int, error) {
	if dtype.index() == 0 {
		return 0, fault.Invalid("dtype %d is not valid", uint8(dtype))
	}
	return limits.Count(cmp.Or(dtype.Size(), stringSize), shape)
}
