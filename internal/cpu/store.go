package cpu

import (
	"slices"
	"sync"
	"weak"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/tensor"
)

// derivedBuffer returns so many bytes that fill makes from source, once for each key of c.
func (l *lowering) derivedBuffer(c, source *ir.Constant, key any, size int, fill func(derived []byte, from *tensor.Tensor)) *buffer {
	type slot struct {
		sync.Mutex
		loaded
	}
	l.packs++
	d := l.device
	return l.loadedBuffer(size, func() (loaded, error) {
		made := ir.Derive(c, [2]any{d, key}, func() *slot { return &slot{} })
		made.Lock()
		defer made.Unlock()
		if made.owner == nil { // After a refusal, a later plan may find room.
			bytes, owner, err := d.weights.allocate(size)
			if err != nil {
				return loaded{}, err
			}
			source.Borrow(func(t *tensor.Tensor) { fill(bytes, t) })
			made.loaded = loaded{bytes, owner}
		}
		return made.loaded, nil
	})
}

// loaded is a constant in memory, which lasts as long as its owner is reachable.
type loaded struct {
	bytes []byte
	owner any
}

// A weightStore hands out memory for packed weights from slabs, so that it lies in huge pages. A slab
// is freed when no constant needs it, or with the store.
type weightStore struct {
	mutex sync.Mutex
	slab  *memory.Block
	rest  []byte
	taken int
	slabs []weak.Pointer[memory.Block]
}

const (
	firstSlabBytes = 256 << 10 // A small model should not cost a huge page.
	slabBytes      = 32 << 20
)

// allocate returns zeros that start on a cache line.
func (s *weightStore) allocate(size int) ([]byte, *memory.Block, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	padded := intmath.CeilDiv(size, cacheLine) * cacheLine
	slab, rest := s.slab, s.rest
	if padded > len(rest) {
		next := slabBytes
		if s.taken+padded <= firstSlabBytes {
			next = firstSlabBytes
		}
		var err error
		if slab, err = memory.Allocate(max(padded, next)); err != nil {
			return nil, nil, err
		}
		s.slabs = slices.DeleteFunc(s.slabs, func(p weak.Pointer[memory.Block]) bool { return p.Value() == nil })
		rest, s.slabs = slab.Bytes(), append(s.slabs, weak.Make(slab))
	}
	if err := slab.Occupy(padded); err != nil {
		return nil, nil, err
	}
	s.slab, s.rest, s.taken = slab, rest[padded:], s.taken+padded
	return rest[:size:size], slab, nil
}

func (s *weightStore) free() {
	for _, pointer := range s.slabs {
		if slab := pointer.Value(); slab != nil {
			slab.Free()
		}
	}
}
