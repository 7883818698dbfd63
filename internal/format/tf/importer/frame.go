package importer

import (
	"context"
	"errors"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// A frame is a TensorFlow 1 loop. Each of its values goes round this cycle, and the one LoopCond
// steers every Switch:
//
//	Enter → Merge → Switch → Exit
//	          ↑        ↓
//	  NextIteration ← body
//
// An Enter with no Merge after it brings in a value that every trip shares.
type frame struct {
	condition *graph.Node
	exits     []*graph.Node
	enters    []*graph.Node
	merges    []*graph.Node
	needs     []*graph.Node // What the Enters take from outside.
	surveyed  bool
}

// frames holds the loops of a graph by their Exit nodes.
type frames map[*graph.Node]*frame

func isEnter(n *graph.Node) bool { return n.Op == "Enter" || n.Op == "RefEnter" }
func isExit(n *graph.Node) bool  { return n.Op == "Exit" || n.Op == "RefExit" }
func isMerge(n *graph.Node) bool { return n.Op == "Merge" || n.Op == "RefMerge" }

func isBackEdge(o graph.Output) bool {
	return o.Node.Op == "NextIteration" || o.Node.Op == "RefNextIteration"
}

func isLoopMerge(n *graph.Node) bool {
	return isMerge(n) && len(n.Inputs) == 2 && isBackEdge(n.Inputs[0]) != isBackEdge(n.Inputs[1])
}

func isLoopSwitch(n *graph.Node) bool {
	return isSwitch(n) && len(n.Inputs) == 2 && n.Inputs[1].Origin().Node.Op == "LoopCond"
}

// entryAndNext returns the two inputs of a loop's Merge.
func entryAndNext(merge *graph.Node) (entry, next graph.Output) {
	if isBackEdge(merge.Inputs[0]) {
		return merge.Inputs[1].Origin(), merge.Inputs[0]
	}
	return merge.Inputs[0].Origin(), merge.Inputs[1]
}

func switchBefore(exit *graph.Node) *graph.Node { return exit.Inputs[0].Origin().Node }

// findFrames returns the loops that roots need, each with only the values that matter to them.
func findFrames(ctx context.Context, roots []*graph.Node, fed map[graph.Output]flow) (frames, error) {
	found, byCondition := frames{}, map[*graph.Node]*frame{}
	var exits []*graph.Node
	for _, n := range graph.Reach(roots, func(n *graph.Node) []*graph.Node { return graph.Needs(n, fed) }) {
		if !isExit(n) {
			continue
		}
		if len(n.Inputs) != 1 || !isLoopSwitch(switchBefore(n)) {
			return nil, unstructured(n)
		}
		condition := switchBefore(n).Inputs[1].Origin().Node
		if byCondition[condition] == nil {
			byCondition[condition] = &frame{condition: condition}
		}
		f := byCondition[condition]
		found[n], f.exits, exits = f, append(f.exits, n), append(exits, n)
	}
	for _, exit := range exits {
		if err := found.survey(ctx, found[exit], fed, 0); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// survey finds the Enters and Merges of f by walking back from its Exits, over any inner loops.
func (all frames) survey(ctx context.Context, f *frame, fed map[graph.Output]flow, depth int) (err error) {
	if depth > limits.Nesting {
		return limits.ErrNesting
	}
	if f.surveyed {
		return nil
	}
	f.surveyed = true
	if err := ctx.Err(); err != nil {
		return err
	}
	var roots []*graph.Node
	for _, exit := range f.exits {
		roots = append(roots, switchBefore(exit))
	}
	members := graph.Reach(roots, func(n *graph.Node) []*graph.Node {
		if inner := all[n]; inner != nil && err == nil {
			err = all.survey(ctx, inner, fed, depth+1)
			return inner.needs
		}
		if isEnter(n) {
			return nil
		}
		return graph.Needs(n, fed)
	})
	for _, n := range members {
		if isEnter(n) {
			f.enters, f.needs = append(f.enters, n), append(f.needs, graph.Needs(n, fed)...)
		} else if isLoopMerge(n) {
			f.merges = append(f.merges, n)
		}
	}
	if err != nil {
		return err
	}
	return f.check()
}

func (f *frame) check() error {
	for _, enter := range f.enters {
		if len(enter.Inputs) != 1 {
			return enter.Malformed("it has %d inputs, not 1", len(enter.Inputs))
		}
	}
	for _, merge := range f.merges {
		if entry, _ := entryAndNext(merge); !isEnter(entry.Node) {
			return unstructured(merge)
		}
	}
	for _, exit := range f.exits {
		if !isLoopMerge(switchBefore(exit).Inputs[0].Origin().Node) {
			return unstructured(exit)
		}
	}
	return nil
}

func unstructured(n *graph.Node) error {
	return fault.Unsupported("node %q (%s) is not part of a branch or a loop as tf.cond and tf.while_loop build them", n.Name, n.Op)
}

// raiseLoop turns a frame into a while op, and records the outcome of each of its Exits.
func (s *scope) raiseLoop(f *frame) error {
	l := &loopSite{scope: s, frame: f, entered: map[*graph.Node]flow{}}
	if err := l.enter(); err != nil {
		return err
	}
	results := map[*graph.Node]flow{}
	if !l.guard.never {
		values, err := l.build()
		if err != nil {
			return err
		}
		for i, merge := range f.merges {
			results[merge] = flow{value: values[i], ref: l.carriesRef(merge), guard: l.guard, home: l.at}
		}
	}
	for _, exit := range f.exits {
		s.outcomes[exit] = &outcome{guard: l.guard, block: l.at}
		if result, ok := results[switchBefore(exit).Inputs[0].Origin().Node]; ok {
			s.outcomes[exit].outputs = []flow{result}
		}
	}
	return nil
}

// A loopSite is a frame, where it is being translated.
type loopSite struct {
	*scope
	frame   *frame
	guard   guard
	at      *block
	entered map[*graph.Node]flow // By Enter node.
}

// enter finds where the loop goes, and what its Enters bring in.
func (l *loopSite) enter() (err error) {
	if slices.ContainsFunc(l.frame.needs, func(n *graph.Node) bool { return l.outcomes[n] == nil }) { // The first Exit lies in a cluster.
		return unstructured(l.frame.condition)
	}
	for _, enter := range l.frame.enters {
		flows, g, err := l.gather(enter, enter.Inputs)
		if err != nil {
			return err
		}
		l.entered[enter], l.guard = flows[0], l.guard.and(g)
	}
	if l.guard.never {
		return nil
	}
	if l.at, err = l.place(l.guard, l.frame.needs); err != nil {
		return err
	}
	for _, enter := range l.frame.enters {
		value, err := l.entered[enter].visibleIn(l.at)
		if err != nil {
			return err
		}
		l.entered[enter] = flow{value: value, ref: l.entered[enter].ref}
	}
	return nil
}

func (l *loopSite) carriesRef(merge *graph.Node) bool {
	entry, _ := entryAndNext(merge)
	return merge.Op == "RefMerge" && l.entered[entry.Node].ref
}

func (l *loopSite) build() (_ []*ir.Value, err error) {
	merges := l.frame.merges
	initial, next := make([]*ir.Value, len(merges)), make([]graph.Output, len(merges))
	for i, merge := range merges {
		var entry graph.Output
		entry, next[i] = entryAndNext(merge)
		entered, ok := l.entered[entry.Node]
		if !ok {
			return nil, fault.Invalid("node %q is inside a loop; feed the tensor before it", entry.Node.Name)
		}
		if initial[i], err = l.carry(l.scope, entered, l.at, merge); err != nil {
			return nil, err
		}
	}
	results, err := buildLoop(l.at.builder(l.frame.condition), initial,
		func(r *ir.Region) ([]*ir.Value, error) {
			inner, err := l.inside(r)
			if err != nil {
				return nil, err
			}
			return inner.evaluate([]graph.Output{{Node: l.frame.condition}}, nil)
		},
		func(r *ir.Region) ([]*ir.Value, error) { return l.body(r, next) })
	if l.refusals.Any() && errors.Is(err, fault.ErrInvalidInput) {
		return l.refusals.standIns(ir.Types(initial)), nil
	}
	return results, err
}

func (l *loopSite) body(r *ir.Region, next []graph.Output) ([]*ir.Value, error) {
	inner, err := l.inside(r)
	if err != nil {
		return nil, err
	}
	flows, err := inner.flowsOf(next, nil)
	values := slices.Clone(r.Params)
	for i := 0; i < len(flows) && err == nil; i++ {
		values[i], err = l.carry(inner, flows[i], inner.root, l.frame.merges[i])
	}
	return values, err
}

// carry returns f as a value that goes round the loop through merge.
func (l *loopSite) carry(s *scope, f flow, at *block, merge *graph.Node) (*ir.Value, error) {
	f.ref = f.ref && !l.carriesRef(merge)
	return s.read(f, at, merge)
}

// inside returns the scope of one of the loop's regions, in which the Merges are the parameters.
func (l *loopSite) inside(r *ir.Region) (*scope, error) {
	inner, err := l.nested(l.at, r)
	if err != nil {
		return nil, err
	}
	inner.fed, inner.frames = l.fed, l.frames
	for enter, f := range l.entered {
		inner.outcomes[enter] = &outcome{outputs: []flow{f}}
	}
	for i, merge := range l.frame.merges {
		inner.outcomes[merge] = &outcome{outputs: []flow{{value: r.Params[i], ref: l.carriesRef(merge)}}}
	}
	return inner, nil
}
