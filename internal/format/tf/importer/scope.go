package importer

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// A flow is what travels along an edge of the graph.
type flow struct {
	value *ir.Value
	ref   bool   // The value is the handle of a reference variable, which is read where it is used.
	guard guard  // When it exists.
	home  *block // Where it is defined; nil if outside the scope.
}

// An outcome is what has become of a node.
type outcome struct {
	outputs []flow
	guard   guard        // When it runs.
	block   *block       // Where its ops are.
	merged  *conditional // For a Merge: what must be complete before anything follows it.
}

// A scope is one translation of a graph into a region: of the model's own graph, of a function at
// one call, or of the condition or the body of a loop's frame.
type scope struct {
	*importer
	outer      *scope
	root       *block
	fed        map[graph.Output]flow
	outcomes   map[*graph.Node]*outcome
	used       map[graph.Output]bool
	frames     frames
	clusters   clusters
	inCluster  bool
	indexTests map[indexWay]flow
	depth      int
	optional   bool // A run may skip all of it.
}

func (im *importer) newScope(region *ir.Region) *scope {
	return &scope{
		importer:   im,
		root:       &block{region: region},
		fed:        map[graph.Output]flow{},
		outcomes:   map[*graph.Node]*outcome{},
		used:       map[graph.Output]bool{},
		indexTests: map[indexWay]flow{},
	}
}

// nested returns a scope for code that a node in block at holds, and that goes to region.
func (s *scope) nested(at *block, region *ir.Region) (*scope, error) {
	inner := s.newScope(region)
	inner.outer, inner.depth = s, s.depth+at.depth+1
	inner.inCluster = s.inCluster
	inner.optional = s.optional || at != s.root || region != at.region
	if inner.depth > limits.Nesting {
		return nil, limits.ErrNesting
	}
	return inner, s.ctx.Err() // A function may have many parameters, and no node at which to ask.
}

// evaluate translates what outputs and effects need, and returns the values of outputs.
func (s *scope) evaluate(outputs []graph.Output, effects []*graph.Node) ([]*ir.Value, error) {
	flows, err := s.flowsOf(outputs, effects)
	if err != nil {
		return nil, err
	}
	values := make([]*ir.Value, len(flows))
	for i, f := range flows {
		if values[i], err = s.read(f, s.root, outputs[i].Node); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// flowsOf is evaluate, but leaves reference variables unread.
func (s *scope) flowsOf(outputs []graph.Output, effects []*graph.Node) ([]flow, error) {
	if err := s.run(outputs, effects); err != nil {
		return nil, err
	}
	flows := make([]flow, len(outputs))
	for i, output := range outputs {
		var err error
		if flows[i], err = s.flowAt(output); err != nil {
			return nil, err
		}
		if flows[i].guard.always() {
			continue
		}
		if !s.refusals.Any() {
			return nil, fault.Invalid("tensor %q exists in only one branch of a condition; fetch the Merge that follows it", output)
		}
		flows[i] = flow{value: s.refusals.standIn(ir.Unranked(0))} // In a dead branch it has no value at all.
	}
	return flows, nil
}

func (s *scope) run(outputs []graph.Output, effects []*graph.Node) (err error) {
	roots := append(graph.Producers(outputs, s.fed), effects...)
	if s.frames == nil {
		if s.frames, err = findFrames(s.ctx, roots, s.fed); err != nil {
			return err
		}
		defer func() { s.frames = nil }()
	}
	if s.clusters == nil && !s.inCluster {
		if s.clusters, err = s.findClusters(roots); err != nil {
			return err
		}
		defer func() { s.clusters = nil }()
	}
	order, err := graph.Schedule(roots, s.needs)
	if err != nil {
		return err
	}
	s.markUsed(outputs)
	for _, n := range order {
		s.markUsed(n.Inputs)
		if f := s.frames[n]; f != nil && n == f.exits[0] {
			for _, enter := range f.enters {
				s.markUsed(enter.Inputs)
			}
		}
	}
	for _, n := range order {
		if s.outcomes[n] == nil {
			if err := s.visit(n); err != nil {
				return err
			}
		}
		if err := s.tap(n); err != nil {
			return err
		}
	}
	return s.root.closeAll()
}

func (s *scope) markUsed(outputs []graph.Output) {
	for _, output := range outputs {
		s.used[output] = true
	}
}

// needs returns what must be translated before n. A loop counts as one node: its first Exit. So does a cluster.
func (s *scope) needs(n *graph.Node) []*graph.Node {
	switch f := s.frames[n]; {
	case s.outcomes[n] != nil:
		return nil
	case s.clusters[n] != nil && n != s.clusters[n].whole:
		return []*graph.Node{s.clusters[n].whole}
	case isEnter(n):
		return nil
	case f != nil && n == f.exits[0]:
		return f.needs
	case f != nil:
		return f.exits[:1]
	case isLoopSwitch(n):
		return append(graph.Producers(n.Inputs[:1], s.fed), n.After...)
	case isLoopMerge(n):
		return nil
	}
	return graph.Needs(n, s.fed)
}

// flowAt returns a tensor that is fed or has been translated.
func (s *scope) flowAt(output graph.Output) (flow, error) {
	if f, ok := s.fed[output]; ok {
		return f, nil
	}
	switch o := s.outcomes[output.Node]; {
	case output.Index < len(o.outputs) && o.outputs[output.Index].value == nil: // It was translated for a table's sake, without this result.
		return flow{}, fault.Unsupported("node %q makes a saved table, and also something else that the initializer needs", output.Node.Name)
	case output.Index < len(o.outputs):
		return o.outputs[output.Index], nil
	case o.guard.never:
		return flow{guard: o.guard}, nil
	case s.refusals.Any(): // Nobody knows how many outputs an unknown op has.
		return flow{value: s.refusals.standIn(ir.Unranked(0))}, nil
	default:
		return flow{}, output.Missing(len(o.outputs))
	}
}

// gather returns the given inputs of n, and the guard under which they and its control edges all arrive.
func (s *scope) gather(n *graph.Node, inputs []graph.Output) (flows []flow, g guard, err error) {
	flows = make([]flow, len(inputs))
	for i, input := range inputs {
		if flows[i], err = s.flowAt(input); err != nil {
			return nil, g, err
		}
		g = g.and(flows[i].guard)
	}
	for _, earlier := range n.After {
		g = g.and(s.outcomes[earlier].guard)
	}
	return flows, g, nil
}

// place returns the block for ops that run under g and after all of earlier.
func (s *scope) place(g guard, earlier []*graph.Node) (*block, error) {
	for _, n := range earlier {
		if merged := s.outcomes[n].merged; merged != nil {
			if err := merged.close(); err != nil {
				return nil, err
			}
		}
	}
	at, err := s.blockFor(g)
	for i := 0; i < len(earlier) && err == nil; i++ {
		err = s.outcomes[earlier[i]].block.finishBefore(at)
	}
	return at, err
}

// read returns f as a value that ops in a block can use: for a reference, what the variable holds now.
func (s *scope) read(f flow, at *block, reader *graph.Node) (*ir.Value, error) {
	value, err := f.visibleIn(at)
	if err != nil || !f.ref {
		return value, err
	}
	b := at.builder(reader)
	if value = b.ReadVariable(value, value.Type.DType); b.Err() != nil && s.refusals.Any() {
		return s.refusals.standIn(value.Type), nil
	}
	return value, b.Err()
}
