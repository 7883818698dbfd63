package exec

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/tensor"
)

// A hostAction runs an op by its reference evaluation. The op's regions have plans of their own.
type hostAction struct {
	regions []nestedPlan
}

type nestedPlan struct {
	plan     *plan
	captures []int // Slots of the enclosing plan.
}

func (b planner) hostAction(s *step) (action, error) {
	a := &hostAction{}
	for _, region := range s.op.Regions {
		p, err := b.program.planRegion(b.ctx, region, region.Captures(), b.plan.funcs)
		if err != nil {
			return nil, err
		}
		captures := b.slots(p.captures)
		a.regions, s.args = append(a.regions, nestedPlan{p, captures}), append(s.args, captures...)
	}
	return a, nil
}

func (a *hostAction) bind(s *step, f *frame) func(*Workspace) error {
	h := &hostCall{step: s, frame: f, regions: a.regions, args: make([]ops.Datum, len(s.op.Args))}
	h.evaluator = ops.NewEvaluator(h, s.op)
	return h.run
}

// A shapeCheck passes its argument on, and leaves the check to the frame.
type shapeCheck struct{}

// isShapeCheck reports whether op only makes a shape static, as after a read of a variable of any shape.
func isShapeCheck(op *ir.Op) bool {
	return op.Code == ops.EnsureShape && !op.Args[0].Type.IsStatic() && op.Result().Type.IsStatic()
}

func (shapeCheck) bind(s *step, f *frame) func(*Workspace) error {
	return func(w *Workspace) error { return f.store(w, s, f.slots[s.args[0]:]) }
}

// A hostCall is a host step in one frame, and the ops.Runtime that its op sees.
type hostCall struct {
	workspace *Workspace
	step      *step
	frame     *frame
	regions   []nestedPlan
	evaluator *ops.Evaluator
	args      []ops.Datum
	inputs    []ops.Datum // Of the region that is running.
	carried   int64       // The bytes that a loop's values count against the limit.
}

func (h *hostCall) run(w *Workspace) error {
	defer clear(h.args)
	defer h.evaluator.Forget()
	h.workspace, h.carried = w, 0
	h.frame.load(h.args, h.step.args)
	if w.run.Profile != nil && len(h.regions) == 0 && h.step.op.Code != ops.CallFunc {
		defer h.report(platform.Now())
	}
	results, err := h.evaluator.Evaluate(h.args)
	w.release(h.carried)
	if err != nil {
		return err
	}
	return h.frame.store(w, h.step, results)
}

func (h *hostCall) report(start time.Time) {
	op := h.step.op
	timing := StepTiming{Kernel: "host " + string(op.Code), Sources: []string{op.Source}, Elapsed: platform.Since(start)}
	if len(op.Results) > 0 {
		timing.Kernel += fmt.Sprint(" ", op.Result().Type)
	}
	for _, slot := range slices.Concat(h.step.args, h.step.results) {
		timing.Bytes += sizeOf(h.frame.slots[slot])
	}
	h.workspace.run.Profile(timing)
}

func (h *hostCall) Context() context.Context { return h.workspace.run.Context }

func (h *hostCall) Budget() ops.Budget { return runBudget{h.workspace} }

func (h *hostCall) State() ops.State { return &h.workspace.transaction }

func (h *hostCall) RunRegion(region *ir.Region, args []ops.Datum) ([]ops.Datum, error) {
	nested := h.regions[slices.Index(h.step.op.Regions, region)]
	h.inputs = append(h.inputs[:0], args...)
	for _, slot := range nested.captures {
		h.inputs = append(h.inputs, h.frame.slots[slot])
	}
	defer clear(h.inputs)
	results, err := h.workspace.call(nested.plan, h.inputs)
	if op := h.step.op; err == nil && op.Code == ops.While && region == op.Regions[1] {
		err = h.carry(results)
	}
	return results, err
}

// carry counts what one trip of a loop hands to the next, which no frame holds.
func (h *hostCall) carry(values []ops.Datum) error {
	size := int64(0)
	for i, value := range values {
		if t, ok := value.(*tensor.Tensor); !ok || h.args[i] != ops.Datum(t) { // An initial value is counted already.
			size += sizeOf(value)
		}
	}
	if size < h.carried {
		h.workspace.release(h.carried - size)
	} else if err := h.workspace.reserve(size - h.carried); err != nil {
		return err
	}
	h.carried = size
	return nil
}

func (h *hostCall) CallFunc(name string, args []ops.Datum) ([]ops.Datum, error) {
	return h.workspace.call(h.frame.plan.funcs[name], args)
}

func (h *hostCall) Allocate(dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	return h.workspace.allocateForRun(dtype, shape)
}

func (h *hostCall) Warn(warnings ...string) { h.workspace.executor.Warn(warnings...) }

func (h *hostCall) CustomOp(name string) ops.CustomFunc { return h.workspace.executor.customOps[name] }
