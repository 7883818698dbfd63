package memory

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

func TestTouchMakesEveryPageResidentUnlessItIsCancelled(t *testing.T) {
	const size = 16 << 20
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for ctx, want := range map[context.Context]error{t.Context(): nil, cancelled: context.Canceled} {
		block, err := Allocate(size)
		if err != nil {
			t.Fatal(err)
		}
		defer block.Free()
		err = block.Touch(ctx)
		pages := make([]byte, size/os.Getpagesize())
		if _, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&block.bytes[0])), size, uintptr(unsafe.Pointer(&pages[0]))); errno != 0 {
			t.Skip(errno)
		}
		if absent := slices.Contains(pages, 0); !errors.Is(err, want) || want == nil && absent {
			t.Errorf("it gives %v, and some page is absent: %v; want %v", err, absent, want)
		}
	}
}
