package engine

import (
	"context"

	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
)

// Import returns a new module of e, for the caller to change, from its model's source or from a
// view of that. Its variables start where the model's initializer left them.
func (e *Entry) Import(ctx context.Context, source format.Source) (module *ir.Module, err error) {
	err = e.model.Guarded(func() error {
		if module, err = e.load(memory.Watch(ctx), source); err != nil {
			return err
		}
		e.model.setInitialValues(module)
		return convertPorts(module.Entry(), e.Signature)
	})
	return module, err
}

// Derive returns an entry that runs module, which nobody may change afterwards. It shares the
// model's weights, code and state: a variable that it writes is no longer a constant to the others.
func (m *Model) Derive(ctx context.Context, module *ir.Module) (*Entry, error) {
	return m.unlisted(ctx, func(context.Context, format.Source) (*ir.Module, error) { return module.Clone(), nil })
}

// Loosened returns an entry that does what e does, on inputs of any shape that its ops allow.
func (e *Entry) Loosened(ctx context.Context) (*Entry, error) {
	source, ok := e.model.source.(format.Loosener)
	if !ok {
		return e, nil
	}
	return Memo(e, "loosened", func() (*Entry, error) {
		module, err := e.Import(ctx, source.Loosened())
		if err != nil {
			return nil, err
		}
		return e.model.Derive(ctx, module)
	})
}

// Memo returns what build has made of e for that key, and builds it if it has not. An error is not kept.
func Memo[T any](e *Entry, key string, build func() (T, error)) (T, error) {
	if made, ok := e.memos.Load(key); ok {
		return made.(T), nil
	}
	made, err := build()
	if err != nil {
		return made, err
	}
	first, _ := e.memos.LoadOrStore(key, made)
	return first.(T), nil
}

// Blank returns a model with no file, which interprets what is derived on it. It needs no closing.
func Blank() *Model {
	m := &Model{Executor: exec.New(exec.Options{Budget: memory.NewBudget(0)})}
	m.written.Store(&nameSet{})
	return m
}

// A Bound is an entry, and the state that it works on. The root package's Signature converts to it,
// which is how the other public packages reach behind one.
type Bound struct {
	entry *Entry
	state *exec.State
}

// Bind ties e to a state of its model.
func (e *Entry) Bind(state *exec.State) *Bound { return &Bound{e, state} }

// Entry returns what b runs.
func (b *Bound) Entry() *Entry { return b.entry }

// State returns what b runs on.
func (b *Bound) State() *exec.State { return b.state }
