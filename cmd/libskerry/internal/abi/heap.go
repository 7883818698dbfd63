// Package abi lays out in C's memory what C programs read directly: LiteRT's tensors, and the
// directory of an interpreter. It needs no cgo; the library checks its layouts against the headers.
package abi

import (
	"math"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
)

// A Heap is C's calloc and free. Allocate returns nil if there is no room, and Free takes nil.
type Heap interface {
	Allocate(size int) unsafe.Pointer
	Free(block unsafe.Pointer)
}

// Allocate returns the start of size bytes of zeros, which is not nil even if there are none.
func Allocate(heap Heap, size int) (unsafe.Pointer, error) {
	block := heap.Allocate(max(size, 1))
	if block == nil {
		return nil, fault.Limit("cannot allocate %d bytes: use smaller inputs, or delete interpreters that are done", size)
	}
	return block, nil
}

// Bytes returns memory that the program has given.
func Bytes(start unsafe.Pointer, size uintptr) ([]byte, error) {
	if size > math.MaxInt || size > -uintptr(start) {
		return nil, fault.Limit("a buffer of %d bytes does not fit this platform's address space", size)
	}
	return unsafe.Slice((*byte)(start), size), nil
}

// makeSmall is for descriptions, which are too small for their failure to be worth an error at each call.
func makeSmall[T any](heap Heap, count int) []T {
	var element T
	block, err := Allocate(heap, count*int(unsafe.Sizeof(element)))
	if err != nil {
		panic(err)
	}
	return unsafe.Slice((*T)(block), count)
}

// A Pool holds blocks that are freed together.
type Pool struct {
	heap   Heap
	blocks []unsafe.Pointer
}

// NewPool returns an empty pool.
func NewPool(heap Heap) *Pool { return &Pool{heap: heap} }

// Keep copies values into p, and returns the first.
func Keep[T any](p *Pool, values ...T) *T {
	kept := makeSmall[T](p.heap, max(len(values), 1))
	copy(kept, values)
	p.blocks = append(p.blocks, unsafe.Pointer(&kept[0]))
	return &kept[0]
}

// Text returns a C string.
func (p *Pool) Text(text string) *byte { return Keep(p, []byte(text+"\x00")...) }

// Free frees every block.
func (p *Pool) Free() {
	for _, block := range p.blocks {
		p.heap.Free(block)
	}
	p.blocks = nil
}
