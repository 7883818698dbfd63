package memory

import (
	"sync"
	"sync/atomic"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/platform"
)

// A Budget counts bytes against a limit. It is safe for concurrent use.
type Budget struct {
	limit int64
	used  atomic.Int64
	tried atomic.Int64 // The most that was in use when the process was found to have room.

	spares sync.Map // Of *func(), each of which releases memory that is only kept for later.
}

// NewBudget returns a budget of limit bytes. A limit of 0 means 80% of the least of physical
// memory, the cgroup's limit, and the process's limits on data and address space. No limit
// is more than the platform can address.
func NewBudget(limit int64) *Budget {
	if limit == 0 {
		limit = int64(available() / 5 * 4)
	}
	return &Budget{limit: min(limit, platform.MaxBytes)}
}

var available = sync.OnceValue(func() uint64 {
	least := min(platform.MaxBytes, processLimit())
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := provider(); err == nil {
			least = min(least, limit)
		}
	}
	return least
})

// OnShortage has free called whenever a reservation does not fit, until stop is called. So what
// one user of a shared budget keeps idle makes room for the others.
func (b *Budget) OnShortage(free func()) (stop func()) {
	b.spares.Store(&free, nil)
	return func() { b.spares.Delete(&free) }
}

// Reserve counts size more bytes, unless they would pass the limit.
func (b *Budget) Reserve(size int64) error {
	if b.reserveRoom(size) == nil {
		return nil
	}
	for free := range b.spares.Range {
		(*free.(*func()))()
	}
	return b.reserveRoom(size)
}

func (b *Budget) reserve(size int64) error {
	for {
		used := b.used.Load()
		if size > b.limit-used {
			return fault.Limit("the run needs %d more bytes of memory, with %d in use and a limit of %d: "+
				"use smaller inputs or fewer runs at once, or raise the limit", size, used, b.limit)
		}
		if b.used.CompareAndSwap(used, used+size) {
			return nil
		}
	}
}

// Release gives back bytes that were reserved.
func (b *Budget) Release(size int64) { b.used.Add(-size) }

// Used returns how many bytes are reserved.
func (b *Budget) Used() int64 { return b.used.Load() }

// Limit returns the most that may be reserved.
func (b *Budget) Limit() int64 { return b.limit }
