package memory

import (
	"errors"
	"fmt"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skerry-ml/skerry/internal/fault"
)

func TestSmallReservationsStopShortOfTheAddressSpace(t *testing.T) {
	const piece, room = 16 << 20, 512 << 20
	var pages uint64
	var old unix.Rlimit
	statm, err := os.ReadFile("/proc/self/statm")
	if _, scanErr := fmt.Sscan(string(statm), &pages); errors.Join(err, scanErr, unix.Getrlimit(unix.RLIMIT_AS, &old)) != nil {
		t.Skip("the size of this process is unknown")
	}
	available() // It is found once, and must not see this test's limit.
	if err := unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: pages*uint64(os.Getpagesize()) + room, Max: old.Max}); err != nil {
		t.Skip(err)
	}
	defer func() { _ = unix.Setrlimit(unix.RLIMIT_AS, &old) }()
	if hasRoom(2 * room) {
		t.Skip("the limit is not enforced, as under an emulator")
	}
	budget := NewBudget(2 * room)
	for err = budget.Reserve(piece); err == nil; err = budget.Reserve(piece) {
		block, err := Allocate(piece)
		if err != nil {
			t.Fatalf("with %d bytes reserved: %v", budget.Used(), err)
		}
		defer block.Free()
	}
	if !errors.Is(err, fault.ErrLimit) || budget.Used() < room/4 {
		t.Errorf("with %d bytes reserved: %v", budget.Used(), err)
	}
}
