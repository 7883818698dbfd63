package formula

import "slices"

// A Schedule evaluates a formula on one row, in as many passes as its reductions need.
type Schedule struct {
	Passes  []Pass
	Uniform []bool // Which nodes have one value for the whole row.
}

// A Pass computes some uniform nodes, and then goes along the row.
type Pass struct {
	*Formula // Once the kept node lies in the output, it is an Accumulator here.
	Once     []Ref
	Each     []Ref // Reduce nodes and the Output are among them.
}

// Schedule returns f's passes. Nodes that several passes need are computed again by each.
func (f *Formula) Schedule() Schedule {
	s := Schedule{Uniform: make([]bool, len(f.Nodes))}
	ready := make([]int, len(f.Nodes)) // The first pass that can use each node.
	for ref, node := range f.Nodes {
		s.Uniform[ref] = node.Kind == Constant || node.Kind == Reduce || node.Kind == Apply || node.Layout == PerRow
		for _, arg := range node.Args() {
			ready[ref] = max(ready[ref], ready[arg])
			if node.Kind == Apply && !s.Uniform[arg] {
				s.Uniform[ref] = false
			}
		}
		if node.Kind == Reduce {
			ready[ref]++
		}
	}
	for number := range ready[len(ready)-1] + 1 {
		pass := f.pass(number, ready, s.Uniform)
		s.Passes = append(s.Passes, pass)
		if slices.Contains(pass.Each, f.Kept) {
			restored := slices.Clone(f.Nodes)
			restored[f.Kept] = Node{Kind: Accumulator}
			f = &Formula{Nodes: restored, Constants: f.Constants, Kept: None}
		}
	}
	return s
}

func (f *Formula) pass(number int, ready []int, uniform []bool) Pass {
	needed := make([]bool, len(f.Nodes))
	for ref, node := range slices.Backward(f.Nodes) {
		switch {
		case node.Kind == Reduce:
			needed[ref] = ready[ref] == number+1
		case node.Kind == Output && !uniform[ref]:
			needed[ref] = ready[ref] == number
		}
		for _, arg := range node.Args() {
			needed[arg] = needed[arg] || needed[ref] && !uniform[arg]
		}
	}
	pass := Pass{Formula: f}
	for ref, node := range f.Nodes {
		switch {
		case needed[ref]:
			pass.Each = append(pass.Each, Ref(ref))
		case uniform[ref] && ready[ref] == number && node.Kind != Constant && node.Kind != Reduce:
			pass.Once = append(pass.Once, Ref(ref))
		}
	}
	return pass
}
