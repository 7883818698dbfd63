package lite

import (
	"context"

	"github.com/skerry-ml/skerry/cmd/libskerry/internal/abi"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// expose returns any tensor. A constant is copied out, and a variable is from now on copied in and
// out around each run. What flows between ops has no data, since it may never be stored.
func (r *runner) expose(index int) (*abi.Tensor, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case index < 0 || index >= len(r.tensors):
		return nil, nil
	case r.slots[index] != nil:
		return r.slots[index].Tensor, nil
	}
	s := r.slot(index)
	switch {
	case s.resource != "":
		s.Storage, r.watched = abi.Persistent, append(r.watched, s)
		return s.Tensor, r.showVariables()
	case s.contents != nil:
		s.Storage = abi.ReadOnly
		return s.Tensor, s.assign(s.contents.Tensor())
	}
	return s.Tensor, nil
}

// takeVariables gives the state what the program may have written to the watched variables.
func (r *runner) takeVariables(ctx context.Context) error {
	for _, s := range r.watched {
		value, err := s.value()
		if err == nil {
			err = r.interpreter.model.engine.Restore(ctx, r.interpreter.state, map[string]ops.Datum{s.resource: value.Clone()})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) showVariables() error {
	for _, s := range r.watched {
		written, err := r.interpreter.state.Snapshot(context.Background(), []string{s.resource})
		if err != nil {
			return err
		}
		value, ok := written[s.resource].(*tensor.Tensor)
		if !ok {
			value = s.contents.Tensor()
		}
		if err := s.assign(value); err != nil {
			return err
		}
	}
	return nil
}

func (r *runner) resetVariables() error {
	initial := map[string]ops.Datum{}
	for _, t := range r.variables {
		initial[r.tensors[t].resource] = nil
	}
	if err := r.interpreter.state.Assign(context.Background(), initial); err != nil {
		return err
	}
	return r.showVariables()
}
