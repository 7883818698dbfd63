package exec

import (
	"context"
	"errors"
	"maps"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/tensor"
)

// An arena is given up after this many runs in a row that needed under a quarter of it.
const maxOversizedRuns = 1000

// A Workspace is the memory of one run at a time. Since it is reused, a warm run allocates nothing.
type Workspace struct {
	// Args are the tensors to run on.
	Args []ops.Datum
	// Results holds a tensor to reuse, or nil, for each result; none may overlap another, or an
	// argument. Run replaces those that do not have the result's dtype and shape.
	Results []*tensor.Tensor
	// Replaced tells whether Run has replaced any.
	Replaced bool

	executor    *Executor
	run         Run
	transaction transaction
	fresh       *State // Stands in for the caller's, if each run starts afresh.

	levels []*level // A plan that runs within another uses the next one.
	depth  int

	reserved  int64 // For tensors, by this run.
	unsettled int64 // Of that, what the current step has allocated.
	scratch   scratch

	known   []specialization
	key     []byte
	extents []extent
}

// A level is an arena and the frames that are bound to it.
type level struct {
	block         *memory.Block
	arena         []byte
	frames        map[*plan]*frame
	latest        *frame
	oversizedRuns int
}

// A Job is a program, and the terms on which it uses state.
type Job struct {
	Program *Program
	Access  Access
	// Outdated, if set, is asked once the run has its turn: a variable that the program takes for
	// a constant may have found a writer by then.
	Outdated func() bool
}

// ErrOutdated is the error of a job that has done nothing because it is outdated.
var ErrOutdated = errors.New("the program is outdated")

// Run runs job on w.Args, and leaves w.Results. If it fails, the state is as it was.
func (w *Workspace) Run(ctx context.Context, job *Job, state *State) error {
	w.run = Run{Context: platform.Yielding(ctx), Budget: w.executor.budget, Threads: ThreadsEach(w.executor.threadsUnder(ctx), len(w.executor.devices)), Profile: profileOf(ctx)}
	program := job.Program
	if len(program.twins) > 1 {
		team := w.executor.claimTeam()
		defer w.executor.teams[team].runs.Add(-1)
		program = program.twins[team]
	}
	plan, err := w.planFor(program, w.Args)
	if err != nil {
		return err
	}
	f, err := w.frameFor(plan)
	if err != nil {
		return err
	}
	if w.executor.freshState {
		if w.fresh == nil {
			w.fresh = NewState(state.initial)
			w.fresh.account = &account{budget: w.executor.budget}
		}
		state = w.fresh
	}
	if err := w.transaction.begin(ctx, state, job.Access, w); err != nil {
		return err
	}
	defer w.transaction.end()
	if job.Access != NoAccess && job.Outdated != nil && job.Outdated() {
		return ErrOutdated
	}
	w.depth++
	defer w.leave(f)
	if err := f.run(w, w.Args); err != nil {
		return err
	}
	for i, slot := range plan.outputs {
		if err := w.deliver(i, f.slots[slot]); err != nil {
			return err
		}
	}
	if !w.executor.freshState {
		w.transaction.commit()
	}
	return nil
}

// deliver gives the caller a result of its own, unless an island has written it there already.
func (w *Workspace) deliver(i int, result ops.Datum) (err error) {
	t, ok := result.(*tensor.Tensor)
	switch {
	case !ok:
		return fault.Unsupported("output %d is a list or a resource, and only tensors can be fetched", i)
	case t == w.Results[i]:
		return nil
	case !fits(w.Results[i], t.DType(), t.Shape()):
		if w.Results[i], err = w.allocate(t.DType(), t.Shape()); err != nil {
			return err
		}
		w.Replaced = true
	}
	if err := w.reserve(ops.TextBytes(t)); err != nil {
		return err
	}
	copyElements(w.Results[i], t)
	return nil
}

