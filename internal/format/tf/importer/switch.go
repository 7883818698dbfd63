package importer

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// TensorFlow 1 has no branches, only tensors that may not exist. A Switch sends its input out of one
// of two outputs, a node runs if all its inputs exist, and a Merge passes on the one that does. Here
// a Switch adds a test to a guard, a guard chooses the block for a node's ops, and a Merge becomes
// a result of the if op that holds the blocks.

func (s *scope) raiseSwitch(n *graph.Node) (*outcome, error) {
	if len(n.Inputs) != 2 {
		return nil, n.Malformed("it has %d inputs, not 2", len(n.Inputs))
	}
	o, err := s.pass(n, n.Inputs)
	if err != nil || o.guard.never {
		return o, err
	}
	data, predicate := o.outputs[0], o.outputs[1]
	known, isKnown := knownTruth(predicate.value)
	for i, holds := range []bool{false, true} {
		o.outputs[i] = data
		if isKnown { // The other branch need not even be translatable.
			o.outputs[i].guard.never = holds != known
		} else {
			o.outputs[i].guard = o.guard.and(guard{tests: []test{{predicate, holds, n}}})
		}
	}
	return o, nil
}

func knownTruth(v *ir.Value) (truth, known bool) {
	if v.Constant == nil || !v.Type.Equal(ir.Static(tensor.Bool)) {
		return false, false
	}
	return v.Constant.Tensor().Bytes()[0] != 0, true
}

// An arrival is an input of a Merge, or several that have been joined: both of the Merge's outputs.
type arrival struct {
	guard       guard
	data, index flow
	after       []*graph.Node
	merged      *conditional
}

func (s *scope) raiseMerge(n *graph.Node) (*outcome, error) {
	arrivals, err := s.arrivals(n)
	for err == nil && len(arrivals) > 1 {
		arrivals, err = s.joinTwo(n, arrivals)
	}
	if err != nil || len(arrivals) == 0 {
		return &outcome{guard: guard{never: true}}, err
	}
	only := arrivals[0]
	only.data.guard, only.index.guard = only.guard, only.guard
	at, err := s.place(only.guard, only.after)
	return &outcome{outputs: []flow{only.data, only.index}, guard: only.guard, block: at, merged: only.merged}, err
}

// arrivals returns the inputs of a Merge that can exist.
func (s *scope) arrivals(n *graph.Node) (live []arrival, err error) {
	for i := range n.Inputs {
		data, err := s.flowAt(n.Inputs[i])
		if err != nil {
			return nil, err
		}
		a := arrival{guard: data.guard, data: data, after: append(graph.Producers(n.Inputs[i:i+1], s.fed), n.After...)}
		if s.used[graph.Output{Node: n, Index: 1}] {
			a.index.value = s.root.builder(n).Tensor(tensor.Scalar(int32(i)))
		}
		if !data.guard.never {
			live = append(live, a)
		}
	}
	return live, nil
}

// joinTwo replaces two arrivals from the opposite branches of one test by their join.
func (s *scope) joinTwo(n *graph.Node, arrivals []arrival) (_ []arrival, err error) {
	for i, a := range arrivals[:min(len(arrivals), maxNesting)] {
		for j, b := range arrivals {
			if either, decider, ok := a.guard.or(b.guard); ok {
				arrivals[i], err = s.join(n, a, b, either, decider)
				return slices.Delete(arrivals, j, j+1), err
			}
		}
	}
	return nil, unstructured(n)
}

func (s *scope) join(n *graph.Node, a, b arrival, either guard, decider test) (joined arrival, err error) {
	for _, side := range []arrival{a, b} {
		if side.merged != nil {
			if err := side.merged.close(); err != nil {
				return joined, err
			}
		}
	}
	var blocks [2]*block
	for i, side := range []arrival{a, b} {
		branch := decider
		branch.holds = decider.holds == (i == 0)
		if blocks[i], err = s.place(guard{tests: append(slices.Clip(either.tests), branch)}, side.after); err != nil {
			return joined, err
		}
	}
	c := blocks[0].owner
	if c.closed {
		return joined, unstructured(n)
	}
	choose := func(x, y flow) (flow, error) {
		if x.value == y.value && c.parent.within(x.home) { // A handle stays what it is.
			return x, nil
		}
		chosen, err := s.read(x, blocks[0], n)
		if err != nil {
			return x, err
		}
		other, err := s.read(y, blocks[1], n)
		if err != nil {
			return x, err
		}
		return flow{value: c.addResult(decider.holds, chosen, other), home: c.parent}, nil
	}
	joined = arrival{guard: either, merged: c}
	if joined.data, err = choose(a.data, b.data); err == nil {
		joined.index, err = choose(a.index, b.index)
	}
	return joined, err
}
