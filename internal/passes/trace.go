package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// trace follows the values that merely pass through a loop or a branch, and has their users take
// them from where they were made. After inlining, that is all the alias analysis that resources
// need: a handle that can only be one variable or table becomes that op's result. A loop's twin
// values, such as the two counters that TensorFlow gives a recurrent layer, become one.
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
	first := map[course]int{}
	for i, initial := range loop.Args {
		if next := body.Results[i]; next == body.Params[i] || alike(next, initial) {
			origins[condition.Params[i]], origins[body.Params[i]], origins[loop.Results[i]] = initial, initial, initial
		} else if twin, seen := first[courseOf(loop, i)]; seen {
			origins[condition.Params[i]], origins[body.Params[i]], origins[loop.Results[i]] = condition.Params[twin], body.Params[twin], loop.Results[twin]
		} else {
			first[courseOf(loop, i)] = i
		}
	}
	origins.Apply(condition)
	origins.Apply(body)
}

// A course is equal for two values of a loop that are equal in every trip.
type course struct {
	initial, next *ir.Value
	counter       tensor.DType
}

func courseOf(loop *ir.Op, i int) course {
	if isCounter(loop, i) {
		return course{counter: loop.Args[i].Type.DType}
	}
	return course{initial: loop.Args[i], next: loop.Regions[1].Results[i]}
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
		case twins && isLeaf(first.Def):
			origins[op.Results[i]] = b.Op(first.Def.Code, first.Def.Attrs)
		}
	}
}

// alike reports whether v and w are one value, or the same constant or handle made twice.
func alike(v, w *ir.Value) bool {
	return v == w || isLeaf(v.Def) && isLeaf(w.Def) && keyOf(v.Def) == keyOf(w.Def)
}

func isLeaf(op *ir.Op) bool {
	return op != nil && len(op.Args) == 0 && len(op.Regions) == 0 && len(op.Results) == 1 && ops.EffectOf(op) == ops.Pure
}
