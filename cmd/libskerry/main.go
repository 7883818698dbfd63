// Libskerry is a shared library with TensorFlow Lite's C API: see docs/c-api.md. The C files are
// that API, this one carries their calls into Go, and internal/lite does the work.
//
//	cmd/libskerry/build PREFIX
package main

// #include "private.h"
import "C"

import (
	"runtime/cgo"
	"unsafe"

	"github.com/skerry-ml/skerry/cmd/libskerry/internal/abi"
	"github.com/skerry-ml/skerry/cmd/libskerry/internal/lite"
)

func main() {}

// outcome wraps every call from C, so that no panic reaches it.
func outcome(call func() error) C.Outcome {
	status, message := lite.Outcome(call)
	return C.Outcome{status: C.TfLiteStatus(status), message: cString(message)}
}

func cString(text string) *C.char {
	if text == "" {
		return nil
	}
	return C.CString(text)
}

// getenv asks C, since Go's copy of the environment is as old as the library's loading.
func getenv(name string) string {
	key := C.CString(name)
	defer C.free(unsafe.Pointer(key))
	return C.GoString(C.getenv(key))
}

func on[T any](handle C.uintptr_t, call func(*T) error) C.Outcome {
	return outcome(func() error { return call(cgo.Handle(handle).Value().(*T)) })
}

func opening(handle *C.uintptr_t, open func() (*lite.Model, error)) C.Outcome {
	return outcome(func() error {
		m, err := open()
		if err == nil {
			*handle = C.uintptr_t(cgo.NewHandle(m))
		}
		return err
	})
}

//export skerryOpen
func skerryOpen(path *C.char, handle *C.uintptr_t) C.Outcome {
	return opening(handle, func() (*lite.Model, error) { return lite.Open(C.GoString(path), getenv) })
}

//export skerryOpenBytes
func skerryOpenBytes(data unsafe.Pointer, size C.size_t, handle *C.uintptr_t) C.Outcome {
	return opening(handle, func() (*lite.Model, error) {
		bytes, err := abi.Bytes(data, uintptr(size))
		if err != nil {
			return nil, err
		}
		return lite.OpenBytes(bytes, getenv)
	})
}

//export skerryReleaseModel
func skerryReleaseModel(handle C.uintptr_t) C.Outcome {
	return on(handle, func(m *lite.Model) error {
		cgo.Handle(handle).Delete()
		return m.Release()
	})
}

//export skerryCreate
func skerryCreate(model C.uintptr_t, threads C.int32_t, made *C.TfLiteInterpreter) C.Outcome {
	return on(model, func(m *lite.Model) error {
		in := m.NewInterpreter(cHeap{}, unsafe.Pointer(&made.reporter))
		in.SetThreads(int(threads))
		made.handle, made.directory = C.uintptr_t(cgo.NewHandle(in)), (*C.Directory)(unsafe.Pointer(in.Directory()))
		return nil
	})
}

//export skerryDelete
func skerryDelete(handle C.uintptr_t) C.Outcome {
	return on(handle, func(in *lite.Interpreter) error {
		cgo.Handle(handle).Delete()
		return in.Close()
	})
}

//export skerrySetThreads
func skerrySetThreads(handle C.uintptr_t, threads C.int32_t) C.Outcome {
	return on(handle, func(in *lite.Interpreter) error {
		in.SetThreads(int(threads))
		return nil
	})
}

//export skerryResize
func skerryResize(handle C.uintptr_t, entry, input C.int, dims *int32, rank C.int32_t) C.Outcome {
	return on(handle, func(in *lite.Interpreter) error { return in.Resize(int(entry), int(input), unsafe.Slice(dims, rank)) })
}

//export skerryAllocate
func skerryAllocate(handle C.uintptr_t, entry C.int) C.Outcome {
	return on(handle, func(in *lite.Interpreter) error { return in.Allocate(int(entry)) })
}

//export skerryWarnings
func skerryWarnings(handle C.uintptr_t) C.Outcome { return on(handle, (*lite.Interpreter).NewWarnings) }

//export skerryInvoke
func skerryInvoke(handle C.uintptr_t, entry C.int) C.Outcome {
	return on(handle, func(in *lite.Interpreter) error { return in.Invoke(int(entry)) })
}

//export skerryCancel
func skerryCancel(handle C.uintptr_t) C.Outcome {
	return on(handle, func(in *lite.Interpreter) error {
		in.Cancel()
		return nil
	})
}

//export skerryResetVariables
func skerryResetVariables(handle C.uintptr_t) C.Outcome {
	return on(handle, (*lite.Interpreter).ResetVariables)
}

//export skerryTensor
func skerryTensor(handle C.uintptr_t, index C.int, found **C.TfLiteTensor) C.Outcome {
	return on(handle, func(in *lite.Interpreter) error {
		t, err := in.Tensor(int(index))
		*found = (*C.TfLiteTensor)(unsafe.Pointer(t))
		return err
	})
}

//export skerryLend
func skerryLend(handle C.uintptr_t, index C.int, data unsafe.Pointer, size C.size_t) C.Outcome {
	return on(handle, func(in *lite.Interpreter) error {
		bytes, err := abi.Bytes(data, uintptr(size))
		if err != nil {
			return err
		}
		return in.Lend(int(index), bytes)
	})
}
