package cpu

import (
	"sync"
	"unsafe"
)

// A scratchStore lends each run the scratch memory of the threads that help it. If runners kept
// their own, it would grow with plans times callers times threads.
type scratchStore struct {
	mu    sync.Mutex
	spare [][]byte
}

// take returns at least size bytes that start on a cache line.
func (s *scratchStore) take(size int) (bytes []byte) {
	s.mu.Lock()
	if last := len(s.spare) - 1; last >= 0 {
		bytes, s.spare = s.spare[last], s.spare[:last]
	}
	s.mu.Unlock()
	if len(bytes) < size {
		return aligned(size)
	}
	return bytes
}

func (s *scratchStore) put(bytes []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spare = append(s.spare, bytes)
}

// aligned returns bytes that start on a cache line.
func aligned(size int) []byte {
	bytes := make([]byte, size+cacheLine)
	return bytes[-uintptr(unsafe.Pointer(&bytes[0]))%cacheLine:]
}
