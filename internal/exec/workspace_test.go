package exec

import (
	"errors"
	"testing"

	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/ops"
)

func TestAnOutdatedJobDoesNothing(t *testing.T) {
	module, err := ops.Parse(`skerry.ir 1
	func @main() {
	  %v = variable {name = "v", types = [float32[]]}
	  %one = const float32[](1)
	  assign_variable %v, %one
	  return
	}`)
	if err != nil {
		t.Fatal(err)
	}
	executor, state := New(Options{Budget: memory.NewBudget(0)}), NewState(nil)
	for _, outdated := range []bool{true, false} { // The second run needs the first to have given up its turn.
		job := &Job{Program: executor.Program(module), Access: WriteAccess, Outdated: func() bool { return outdated }}
		err := executor.Acquire().Run(t.Context(), job, state)
		if wrote := len(state.cells) > 0; errors.Is(err, ErrOutdated) != outdated || wrote == outdated {
			t.Errorf("with outdated %v: error %v, wrote %v", outdated, err, wrote)
		}
	}
}

func TestFramesDoNotKeepEvictedPlans(t *testing.T) {
	cache, l := planCache{capacity: 2}, level{frames: map[*plan]*frame{}}
	for key := range byte(10) {
		p, err := cache.get(t.Context(), []byte{key}, func() (*plan, error) { return &plan{}, nil })
		if err != nil {
			t.Fatal(err)
		}
		l.frameFor(p)
	}
	if len(l.frames) != cache.capacity {
		t.Errorf("there are %d frames for %d plans", len(l.frames), cache.capacity)
	}
}
