package pool

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/skerry-ml/skerry/internal/fault"
)

const spinsPerYield = 1000

// Work is a set of numbered tasks that may run in any order.
type Work interface {
	// Do does one task. No two calls at once have the same member.
	Do(member, task int) error
}

// A Team is a caller, who is member 0, and the workers that it has recruited. It serves one run at
// a time, and allocates nothing.
type Team struct {
	seats    []seat
	cores    int
	recruits []*worker
	work     Work
	failure  atomic.Pointer[error]
	_        cpu.CacheLinePad
	pending  atomic.Int32
	_        cpu.CacheLinePad
}

// A seat holds one member's share of the tasks. A member takes its own from the front, so that it
// meets the same part of each tensor in step after step, and then takes the others' from the back.
type seat struct {
	team   *Team
	member int
	tasks  atomic.Uint64 // The first that is left, and in the upper half one past the last.
	taken  atomic.Bool   // A dismissed worker may still be looking when its successor comes.
	_      cpu.CacheLinePad
}

// NewTeam returns a team with room for size members, or as many as can run at once.
func NewTeam(size int) *Team {
	t := &Team{cores: runtime.GOMAXPROCS(0)}
	t.seats = make([]seat, max(1, min(size, t.cores)))
	t.recruits = make([]*worker, 0, len(t.seats))
	for i := range t.seats {
		t.seats[i].team, t.seats[i].member = t, i
	}
	return t
}

// Capacity returns the most members that t can have.
func (t *Team) Capacity() int { return len(t.seats) }

// Begin counts the caller as busy, until End.
func (t *Team) Begin() { shared.busy.Add(1) }

// End dismisses the workers.
func (t *Team) End() {
	for _, w := range t.recruits {
		w.seat.Store(nil)
	}
	shared.busy.Add(-1 - int32(len(t.recruits)))
	t.recruits = t.recruits[:0]
}

// Recruit takes on idle workers while there are cores for them, and returns the number of members.
func (t *Team) Recruit() int {
	if len(t.recruits)+1 == len(t.seats) {
		return len(t.seats)
	}
	for _, w := range atLeast(t.cores - 1) {
		member := len(t.recruits) + 1
		if member == len(t.seats) || int(shared.busy.Load()) >= t.cores {
			break
		}
		if w.seat.CompareAndSwap(nil, &t.seats[member]) {
			shared.busy.Add(1)
			t.recruits = append(t.recruits, w)
		}
	}
	return len(t.recruits) + 1
}

// Run does tasks 0 to count-1, and returns when all are done or, after an error, dropped.
func (t *Team) Run(work Work, count int) error {
	t.work = work
	t.pending.Store(int32(count))
	members := len(t.recruits) + 1
	start := func(member int) uint64 { return uint64(count) * uint64(member) / uint64(members) }
	for i := range members {
		t.seats[i].tasks.Store(start(i) | start(i+1)<<32)
	}
	for _, w := range t.recruits {
		w.rouse()
	}
	t.seats[0].work()
	for spins := 1; t.pending.Load() > 0; spins++ {
		if spins%(10*spinsPerYield) == 0 {
			runtime.Gosched()
		}
	}
	if err := t.failure.Load(); err != nil {
		t.failure.Store(nil)
		return *err
	}
	return nil
}

// work does every task that it can claim, and reports whether there was one.
func (s *seat) work() bool {
	t := s.team
	if t.pending.Load() == 0 || !s.taken.CompareAndSwap(false, true) {
		return false
	}
	done := int32(0)
	for i := range t.seats {
		from := &t.seats[(s.member+i)%len(t.seats)]
		for task, ok := from.claim(i == 0); ok; task, ok = from.claim(i == 0) {
			if done++; t.failure.Load() == nil {
				t.do(s.member, task)
			} else {
				done += from.drop()
			}
		}
	}
	s.taken.Store(false)
	if done > 0 {
		t.pending.Add(-done)
	}
	return done > 0
}

func (s *seat) claim(front bool) (task int, ok bool) {
	for {
		tasks := s.tasks.Load()
		first, end := uint32(tasks), uint32(tasks>>32)
		switch {
		case first == end:
			return 0, false
		case front && s.tasks.CompareAndSwap(tasks, tasks+1):
			return int(first), true
		case !front && s.tasks.CompareAndSwap(tasks, tasks-1<<32):
			return int(end - 1), true
		}
	}
}

// drop claims all the tasks that are left, which may be millions, and returns their number.
func (s *seat) drop() int32 {
	tasks := s.tasks.Swap(0)
	return int32(tasks>>32) - int32(tasks)
}

func (t *Team) do(member, task int) {
	defer func() {
		if cause := recover(); cause != nil { // On a worker, nobody else could.
			t.fail(fault.Recovered(cause))
		}
	}()
	if err := t.work.Do(member, task); err != nil {
		t.fail(err)
	}
}

func (t *Team) fail(err error) { t.failure.CompareAndSwap(nil, &err) }
