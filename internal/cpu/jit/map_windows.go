package jit

import (
	"unsafe"

	"golang.org/x/sys/windows"
)

func mapExecutable(code []byte) (entry uintptr, free func(), err error) {
	size := uintptr(len(code))
	if entry, err = windows.VirtualAlloc(0, size, windows.MEM_RESERVE|windows.MEM_COMMIT, windows.PAGE_READWRITE); err != nil {
		return 0, nil, err
	}
	pages := entry
	free = func() { _ = windows.VirtualFree(pages, 0, windows.MEM_RELEASE) }
	copy(unsafe.Slice((*byte)(unsafe.Add(nil, pages)), size), code)
	var previous uint32
	if err := windows.VirtualProtect(pages, size, windows.PAGE_EXECUTE_READ, &previous); err != nil {
		free()
		return 0, nil, err
	}
	return entry, free, nil
}
