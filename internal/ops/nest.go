package ops

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// A nest is the inference of one op and of all the ops within it. A loop sweeps over its body until the
// types settle, so loops within loops multiply their sweeps. No context can end those, so they are counted.
type nest struct {
	sweeps  map[*ir.Region]int
	refusal error // It ends the whole inference, though a branch or a loop passes over other errors.
}

var errUnsettled = fault.Limit("the types of these nested loops have not settled after %d sweeps over one body; "+
	"give their values shapes that do not change", limits.LoopSweeps)

// region infers every op of r, whose parameters get these types.
func (n *nest) region(r *ir.Region, params ...ir.Type) error {
	for i, t := range params {
		*r.Params[i] = ir.Value{Type: t}
	}
	for _, op := range r.Ops {
		if err := n.infer(op); err != nil {
			return err
		}
	}
	return nil
}

// sweep is region for the body of a loop.
func (n *nest) sweep(body *ir.Region, params []ir.Type) error {
	if n.sweeps == nil {
		n.sweeps = map[*ir.Region]int{}
	}
	if n.sweeps[body]++; n.sweeps[body] > limits.LoopSweeps {
		n.refusal = errUnsettled
	}
	if n.refusal != nil {
		return n.refusal
	}
	return n.region(body, params...)
}
