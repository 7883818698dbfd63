package importer

import (
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
)

// tap shows the outputs of n, which has been translated, to the taps that wait for them.
func (s *scope) tap(n *graph.Node) error {
	if len(s.taps) == 0 || s.optional || s.refusals.Any() {
		return nil
	}
	outputs := s.outcomes[n].outputs
	for i, f := range outputs {
		output := graph.Output{Node: n, Index: i}
		tap := s.taps[output.String()]
		if tap == nil && i == 0 {
			tap = s.taps[n.Name]
		}
		if _, isFed := s.fed[output]; tap == nil || f.value == nil || isFed || f.ref || !f.guard.always() {
			continue
		}
		at, err := s.place(f.guard, []*graph.Node{n})
		if err == nil {
			f.value, err = f.visibleIn(at)
		}
		if err != nil {
			return err
		}
		b := at.builder(n)
		if outputs[i] = (flow{value: tap(b, f.value), home: at}); b.Err() != nil {
			return b.Err()
		}
	}
	return nil
}
