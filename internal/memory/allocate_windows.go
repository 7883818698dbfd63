package memory

import (
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/skerry-ml/skerry/internal/fault"
)

// Allocate returns size bytes of zeros that start on a multiple of 64.
func Allocate(size int) (*Block, error) {
	address, err := windows.VirtualAlloc(0, uintptr(max(size, 1)), windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE)
	if err != nil {
		return nil, fault.Limit("cannot allocate %d bytes: %w", size, err)
	}
	bytes := unsafe.Slice((*byte)(unsafe.Add(nil, address)), size)
	return newBlock(bytes, func() { _ = windows.VirtualFree(address, 0, windows.MEM_RELEASE) }), nil
}
