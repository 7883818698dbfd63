package autodiff

import (
	"slices"
	"sync"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// total returns the sum over all trips of d, which is a cotangent of the outer value of. What it can,
// it leaves to one op after the loop: a weight's gradient is one matmul of all the trips' rows, and a
// table's is one scatter.
func (l *reversedLoop) total(d, of *ir.Value) later {
	key := [2]*ir.Value{d, of}
	if l.totals[key] == nil { // Many paths may lead to it.
		l.totals[key] = sync.OnceValue(l.newTotal(d, of))
	}
	return l.totals[key]
}

func (l *reversedLoop) newTotal(d, of *ir.Value) later {
	b, op := l.outer.Builder, d.Def
	switch {
	case isZeros(d):
		return func() *ir.Value { return b.ZerosLike(of) }
	case d.From(ops.Add) != nil && op.Args[0].Type.SameShape(op.Args[1].Type):
		first, second := l.total(op.Args[0], of), l.total(op.Args[1], of)
		return func() *ir.Value { return add(b, first(), second()) }
	case addsSlices(op) && hasSliceForEach(op) && l.canStack(op.Args[1:]...):
		return l.totalOfScatter(op, of)
	case d.From(ops.MatMul) != nil && isSumOverRows(op) && l.canStack(op.Args...):
		left, right := l.stacked(op.Args[0]), l.stacked(op.Args[1])
		return func() *ir.Value { return b.MatMul(b.AsMatrix(left()), b.AsMatrix(right()), true, false) }
	}
	return l.carry(b.ZerosLike(of), func(sum *ir.Value) *ir.Value { return add(l.body.Builder, sum, d) })
}

func isSumOverRows(product *ir.Op) bool {
	return product.Result().Type.Rank() == 2 && product.Attrs.Bool("transpose_a") && !product.Attrs.Bool("transpose_b")
}

func (l *reversedLoop) totalOfScatter(op *ir.Op, of *ir.Value) later {
	b, rest, updates := l.outer.Builder, l.total(op.Args[0], of), l.stacked(op.Args[2])
	trips, _ := ops.ElementsOf(l.recorder.trips)
	if index := op.Args[1].From(ops.ExpandDims); index != nil && l.isTrip(index.Args[0]) && trips[0].Same(of.Type.Dim(0)) {
		return func() *ir.Value { return add(b, rest(), updates()) } // Each trip has its own row.
	}
	indices := l.stacked(op.Args[1])
	return func() *ir.Value { return b.Scatter(rest(), indices(), updates(), op.Attrs) }
}

// isTrip reports whether v is a value of the forward loop that is 0 in the first trip, 1 in the second, and so on.
func (l *reversedLoop) isTrip(v *ir.Value) bool {
	if step, _ := stepOf(l.recorder.loop, v); step != 1 {
		return false
	}
	start, known := ops.KnownInt(initialOf(l.recorder.loop, v))
	return known && start == 0
}

// canStack reports whether each of the values changes from trip to trip, and keeps its shape.
func (l *reversedLoop) canStack(values ...*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool {
		varies, isForward := l.varying[v]
		return !l.local[v] || isForward && !varies || !l.outer.sizes.tell(v.Type)
	})
}

// stacked returns a value of either body with a row for each trip, in the forward loop's order.
func (l *reversedLoop) stacked(v *ir.Value) later {
	if l.stacks[v] == nil {
		l.stacks[v] = l.newStack(v)
	}
	return l.stacks[v]
}

func (l *reversedLoop) newStack(v *ir.Value) later {
	b, op, trips := l.outer.Builder, v.Def, l.recorder.trips
	switch {
	case l.isRowOfInput(v):
		return func() *ir.Value { return b.Head(op.Args[0], b.Vector(trips)) }
	case l.varying[v]:
		stack := l.recorder.stack(v)
		return func() *ir.Value { return stack }
	case v.From(ops.MatMul) != nil && l.canStack(op.Args[0]) && !l.local[op.Args[1]] && op.Args[1].Type.Rank() == 2:
		rows := l.stacked(op.Args[0])
		return func() *ir.Value { return b.Op(ops.MatMul, op.Attrs, rows(), op.Args[1]) }
	}
	shape := l.outer.sizes.shape(b, v.Type)
	list := l.carry(b.Op(ops.ListNew, ir.Attrs{"dtype": v.Type.DType}, shape, trips, trips), func(list *ir.Value) *ir.Value {
		return l.body.Op(ops.ListSet, nil, list, l.trip, v)
	})
	return func() *ir.Value { return stackList(b, list(), shape, trips) }
}

// isRowOfInput reports whether v is the row of an outer tensor that has the trip's number.
func (l *reversedLoop) isRowOfInput(v *ir.Value) bool {
	op := v.From(ops.Gather)
	if op == nil || l.local[op.Args[0]] || !l.isTrip(op.Args[1]) {
		return false
	}
	axis, known := ops.KnownInt(op.Args[2])
	return known && axis == 0
}
