package exec

import (
	"context"
	"math"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// Access says what a program does with the resources that can change.
type Access uint8

// The kinds of access. Runs that read go side by side; a run that writes goes alone.
const (
	NoAccess Access = iota
	ReadAccess
	WriteAccess
)

const allTurns = math.MaxInt32

func (a Access) turns() int64 {
	if a == WriteAccess {
		return allTurns
	}
	return 1
}

// A State holds the contents of variables and tables, apart from any plan.
type State struct {
	initial map[string]ops.Datum // Shared with other states, and never changed.
	turns   *semaphore.Weighted  // Unlike a lock, it lets a waiting run be cancelled.
	cells   map[string]*cell
	account *account // Nil until something is written.
}

// A cell is a resource that has been written. A variable's new value is made in a spare buffer,
// which then changes places with the old one. So a run can be undone, and copies nothing for it.
type cell struct {
	contents ops.Datum // Nil stands for the initial contents.
	before   ops.Datum // The contents when the current run began, if it has changed them.
	changed  bool
	spare    *tensor.Tensor
	offered  *tensor.Tensor // What an island is writing the next contents into.

	charged int64 // The bytes that it counts against the limit,
	resized bool  // and whether this run has added to them.
	shared  int64 // The bytes of a table's initial contents, which later ones build on.
}

// NewState returns a state in which resources have these contents.
func NewState(initial map[string]ops.Datum) *State {
	return &State{initial: initial, turns: semaphore.NewWeighted(allTurns), cells: map[string]*cell{}}
}

// Reset puts the initial contents back, once the runs that use s have finished.
func (s *State) Reset() {
	_ = s.turns.Acquire(context.Background(), allTurns) // Only a context could make it fail.
	defer s.turns.Release(allTurns)
	clear(s.cells)
	s.account.empty()
}

// A transaction is the ops.State of one run.
type transaction struct {
	state     *State
	access    Access
	workspace *Workspace
	changed   []*cell

	overwritten [][]byte // The parts of variables that have been changed in place,
	saved       []byte   // and what they held, end to end.
}

func (t *transaction) begin(ctx context.Context, state *State, access Access, w *Workspace) error {
	if access != NoAccess {
		if err := state.turns.Acquire(ctx, access.turns()); err != nil {
			return err
		}
	}
	t.state, t.access, t.workspace = state, access, w
	return nil
}

func (t *transaction) commit() {
	for _, c := range t.changed {
		t.finish(c, c.contents, c.before)
	}
	t.forgetChanges()
}

// end undoes whatever has not been committed, and gives up the turn.
func (t *transaction) end() {
	for _, part := range slices.Backward(t.overwritten) {
		start := len(t.saved) - len(part)
		copy(part, t.saved[start:])
		t.saved = t.saved[:start]
	}
	for _, c := range t.changed {
		t.finish(c, c.before, c.contents)
	}
	t.forgetChanges()
	if t.access != NoAccess {
		t.state.turns.Release(t.access.turns())
	}
	t.state = nil
}

func (t *transaction) forgetChanges() {
	clear(t.changed)
	clear(t.overwritten)
	t.changed, t.overwritten, t.saved = t.changed[:0], t.overwritten[:0], t.saved[:0]
}

func (t *transaction) finish(c *cell, kept, dropped ops.Datum) {
	spare, ok := dropped.(*tensor.Tensor)
	if !ok || kept == dropped {
		spare = c.spare
	}
	resized := c.resized
	*c = cell{contents: kept, spare: spare, charged: c.charged, shared: c.shared}
	if resized {
		t.refund(c)
	}
}

func (t *transaction) Load(name string) ops.Datum {
	if t.access != NoAccess {
		if c := t.state.cells[name]; c != nil && c.contents != nil {
			return c.contents
		}
	}
	return t.state.initial[name]
}

func (t *transaction) Store(name string, contents ops.Datum) error {
	c := t.change(name)
	switch value, isTensor := contents.(*tensor.Tensor); {
	case !isTensor:
		c.shared = sizeOf(t.state.initial[name])
		if err := t.charge(c, sizeOf(contents)-sizeOf(t.Load(name))); err != nil {
			return err
		}
	case value != c.offered && contents != c.contents:
		own, err := t.buffer(c, value.DType(), value.Shape(), ops.TextBytes(value))
		if err != nil {
			return err
		}
		copyElements(own, value)
		contents = own
	}
	c.contents = contents
	return nil
}

// own stores value, and returns the state's own copy of it, which may be changed once save has seen the place.
func (t *transaction) own(name string, value *tensor.Tensor) (*tensor.Tensor, error) {
	if err := t.Store(name, value); err != nil {
		return nil, err
	}
	return t.Load(name).(*tensor.Tensor), nil
}

func (t *transaction) save(part []byte) {
	t.overwritten, t.saved = append(t.overwritten, part), append(t.saved, part...)
}

// offer returns a tensor that Store will take as the variable's contents with no copy.
func (t *transaction) offer(name string, dtype tensor.DType, shape []int) (_ *tensor.Tensor, err error) {
	c := t.change(name)
	c.offered, err = t.buffer(c, dtype, shape, 0)
	return c.offered, err
}

func (t *transaction) change(name string) *cell {
	if t.access != WriteAccess {
		panic("an op whose effect is not Writes stored " + name)
	}
	c := t.state.cells[name]
	if c == nil {
		c = &cell{}
		t.state.cells[name] = c
	}
	if !c.changed {
		c.changed, c.before, t.changed = true, c.contents, append(t.changed, c)
	}
	return c
}

// buffer returns a tensor for c's next contents, whose strings will have so many bytes: the spare one, if it fits.
func (t *transaction) buffer(c *cell, dtype tensor.DType, shape []int, text int64) (*tensor.Tensor, error) {
	if spare := c.spare; fits(spare, dtype, shape) {
		err := t.charge(c, text)
		c.spare = nil
		return spare, err
	}
	c.spare, c.resized = nil, true
	if err := t.charge(c, sizeOfShape(dtype, shape)+text); err != nil {
		return nil, err
	}
	fresh := tensor.Zeros(dtype, shape...)
	return fresh, fresh.Err()
}

// charge counts more bytes for c, before they are allocated.
func (t *transaction) charge(c *cell, size int64) error {
	if size == 0 {
		return nil
	}
	if t.state.account == nil {
		t.workspace.executor.openAccount(t.state)
	}
	t.refund(c)
	size, c.resized = max(size, 0), true
	if err := t.workspace.reserveWith(t.state.account.reserve, size); err != nil {
		return err
	}
	c.charged += size
	return nil
}

// refund gives back what c has been charged for and no longer holds.
func (t *transaction) refund(c *cell) {
	held := max(sizeOf(c.contents), sizeOf(c.before)) - c.shared // Two versions of a table have most in common.
	if contents, isTensor := c.contents.(*tensor.Tensor); isTensor || c.contents == nil {
		before, _ := c.before.(*tensor.Tensor)
		buffers := [...]*tensor.Tensor{contents, before, c.spare, c.offered}
		held = 0
		for i, buffer := range buffers {
			if buffer != nil && !slices.Contains(buffers[:i], buffer) {
				held += sizeOf(buffer)
			}
		}
	}
	if excess := c.charged - max(held, 0); excess > 0 {
		t.state.account.release(excess)
		c.charged -= excess
	}
}
