package graph

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
)

// KeepOnly makes these subgraphs the first ones, and drops the others that they do not call, with
// their signatures.
func (m *Model) KeepOnly(entries ...int) {
	m.keepInitializers(entries)
	var order []int
	keep := func(index int) int {
		if !slices.Contains(order, index) {
			order = append(order, index)
		}
		return slices.Index(order, index)
	}
	var signatures []Signature
	for _, entry := range entries {
		position := keep(entry)
		for _, s := range m.Signatures {
			if s.Subgraph == entry && !slices.ContainsFunc(signatures, func(kept Signature) bool { return kept.Key == s.Key }) {
				s.Subgraph = position
				signatures = append(signatures, s)
			}
		}
	}
	for i := 0; i < len(order); i++ { //nolint:intrange // The list grows.
		for _, op := range m.Subgraphs[order[i]].Operators {
			op.Options = maps.Clone(op.Options)
			schema.MapCallees(op.Options, keep)
		}
	}
	m.Subgraphs, m.Signatures = each(order, func(index int) *Subgraph { return m.Subgraphs[index] }), signatures
}

// keepInitializers copies the file's CALL_ONCE to the first entry, if only others have it.
func (m *Model) keepInitializers(entries []int) {
	callIn := func(g *Subgraph) int {
		return slices.IndexFunc(g.Operators, func(op *Operator) bool { return op.Kind == "CALL_ONCE" })
	}
	caller := slices.IndexFunc(m.Subgraphs, func(g *Subgraph) bool { return callIn(g) >= 0 })
	if caller >= 0 && !slices.ContainsFunc(entries, func(entry int) bool { return callIn(m.Subgraphs[entry]) >= 0 }) {
		first, other := m.Subgraphs[entries[0]], m.Subgraphs[caller]
		first.Operators = slices.Insert(first.Operators, 0, new(*other.Operators[callIn(other)]))
	}
}
