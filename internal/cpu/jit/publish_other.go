//go:build !arm64 && !windows

package jit

// publish has nothing to do where the instruction cache follows writes.
func publish(_, _ uintptr) {}
