package autodiff

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A reversedLoop is a loop under construction that undoes the trips of another, from the last.
type reversedLoop struct {
	outer    *sweep // The loop goes to its builder.
	body     *sweep
	recorder *recorder
	restorer *restorer

	trip             *ir.Value // The number of the trip that is being undone.
	initial, results []*ir.Value
	local            map[*ir.Value]bool // The values of either body.
	varying          map[*ir.Value]bool // Those of the forward body that depend on the trip.
	stacks           map[*ir.Value]later
	totals           map[[2]*ir.Value]later
}

// A later adds the ops that give a value once the reversed loop stands.
type later func() *ir.Value

func (s *sweep) reverseLoop(op *ir.Op) {
	forward := op.Regions[1]
	captured, backward := forward.Captures(), &ir.Region{}
	l := &reversedLoop{outer: s, stacks: map[*ir.Value]later{}, totals: map[[2]*ir.Value]later{}}
	seeds, carried := l.seed(op, backward)
	l.body = s.within(forward, backward, seeds)
	for _, i := range carried {
		backward.Results = append(backward.Results, l.body.cotangentOrZeros(forward.Params[i]))
	}
	if l.body.Source = s.Source; !s.adopt(l.body.Builder) {
		return
	}
	captured = slices.DeleteFunc(captured, func(v *ir.Value) bool { return l.body.cotangents[v] == nil })
	counter := l.count(op)
	totals := make([]later, len(captured))
	for i, v := range captured {
		totals[i] = l.total(l.body.cotangents[v], v)
	}
	if !l.build(counter) {
		return
	}
	for at, i := range carried {
		s.give(op.Args[i], l.results[at])
	}
	for i, v := range captured {
		s.give(v, totals[i]())
	}
}

// seed returns the cotangents of the results of a loop's body, and which of them the backward body carries.
func (l *reversedLoop) seed(loop *ir.Op, backward *ir.Region) (seeds []*ir.Value, carried []int) {
	s, body := l.outer, loop.Regions[1]
	seeds, uses := make([]*ir.Value, len(loop.Args)), body.Uses()
	for i, param := range body.Params {
		switch {
		case !s.active[param]:
		case !s.active[loop.Args[i]] && uses[param] == 1 && uses[body.Results[i]] == 1 && setsAnItemEachTrip(loop, i):
			seeds[i] = s.cotangents[loop.Results[i]] // No item is overwritten, so it stays as it is.
		default:
			l.initial, carried = append(l.initial, s.cotangentOrZeros(loop.Results[i])), append(carried, i)
			seeds[i] = backward.AddParam(cotangentType(param.Type))
		}
	}
	return seeds, carried
}

// setsAnItemEachTrip reports whether value i of a loop is a list in which each trip sets another item.
func setsAnItemEachTrip(loop *ir.Op, i int) bool {
	body := loop.Regions[1]
	set := body.Results[i].From(ops.ListSet)
	if set == nil || set.Args[0] != body.Params[i] {
		return false
	}
	step, _ := stepOf(loop, set.Args[1])
	return step != 0
}

func cotangentType(t ir.Type) ir.Type {
	if t.Kind == ir.List {
		return ir.Unranked(t.DType).WithKind(ir.List)
	}
	return t
}

// count gives both loops a counter, and returns which of the reversed loop's values that is.
func (l *reversedLoop) count(forward *ir.Op) (counter int) {
	l.recorder, l.restorer = newRecorder(l.outer, forward), newRestorer(l.outer, forward.Regions[1])
	l.restorer.load, l.restorer.replays = l.load, func(op *ir.Op) bool { return !l.varying[op.Result()] }
	counter, b := len(l.initial), l.restorer.prologue
	l.carry(l.outer.Scalar(tensor.Int32, 0), func(done *ir.Value) *ir.Value {
		l.trip = b.Sub(b.Sub(l.recorder.trips, b.ScalarLike(done, 1)), done)
		return l.body.Add(done, l.body.ScalarLike(done, 1))
	})
	for _, param := range forward.Regions[1].Params {
		_, l.restorer.cheap[param] = stepOf(forward, param)
	}
	l.varying, l.local = varyingIn(forward.Regions[1]), definedBy(l.body.Region)
	for v := range l.varying {
		l.local[v] = true
	}
	return counter
}

// varyingIn tells of each value of a loop's body whether it can differ from trip to trip.
func varyingIn(body *ir.Region) map[*ir.Value]bool {
	varying := map[*ir.Value]bool{}
	for _, param := range body.Params {
		varying[param] = true
	}
	for _, op := range body.Ops {
		varies := !isReplayable(op) || slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return varying[v] })
		for _, result := range op.Results {
			varying[result] = varies
		}
	}
	return varying
}

// carry gives the reversed loop one more value.
func (l *reversedLoop) carry(initial *ir.Value, next func(*ir.Value) *ir.Value) later {
	i, body := len(l.initial), l.body.Region
	l.initial = append(l.initial, initial)
	body.Results = append(body.Results, next(body.AddParam(initial.Type)))
	return func() *ir.Value { return l.results[i] }
}

// load reads what a value of the forward body was in the trip that is being undone.
func (l *reversedLoop) load(v *ir.Value) *ir.Value {
	b, r := l.restorer.prologue, l.recorder
	if step, counts := stepOf(r.loop, v); counts {
		return b.Add(initialOf(r.loop, v), b.Mul(b.Cast(l.trip, v.Type.DType), b.Cast(b.Int(step), v.Type.DType)))
	}
	item := func(list *ir.Value) *ir.Value { return b.Op(ops.ListGet, nil, list, b.Int(-1), l.trip) }
	switch {
	case r.sizes.tell(v.Type):
		return b.Gather(r.stack(v), l.trip, 0)
	case l.outer.nested:
		elements, shape := r.listThroughTensors(l.outer.Builder, r.body.Flatten(v)), r.listThroughTensors(l.outer.Builder, r.body.ShapeOf(v))
		return b.EnsureShape(b.Reshape(item(elements), item(shape)), withoutSymbols(v.Type))
	}
	return b.EnsureShape(item(r.list(v, r.before.Int(-1))), withoutSymbols(v.Type))
}

// withoutSymbols keeps of a shape what holds whatever the inputs are.
func withoutSymbols(t ir.Type) ir.Type {
	t.Dims = slices.Clone(t.Dims)
	for i, d := range t.Dims {
		if !d.IsConstant() {
			t.Dims[i] = ir.Unknown
		}
	}
	return t
}

// build adds the reversed loop, and reports whether all is well.
func (l *reversedLoop) build(counter int) bool {
	s, r := l.outer, l.recorder
	if !s.adopt(l.body.Builder) {
		return false
	}
	l.restorer.complete(l.body.Region)
	r.finish()
	s.adopt(l.restorer.prologue, l.restorer.forward, r.before, r.body, r.after)
	condition := s.Nested(ir.Types(l.initial), func(b *ops.Builder, values []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Less(values[counter], r.trips)}
	})
	l.results = s.While(l.initial, condition, l.body.Region)
	return s.Err() == nil
}
