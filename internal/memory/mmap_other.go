//go:build !unix

package memory

import (
	"io"
	"os"
	"unsafe"
)

// Allocate returns size bytes of zeros that start on a multiple of 64.
func Allocate(size int) (*Block, error) {
	bytes := make([]byte, size+64)
	skip := -uintptr(unsafe.Pointer(&bytes[0])) % 64
	return newBlock(bytes[skip:][:size:size], func() {}), nil
}

// Map returns the contents of file, read-only. The file may be closed afterwards.
func Map(file *os.File) (*Block, error) {
	bytes, err := io.ReadAll(file)
	if err != nil {
		return nil, err
	}
	return newBlock(bytes, func() {}), nil
}

// Release drops the resident pages within part of a block from Map. Reading brings them back.
func Release([]byte) {}

// ReadAhead does nothing where files are read whole.
func ReadAhead([]byte, bool) {}