func copyElements(to, from *tensor.Tensor) {
	copy(to.Bytes(), from.Bytes())
	texts := stringsOf(to)
	for i, text := range stringsOf(from) {
		texts[i] = strings.Clone(text) // It may lie in a mapped file.
	}
}

func (w *Workspace) planFor(p *Program, args []ops.Datum) (*plan, error) {
	if latest := p.latest.Load(); latest != nil && holdFor(latest.known, args) {
		return latest, nil
	}
	w.known = p.specializeTo(w.known[:0], args)
	defer clear(w.known)
	w.key = p.appendKey(w.key[:0], w.known)
	found, err := p.plan(w.run.Context, w.key, w.known)
	p.latest.Store(found)
	return found, err
}

// call runs a plan within the current one.
func (w *Workspace) call(p *plan, args []ops.Datum) ([]ops.Datum, error) {
	if err := w.run.Context.Err(); err != nil { // A loop's regions may have no steps.
		return nil, err
	}
	f, err := w.frameFor(p)
	if err != nil {
		return nil, err
	}
	w.depth++
	defer w.leave(f)
	if err := f.run(w, args); err != nil {
		return nil, err
	}
	results := make([]ops.Datum, len(p.outputs))
	f.load(results, p.outputs)
	return results, nil
}

func (w *Workspace) leave(f *frame) {
	f.reset(w)
	w.depth--
}

// frameFor returns p's frame at the current depth.
func (w *Workspace) frameFor(p *plan) (*frame, error) {
	if w.depth > limits.Nesting && !w.executor.Compiles() { // Otherwise the calls have been inlined, and none is recursive.
		return nil, limits.ErrNesting
	}
	if w.depth == len(w.levels) {
		w.levels = append(w.levels, &level{frames: map[*plan]*frame{}})
	}
	l, size := w.levels[w.depth], p.arenaSize()
	if l.oversizedRuns++; size >= len(l.arena)/4 || w.depth > 0 {
		l.oversizedRuns = 0
	}
	if size > len(l.arena) || l.oversizedRuns > maxOversizedRuns {
		if err := l.resize(w, size); err != nil {
			return nil, err
		}
	}
	if l.latest == nil || l.latest.plan != p {
		l.latest = l.frameFor(p)
	}
	return l.latest, nil
}

func (l *level) frameFor(p *plan) *frame {
	f := l.frames[p]
	if f == nil {
		maps.DeleteFunc(l.frames, func(p *plan, _ *frame) bool { return p.evicted.Load() })
		if len(l.frames) >= maxPlans+maxDynamicPlans { // By now some are those of evicted plans' regions.
			clear(l.frames)
		}
		f = newFrame(p, l.arena)
		l.frames[p] = f
	}
	return f
}

func (l *level) resize(w *Workspace, size int) error {
	e := w.executor
	l.free(e)
	if err := w.reserveWith(e.budget.Reserve, int64(size)); err != nil {
		return err
	}
	block, err := memory.Allocate(size)
	if err != nil {
		e.budget.Release(int64(size))
		return err
	}
	l.block, l.arena = block, block.Bytes()
	if err = block.Touch(w.run.Context); err != nil {
		l.free(e)
	}
	return err
}

func (l *level) free(e *Executor) {
	if l.block != nil {
		l.block.Free()
		e.budget.Release(int64(len(l.arena)))
	}
	clear(l.frames)
	*l = level{frames: l.frames}
}

func (w *Workspace) free() {
	for _, l := range w.levels {
		l.free(w.executor)
	}
	w.scratch.free(w.executor.budget)
	if w.fresh != nil {
		w.fresh.Reset()
	}
}

// forgetRun drops all that points to the caller's memory.
func (w *Workspace) forgetRun() {
	w.release(w.reserved)
	w.scratch.reset(w.executor.budget)
	clear(w.Args)
	clear(w.Results)
	w.Args, w.Results, w.Replaced, w.run, w.unsettled = w.Args[:0], w.Results[:0], false, Run{}, 0
}
