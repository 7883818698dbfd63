package memory

import (
	"math"
	"runtime"

	"github.com/skerry-ml/skerry/internal/fault"
)

// largeSize is that of an allocation beside which a garbage collection costs little.
const largeSize = 64 << 20

// reserveRoom counts size more bytes, if both the budget and the process have room for them.
func (b *Budget) reserveRoom(size int64) error {
	if err := b.reserve(size); err != nil || size < largeSize {
		return err
	}
	err := makeRoom(size, b.Used())
	if err != nil {
		b.Release(size)
	}
	return err
}

// makeRoom prepares for a large allocation, when used bytes are reserved with it. Go ends the process
// if its heap cannot grow, and a budget sees neither garbage nor what else the process holds.
func makeRoom(size, used int64) error {
	if uint64(used) > available()/4 {
		runtime.GC()
	}
	if processLimit() >= math.MaxInt64 || size > math.MaxInt-2*largeSize {
		return nil
	}
	trial, err := Allocate(int(size) + 2*largeSize) // The heap grows in steps. No page is touched.
	if err != nil {
		return fault.Limit("the run needs %d more bytes of memory, which the limits on this process do not leave: use smaller inputs, or raise them", size)
	}
	trial.Free()
	return nil
}
