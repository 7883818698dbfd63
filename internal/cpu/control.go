package cpu

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A jump is a step that chooses the next one. A true selector picks the first target; a false one,
// one that is out of range, or none, picks the last.
type jump struct {
	selector *view
	dtype    tensor.DType
	targets  []int
}

func (j *jump) target(w *worker) int {
	choice := len(j.targets) - 1
	switch {
	case j.selector == nil:
	case j.dtype == tensor.Bool:
		if w.bytes(j.selector, 0, 1)[0] != 0 {
			choice = 0
		}
	default:
		if index := (&indices{view: *j.selector}).raw(w, 0); 0 <= index && index < int64(choice) {
			choice = int(index)
		}
	}
	return j.targets[choice]
}

// jump adds a jump with no targets yet.
func (l *lowering) jump(selector ...*ir.Value) *jump {
	j, views := &jump{}, l.viewsOf(selector)
	if len(selector) > 0 {
		j.selector, j.dtype = &views[0], selector[0].Type.DType
	}
	l.add(step{jump: j}, views...)
	l.jumps = append(l.jumps, j)
	return j
}

// land makes the next step one more target of j.
func (l *lowering) land(j *jump) { j.targets = append(j.targets, len(l.steps)) }

// enter returns new memory for op's results. It first makes what op's regions capture dense, so
// that no trip of a loop has to.
func (l *lowering) enter(op *ir.Op) []view {
	for _, captured := range op.Operands()[len(op.Args):] {
		if captured.Constant == nil {
			l.views[captured] = l.dense(l.view(captured))
		}
	}
	results := make([]view, len(op.Results))
	for i, result := range op.Results {
		results[i] = l.allocateFor(result)
	}
	l.bind(op.Results, results)
	return results
}

func (l *lowering) bind(values []*ir.Value, views []view) {
	for i, v := range values {
		l.views[v] = views[i]
	}
}

// assign copies each of from to its counterpart, as if all at once.
func (l *lowering) assign(to, from []view) {
	written := make(map[*buffer]bool, len(to))
	for _, v := range to {
		written[v.buffer] = true
	}
	for i, v := range from {
		if written[v.buffer] && !v.is(to[i]) {
			from[i] = l.clone(v)
		}
	}
	for i, v := range from {
		l.copy(to[i], v)
	}
}

func (l *lowering) branch(op *ir.Op) {
	results := l.enter(op)
	choice := l.jump(op.Args[0])
	var exits []*jump
	for _, region := range op.Regions {
		l.land(choice)
		l.assign(results, l.region(region, nil))
		exits = append(exits, l.jump())
	}
	for _, exit := range exits {
		l.land(exit)
	}
}

func (l *lowering) loop(op *ir.Op) {
	condition, body := op.Regions[0], op.Regions[1]
	carried := l.enter(op)
	l.assign(carried, l.viewsOf(op.Args))
	l.bind(condition.Params, carried)
	l.bind(body.Params, carried)

	outer := maps.Clone(l.packedAhead)
	writeLast(body)
	l.packAhead(op)
	l.loops++
	defer func() { l.loops, l.packedAhead = l.loops-1, outer }()
	top, older := len(l.steps), l.buffers
	l.region(condition, nil)
	test := l.jump(condition.Results[0])
	l.land(test)
	l.assign(carried, l.region(body, body.Params))
	l.jump().targets = []int{top}
	l.land(test)

	for _, b := range older { // What the loop reads must last until its last trip.
		if b.last >= top {
			b.touch(len(l.steps) - 1)
		}
	}
}

// refuseControl says why an op with regions cannot become jumps, or returns "".
func refuseControl(op *ir.Op) string {
	bodies := op.Regions
	switch op.Code {
	case ops.If:
	case ops.While:
		bodies = bodies[1:]
	case ops.Case:
		if !isIndex(op.Args[0]) {
			return "its index is neither int32 nor int64"
		}
	default:
		return "its regions are not branches or a loop"
	}
	sameShape := func(v, w *ir.Value) bool { return v.Type.SameShape(w.Type) }
	for _, body := range bodies {
		if !slices.EqualFunc(body.Results, op.Results, sameShape) {
			return "the shapes of its results vary"
		}
	}
	return ""
}
