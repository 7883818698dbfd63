package engine

import (
	"fmt"
	"sync"

	"github.com/skerry-ml/skerry/internal/ir"
)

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
