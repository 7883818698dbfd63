package admission

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/memory"
)

// Memory reserves as many bytes as the version's files have, which is about what its weights take
// once they are packed. Its runs draw on the same budget.
func Memory(budget *memory.Budget) Check {
	return func(_ context.Context, t *Ticket) error {
		if budget.Reserve(t.Bytes) != nil {
			return fault.Limit("it needs %s of memory, and %s of %s are free; raise --max-memory, or serve fewer versions",
				bytesize.Format(t.Bytes), bytesize.Format(budget.Limit()-budget.Used()), bytesize.Format(budget.Limit()))
		}
		t.OnUndo(func() { budget.Release(t.Bytes) })
		return nil
	}
}

// Device reserves one of the places on a device that holds at most so many versions.
func Device(name string, places int) Check {
	free := semaphore.NewWeighted(int64(places))
	return func(_ context.Context, t *Ticket) error {
		if !free.TryAcquire(1) {
			return fault.Limit("the device %s is full, with %d loaded; raise --max-versions, or serve fewer versions", name, places)
		}
		t.OnUndo(func() { free.Release(1) })
		return nil
	}
}
