package memory

import (
	"runtime"
	"sync/atomic"

	"github.com/skerry-ml/skerry/internal/fault"
)

// allOccupied is the bytes that Occupy has counted, in all the blocks that are not yet freed.
var allOccupied atomic.Int64

// Occupy counts size more of b's bytes as written, until b is freed. It is for packed weights, which no
// budget counts, and which a system would go on promising until it had to end the process. It fails if all
// of those and the heap would take more than 80% of what is available.
func (b *Block) Occupy(size int) error {
	all, most := allOccupied.Add(int64(size)), Available()/5*4
	fits := func() bool {
		return all <= most && (all < largeSize || runtime.GOARCH == "wasm" || all+heapBytes() <= most) // There blocks are in the heap.
	}
	if !fits() {
		if runtime.GC(); !fits() {
			allOccupied.Add(-int64(size))
			return fault.Limit("packing the model's weights needs %d more bytes of memory, with %d packed already, and this process has no room for them: "+
				"close other models, or give the process more memory", size, all-int64(size))
		}
	}
	b.occupied.Add(int64(size))
	return nil
}
