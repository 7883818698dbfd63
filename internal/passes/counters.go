package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// isCounter reports whether value i of a loop is 0 in the first trip, 1 in the second, and so on.
func isCounter(loop *ir.Op, i int) bool {
	body, initial := loop.Regions[1], loop.Args[i]
	x, step := withConstant(body.Results[i].From(ops.Add))
	return x == body.Params[i] && initial.Type.Rank() == 0 && step.Type.Rank() == 0 && dimOf(initial).Is(0) && dimOf(step).Is(1)
}

// tripsOf returns how many trips a loop makes, if its condition only holds counters below constants.
func tripsOf(loop *ir.Op) (trips int, known bool) {
	condition := loop.Regions[0]
	bounds := map[*ir.Value]int{}
	for _, op := range condition.Ops {
		switch op.Code {
		case ops.Less:
			i := slices.Index(condition.Params, op.Args[0])
			if bound, known := dimOf(op.Args[1]).Int(); known && i >= 0 && isCounter(loop, i) {
				bounds[op.Result()] = max(bound, 0)
			}
		case ops.And:
			first, firstKnown := bounds[op.Args[0]]
			if second, known := bounds[op.Args[1]]; known && firstKnown {
				bounds[op.Result()] = min(first, second)
			}
		}
	}
	trips, known = bounds[condition.Results[0]]
	return trips, known
}
