package memory

import (
	"math"
	"runtime"
	"strconv"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/platform"
)

// largeSize is that of an allocation beside which a garbage collection costs little.
const largeSize = 64 << 20

// reserveRoom counts size more bytes, if both the budget and the process have room for them.
func (b *Budget) reserveRoom(size int64) error {
	if err := b.reserve(size); err != nil {
		return err
	}
	used, tried := b.Used(), b.tried.Load()
	if size < largeSize && used-tried < largeSize { // Small ones add up to a large one.
		return nil
	}
	if err := makeRoom(size, used); err != nil {
		b.Release(size)
		return err
	}
	b.tried.CompareAndSwap(tried, max(tried, used))
	return nil
}

// makeRoom prepares for a large allocation, when used bytes are reserved with it. Go ends the process
// if its heap cannot grow, and a budget sees neither garbage nor what else the process holds.
func makeRoom(size, used int64) error {
	if uint64(used) > available()/4 {
		runtime.GC()
	}
	if !hasRoom(Sum(int(size), 2*largeSize)) { // The heap grows in steps.
		return fault.Limit("the run needs %d more bytes of memory, which this process's address space or its limits do not leave: use smaller inputs", size)
	}
	return nil
}

func hasRoom(size int) bool {
	switch {
	case runtime.GOARCH == "wasm":
		return heapHasRoom(size)
	case strconv.IntSize == 64 && processLimit() >= math.MaxInt64:
		return true
	}
	trial, err := Allocate(size) // No page is touched.
	if err == nil {
		trial.Free()
	}
	return err == nil
}

// heapHasRoom is for platforms where all memory is on the heap, so that no system can be asked.
func heapHasRoom(size int) bool {
	fits := func() bool {
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc+uint64(size) <= platform.MaxBytes
	}
	if fits() {
		return true
	}
	runtime.GC()
	return fits()
}
