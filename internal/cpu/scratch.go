package cpu

import (
	"sync"
	"unsafe"
)

// mostLent bounds the scratch of each thread that helps a run, since no budget counts it.
const mostLent = 32 << 20

// A scratchStore lends each run the scratch memory of the threads that help it. If runners kept
// their own, it would grow with plans times callers times threads.
type scratchStore struct {
	mutex sync.Mutex
	spare [][]byte
}

// take returns at least size bytes that start on a cache line.
func (s *scratchStore) take(size int) (bytes []byte) {
	s.mutex.Lock()
	if last := len(s.spare) - 1; last >= 0 {
		bytes, s.spare = s.spare[last], s.spare[:last]
	}
	s.mutex.Unlock()
	if len(bytes) < size {
		return aligned(size)
	}
	return bytes
}

func (s *scratchStore) put(bytes []byte) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.spare = append(s.spare, bytes)
}

// aligned returns bytes that start on a cache line.
func aligned(size int) []byte {
	bytes := make([]byte, size+cacheLine)
	return bytes[-uintptr(unsafe.Pointer(&bytes[0]))%cacheLine:]
}
