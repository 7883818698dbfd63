//go:build wasm

package platform

import (
	"context"
	"math"
	"runtime"
	"time"
)

// MaxBytes is the most memory that Skerry asks of the address space, in one piece or in all. An int
// has 64 bits here, but a module has 4 GiB, and the collector lets the heap double.
const MaxBytes = math.MaxInt32

// turn is how long a computation keeps the thread.
const turn = time.Millisecond

// Yielding returns a context whose Err lets timers and other goroutines run. Nothing preempts a
// goroutine here, so without that no deadline would pass, and nobody could cancel, while it computes.
// A context that is derived with a deadline or a cancel function needs this again.
func Yielding(ctx context.Context) context.Context {
	if _, yields := ctx.(yielding); yields || ctx.Done() == nil {
		return ctx
	}
	return yielding{ctx}
}

type yielding struct{ context.Context }

// turnStart needs no lock, since there is one thread.
var turnStart = time.Now()

func (y yielding) Err() error {
	if time.Since(turnStart) > turn {
		runtime.Gosched()
		turnStart = time.Now()
	}
	return y.Context.Err()
}
