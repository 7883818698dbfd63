package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// trace follows the values that merely pass through a loop or a branch, and has their users take
// them from where they were made. After inlining, that is all the alias analysis that resources
// need: a handle that can only be one variable or table becomes that op's result.
func trace(j *job) (bool, error) {
	return j.rewrite(func(b *ops.Builder, op *ir.Op) []*ir.Value {
		if !slices.Contains(control, op.Code) {
			return nil
		}
		origins := ir.Mapping{}
		if op.Code == ops.While {
			traceLoop(op, origins)
		} else {
			traceBranches(b, op, origins)
		}
		if len(origins) == 0 {
			return nil
		}
		b.Region.Ops = append(b.Region.Ops, op) // Removing dead code will drop the unused results.
		return origins.All(op.Results)
	})
}

func traceLoop(loop *ir.Op, origins ir.Mapping) {
	condition, body := loop.Regions[0], loop.Regions[1]
	for i, initial := range loop.Args {
		if next := body.Results[i]; next == body.Params[i] || alike(next, initial) {
			origins[condition.Params[i]], origins[body.Params[i]], origins[loop.Results[i]] = initial, initial, initial
		}
	}
	origins.Apply(condition)
	origins.Apply(body)
}

func traceBranches(b *ops.Builder, op *ir.Op, origins ir.Mapping) {
	for i, first := range op.Regions[0].Results {
		same, twins := true, true
		for _, branch := range op.Regions[1:] {
			same, twins = same && branch.Results[i] == first, twins && alike(branch.Results[i], first)
		}
		switch {
		case same && len(op.Regions) > 1: // Only an outer value is visible in two branches.
			origins[op.Results[i]] = first
		case twins && isLeaf(first):
			origins[op.Results[i]] = b.Op(first.Def.Code, first.Def.Attrs)
		}
	}
}

// alike reports whether v and w are one value, or the same constant or handle made twice.
func alike(v, w *ir.Value) bool {
	return v == w || isLeaf(v) && isLeaf(w) && keyOf(v.Def) == keyOf(w.Def)
}

func isLeaf(v *ir.Value) bool {
	op := v.Def
	return op != nil && len(op.Args) == 0 && len(op.Regions) == 0 && len(op.Results) == 1 && ops.EffectOf(op) == ops.Pure
}
