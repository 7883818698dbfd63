package main

import (
	"context"
	"syscall"
)

// startProcess listens for no signals: WASI has none, and Go would wait for one in a busy loop.
func startProcess() context.Context {
	// Go has made them non-blocking, but wazero cannot tell when a full pipe has room again.
	_ = syscall.SetNonblock(syscall.Stdout, false)
	_ = syscall.SetNonblock(syscall.Stderr, false)
	return context.Background()
}
