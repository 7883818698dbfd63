package exec

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A plan runs one region. Its steps never change, so concurrent runs share it.
type plan struct {
	known    []specialization // What it takes for granted about its program's arguments.
	results  []ir.Type        // What that makes of the program's results.
	steps    []step
	slots    []ops.Datum // What each value is before a run: a constant, a handle or nil.
	inputs   []int       // The slots of the region's parameters, and then of its captures.
	outputs  []int
	captures []*ir.Value
	funcs    map[string]*plan

	zones []zone // For each device, up to the last that has an island.
	flow  *flow  // Nil if the steps run one after another.

	evicted atomic.Bool // Its cache has dropped it, so no later run will ask for it.
}

// A zone is one device's part of the arena. It holds the values that pass between steps, and after
// them an island's working memory.
type zone struct{ start, passingSize, workingSize int }

func (z zone) end() int { return memory.Sum(z.start, z.passingSize, z.workingSize) }

func (p *plan) arenaSize() int {
	if len(p.zones) == 0 {
		return 0
	}
	return p.zones[len(p.zones)-1].end()
}

// A step is one op of a plan, with a slot for each of its values.
type step struct {
	op            *ir.Op
	args, results []int // The args are those of op, and then what its regions capture.
	dead          []int // What no later step needs.
	action        action
}

// An action is the way that a step runs.
type action interface {
	// bind returns the function that runs s in f, and keeps whatever it can reuse between runs.
	bind(s *step, f *frame) func(*Workspace) error
}

type planner struct {
	ctx     context.Context
	program *Program
	plan    *plan
	slotOf  map[*ir.Value]int
}

// planModule returns the plan of m's entry function.
func (p *Program) planModule(ctx context.Context, m *ir.Module) (*plan, error) {
	funcs := map[string]*plan{}
	for _, f := range m.Funcs {
		plan, err := p.planRegion(ctx, f.Body, nil, funcs)
		if err != nil {
			return nil, err
		}
		funcs[f.Name] = plan
	}
	return funcs[m.Entry().Name], nil
}

func (p *Program) planRegion(ctx context.Context, r *ir.Region, captures []*ir.Value, funcs map[string]*plan) (*plan, error) {
	captures = slices.DeleteFunc(captures, isFixed)
	b := planner{ctx, p, &plan{captures: captures, funcs: funcs}, map[*ir.Value]int{}}
	b.plan.inputs = b.slots(slices.Concat(r.Params, captures))
	for _, op := range r.Ops {
		if err := b.add(op); err != nil {
			return nil, err
		}
	}
	b.plan.outputs = b.slots(r.Results)
	b.plan.markDead()
	b.plan.placeIslandResults()
	if b.plan.arenaSize() == memory.Overflow {
		return nil, memory.ErrOverflow
	}
	if len(b.plan.zones) > 1 {
		b.plan.flow = newFlow(b.plan)
	}
	return b.plan, nil
}

// isFixed reports whether v is the same in every run, so that it needs no step.
func isFixed(v *ir.Value) bool { return v.From(ops.Const, ops.Variable) != nil }

func (b planner) slots(values []*ir.Value) []int {
	slots := make([]int, len(values))
	for i, v := range values {
		slot, ok := b.slotOf[v]
		if !ok {
			slot = len(b.plan.slots)
			b.slotOf[v], b.plan.slots = slot, append(b.plan.slots, fixedDatum(v))
		}
		slots[i] = slot
	}
	return slots
}

func fixedDatum(v *ir.Value) ops.Datum {
	switch {
	case v.From(ops.Const) != nil:
		return v.Def.Attrs.Constant("value").Tensor()
	case v.From(ops.Variable) != nil:
		return ops.HandleOf(v.Def)
	}
	return nil
}

func (b planner) add(op *ir.Op) error {
	if len(op.Results) == 1 && isFixed(op.Result()) {
		return nil
	}
	err := b.ctx.Err()
	if err != nil {
		return err
	}
	s := step{op: op, args: b.slots(op.Args), results: b.slots(op.Results)}
	switch {
	case isShapeCheck(op):
		s.action = shapeCheck{}
	case op.Code == ops.Scatter && op.Attrs.Text(inPlace) != "" && isSparseScatter(op) && b.program.executor.Compiles():
		s.action = inPlaceAction{op.Attrs.Text(inPlace)}
	case op.Code != ops.Island || !b.program.executor.Compiles():
		s.action, err = b.hostAction(&s)
	case op.Attrs.Bool("dynamic"):
		s.action, err = b.dynamicAction(op.Regions[0])
	default:
		s.action, err = b.islandAction(op)
	}
	b.plan.steps = append(b.plan.steps, s)
	return err
}

// markDead tells each step which values it is the last to need.
func (p *plan) markDead() {
	needed := make([]bool, len(p.slots))
	for _, slot := range p.outputs {
		needed[slot] = true
	}
	for i := range slices.Backward(p.steps) {
		s := &p.steps[i]
		for _, slot := range slices.Concat(s.args, s.results) {
			if !needed[slot] {
				needed[slot], s.dead = true, append(s.dead, slot)
			}
		}
	}
}
