package memory

import (
	"context"
	"runtime"
	"runtime/metrics"
	"sync"
	"time"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/platform"
)

// Watch returns a context for work that no budget counts, such as importing and planning. Its Err
// also fails once the heap has grown so much that the process has no room for as much again. Done
// does not tell of that, so it suits only work that asks Err as it goes.
func Watch(ctx context.Context) context.Context {
	return &watch{Context: ctx, most: Available(), unwatched: 4 * largeSize, pause: time.Millisecond, start: heapBytes(), looked: platform.Now()}
}

type watch struct {
	context.Context
	most      int64         // What the process may use.
	unwatched int64         // Up to this growth, a shortage is not this work's fault.
	pause     time.Duration // Between looks at the heap, which cost more than most nodes.
	start     int64

	mu      sync.Mutex
	looked  time.Time
	failure error
}

func (w *watch) Err() error {
	if err := w.Context.Err(); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failure != nil || platform.Since(w.looked) < w.pause {
		return w.failure
	}
	if w.check() != nil { // It may be garbage.
		runtime.GC()
		w.failure = w.check()
	}
	w.looked = platform.Now()
	return w.failure
}

// check asks for room to double, since copying a module does that, and so does the collector's pace.
func (w *watch) check() error {
	heap := heapBytes()
	growth := heap - w.start
	if growth <= w.unwatched || heap+growth <= w.most && hasRoom(Sum(int(growth), 2*largeSize)) {
		return nil
	}
	return fault.Limit("preparing the model has taken %d bytes of memory, and this process has no room for as much again: "+
		"use smaller inputs, or give the process more memory", growth)
}

// heapBytes returns the size of the heap's objects, whether they are live or not.
func heapBytes() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64())
}
