package jit

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"
	"unsafe"
)

// It is a variable, so that Go computes with it at run time.
var tiny float32 = math.SmallestNonzeroFloat32

func TestOnlyGeneratedCodeFlushesSubnormals(t *testing.T) {
	doubleInPlace := []byte{
		0xf3, 0x0f, 0x10, 0x07, // movss (%rdi), %xmm0
		0xf3, 0x0f, 0x58, 0xc0, // addss %xmm0, %xmm0
		0xf3, 0x0f, 0x11, 0x07, // movss %xmm0, (%rdi)
		0xc3, // ret
	}
	code, err := Load(doubleInPlace)
	if err != nil {
		t.Skip(err)
	}
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	x := tiny
	if code.Call(unsafe.Pointer(&x)); math.Float32bits(x) != 0 || math.Float32bits(tiny+tiny) != 2 {
		t.Errorf("generated code gave %v, and then Go %v", x, tiny+tiny)
	}
	if runtime.GOOS == "windows" {
		return // There, Go turns only faults in its own code into panics.
	}
	defer func() {
		if recover() == nil || math.Float32bits(tiny+tiny) != 2 {
			t.Errorf("after a fault, Go gave %v", tiny+tiny)
		}
	}()
	code.Call(nil)
}
