//go:build !windows

package jit

// publish makes the instruction cache see the code that was written from start to end.
func publish(start, end uintptr)
