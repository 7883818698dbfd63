package abi

import (
	"slices"
	"structs"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A Tensor is a TfLiteTensor. Bindings replace its dims, its quantization and its dynamic data by
// free and malloc, so each of those is a block that only the struct points to.
type Tensor struct {
	_             structs.HostLayout
	Type          Type
	Data          unsafe.Pointer
	Dims          *Array[int32]
	Scale         float32
	ZeroPoint     int32
	Storage       Storage
	Bytes         uintptr
	Reporter      unsafe.Pointer // In the place of the allocation, which is opaque to programs.
	Name          *byte
	_             unsafe.Pointer // The delegate.
	BufferHandle  int32
	_             bool // Whether the delegate has newer data.
	IsVariable    bool
	Quantization  Quantization
	_             unsafe.Pointer // The sparsity.
	DimsSignature *Array[int32]
}

// NoBufferHandle says that no delegate holds a tensor's data.
const NoBufferHandle = -1

// Storage is a TfLiteAllocationType.
type Storage int32

// Where a tensor's data lies.
const (
	Nowhere    Storage = 0
	ReadOnly   Storage = 1
	Arena      Storage = 2
	Persistent Storage = 3
	Dynamic    Storage = 4 // In a block of its own, which C may reallocate.
	Lent       Storage = 6 // In memory of the program's.
)

// A Quantization is a TfLiteQuantization. Kind is 1 if it is affine, and else 0.
type Quantization struct {
	_      structs.HostLayout
	Kind   int32
	Affine *Affine
}

// An Affine is a TfLiteAffineQuantization.
type Affine struct {
	_          structs.HostLayout
	Scales     *Array[float32]
	ZeroPoints *Array[int32]
	Axis       int32
}

// Type is a TfLiteType.
type Type int32

// The types that are no dtype.
const (
	resource Type = 14
	variant  Type = 15
)

var dtypes = []tensor.DType{
	1: tensor.Float32, 2: tensor.Int32, 3: tensor.Uint8, 4: tensor.Int64, 5: tensor.String, 6: tensor.Bool,
	7: tensor.Int16, 8: tensor.Complex64, 9: tensor.Int8, 10: tensor.Float16, 11: tensor.Float64,
	12: tensor.Complex128, 13: tensor.Uint64, 16: tensor.Uint32, 17: tensor.Uint16, 19: tensor.BFloat16,
}

// TypeOf returns C's name for what a value of type t holds.
func TypeOf(t ir.Type) Type {
	switch t.Kind {
	case ir.Resource:
		return resource
	case ir.List:
		return variant
	}
	return Type(slices.Index(dtypes, t.DType))
}

// SetDims gives t a shape, in place if the rank stays.
func (t *Tensor) SetDims(heap Heap, shape []int) {
	if t.Dims == nil || len(t.Dims.Values()) != len(shape) {
		dims := NewArray[int32](heap, shape)
		heap.Free(unsafe.Pointer(t.Dims))
		t.Dims = dims
	}
	for i, size := range shape {
		t.Dims.Values()[i] = int32(size)
	}
}

// HasDims reports whether t has that shape.
func (t *Tensor) HasDims(shape []int) bool {
	return slices.EqualFunc(t.Dims.Values(), shape, func(has int32, size int) bool { return int(has) == size })
}

// SetQuantization describes q, and also in the older fields if it has one scale.
func (t *Tensor) SetQuantization(heap Heap, q *ir.Quantization) {
	affine := &makeSmall[Affine](heap, 1)[0]
	affine.Scales, affine.ZeroPoints, affine.Axis = NewArray[float32](heap, q.Scales), NewArray[int32](heap, q.ZeroPoints), int32(q.Axis)
	t.Quantization = Quantization{Kind: 1, Affine: affine}
	if len(q.Scales) == 1 {
		t.Scale, t.ZeroPoint = q.Scales[0], int32(q.ZeroPoints[0])
	}
}

// Contents returns t's data in place, or nil if it has none.
func (t *Tensor) Contents() []byte {
	if t.Data == nil {
		return nil
	}
	return unsafe.Slice((*byte)(t.Data), t.Bytes)
}

// DropData leaves t without data, and frees that if it is t's own.
func (t *Tensor) DropData(heap Heap) {
	if t.Storage == Dynamic {
		heap.Free(t.Data)
	}
	t.Data = nil
}

// Free frees the blocks that t owns, but not t.
func (t *Tensor) Free(heap Heap) {
	t.DropData(heap)
	heap.Free(unsafe.Pointer(t.Dims))
	heap.Free(unsafe.Pointer(t.DimsSignature))
	if affine := t.Quantization.Affine; affine != nil {
		heap.Free(unsafe.Pointer(affine.Scales))
		heap.Free(unsafe.Pointer(affine.ZeroPoints))
		heap.Free(unsafe.Pointer(affine))
	}
}
