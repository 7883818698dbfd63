package exec

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// coreAttr is the attribute of an island that holds the index of its device.
const coreAttr = "core"

// An islandAction runs compiled code.
type islandAction struct {
	executable   Executable
	device       int
	destinations []destination // For each result.
}

// A destination says where an island writes one result, so that it need not be copied afterwards.
// If none of the three applies, that is a new tensor.
type destination struct {
	dtype    tensor.DType
	shape    []int
	size     int
	output   int    // The caller's tensor with this index, or -1.
	variable string // The spare buffer of this variable, or "".
	offset   int    // This part of its device's zone of the arena, or -1.
}

func (b planner) islandAction(op *ir.Op) (action, error) {
	a, limit := &islandAction{device: op.Attrs.Int(coreAttr)}, min(b.program.executor.budget.Limit(), math.MaxInt/2)
	for v := range op.Regions[0].Values() { // A device's tables grow with its values, so check before it makes them.
		size, ok := v.Type.Count().Mul(ir.Size(v.Type.ElementSize())).Int()
		if v.Def != nil && v.Constant == nil && (!ok || int64(size) > limit) {
			return nil, fault.Limit("a value of %v is over the limit of %d bytes of memory", v.Type, limit)
		}
	}
	for _, v := range op.Results {
		d := destination{dtype: v.Type.DType, shape: v.Type.Shape(), output: -1, offset: -1}
		d.size = int(sizeOfShape(d.dtype, d.shape))
		a.destinations = append(a.destinations, d)
	}
	var err error
	if a.executable, err = b.program.devices[a.device].Compile(b.ctx, op.Regions[0]); err != nil {
		return nil, err
	}
	op.Regions = nil // Plans are kept, and need only the code.
	for len(b.plan.zones) <= a.device {
		b.plan.zones = append(b.plan.zones, zone{})
	}
	z := &b.plan.zones[a.device]
	z.workingSize = max(z.workingSize, a.executable.ArenaSize())
	return a, nil
}

// placeIslandResults chooses the destinations. The arena takes only what no step could keep or
// return a view of, and lays it out by liveness.
func (p *plan) placeIslandResults() {
	made := map[int]*destination{}
	escapes := make([]bool, len(p.slots))
	for _, s := range p.steps {
		island, isIsland := s.action.(*islandAction)
		switch {
		case isIsland:
			for i, slot := range s.results {
				made[slot] = &island.destinations[i]
			}
		case s.op.Code == ops.AssignVariable && made[s.args[1]] != nil && s.op.Args[0].From(ops.Variable) != nil:
			made[s.args[1]].variable, escapes[s.args[1]] = s.op.Args[0].Def.Attrs.Text("name"), true
		case len(s.results) > 0 || len(s.op.Regions) > 0:
			for _, slot := range s.args {
				escapes[slot] = true
			}
		}
	}
	for i, slot := range slices.Backward(p.outputs) {
		if d := made[slot]; d != nil {
			d.output, d.variable, escapes[slot] = i, "", true
		}
	}
	start := 0
	for device := range p.zones {
		z := &p.zones[device]
		z.start, z.passingSize = start, p.layOut(device, made, escapes)
		start = memory.Aligned(z.end())
	}
}

// layOut gives offsets to the results of one device's islands, and returns the bytes that they need.
// Only its own steps are sure to run in order, so it never reuses the place of what another reads.
func (p *plan) layOut(device int, made map[int]*destination, escapes []bool) int {
	var layout memory.Layout
	reusable := make([]bool, len(p.slots))
	for _, s := range p.steps {
		island, isIsland := s.action.(*islandAction)
		isOwn := isIsland && island.device == device
		for _, slot := range s.args {
			reusable[slot] = reusable[slot] && (isOwn || len(p.zones) == 1)
		}
		for _, slot := range s.results {
			if isOwn && !escapes[slot] {
				made[slot].offset, reusable[slot] = layout.Take(made[slot].size), true
			}
		}
		for _, slot := range s.dead {
			if reusable[slot] {
				layout.Give(made[slot].offset, made[slot].size)
			}
		}
	}
	return layout.Size()
}

// An islandCall is an island's step in one frame.
type islandCall struct {
	*islandAction
	step          *step
	frame         *frame
	runner        Runner
	args, results []*tensor.Tensor
	inArena       []*tensor.Tensor // For each result, or nil.
}

func (a *islandAction) bind(s *step, f *frame) func(*Workspace) error {
	z := f.plan.zones[a.device]
	c := &islandCall{
		islandAction: a, step: s, frame: f, runner: a.executable.Bind(f.arena[z.start+z.passingSize:]),
		args: make([]*tensor.Tensor, len(s.args)), results: make([]*tensor.Tensor, len(s.results)), inArena: make([]*tensor.Tensor, len(s.results)),
	}
	for i, d := range a.destinations {
		if d.offset >= 0 {
			c.inArena[i] = tensor.FromBytes(d.dtype, f.arena[z.start+d.offset:][:d.size], d.shape...)
		}
	}
	f.islands[s] = c
	return func(w *Workspace) error {
		if err := c.prepare(w); err != nil {
			return err
		}
		return c.run(&w.run)
	}
}

// prepare finds the tensors of a run. What follows needs no workspace, so any goroutine may do it.
func (c *islandCall) prepare(w *Workspace) (err error) {
	for i, slot := range c.step.results {
		if c.results[i] = c.inArena[i]; c.results[i] == nil {
			if c.results[i], err = c.destinations[i].tensor(w, c.frame, slot); err != nil {
				clear(c.results)
				return err
			}
		}
		c.frame.slots[slot] = c.results[i]
	}
	for i, slot := range c.step.args {
		c.args[i] = c.frame.slots[slot].(*tensor.Tensor)
	}
	return nil
}

func (c *islandCall) run(run *Run) error {
	defer clear(c.args)
	defer clear(c.results)
	return c.runner.Run(run, c.args, c.results)
}

// tensor returns the tensor for a result that lies outside the arena.
func (d *destination) tensor(w *Workspace, f *frame, slot int) (*tensor.Tensor, error) {
	isOutput := d.output >= 0 && w.depth == 1
	if isOutput && fits(w.Results[d.output], d.dtype, d.shape) {
		return w.Results[d.output], nil
	}
	if d.variable != "" {
		return w.transaction.offer(d.variable, d.dtype, d.shape)
	}
	allocate := w.allocateForRun
	if isOutput {
		allocate = w.allocate
	}
	t, err := allocate(d.dtype, d.shape)
	f.charges[slot], w.unsettled = w.unsettled, 0
	if isOutput {
		w.Results[d.output], w.Replaced = t, true
	}
	return t, err
}

// fits reports whether t, which may be nil, has this dtype and shape.
func fits(t *tensor.Tensor, dtype tensor.DType, shape []int) bool {
	return t != nil && t.DType() == dtype && slices.Equal(t.Shape(), shape)
}
