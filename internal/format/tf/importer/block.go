package importer

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A block is a region that is being filled: a scope's own, or a branch within it.
type block struct {
	region *ir.Region
	owner  *conditional // Nil for a scope's own.
	depth  int
	open   map[*ir.Value]*conditional // By predicate.
	opened []*conditional
}

// A conditional is an if op that grows as guarded nodes come by. It joins its parent block only
// when it is closed, so it comes after everything there that its branches use.
type conditional struct {
	op        *ir.Op
	predicate *ir.Value
	parent    *block
	branches  map[bool]*block
	closed    bool
	refusals  *refusals
}

func (b *block) builder(n *graph.Node) *ops.Builder {
	return &ops.Builder{Region: b.region, Source: n.Name}
}

// within reports whether b is outer or lies inside it. Nil stands for all that surrounds the scope.
func (b *block) within(outer *block) bool {
	for b != outer && b.owner != nil {
		b = b.owner.parent
	}
	return b == outer || outer == nil
}

// blockFor returns the open block that runs under g.
func (s *scope) blockFor(g guard) (*block, error) {
	if s.depth+len(g.tests) > limits.Nesting {
		return nil, limits.ErrNesting
	}
	at := s.root
	for _, t := range g.tests {
		c, err := s.conditionalOn(t, at)
		if err != nil {
			return nil, err
		}
		at = c.branches[t.holds]
	}
	return at, nil
}

func (s *scope) conditionalOn(t test, at *block) (*conditional, error) {
	if c := at.open[t.predicate.value]; c != nil {
		return c, nil
	}
	predicate, err := s.read(t.predicate, at, t.node)
	if err != nil {
		return nil, err
	}
	op := &ir.Op{Code: ops.If, Args: []*ir.Value{predicate}, Regions: []*ir.Region{{}, {}}, Source: t.node.Name}
	c := &conditional{op: op, predicate: t.predicate.value, parent: at, refusals: &s.refusals}
	c.branches = map[bool]*block{
		true:  {region: op.Regions[0], owner: c, depth: at.depth + 1},
		false: {region: op.Regions[1], owner: c, depth: at.depth + 1},
	}
	if at.open == nil {
		at.open = map[*ir.Value]*conditional{}
	}
	at.open[c.predicate], at.opened = c, append(at.opened, c)
	return c, nil
}

func (b *block) closeAll() error {
	for _, c := range b.opened {
		if err := c.close(); err != nil {
			return err
		}
	}
	b.opened = nil
	return nil
}

func (c *conditional) close() error {
	if c.closed {
		return nil
	}
	c.closed = true
	delete(c.parent.open, c.predicate)
	for _, holds := range []bool{true, false} {
		if err := c.branches[holds].closeAll(); err != nil {
			return err
		}
	}
	c.parent.region.Ops = append(c.parent.region.Ops, c.op)
	if err := ops.Infer(c.op); err != nil && !c.refusals.Any() {
		return err
	}
	return nil
}

// finishBefore makes the ops of b come before those that are added to later from now on.
func (b *block) finishBefore(later *block) error {
	for ; !later.within(b); b = b.owner.parent {
		if err := b.owner.close(); err != nil {
			return err
		}
	}
	return nil
}

// addResult gives the if op one more result, which is chosen where branch holds runs, and otherwise other.
func (c *conditional) addResult(holds bool, chosen, other *ir.Value) *ir.Value {
	for branch, value := range map[*block]*ir.Value{c.branches[holds]: chosen, c.branches[!holds]: other} {
		branch.region.Results = append(branch.region.Results, value)
	}
	t, _ := chosen.Type.Join(other.Type) // The op's type rule reports a conflict.
	return c.op.AddResult(t)
}

// visibleIn returns f's value for use in a block. Usually that is the value itself. But a tool that
// reorders or merges nodes can leave it in a branch that has been closed, and then it is passed out
// as one more result.
func (f flow) visibleIn(at *block) (*ir.Value, error) {
	if err := f.home.finishBefore(at); err != nil {
		return nil, err
	}
	value := f.value
	for home := f.home; !at.within(home); home = home.owner.parent {
		c := home.owner
		holds := c.branches[true] == home
		if value.Constant != nil {
			return (&ops.Builder{Region: at.region, Source: c.op.Source}).Constant(value.Constant), nil
		}
		if value.Type.Kind != ir.Tensor {
			return nil, fault.Unsupported("a %v is used outside the branch of %q that makes it", value.Type, c.op.Source)
		}
		other := &ops.Builder{Region: c.branches[!holds].region, Source: c.op.Source}
		value = c.addResult(holds, value, other.Constant(unusedValue(value.Type)))
	}
	return value, nil
}

// unusedValue returns a constant as like t as an empty or a static tensor can be.
func unusedValue(t ir.Type) *ir.Constant {
	shape := make([]int, len(t.Dims))
	for i, dim := range t.Dims {
		if size, known := dim.Int(); known {
			shape[i] = size
		}
	}
	return ir.ExpandedConstant(ir.Static(t.DType, shape...), 0, func() *tensor.Tensor { return tensor.Zeros(t.DType, shape...) })
}
