package diff

import (
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/ir"
)

// Inner is what the tensors inside the models show.
type Inner struct {
	MatchedBy string       `json:"matched_by"`
	CountA    int          `json:"tensors_of_a"`
	CountB    int          `json:"tensors_of_b"`
	Threshold float64      `json:"threshold"` // The most error at which two of them agree.
	Matches   []Difference `json:"matches"`
	Before    *Difference  `json:"last_to_agree,omitempty"`
	First     *Difference  `json:"first_to_part,omitempty"`
	Weights   []Difference `json:"weights,omitempty"` // Those of the first to part that differ.
}

// The ways to match inner tensors.
const (
	ByOrder = "order"
	ByName  = "name"
)

// A search is the look inside.
type search struct {
	*comparison
	graphs    [2]*graph
	areTwins  bool
	threshold float64
	matches   []*match
}

func (c *comparison) lookInside(ctx context.Context) (*Inner, error) {
	s, err := c.newSearch(ctx)
	if err != nil {
		return nil, err
	}
	isHidden, err := s.measureAll(ctx)
	if err != nil {
		return nil, err
	}
	inner := &Inner{MatchedBy: ByName, CountA: len(s.graphs[a].tensors), CountB: len(s.graphs[b].tensors), Threshold: s.threshold}
	if s.areTwins {
		inner.MatchedBy = ByOrder
	}
	for _, m := range s.matches {
		inner.Matches = append(inner.Matches, m.Difference)
	}
	path := s.pathToOutputs(isHidden)
	first := slices.IndexFunc(path, func(m *match) bool { return !m.Agrees })
	if isHidden {
		c.note("the outputs agree once the inner tensors are fetched, which keeps ops from being fused or folded; " +
			"so the cause is likely one of those steps, and the first to part was sought by fetching one tensor at a time")
		if path, first, err = s.bisect(ctx, path); err != nil {
			return nil, err
		}
	}
	if first < 0 {
		if len(c.parted()) > 0 {
			c.note("no matched inner tensor shows the difference")
		}
		return inner, nil
	}
	inner.First = &path[first].Difference
	if first > 0 {
		inner.Before = &path[first-1].Difference
	}
	if s.areTwins {
		inner.Weights, err = s.changedWeights(path[first])
	}
	return inner, err
}

func (c *comparison) newSearch(ctx context.Context) (s *search, err error) {
	s = &search{comparison: c, threshold: c.Tolerance}
	for side := range s.graphs {
		if s.graphs[side], err = newGraph(ctx, c.sides[side].Entry); err != nil {
			return nil, err
		}
		if s.graphs[side].drawsRandomNumbers() {
			c.note("%s draws random numbers with no seed, so it may differ from itself", labels[side])
		}
		if len(s.graphs[side].tensors) == 0 {
			return nil, errors.New(labels[side] + " computes none from its inputs")
		}
		if err := s.countElements(ctx, side); err != nil {
			return nil, err
		}
	}
	if s.areTwins = s.graphs[a].isTwinOf(s.graphs[b]); s.areTwins {
		s.matches = matchByOrder(s.graphs)
		if roundAlike(c.sides[a].Entry.Model(), c.sides[b].Entry.Model()) {
			s.threshold = 0
		}
		return s, nil
	}
	if s.matches = matchByName(s.graphs); len(s.matches) == 0 {
		return nil, errors.New("the two have different ops, and no name of a node in common")
	}
	s.matchOutputs()
	return s, nil
}

// roundAlike reports whether two models would compute the same ops to the same bits.
func roundAlike(m, n *engine.Model) bool {
	return m.Source().Format() == n.Source().Format() && m.DeviceName() == n.DeviceName() && len(m.Seats()) == len(n.Seats()) &&
		m.Config().NoWinograd == n.Config().NoWinograd && slices.Equal(m.Config().Passes.Disabled, n.Config().Passes.Disabled)
}

// matchOutputs adds the tensors behind the ports, which converters name after the ports.
func (s *search) matchOutputs() {
	for _, l := range s.outputs {
		if !l.isPair() {
			continue
		}
		m := &match{isOutput: true}
		for side, g := range s.graphs {
			m.tensors[side] = g.innerOf[g.body.Results[l.at[side]]]
		}
		if m.tensors[a] != nil && m.tensors[b] != nil {
			s.matches = append(s.matches, m)
		}
	}
}

// measureAll measures the matches, and keeps the best. It reports whether fetching them has
// hidden the difference between the outputs.
func (s *search) measureAll(ctx context.Context) (isHidden bool, err error) {
	sortInOrder(s.matches)
	parted := s.parted()
	for _, batch := range s.batches(s.matches) {
		results, err := s.fetch(ctx, batch, true)
		if err != nil {
			return false, err
		}
		outputs, err := s.comparePorts(s.outputs, results)
		if err != nil {
			return false, err
		}
		isHidden = isHidden || len(parted) > 0 && !slices.ContainsFunc(parted, func(i int) bool { return !outputs[i].Agrees })
	}
	s.matches = closest(s.matches)
	return isHidden, nil
}

// pathToOutputs returns the matches that lead to the outputs that differ, or else to any. A match by
// name may be mistaken, so it counts only if no later one on its way agrees.
func (s *search) pathToOutputs(isHidden bool) []*match {
	g := s.graphs[a]
	roots := g.body.Results
	if parted := s.parted(); len(parted) > 0 {
		roots = nil
		for _, i := range parted {
			roots = append(roots, g.body.Results[s.outputs[i].at[a]])
		}
	}
	walls := map[*ir.Value]bool{}
	for _, m := range s.matches {
		walls[m.tensors[a].value] = m.Agrees && !s.areTwins && !isHidden
	}
	reached := g.upstream(roots, func(v *ir.Value) bool { return walls[v] })
	return slices.DeleteFunc(slices.Clone(s.matches), func(m *match) bool { return !reached[m.tensors[a].value] })
}

// bisect finds a match that differs when it alone is fetched, and follows one that does not. All that
// leads to it is then compiled as usual. It returns the matches that it has searched, and that one's position or -1.
func (s *search) bisect(ctx context.Context, path []*match) (_ []*match, first int, err error) {
	if !s.areTwins { // The others may be mistaken.
		path = slices.DeleteFunc(path, func(m *match) bool { return !m.Agrees && !m.isOutput })
	}
	first = sort.Search(len(path), func(i int) bool {
		if err == nil {
			_, err = s.fetch(ctx, path[i:i+1], false)
		}
		return !path[i].Agrees
	})
	if first == len(path) {
		first = -1
	}
	return path, first, err
}
