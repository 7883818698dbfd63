package exec

import (
	"math"
	"runtime"
	"sync"

	"github.com/skerry-ml/skerry/internal/memory"
)

// An account is the part of the budget that something holds from one run to the next.
type account struct {
	budget *memory.Budget

	mu    sync.Mutex
	bytes int64
}

func (a *account) reserve(size int64) error {
	if err := a.budget.Reserve(size); err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.bytes += size
	return nil
}

// release gives back at most what a holds, which is nothing if a is nil.
func (a *account) release(size int64) {
	if a == nil {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	size = min(size, a.bytes)
	a.bytes -= size
	a.budget.Release(size)
}

func (a *account) empty() { a.release(math.MaxInt64) }

// Hold counts memory of the model's against the budget, until e is closed.
func (e *Executor) Hold(size int64) error { return e.held.reserve(size) }

// openAccount gives s an account, which is emptied when s is collected or e is closed.
func (e *Executor) openAccount(s *State) {
	s.account = &account{budget: e.budget}
	e.accounts.Store(s.account, nil)
	runtime.AddCleanup(s, func(a *account) {
		a.empty()
		e.accounts.Delete(a)
	}, s.account)
}

func (e *Executor) closeAccounts() {
	e.held.empty()
	for a := range e.accounts.Range {
		a.(*account).empty()
	}
}
