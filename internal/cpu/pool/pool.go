// Package pool is the one set of worker threads that all models share. A run forms a Team from the
// workers that are idle; when none is, its caller does all the work itself.
package pool

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skerry-ml/skerry/internal/platform"
)

// spinLimit is how long an idle worker keeps looking for work. Waking one costs more than most
// steps take, but spinning for longer would take time from the rest of the program.
const spinLimit = 100 * time.Microsecond

var shared struct {
	sync.Mutex
	users   int
	workers atomic.Pointer[[]*worker]
	busy    atomic.Int32 // Callers and workers in teams.
	exited  sync.WaitGroup
}

// Retain keeps the workers alive until a matching Release. They start when first needed.
func Retain() {
	shared.Lock()
	defer shared.Unlock()
	shared.users++
}

// Release undoes a Retain. The last one waits for the workers to exit.
func Release() {
	shared.Lock()
	defer shared.Unlock()
	if shared.users--; shared.users > 0 {
		return
	}
	for _, w := range started() {
		close(w.wake)
	}
	shared.workers.Store(nil)
	shared.exited.Wait()
}

func started() []*worker {
	if workers := shared.workers.Load(); workers != nil {
		return *workers
	}
	return nil
}

// atLeast returns the workers, after starting enough to make count.
func atLeast(count int) []*worker {
	if workers := started(); len(workers) >= count {
		return workers
	}
	shared.Lock()
	defer shared.Unlock()
	workers := slices.Clone(started())
	for len(workers) < count {
		w := &worker{wake: make(chan struct{}, 1)}
		workers = append(workers, w)
		shared.exited.Go(w.serve)
	}
	shared.workers.Store(&workers)
	return workers
}

type worker struct {
	seat   atomic.Pointer[seat]
	asleep atomic.Bool
	wake   chan struct{}
}

func (w *worker) serve() {
	debug.SetPanicOnFault(true)
	for {
		w.workUntilIdle()
		w.asleep.Store(true)
		if w.work() { // What was posted just before asleep was set came with no wake-up.
			w.asleep.Store(false)
		} else if _, open := <-w.wake; !open {
			return
		}
	}
}

func (w *worker) workUntilIdle() {
	for since := platform.Now(); platform.Since(since) < spinLimit; runtime.Gosched() {
		for range spinsPerYield {
			if w.work() {
				since = platform.Now()
			}
		}
	}
}

func (w *worker) work() bool {
	s := w.seat.Load()
	return s != nil && s.work()
}

func (w *worker) rouse() {
	if w.asleep.Load() && w.asleep.CompareAndSwap(true, false) {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}
