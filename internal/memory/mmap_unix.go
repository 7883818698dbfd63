//go:build unix

package memory

import (
	"errors"
	"fmt"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/skerry-ml/skerry/internal/fault"
)

const hugePage = 2 << 20

// Allocate returns size bytes of zeros that start on a multiple of 64.
func Allocate(size int) (*Block, error) {
	slack := 1
	if size >= hugePage {
		slack = hugePage
	}
	if Sum(size, slack) == Overflow {
		return nil, unaddressable(int64(size))
	}
	mapping, err := unix.Mmap(-1, 0, size+slack, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fault.Limit("cannot allocate %d bytes: %w", size, err)
	}
	bytes := mapping[padding(mapping, slack):][:size:size]
	if size >= hugePage {
		preferHugePages(bytes)
	}
	return newBlock(bytes, func() { _ = unix.Munmap(mapping) }), nil
}

// Map returns the contents of file, read-only. The file may be closed afterwards.
func Map(file *os.File) (*Block, error) {
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.Size() == 0:
		return newBlock(nil, func() {}), nil
	case info.Size() > math.MaxInt:
		return nil, unaddressable(info.Size())
	}
	mapping, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_SHARED)
	if errors.Is(err, unix.ENOMEM) {
		return nil, unaddressable(info.Size())
	}
	if err != nil {
		return nil, fmt.Errorf("map %s: %w", file.Name(), err)
	}
	return newBlock(mapping, func() { _ = unix.Munmap(mapping) }), nil
}

// Release drops the resident pages within part of a block from Map. Reading brings them back.
func Release(part []byte) { advise(part, unix.MADV_DONTNEED) }

// ReadAhead says whether touching a page within part of a block from Map also reads those near it. At first it does.
func ReadAhead(part []byte, on bool) {
	if on {
		advise(part, unix.MADV_NORMAL)
	} else {
		advise(part, unix.MADV_RANDOM)
	}
}

func advise(part []byte, advice int) {
	page := os.Getpagesize()
	if skip := padding(part, page); len(part) >= skip+page {
		_ = unix.Madvise(part[skip:][:(len(part)-skip)/page*page], advice) // Only advice.
	}
}

// padding returns the bytes from the start of b to the next multiple of alignment.
func padding(b []byte, alignment int) int {
	return int(-uintptr(unsafe.Pointer(unsafe.SliceData(b))) % uintptr(alignment))
}
