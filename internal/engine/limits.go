package engine

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
)

// openInTime returns when ctx ends, even if a file blocks or its parser, which cannot be stopped, is
// still at work. What it then opens is closed again.
func openInTime(ctx context.Context, openSource func() (format.Source, error)) (format.Source, error) {
	type outcome struct {
		source format.Source
		err    error
	}
	opened := make(chan outcome)
	go func() {
		var o outcome
		defer func() {
			select {
			case opened <- o:
			case <-ctx.Done():
				if o.err == nil {
					_ = o.source.Close() // Nobody is left to tell.
				}
			}
		}()
		defer contain(&o.err, debug.SetPanicOnFault(true))
		o.source, o.err = openSource()
	}()
	select {
	case o := <-opened:
		return o.source, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// expandedConstants are those of a model that take more memory than their file does.
type expandedConstants struct {
	sync.Mutex
	ir.Expansion
	held int64 // How many of the bytes count against the budget already.
}

// holdExpanded reserves the memory of module's expanded constants, before a pass or a run can read them.
func (m *Model) holdExpanded(module *ir.Module) error {
	e := &m.expanded
	e.Lock()
	defer e.Unlock()
	for _, f := range module.Funcs {
		for op := range f.Body.Walk() {
			if err := e.Add(op.Attrs); err != nil {
				return op.Blame(err)
			}
		}
	}
	if err := m.Hold(e.Bytes - e.held); err != nil {
		return fmt.Errorf("the model's constants repeat values: %w", err)
	}
	e.held = e.Bytes
	return nil
}
