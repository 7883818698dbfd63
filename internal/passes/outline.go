package passes

import (
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// outline moves the ops of each branch and loop into a function of their own, and leaves a call.
// What a region captured follows its parameters as further arguments.
func outline(j *job) (bool, error) {
	o := outliner{module: j.module, taken: map[string]bool{}}
	for _, f := range j.module.Funcs {
		o.taken[f.Name] = true
	}
	return j.rewrite(func(b *ops.Builder, op *ir.Op) []*ir.Value {
		if !slices.Contains(control, op.Code) {
			return nil
		}
		for _, r := range op.Regions {
			o.region(op, r)
		}
		return changedInPlace(b, op)
	})
}

type outliner struct {
	module *ir.Module
	taken  map[string]bool
	count  int
}

func (o *outliner) region(op *ir.Op, r *ir.Region) {
	args := slices.Concat(r.Params, r.Captures())
	body := ir.Mapping{}.CloneRegion(&ir.Region{Params: args, Ops: r.Ops, Results: r.Results})
	for _, param := range body.Params {
		*param = ir.Value{Type: param.Type}
	}
	f := &ir.Func{Name: o.newName(op.Code), Inputs: ir.NumberedPorts(len(args)), Outputs: ir.NumberedPorts(len(r.Results)), Body: body}
	o.module.Funcs = append(o.module.Funcs, f)

	r.Ops = nil
	b := ops.Builder{Region: r, Source: op.Source}
	r.Results = b.OpN(len(r.Results), ops.CallFunc, ir.Attrs{"callee": f.Name, "types": ir.Types(r.Results)}, args...)
}

func (o *outliner) newName(code ir.Opcode) string {
	for {
		o.count++
		if name := fmt.Sprintf("%s_%d", code, o.count); !o.taken[name] {
			return name
		}
	}
}
