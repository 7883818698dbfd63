package autodiff

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A recorder makes a forward loop count its trips, and save a value of each. What it saves is a list
// with an item set in each trip, which the pass dense-lists makes a tensor if the trips are planned.
type recorder struct {
	loop                *ir.Op
	before, body, after *ops.Builder
	sizes               sizes

	trip, trips *ir.Value // The number of the current trip, and how many there are. Both are int32.
	planned     bool      // Trips is known before the loop.
	stacks      map[*ir.Value]*ir.Value
}

func newRecorder(s *sweep, loop *ir.Op) *recorder {
	r := &recorder{
		loop: loop, before: s.builder(&ir.Region{}), body: s.builder(loop.Regions[1]), after: s.builder(s.forward),
		sizes: s.sizes, stacks: map[*ir.Value]*ir.Value{},
	}
	r.trips = r.carry(r.before.Scalar(tensor.Int32, 0), func(trip *ir.Value) *ir.Value {
		r.trip = trip
		return r.body.Add(trip, r.body.ScalarLike(trip, 1))
	})
	if trips := plannedTrips(r.before, loop); trips != nil {
		r.trips, r.planned = trips, true
	}
	return r
}

// finish puts the ops that the loop's new values start from before it.
func (r *recorder) finish() {
	outer := r.after.Region
	outer.Ops = slices.Insert(outer.Ops, slices.Index(outer.Ops, r.loop), r.before.Region.Ops...)
}

// carry gives the loop one more value, and returns its last.
func (r *recorder) carry(initial *ir.Value, next func(*ir.Value) *ir.Value) *ir.Value {
	condition, body := r.loop.Regions[0], r.loop.Regions[1]
	r.loop.Args = append(r.loop.Args, initial)
	condition.AddParam(initial.Type)
	body.Results = append(body.Results, next(body.AddParam(initial.Type)))
	return r.loop.AddResult(initial.Type)
}

// list returns v in each trip. The shape is that of an item, as list ops take it.
func (r *recorder) list(v, shape *ir.Value) *ir.Value {
	length, limit := r.trips, r.trips
	if !r.planned {
		length, limit = r.before.Int(0), r.before.Int(-1)
	}
	return r.carry(r.before.Op(ops.ListNew, ir.Attrs{"dtype": v.Type.DType}, shape, length, limit), func(list *ir.Value) *ir.Value {
		return r.body.Op(ops.ListSet, ir.Attrs{"grows": !r.planned}, list, r.trip, v)
	})
}

// stack returns v, which has the same shape in each trip, with a row for each.
func (r *recorder) stack(v *ir.Value) *ir.Value {
	if r.stacks[v] == nil {
		shape := r.sizes.shape(r.before, v.Type)
		r.stacks[v] = stackList(r.after, r.list(v, shape), shape, r.trips)
	}
	return r.stacks[v]
}

func stackList(b *ops.Builder, list, shape, length *ir.Value) *ir.Value {
	return b.Reshape(b.Op(ops.ListStack, nil, list, shape), b.Vector(length, shape)) // The reshape tells inference the length.
}

// listThroughTensors returns, in b's region, the list of a vector in each trip. On the way there it is
// two tensors, because an outer loop may have to save it, and no list holds lists.
func (r *recorder) listThroughTensors(b *ops.Builder, vector *ir.Value) *ir.Value {
	anyLength := r.before.Ints(-1)
	joined := r.after.OpN(2, ops.ListConcat, nil, r.list(vector, anyLength), anyLength, r.after.Ints())
	empty := b.Op(ops.ListNew, ir.Attrs{"dtype": vector.Type.DType}, b.Ints(-1), b.Int(0), b.Int(-1))
	return b.Op(ops.ListSplit, ir.Attrs{"grows": true}, empty, joined[0], joined[1])
}
