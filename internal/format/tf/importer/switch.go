package importer

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// TensorFlow 1 has no branches, only tensors that may not exist. A Switch sends its input out of one
// of two outputs, a node runs if all its inputs exist, and a Merge passes on the one that does. Here
// a Switch adds a test to a guard, a guard chooses the block for a node's ops, and a Merge becomes
// a result of the if op that holds the blocks.

func isSwitch(n *graph.Node) bool { return n.Op == "Switch" || n.Op == "RefSwitch" }

// isIndexSwitch reports whether n is what freezing makes of a Case: a Switch with any number of ways.
func isIndexSwitch(n *graph.Node) bool { return n.Op == "_SwitchN" }

func (s *scope) raiseSwitch(n *graph.Node) (*outcome, error) {
	if len(n.Inputs) != 2 {
		return nil, n.Malformed("it has %d inputs, not 2", len(n.Inputs))
	}
	o, err := s.pass(n, n.Inputs)
	if err != nil || o.guard.never {
		return o, err
	}
	data, selector := o.outputs[0], o.outputs[1]
	if isIndexSwitch(n) {
		o.outputs, err = s.switchByIndex(n, data)
	} else {
		o.outputs = []flow{data.behind(test{selector, false, n}), data.behind(test{selector, true, n})}
	}
	return o, err
}

// behind returns f as it leaves a Switch by one way.
func (f flow) behind(t test) flow {
	if truth, known := knownTruth(t.predicate.value); known { // The other branch need not even be translatable.
		f.guard.never = f.guard.never || truth != t.holds
	} else {
		f.guard = f.guard.and(guard{tests: []test{t}})
	}
	return f
}

// switchByIndex sends data through a chain of two-way tests. An index out of range takes the last way.
func (s *scope) switchByIndex(n *graph.Node, data flow) (ways []flow, err error) {
	count := n.Attr("num_outs").GetI()
	if count < 1 {
		return nil, n.Malformed("it has %d outputs", count)
	}
	if count > limits.Nesting {
		return nil, limits.ErrNesting
	}
	for way := range int(count) - 1 {
		matches, err := s.indexTest(n, way)
		if err != nil {
			return nil, err
		}
		ways, data = append(ways, data.behind(test{matches, true, n})), data.behind(test{matches, false, n})
	}
	return append(ways, data), nil
}

// An indexWay is one value of an index. All the Switches of a Case must test it by one predicate.
type indexWay struct {
	index graph.Output
	way   int
}

func (s *scope) indexTest(n *graph.Node, way int) (flow, error) {
	key := indexWay{n.Inputs[1], way}
	if matches, made := s.indexTests[key]; made {
		return matches, nil
	}
	index, _ := s.flowAt(key.index) // The Switch has gathered it.
	at, err := s.blockFor(index.guard)
	if err != nil {
		return index, err
	}
	value, err := s.read(index, at, n)
	if err != nil {
		return index, err
	}
	b := at.builder(n)
	s.indexTests[key] = flow{value: b.Equal(value, b.Scalar(tensor.Int32, float64(way))), home: at}
	return s.indexTests[key], b.Err()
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
		if err = cmp.Or(err, s.ctx.Err()); err != nil {
			return nil, err
		}
		a := arrival{guard: data.guard, data: data, after: graph.Producers(n.Inputs[i:i+1], s.fed)}
		for _, earlier := range n.After { // A Merge waits for these, but does not need them to run.
			if !a.guard.and(s.outcomes[earlier].guard).never {
				a.after = append(a.after, earlier)
			}
		}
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
	for i, a := range arrivals[:min(len(arrivals), limits.Nesting)] {
		for j, b := range arrivals {
			if either, decider, ok := a.guard.or(b.guard); ok {
				arrivals[i], err = s.join(n, a, b, either, decider)
				return slices.Delete(arrivals, j, j+1), cmp.Or(err, s.ctx.Err())
			}
		}
	}
	return nil, unstructured(n)
}

// conditionalFor returns the open if op in whose branches the arrivals are complete.
func (s *scope) conditionalFor(either guard, decider test, arrivals map[bool]arrival) (*conditional, error) {
	for _, holds := range []bool{true, false} {
		side := arrivals[holds]
		if side.merged != nil {
			if err := side.merged.close(); err != nil {
				return nil, err
			}
		}
		decider.holds = holds
		if _, err := s.place(guard{tests: append(slices.Clip(either.tests), decider)}, side.after); err != nil {
			return nil, err
		}
	}
	at, err := s.blockFor(either)
	if err != nil {
		return nil, err
	}
	return s.conditionalOn(decider, at)
}

func (s *scope) join(n *graph.Node, a, b arrival, either guard, decider test) (joined arrival, err error) {
	c, err := s.conditionalFor(either, decider, map[bool]arrival{decider.holds: a, !decider.holds: b})
	if err != nil {
		return joined, err
	}
	choose := func(x, y flow) (flow, error) {
		if x.value == y.value && c.parent.within(x.home) { // A handle stays what it is.
			return x, nil
		}
		chosen, err := s.read(x, c.branches[decider.holds], n)
		if err != nil {
			return x, err
		}
		other, err := s.read(y, c.branches[!decider.holds], n)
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
