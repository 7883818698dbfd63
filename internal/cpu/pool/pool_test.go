package pool

import (
	"errors"
	"math"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

type workFunc func(member, task int) error

func (f workFunc) Do(member, task int) error { return f(member, task) }

func withTeam(size int, use func(*Team)) {
	Retain()
	defer Release()
	team := NewTeam(size)
	team.Begin()
	defer team.End()
	team.Recruit()
	use(team)
}

func TestEveryTaskRunsOnceAndMembersNeverOverlap(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(6))
	var callers sync.WaitGroup
	for range 3 {
		callers.Go(func() {
			for round := range 50 {
				withTeam(3, func(team *Team) {
					runs, busy := make([]int, round), make([]atomic.Bool, team.Capacity())
					err := team.Run(workFunc(func(member, task int) error {
						if busy[member].Swap(true) {
							return errors.New("two tasks at once on one member")
						}
						runs[task]++
						busy[member].Store(false)
						return nil
					}), round)
					for task, n := range runs {
						if err != nil || n != 1 {
							t.Errorf("task %d of %d ran %d times: %v", task, round, n, err)
						}
					}
				})
			}
		})
	}
	callers.Wait()
}

func TestWorkersTakePart(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	withTeam(2, func(team *Team) {
		var both sync.WaitGroup
		both.Add(2)
		meet := func(int, int) error { both.Done(); both.Wait(); return nil }
		if err := team.Run(workFunc(meet), 2); err != nil {
			t.Error(err)
		}
	})
}

func TestNoMoreMembersThanCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	withTeam(2, func(*Team) {
		withTeam(8, func(second *Team) {
			if members := second.Recruit(); members != 1 {
				t.Errorf("with every core taken, the team has %d members", members)
			}
		})
	})
}

func TestFailuresReachTheCaller(t *testing.T) {
	withTeam(2, func(team *Team) {
		broken := errors.New("broken")
		if err := team.Run(workFunc(func(int, int) error { return broken }), 9); !errors.Is(err, broken) {
			t.Errorf("got %v", err)
		}
		if err := team.Run(workFunc(func(int, int) error { panic("oops") }), 9); err == nil || !strings.Contains(err.Error(), "oops") {
			t.Errorf("got %v", err)
		}
		if err := team.Run(workFunc(func(int, int) error { return nil }), 9); err != nil {
			t.Errorf("an old failure came back: %v", err)
		}
	})
}

func TestTheTasksAfterAFailureAreDroppedAtOnce(t *testing.T) {
	withTeam(2, func(team *Team) {
		var done atomic.Int32
		fail := func(int, int) error { done.Add(1); return errors.New("broken") }
		for range 100 { // One by one, these would take an hour.
			if err := team.Run(workFunc(fail), math.MaxInt32); err == nil || done.Swap(0) > 2 {
				t.Fatalf("it gives %v, or went on", err)
			}
		}
	})
}

func TestWorkersExitWithTheLastUser(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	withTeam(4, func(*Team) {
		if len(started()) != 3 {
			t.Errorf("%d workers started", len(started()))
		}
	})
	if len(started()) != 0 {
		t.Errorf("%d workers are left", len(started()))
	}
}
