// Package memory hands out memory that the collector does not see: mapped files, and large blocks
// for packed weights and arenas. Where a system has no mmap, both are ordinary slices.
package memory

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// A Block is memory outside the Go heap. It is freed by Free, or else once the Block is
// unreachable: whoever uses its bytes must keep the Block alive.
type Block struct {
	bytes    []byte
	occupied *atomic.Int64
	free     func()
}

func newBlock(bytes []byte, free func()) *Block {
	occupied := new(atomic.Int64)
	b := &Block{bytes: bytes, occupied: occupied, free: sync.OnceFunc(func() {
		free()
		allOccupied.Add(-occupied.Load())
	})}
	runtime.AddCleanup(b, func(free func()) { free() }, b.free)
	return b
}

// Bytes returns the block's memory.
func (b *Block) Bytes() []byte { return b.bytes }

// Free gives the memory back. Calling it again is harmless.
func (b *Block) Free() { b.free() }
