package lite

import (
	"unsafe"

	"github.com/skerry-ml/skerry/cmd/libskerry/internal/abi"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/memory"
)

// alignment is that of the tensors in LiteRT's arena.
const alignment = 64

// A store is aligned memory of C's, which counts against the model's limit.
type store struct {
	heap   abi.Heap
	budget *memory.Budget
	block  unsafe.Pointer // Nil if the room is the program's.
	room   []byte
}

// atLeast returns room for size bytes, which is where it was if that is enough.
func (s *store) atLeast(size int) (unsafe.Pointer, error) {
	if s.block == nil || size > len(s.room) {
		if err := s.replace(size); err != nil {
			return nil, err
		}
	}
	return unsafe.Pointer(unsafe.SliceData(s.room)), nil
}

func (s *store) replace(size int) error {
	s.release()
	padded, ok := limits.Sum(size, alignment)
	if !ok {
		return fault.Limit("%d bytes do not fit this platform's address space", size)
	}
	if err := s.budget.Reserve(int64(size)); err != nil {
		return err
	}
	block, err := abi.Allocate(s.heap, padded)
	if err != nil {
		s.budget.Release(int64(size))
		return err
	}
	s.block, s.room = block, unsafe.Slice((*byte)(block), padded)[-uintptr(block)%alignment:][:size]
	return nil
}

func (s *store) release() {
	if s.block != nil {
		s.heap.Free(s.block)
		s.budget.Release(int64(len(s.room)))
	}
	s.block, s.room = nil, nil
}
