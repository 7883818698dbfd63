// Package jit makes machine code callable from Go.
package jit

import (
	"runtime"
	"sync"
	"unsafe"
)

// Code is a function in executable pages, which are written once and never again. They are freed
// by Free, or else once the Code is unreachable.
type Code struct {
	entry uintptr
	free  func()
}

// Load copies machine code to executable pages. It fails where the system forbids those.
func Load(machineCode []byte) (*Code, error) {
	entry, free, err := mapExecutable(machineCode)
	if err != nil {
		return nil, err
	}
	publish(entry, entry+uintptr(len(machineCode)))
	code := &Code{entry: entry, free: sync.OnceFunc(free)}
	runtime.AddCleanup(code, func(free func()) { free() }, code.free)
	return code, nil
}

// Refusal returns why this process may not have executable pages, or nil if it may.
func Refusal() error {
	_, free, err := mapExecutable([]byte{0})
	if err == nil {
		free()
	}
	return err
}

// Call runs the code on a frame of arguments. Go cannot preempt it, so it should last no more than
// about a millisecond. It may change any register but those of Go's runtime.
//
// On x86, subnormal numbers count as zero meanwhile, as they do in TensorFlow's kernels: each would
// cost a hundred times as much as any other.
func (c *Code) Call(frame unsafe.Pointer) {
	returned := false
	defer func() {
		if !returned { // A fault must not leave the thread so.
			stopFlushing()
		}
	}()
	call(c.entry, frame)
	returned = true
	runtime.KeepAlive(c)
}

// Free unmaps the code. Calling it again is harmless.
func (c *Code) Free() { c.free() }
