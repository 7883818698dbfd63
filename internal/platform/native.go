//go:build !wasm

package platform

import (
	"context"
	"math"
)

// MaxBytes is the most memory that Skerry asks of the address space, in one piece or in all.
const MaxBytes = math.MaxInt

// Yielding returns a context whose Err lets timers and other goroutines run. Here they are preempted anyway.
func Yielding(ctx context.Context) context.Context { return ctx }
