package cpu

import (
	"slices"
	"sync"
	"unsafe"
	"weak"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/tensor"
)

// panels cuts a matrix into strips as wide as a kernel's tile. Packed, each is contiguous, and padded
// to whole vectors.
type panels struct {
	depth, total int // The matrix's rows and columns.
	width, count int
	lanes        int
	rowStride    int // If it is not packed.
	isPacked     bool
}

func newPanels(isa simd.ISA, depth, columns int) panels {
	widest, _ := kernel.MatMulTile(isa)
	vectors := ceilDiv(columns, isa.Lanes)
	width := ceilDiv(vectors, ceilDiv(vectors, widest)) * isa.Lanes
	return panels{depth: depth, total: columns, width: width, count: ceilDiv(columns, width), lanes: isa.Lanes}
}

func (p *panels) columnsOf(panel int) int { return min(p.width, p.total-panel*p.width) }
func (p *panels) padded(columns int) int  { return (columns + p.lanes - 1) &^ (p.lanes - 1) }

// aimAtPanel points w's frame at a panel of the matrix at b, which so many tiles will pass. Between
// them they prefetch the panel after it.
func (p *panels) aimAtPanel(w *worker, b unsafe.Pointer, panel, tiles int) {
	columns := p.columnsOf(panel)
	w.SetColumns(columns, p.lanes)
	if !p.isPacked {
		w.B = kernel.Matrix{At: unsafe.Add(b, panel*p.width*floatSize), Stride: p.rowStride}
		w.Prefetch, w.PrefetchStep = uintptr(b), 0
		return
	}
	w.B = kernel.Matrix{At: unsafe.Add(b, panel*p.width*p.depth*floatSize), Stride: p.padded(columns) * floatSize}
	w.Prefetch, w.PrefetchStep = uintptr(w.B.At)+uintptr(p.depth*w.B.Stride), min(cacheLine, ceilDiv(p.width*floatSize, tiles))
}

// packed returns the matrices of c as packed panels, which every plan of the model shares.
func (l *lowering) packed(c *ir.Constant, layout rightLayout) rightSide {
	source := layout.matrices(viewOf(nil, c.Type))
	p := newPanels(l.kernels.ISA, source.dim(2), source.dim(1))
	p.isPacked = true
	shape := append(slices.Clone(source.shape[:source.rank()-2]), p.depth*p.padded(p.total))
	all := denseView(l.derivedBuffer(c, layout, product(shape)*floatSize, func(packed, from []byte) { p.pack(packed, from, source) }), floatSize, shape)
	return rightSide{panels: p, matrices: all.drop(all.rank() - 1), memory: all}
}

func (p *panels) pack(packed, from []byte, source view) {
	outer := source.rank() - 2
	for matrix := range product(source.shape[:outer]) {
		for panel := range p.count {
			columns, start := p.columnsOf(panel), source.offsetOf(matrix, outer)+panel*p.width*source.stride(1)
			for row := range p.depth {
				src := unsafe.Pointer(&from[start+row*source.stride(2)])
				copyStrided[[floatSize]byte](unsafe.Pointer(&packed[0]), src, floatSize, source.stride(1), columns)
				packed = packed[p.padded(columns)*floatSize:]
			}
		}
	}
}

// derivedBuffer returns so many bytes that fill makes from c, once for each key.
func (l *lowering) derivedBuffer(c *ir.Constant, key any, size int, fill func(derived, from []byte)) *buffer {
	type outcome struct {
		loaded
		err error
	}
	l.packs++
	d := l.device
	return l.loadedBuffer(func() (loaded, error) {
		made := ir.Derive(c, [2]any{d, key}, func() outcome {
			bytes, owner, err := d.weights.allocate(size)
			if err == nil {
				c.Borrow(func(t *tensor.Tensor) { fill(bytes, t.Bytes()) })
			}
			return outcome{loaded{unsafe.Pointer(unsafe.SliceData(bytes)), owner}, err}
		})
		return made.loaded, made.err
	})
}

// loaded is a constant in memory, which lasts as long as its owner is reachable.
type loaded struct {
	at    unsafe.Pointer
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
	padded := ceilDiv(size, cacheLine) * cacheLine
	if s.taken += padded; padded > len(s.rest) {
		next := slabBytes
		if s.taken <= firstSlabBytes {
			next = firstSlabBytes
		}
		slab, err := memory.Allocate(max(padded, next))
		if err != nil {
			return nil, nil, err
		}
		s.slabs = slices.DeleteFunc(s.slabs, func(p weak.Pointer[memory.Block]) bool { return p.Value() == nil })
		s.slab, s.rest, s.slabs = slab, slab.Bytes(), append(s.slabs, weak.Make(slab))
	}
	bytes := s.rest[:size:size]
	s.rest = s.rest[padded:]
	return bytes, s.slab, nil
}

func (s *weightStore) free() {
	for _, pointer := range s.slabs {
		if slab := pointer.Value(); slab != nil {
			slab.Free()
		}
	}
}
