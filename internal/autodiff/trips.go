package autodiff

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// stepOf returns what each trip adds to v, if that is a constant and v is an integer scalar that the loop's body takes.
func stepOf(loop *ir.Op, v *ir.Value) (step int, ok bool) {
	body := loop.Regions[1]
	i := slices.Index(body.Params, v)
	if i < 0 || v.Type.Rank() != 0 || !v.Type.DType.IsInteger() {
		return 0, false
	}
	if sum := body.Results[i].From(ops.Add); sum != nil && slices.Contains(sum.Args, v) {
		return ops.KnownInt(sum.Args[1-slices.Index(sum.Args, v)])
	}
	return 0, false
}

// initialOf returns what a parameter of a loop's body is in the first trip.
func initialOf(loop *ir.Op, param *ir.Value) *ir.Value {
	return loop.Args[slices.Index(loop.Regions[1].Params, param)]
}

// plannedTrips adds how many trips a loop will make, as an int32 scalar. It returns nil unless its
// condition only holds counters below bounds that no trip changes.
func plannedTrips(b *ops.Builder, loop *ir.Op) (trips *ir.Value) {
	condition := loop.Regions[0]
	inside, seen := definedBy(condition), map[*ir.Op]bool{}
	for pending := []*ir.Value{condition.Results[0]}; len(pending) > 0; pending = pending[1:] {
		op := pending[0].From(ops.And, ops.Less)
		if op == nil {
			return nil
		}
		if seen[op] {
			continue
		}
		if seen[op] = true; op.Code == ops.And {
			pending = append(pending, op.Args...)
			continue
		}
		i, bound := slices.Index(condition.Params, op.Args[0]), op.Args[1]
		if i < 0 || bound.Type.Rank() != 0 || inside[bound] {
			return nil
		}
		if step, _ := stepOf(loop, loop.Regions[1].Params[i]); step != 1 {
			return nil
		}
		if steps := distance(b, loop.Args[i], bound); trips == nil {
			trips = steps
		} else {
			trips = b.Minimum(trips, steps)
		}
	}
	return trips
}

// distance returns the steps from start up to bound. It keeps a symbol, of which inference knows no maximum.
func distance(b *ops.Builder, start, bound *ir.Value) *ir.Value {
	steps := b.Sub(b.Cast(bound, tensor.Int64), b.Cast(start, tensor.Int64))
	if elements, known := ops.ElementsOf(steps); known && !elements[0].IsConstant() && elements[0] != ir.Unknown {
		if factor, _ := elements[0].Int(); factor > 0 {
			return b.Cast(steps, tensor.Int32)
		}
	}
	return b.Cast(b.Clamp(steps, b.Int(0), b.Int(1<<31-1)), tensor.Int32)
}
