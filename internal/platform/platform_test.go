package platform

import (
	"context"
	"errors"
	"math"
	"testing"
	"time"
)

func TestIntNeverWrapsAround(t *testing.T) {
	for n, want := range map[int64]int{
		-7: -7, math.MaxInt64: math.MaxInt, math.MinInt64: math.MinInt, 1 << 32: min(1<<32, math.MaxInt), -1 << 40: max(-1<<40, math.MinInt),
	} {
		if got := Int(n); got != want {
			t.Errorf("%d became %d, want %d", n, got, want)
		}
	}
}

// Under WebAssembly, these loops would never end without Yielding.
func TestYieldingLetsDeadlinesAndOthersEndALoop(t *testing.T) {
	timed, stop := context.WithTimeout(t.Context(), time.Millisecond)
	defer stop()
	for Yielding(timed).Err() == nil {
		continue
	}
	cancelled, cancel := context.WithCancel(t.Context())
	go cancel()
	for Yielding(cancelled).Err() == nil {
		continue
	}
	if !errors.Is(timed.Err(), context.DeadlineExceeded) || !errors.Is(cancelled.Err(), context.Canceled) {
		t.Errorf("they ended with %v and %v", timed.Err(), cancelled.Err())
	}
}
