package exec

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/internal/shard"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	// maxShapeElements is the most elements of a tensor that is taken to spell a shape.
	maxShapeElements = 16
	// maxValuePlans is how many plans a program makes for the values of its arguments. If they keep
	// changing, it is cheaper to treat the shapes that they decide as depending on data.
	maxValuePlans = 64
	// maxNesting is how deep dynamic islands lie within each other. Each level plans its ops anew.
	maxNesting = 4
)

// A Program is a module that is planned for each set of shapes that it is run on.
type Program struct {
	executor *Executor
	module   *ir.Module
	devices  []Device
	twins    []*Program // It and its like, one for each team.
	id       uint64
	nesting  int // How many dynamic islands hold it.

	decidesShape []bool // For each parameter.
	valuePlans   atomic.Int64
	latest       atomic.Pointer[plan] // Most runs are like the one before, and then need no lock and no key.
}

// Program returns the program of m, which nobody may change afterwards.
func (e *Executor) Program(m *ir.Module) *Program {
	twins := make([]*Program, len(e.teams))
	for i := range twins {
		twins[i] = e.program(m, e.teams[i].devices, 0)
	}
	twins[0].twins = twins
	return twins[0]
}

func (e *Executor) program(m *ir.Module, devices []Device, nesting int) *Program {
	return &Program{
		executor:     e,
		module:       m,
		devices:      devices,
		id:           e.programs.Add(1),
		nesting:      nesting,
		decidesShape: shapeDeciders(m.Entry().Body),
	}
}

func (p *Program) plan(ctx context.Context, key []byte, known []specialization) (*plan, error) {
	cache := &p.executor.plans
	if p.nesting > 0 {
		cache = &p.executor.dynamicPlans
	}
	return cache.get(ctx, key, func() (*plan, error) {
		if slices.ContainsFunc(known, func(arg specialization) bool { return arg.value != nil }) {
			p.valuePlans.Add(1)
		}
		ctx, known := memory.Watch(ctx), kept(known)
		partitioned, err := p.partitioned(ctx, known)
		if err != nil {
			return nil, err
		}
		var results []ir.Type
		for _, result := range partitioned.Module.Entry().Body.Results {
			results = append(results, result.Type)
		}
		made, err := p.planModule(ctx, partitioned.Module)
		if err == nil && p.executor.Compiles() {
			made.known, made.results = known, results
		}
		return made, err
	})
}

// partitioned returns the module as it runs on such arguments.
func (p *Program) partitioned(ctx context.Context, known []specialization) (*Explanation, error) {
	if !p.executor.Compiles() {
		return &Explanation{Module: p.module}, nil
	}
	inputs := make([]passes.Input, len(known))
	for i, arg := range known {
		inputs[i].Type = ir.Static(arg.dtype, arg.shape...)
		if arg.value != nil {
			inputs[i].Constant = ir.NewConstant(arg.value)
		}
	}
	m, warnings, err := passes.Specialize(ctx, p.module, inputs, p.executor.passes)
	if p.executor.Warn(warnings...); err != nil {
		return nil, err
	}
	var placement shard.Placement
	if p.executor.passes.KeepShardings {
		if placement, err = shard.Spread(ctx, m.Entry().Body, len(p.devices)); err != nil {
			return nil, err
		}
	}
	reasons := partition(m.Entry().Body, p.devices[0], placement.Devices, p.nesting < maxNesting)
	return &Explanation{Module: m, Reasons: reasons, Gathers: placement.Gathers}, nil
}

// Prepare plans p for arguments of these static types, and sets a run's memory aside. If p is
// compiled, it returns the types of the results, which the caller must not change.
func (p *Program) Prepare(ctx context.Context, types []ir.Type) (results []ir.Type, _ error) {
	known := specializeToTypes(types)
	w := p.executor.Acquire()
	defer p.executor.Release(w)
	w.run.Context = ctx
	for _, twin := range p.twins {
		plan, err := twin.plan(ctx, twin.appendKey(nil, known), known)
		if err != nil {
			return nil, err
		}
		if _, err = w.frameFor(plan); err != nil {
			return nil, err
		}
		results = plan.results
	}
	return results, nil
}

// An Explanation shows how a program runs on arguments of some types.
type Explanation struct {
	// Module is specialized, and holds its compiled ops in islands. Those that have the attribute
	// dynamic are planned for each set of shapes that reaches them. The attribute core is the index of
	// the device, if that is not the first.
	Module     *ir.Module
	Reasons    map[*ir.Op]string // Why each op outside the islands is there.
	Gathers    []*ir.Op          // The ops that must first gather an operand from several devices.
	ArenaBytes int               // The working memory of one run, short of loops on the host and dynamic islands.
}

// Explain plans p for arguments of these static types.
func (p *Program) Explain(ctx context.Context, types []ir.Type) (*Explanation, error) {
	ctx = memory.Watch(ctx)
	explanation, err := p.partitioned(ctx, specializeToTypes(types))
	if err != nil {
		return nil, err
	}
	plan, err := p.planModule(ctx, explanation.Module.Clone()) // Devices change what they compile.
	if err != nil {
		return nil, err
	}
	explanation.ArenaBytes = plan.arenaSize()
	return explanation, nil
}

// Initialize interprets a module that takes no arguments, and returns what it leaves in the
// resources. Nothing else of the run is kept.
func (e *Executor) Initialize(ctx context.Context, m *ir.Module) (map[string]ops.Datum, error) {
	once, state := New(Options{Budget: e.budget, CustomOps: e.customOps}), NewState(nil)
	defer once.Close()
	w := once.Acquire()
	defer once.Release(w)
	w.Results = make([]*tensor.Tensor, len(m.Entry().Outputs))
	if err := w.Run(ctx, &Job{Program: once.Program(m), Access: WriteAccess}, state); err != nil {
		return nil, err
	}
	e.Warn(once.Warnings()...)
	contents, size := map[string]ops.Datum{}, int64(0)
	for name, c := range state.cells {
		contents[name], size = c.contents, size+sizeOf(c.contents)
	}
	state.Reset() // The contents count as the model's from now on.
	return contents, e.Hold(size)
}
