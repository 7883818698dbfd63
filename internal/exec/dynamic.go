package exec

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// worthPlanning is the size, in elements, from which a light op takes longer to interpret than to plan.
const worthPlanning = 4096

// A dynamicAction runs an island whose shapes depend on data, by a plan for the shapes that it meets.
type dynamicAction struct {
	program     *Program
	interpreted *plan // For small arguments, or nil if the island is heavy.
}

func (b planner) dynamicAction(body *ir.Region) (action, error) {
	f := &ir.Func{Name: "island", Inputs: ir.NumberedPorts(len(body.Params)), Outputs: ir.NumberedPorts(len(body.Results)), Body: body}
	a := &dynamicAction{program: b.program.executor.program(&ir.Module{Funcs: []*ir.Func{f}}, b.program.devices[:1], b.program.nesting+1)}
	var err error
	if !slices.ContainsFunc(body.Ops, isHeavy) {
		a.interpreted, err = b.program.planRegion(b.ctx, body, nil, nil)
	}
	return a, err
}

func (a *dynamicAction) bind(s *step, f *frame) func(*Workspace) error {
	args := make([]ops.Datum, len(s.args))
	return func(w *Workspace) (err error) {
		defer clear(args)
		f.load(args, s.args)
		p := a.interpreted
		if p == nil || slices.ContainsFunc(args, func(arg ops.Datum) bool { return arg.(*tensor.Tensor).Len() >= worthPlanning }) {
			if p, err = w.planFor(a.program, args); err != nil {
				return err
			}
		}
		results, err := w.call(p, args)
		if err != nil {
			return err
		}
		return f.store(w, s, results)
	}
}
