package diff

import (
	"cmp"
	"math"
	"slices"
	"strings"
)

// A match is an inner tensor of each side, which may be meant to be equal.
type match struct {
	tensors [2]*inner
	Difference
	isOutput bool // The ports say that they are.
}

// maxCandidates bounds the tensors that one is tried against. Every call of a function repeats its names.
const maxCandidates = 8

func matchByOrder(graphs [2]*graph) (matches []*match) {
	for i, t := range graphs[a].tensors {
		matches = append(matches, &match{tensors: [2]*inner{t, graphs[b].tensors[i]}})
	}
	return matches
}

// matchByName returns every pair of one size that has a node's name in common. A name says little
// more: converters list each node that they have fused, and each whose constant they have shared.
func matchByName(graphs [2]*graph) (matches []*match) {
	byNode := map[string][]*inner{}
	for _, t := range graphs[a].tensors {
		for _, node := range graphs[a].nodesOf(t) {
			byNode[node] = append(byNode[node], t)
		}
	}
	for _, u := range graphs[b].tensors {
		var candidates []*inner
		for _, node := range graphs[b].nodesOf(u) {
			for _, t := range byNode[node] {
				isResized := t.name == u.name && len(byNode[node]) == 1 && graphs[a].format() == graphs[b].format()
				if t.count == u.count || isResized {
					candidates = append(candidates, t)
				}
			}
		}
		expected := float64(u.position) * float64(len(graphs[a].tensors)) / float64(len(graphs[b].tensors))
		distance := func(t *inner) float64 { return math.Abs(float64(t.position) - expected) }
		slices.SortFunc(candidates, func(s, t *inner) int { return cmp.Or(cmp.Compare(distance(s), distance(t)), s.position-t.position) })
		candidates = slices.Compact(candidates)
		for _, t := range candidates[:min(len(candidates), maxCandidates)] {
			matches = append(matches, &match{tensors: [2]*inner{t, u}})
		}
	}
	return matches
}

// nodesOf returns the nodes that a tensor may be the result of. A .tflite file joins their names
// with semicolons, and puts a number after a name that is taken.
func (g *graph) nodesOf(t *inner) (nodes []string) {
	if t.value.Def.Source == "" {
		return nil
	}
	if g.format() != "tflite" {
		return []string{t.name}
	}
	for node := range strings.SplitSeq(t.name, ";") {
		stem := strings.TrimRight(node, "0123456789")
		for end := len(stem); stem != "" && end <= len(node); end++ {
			nodes = append(nodes, node[:end])
		}
	}
	return nodes
}

// closest keeps for each tensor the match in which it is nearest to the other, in A's order. Of
// equally near ones it keeps the latest, since a fused op's result is that of its last node.
func closest(matches []*match) (kept []*match) {
	rank := func(m *match) Ratio {
		if m.isOutput {
			return -1
		}
		return m.Error
	}
	position := func(m *match) int { return m.tensors[a].position + m.tensors[b].position }
	slices.SortStableFunc(matches, func(m, n *match) int { return cmp.Or(cmp.Compare(rank(m), rank(n)), position(n)-position(m)) })
	seen := map[*inner]bool{}
	for _, m := range matches {
		if !seen[m.tensors[a]] && !seen[m.tensors[b]] {
			kept = append(kept, m)
		}
		seen[m.tensors[a]], seen[m.tensors[b]] = true, true
	}
	sortInOrder(kept)
	return kept
}

func sortInOrder(matches []*match) {
	slices.SortStableFunc(matches, func(m, n *match) int { return m.tensors[a].position - n.tensors[a].position })
}
