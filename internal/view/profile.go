package view

import (
	"slices"
	"strings"
)

// maxStepNodes is the most nodes that a step lists.
const maxStepNodes = 64

// SetProfile finds the nodes of each step in the running graph, and charges them with its time.
func (s *Signature) SetProfile(profile *Profile) {
	s.Profile = profile
	nodes, bySource := s.Running.Nodes, map[string][]int{}
	for i, node := range nodes {
		if node.Kind == kindOp && node.Name != "" {
			bySource[node.Name] = append(bySource[node.Name], i)
		}
	}
	for i := range profile.Steps {
		step := &profile.Steps[i]
		var fused []int
		for _, source := range step.Sources {
			fused = append(fused, bySource[Readable(source)]...)
		}
		charged := chargedFor(step.Kernel, fused, nodes)
		for _, node := range charged {
			nodes[node].Time += step.Time / float64(len(charged))
		}
		step.Kernel, step.Nodes = Readable(step.Kernel), slices.Clip(charged[:min(len(charged), maxStepNodes)])
		for _, node := range fused {
			if len(step.Nodes) < maxStepNodes && nodes[node].Name != nodes[charged[0]].Name {
				step.Nodes = append(step.Nodes, node)
			}
		}
	}
}

// chargedFor picks, among the nodes of a step, the op that its kernel is named after, or else the
// first. Its twins share the time: a step is known only by names, which replicas and calls repeat.
func chargedFor(kernel string, fused []int, nodes []Node) []int {
	if len(fused) == 0 {
		return nil
	}
	words := strings.Fields(kernel)
	named := slices.IndexFunc(fused, func(i int) bool { return slices.Contains(words, nodes[i].Op) })
	chief := nodes[fused[max(named, 0)]]
	return slices.DeleteFunc(slices.Clone(fused), func(i int) bool { return nodes[i].Name != chief.Name || nodes[i].Op != chief.Op })
}
