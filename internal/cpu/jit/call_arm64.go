package jit

import "unsafe"

//go:noescape
func call(entry uintptr, frame unsafe.Pointer)

func stopFlushing() {}
