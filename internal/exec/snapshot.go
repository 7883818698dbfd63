package exec

import (
	"context"

	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// Snapshot returns the contents of those of the named resources that have been written. Later runs
// do not change them.
func (s *State) Snapshot(ctx context.Context, names []string) (map[string]ops.Datum, error) {
	if err := s.turns.Acquire(ctx, ReadAccess.turns()); err != nil {
		return nil, err
	}
	defer s.turns.Release(ReadAccess.turns())
	snapshot := map[string]ops.Datum{}
	for _, name := range names {
		c := s.cells[name]
		if c == nil || c.contents == nil {
			continue
		}
		snapshot[name] = c.contents
		if t, ok := c.contents.(*tensor.Tensor); ok { // Runs reuse a variable's memory, but no other resource's.
			snapshot[name] = t.Clone()
		}
	}
	return snapshot, nil
}

// Assign gives resources new contents, which become s's own. Nil stands for the initial contents.
// Programs that took one of them for a constant do not notice.
func (s *State) Assign(ctx context.Context, contents map[string]ops.Datum) error {
	if err := s.turns.Acquire(ctx, allTurns); err != nil {
		return err
	}
	defer s.turns.Release(allTurns)
	for name, datum := range contents {
		if old := s.cells[name]; old != nil {
			s.account.release(old.charged)
		}
		s.cells[name] = &cell{contents: datum}
	}
	return nil
}
