package passes

import (
	"context"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
)

// inline leaves the entry function alone in the module, with no calls and no islands.
func inline(j *job) (bool, error) {
	in := inliner{ctx: j.ctx, funcs: map[string]*ir.Func{}, extents: map[*ir.Func]*extent{}}
	for _, f := range j.module.Funcs {
		in.funcs[f.Name] = f
	}
	entry := j.module.Entry()
	if _, err := in.measureFunc(entry); err != nil {
		return false, err
	}
	entry.Body = in.region(ir.Mapping{}, entry.Body)
	j.module.Funcs = []*ir.Func{entry}
	return true, j.ctx.Err()
}

type inliner struct {
	ctx     context.Context
	funcs   map[string]*ir.Func
	extents map[*ir.Func]*extent // Nil while the function is being measured.
	depth   int                  // How many calls lead to the function that is.
}

// An extent is the size that a region will have once all its calls are inlined.
type extent struct{ ops, nesting int }

func (in *inliner) measureFunc(f *ir.Func) (extent, error) {
	if known, seen := in.extents[f]; known != nil {
		return *known, nil
	} else if seen {
		return extent{}, fault.Unsupported("function %q calls itself: write the recursion as a loop", f.Name)
	}
	if in.depth > limits.Nesting {
		return extent{}, limits.ErrNesting
	}
	in.extents[f] = nil
	in.depth++
	size, err := in.measure(f.Body)
	in.depth--
	in.extents[f] = &size
	return size, err
}

func (in *inliner) measure(r *ir.Region) (total extent, err error) {
	for _, op := range r.Ops {
		size, err := in.measureOp(op)
		if err != nil {
			return total, err
		}
		total = extent{total.ops + size.ops + 1, max(total.nesting, size.nesting)}
		switch {
		case total.ops > limits.Nodes:
			return total, limits.ErrNodes
		case total.nesting > limits.Nesting:
			return total, limits.ErrNesting
		}
	}
	return total, nil
}

func (in *inliner) measureOp(op *ir.Op) (total extent, err error) {
	if op.Code == ops.CallFunc {
		size, err := in.measureFunc(in.callee(op))
		return extent{size.ops, size.nesting + 1}, err
	}
	for _, nested := range op.Regions {
		size, err := in.measure(nested)
		if err != nil {
			return total, err
		}
		total = extent{min(total.ops+size.ops, limits.Nodes), max(total.nesting, size.nesting+1)}
	}
	return total, nil
}

func (in *inliner) callee(op *ir.Op) *ir.Func { return in.funcs[op.Attrs.Text("callee")] }

// region returns an inlined copy of r.
func (in *inliner) region(values ir.Mapping, r *ir.Region) *ir.Region {
	copied := &ir.Region{}
	for _, param := range r.Params {
		copied.AddParam(param.Type)
	}
	copied.Results = in.expand(copied, values, r, copied.Params)
	return copied
}

// expand appends what r does with args, and returns its results. Nothing is recursive, so one
// mapping serves all the calls of a function in turn.
func (in *inliner) expand(into *ir.Region, values ir.Mapping, r *ir.Region, args []*ir.Value) []*ir.Value {
	values.Set(r.Params, args)
	for _, op := range r.Ops {
		if in.ctx.Err() != nil {
			break
		}
		switch op.Code {
		case ops.CallFunc:
			values.Set(op.Results, in.expand(into, values, in.callee(op).Body, values.All(op.Args)))
		case ops.Island:
			values.Set(op.Results, in.expand(into, values, op.Regions[0], values.All(op.Args)))
		default:
			head := *op
			head.Regions = nil
			copied := values.CloneOp(&head)
			for _, nested := range op.Regions {
				copied.Regions = append(copied.Regions, in.region(values, nested))
			}
			into.Ops = append(into.Ops, copied)
		}
	}
	return values.All(r.Results)
}
