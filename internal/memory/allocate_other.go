//go:build !unix && !windows

package memory

import "unsafe"

// Allocate returns size bytes of zeros that start on a multiple of 64.
func Allocate(size int) (*Block, error) {
	if !heapHasRoom(size) {
		return nil, unaddressable(int64(size))
	}
	bytes := make([]byte, size+alignment)
	skip := -uintptr(unsafe.Pointer(&bytes[0])) % alignment
	return newBlock(bytes[skip:][:size:size], func() {}), nil
}
