package exec

import (
	"context"
	"runtime/debug"
	"slices"
	"sync"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/platform"
)

// A flow is the order of the steps of a plan that has several devices. A step starts as soon as its
// inputs, its device and the effects before it are ready. It waits only for earlier steps, so there is no deadlock.
type flow struct {
	waits     []int   // For each step, how many must finish before it starts,
	followers [][]int // and those that wait for it.
	users     []int   // For each slot, how many steps touch it. The plan's outputs count as one more.
}

func newFlow(p *plan) *flow {
	f := &flow{waits: make([]int, len(p.steps)), followers: make([][]int, len(p.steps)), users: make([]int, len(p.slots))}
	makers, latest := map[int]int{}, map[int]int{} // The step that fills each slot, and the last one of each device.
	var effects []int
	for i, s := range p.steps {
		for _, slot := range s.args {
			if maker, ok := makers[slot]; ok {
				f.order(maker, i)
			}
			f.users[slot]++
		}
		for _, slot := range s.results {
			makers[slot] = i
			f.users[slot]++
		}
		switch a := s.action.(type) {
		case *islandAction:
			if previous, ok := latest[a.device]; ok {
				f.order(previous, i)
			}
			latest[a.device] = i
		case inPlaceAction: // It overwrites what any earlier step may be reading.
			for earlier := range i {
				f.order(earlier, i)
			}
		default:
			if ops.EffectOf(s.op) != ops.Pure {
				f.orderEffect(p, effects, i)
				effects = append(effects, i)
			}
		}
	}
	for _, slot := range p.outputs {
		f.users[slot]++
	}
	return f
}

func (f *flow) order(first, then int) {
	f.followers[first] = append(f.followers[first], then)
	f.waits[then]++
}

// orderEffect puts a step after the earlier effects, but for those of other branches of its group.
func (f *flow) orderEffect(p *plan, earlier []int, step int) {
	for _, i := range slices.Backward(earlier) {
		if !ops.AreUnordered(p.steps[i].op, p.steps[step].op) {
			f.order(i, step)
		}
		if !ops.IsInBranch(p.steps[i].op) { // It comes after all the rest already.
			return
		}
	}
}

// A conductor takes one run through a flow. Islands run on goroutines of their own, and all that
// touches the workspace, host steps included, stays on the caller's.
type conductor struct {
	*frame
	workspace    *Workspace
	run          Run
	cancel       context.CancelCauseFunc
	waits, users []int
	onHost       []int // Steps that are ready.
	finished     chan int
	running      sync.WaitGroup
	panicked     chan error
}

// runFlow is run for a plan with a flow. The first failure cancels all other steps.
func (f *frame) runFlow(w *Workspace) (err error) {
	outer, flow := w.run, f.plan.flow
	c := &conductor{
		frame: f, workspace: w, run: outer, waits: slices.Clone(flow.waits), users: slices.Clone(flow.users),
		finished: make(chan int, len(flow.waits)), panicked: make(chan error, len(flow.waits)),
	}
	ctx, cancel := context.WithCancelCause(outer.Context)
	c.run.Context, c.cancel = platform.Yielding(ctx), cancel
	if outer.Profile != nil {
		var turn sync.Mutex
		c.run.Profile = func(timing StepTiming) {
			turn.Lock()
			defer turn.Unlock()
			outer.Profile(timing)
		}
	}
	w.run = c.run
	defer func() {
		w.run = outer
		c.stop(&err)
	}()
	if c.conduct(); outer.Context.Err() != nil {
		return outer.Context.Err()
	}
	return context.Cause(c.run.Context)
}

// stop returns once no device touches the arena. A device's panic takes the place of any other error.
func (c *conductor) stop(err *error) {
	c.cancel(nil)
	c.running.Wait()
	if len(c.panicked) > 0 {
		*err = <-c.panicked
	}
}

func (c *conductor) conduct() {
	for step, waits := range c.plan.flow.waits {
		if waits == 0 {
			c.start(step)
		}
	}
	for left := len(c.waits); left > 0; left-- {
		if len(c.finished) == 0 && len(c.onHost) > 0 && c.run.Context.Err() == nil { // Devices are never kept waiting.
			step := c.onHost[0]
			c.onHost = c.onHost[1:]
			c.report(step, c.steps[step](c.workspace))
		}
		select {
		case step := <-c.finished:
			c.finish(step)
		case <-c.run.Context.Done():
			return
		}
	}
}

func (c *conductor) report(step int, err error) {
	if err != nil {
		c.cancel(err)
		return
	}
	c.finished <- step
}

func (c *conductor) start(step int) {
	call := c.islands[&c.plan.steps[step]]
	if call == nil {
		c.onHost = append(c.onHost, step)
		return
	}
	if err := call.prepare(c.workspace); err != nil {
		c.cancel(err)
		return
	}
	c.running.Go(func() {
		debug.SetPanicOnFault(true)
		defer func() {
			if cause := recover(); cause != nil {
				c.panicked <- fault.Recovered(cause)
				c.cancel(nil)
			}
		}()
		c.report(step, call.run(&c.run))
	})
}

func (c *conductor) finish(step int) {
	s := &c.plan.steps[step]
	for _, slots := range [][]int{s.args, s.results} {
		for _, slot := range slots {
			if c.users[slot]--; c.users[slot] == 0 {
				c.drop(c.workspace, slot)
			}
		}
	}
	for _, next := range c.plan.flow.followers[step] {
		if c.waits[next]--; c.waits[next] == 0 {
			c.start(next)
		}
	}
}
