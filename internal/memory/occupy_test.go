package memory

import (
	"errors"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
)

func TestBlocksShareTheRoomUntilTheyAreFreed(t *testing.T) {
	half := int(Available() / 2)
	first, second := newBlock(nil, func() {}), newBlock(nil, func() {})
	defer second.Free()
	if err := first.Occupy(half); err != nil {
		t.Fatal(err)
	}
	if err := second.Occupy(half); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("the other half gives %v", err)
	}
	first.Free()
	if err := second.Occupy(half); err != nil {
		t.Errorf("once the first is freed, it gives %v", err)
	}
}
