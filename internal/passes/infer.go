package passes

import (
	"cmp"
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// infer carries the types of the parameters through the module. Where a branch or a loop's body
// does not fit its shapes, the error becomes an op, since that code may never run.
func infer(j *job) (bool, error) {
	return propagate(j, func(*ir.Op) []*ir.Op { return nil })
}

// propagate infers each op and then offers it to replace, which may return other ops that define
// the very same values. So what one replacement reveals reaches the rest in a single sweep.
func propagate(j *job, replace func(*ir.Op) []*ir.Op) (changed bool, err error) {
	p := propagator{ctx: j.ctx, replace: replace}
	return j.eachBody(func(body *ir.Region) (bool, error) {
		err := p.region(body)
		return p.changed, err
	})
}

type propagator struct {
	ctx     context.Context
	replace func(*ir.Op) []*ir.Op
	changed bool
}

// region leaves r with the ops before the first that fails, if one does.
func (p *propagator) region(r *ir.Region) error {
	pending := r.Ops
	r.Ops = make([]*ir.Op, 0, len(pending))
	for _, op := range pending {
		if err := p.infer(op); err != nil {
			return err
		}
		if replacement := p.replace(op); replacement != nil {
			r.Ops, p.changed = append(r.Ops, replacement...), true
		} else {
			r.Ops = append(r.Ops, op)
		}
	}
	return nil
}

func (p *propagator) infer(op *ir.Op) error {
	if err := cmp.Or(p.ctx.Err(), ops.Infer(op)); err != nil || len(op.Regions) == 0 { // This also types the regions' parameters.
		return err
	}
	// Changes in a loop's body can narrow its values, and the body may not fit those.
	for {
		before := ir.Types(op.Results)
		if err := cmp.Or(p.nested(op), p.ctx.Err()); err != nil {
			return err
		}
		if err := ops.Infer(op); err != nil || op.Code != ops.While || slices.EqualFunc(before, ir.Types(op.Results), ir.Type.Equal) {
			return err
		}
	}
}

func (p *propagator) nested(op *ir.Op) error {
	for _, r := range op.Regions {
		if err := p.region(r); err != nil {
			if op.Code == ops.Island || op.Code == ops.While && r == op.Regions[0] {
				return err
			}
			b := ops.Builder{Region: r, Source: op.Source}
			r.Results = b.OpN(len(op.Results), ops.Fail, ir.Attrs{"message": err.Error(), "types": ir.Types(op.Results)})
		}
	}
	return nil
}
