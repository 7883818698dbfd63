package jit

import "golang.org/x/sys/windows"

var flushInstructionCache = windows.NewLazySystemDLL("kernel32.dll").NewProc("FlushInstructionCache")

func publish(start, end uintptr) {
	_, _, _ = flushInstructionCache.Call(uintptr(windows.CurrentProcess()), start, end-start)
}
