package platform

import (
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var (
	kernel32       = windows.NewLazySystemDLL("kernel32.dll")
	counter        = kernel32.NewProc("QueryPerformanceCounter")
	ticksPerSecond = query(kernel32.NewProc("QueryPerformanceFrequency"))
)

func query(function *windows.LazyProc) (n int64) {
	_, _, _ = syscall.SyscallN(function.Addr(), uintptr(unsafe.Pointer(&n))) // Neither can fail.
	return n
}

// Now reads a clock that tells microseconds apart. That of package time moves in steps of up to 16 ms here.
func Now() time.Time {
	ticks := query(counter)
	return time.Unix(ticks/ticksPerSecond, ticks%ticksPerSecond*int64(time.Second)/ticksPerSecond)
}

// Since returns the time that has passed since a reading of Now.
func Since(start time.Time) time.Duration { return Now().Sub(start) }
