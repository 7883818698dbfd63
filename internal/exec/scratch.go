package exec

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/tensor"
)

// maxScratchBytes bounds each kind of scratch that a workspace keeps from run to run.
const maxScratchBytes = 4 << 20

// scratch holds the results of host ops, which all die with a run that writes no state. Left to the
// collector, they would have it mark the whole heap every few runs.
type scratch struct {
	words   pile[uint64]
	strings pile[string]
}

// zeros returns a tensor of so many bytes, or nil if there is no room for it.
func (s *scratch) zeros(dtype tensor.DType, shape []int, size int64) *tensor.Tensor {
	switch {
	case size == 0 || size > maxScratchBytes:
	case dtype == tensor.String:
		if strings := s.strings.take(int(size) / ir.ElementSize(dtype)); strings != nil {
			return tensor.Of(strings).Reshape(shape...)
		}
	default:
		if words := s.words.take(int(size+7) / 8); words != nil {
			return tensor.FromBytes(dtype, unsafe.Slice((*byte)(unsafe.Pointer(&words[0])), size), shape...)
		}
	}
	return nil
}

func (s *scratch) reset(budget *memory.Budget) {
	s.words.reset(budget)
	s.strings.reset(budget)
}

// free reports whether s held any memory. Tensors that it has handed out stay valid.
func (s *scratch) free(budget *memory.Budget) bool {
	size := s.words.bytes(len(s.words.elements)) + s.strings.bytes(len(s.strings.elements))
	budget.Release(size)
	*s = scratch{}
	return size > 0
}

// A pile hands out zeros, and takes them all back at once.
type pile[T any] struct {
	elements      []T
	taken, wanted int
}

func (p *pile[T]) take(count int) []T {
	if p.wanted = min(p.wanted+count, maxScratchBytes/int(unsafe.Sizeof(p.elements[0]))); count > len(p.elements)-p.taken {
		return nil
	}
	p.taken += count
	return p.elements[p.taken-count : p.taken : p.taken]
}

func (p *pile[T]) bytes(count int) int64 { return int64(count) * int64(unsafe.Sizeof(p.elements[0])) }

// reset makes room for as much as the last run has asked for, if the budget has that to spare.
func (p *pile[T]) reset(budget *memory.Budget) {
	count := p.wanted + p.wanted/4
	switch growth := p.bytes(count - len(p.elements)); {
	case p.wanted > len(p.elements) && growth <= (budget.Limit()-budget.Used())/2 && budget.Reserve(growth) == nil:
		p.elements = make([]T, count)
	case p.taken > 0:
		clear(p.elements[:p.taken])
	}
	p.taken, p.wanted = 0, 0
}
