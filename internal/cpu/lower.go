package cpu

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A lowering turns one island into steps.
type lowering struct {
	*device
	*executable
	*scope
	ctx       context.Context
	winograds map[*ir.Op]*winograd

	views       map[*ir.Value]view        // Where each value that has been lowered lies.
	homes       map[*ir.Value]view        // Where a value had best be computed.
	encoded     map[*ir.Value]encodedView // Values that were not written as their dtype says.
	packedAhead map[packing]rightSide     // For the loops that the current op lies in.
	buffers     []*buffer
	loops       int // How many the current op lies in.
	jumps       []*jump
	lastProduct *productJob
	loaders     []func() (loaded, error)
	packs       int      // How many of the loaders have real work to do.
	current     []*ir.Op // The ops that new steps stand for.
	failure     error    // The first, for link to return.

	// For the latest draft.
	builder formula.Builder
	refs    map[*ir.Value]formula.Ref
}

// A scope is what is known about the region that is being lowered.
type scope struct {
	lastPad   *padJob
	converted map[conversion]view
	users     map[*ir.Value][]*ir.Op // Once for each use; nil is a use as the region's result.
	groups    map[*ir.Op]*group
	owned     map[*ir.Value]bool // No other value shares the buffer of these.
}

// lower turns an island into steps. The convolutions among winograds run by Winograd's method.
func (d *device) lower(ctx context.Context, r *ir.Region, winograds map[*ir.Op]*winograd) *lowering {
	size := len(r.Ops)
	l := &lowering{
		device: d, executable: &executable{steps: make([]step, 0, size/4), lender: &d.spare}, ctx: ctx, winograds: winograds,
		views: make(map[*ir.Value]view, size/2), homes: make(map[*ir.Value]view, size/4),
		encoded: map[*ir.Value]encodedView{}, refs: map[*ir.Value]formula.Ref{}, packedAhead: map[packing]rightSide{},
	}
	for _, param := range r.Params {
		l.views[param] = l.outsideView(param)
	}
	results := make([]view, len(r.Results))
	for i, result := range r.Results {
		results[i] = l.outsideView(result)
		l.homes[result] = results[i]
	}
	for i, result := range l.region(r, nil) {
		l.copy(results[i], result)
	}
	return l
}

// hasFailed reports whether there is a failure for link to return, which the context's end is.
func (l *lowering) hasFailed() bool {
	l.failure = cmp.Or(l.failure, l.ctx.Err())
	return l.failure != nil
}

// region lowers r's ops, and returns where its results lie.
func (l *lowering) region(r *ir.Region, owned []*ir.Value) []view {
	outer, current := l.scope, l.current
	defer func() { l.scope, l.current = outer, current }()
	l.scope = &scope{users: usersIn(r), owned: map[*ir.Value]bool{}, converted: map[conversion]view{}}
	l.groups = fuse(r, l.users)
	for _, v := range owned {
		l.owned[v] = true
	}
	for _, op := range r.Ops {
		if l.hasFailed() {
			break // The values that are left pass for constants, which link never loads.
		}
		if g := l.groups[op]; g == nil {
			l.op(op)
		} else if g.root() == op {
			l.group(g)
		}
	}
	return l.viewsOf(r.Results)
}

func usersIn(r *ir.Region) map[*ir.Value][]*ir.Op {
	users := make(map[*ir.Value][]*ir.Op, len(r.Ops))
	for i, op := range r.Ops {
		for _, operand := range op.Operands() {
			if earlier := users[operand]; earlier != nil {
				users[operand] = append(earlier, op)
			} else {
				users[operand] = r.Ops[i : i+1 : i+1] // Most values have no other.
			}
		}
	}
	for _, result := range r.Results {
		users[result] = append(users[result], nil)
	}
	return users
}

// op lowers an op that is in no group.
func (l *lowering) op(op *ir.Op) {
	l.current = []*ir.Op{op}
	switch op.Code {
	case ops.Const: // Whoever uses it decides whether it is packed.
	case ops.While:
		l.loop(op)
	case ops.If, ops.Case:
		l.branch(op)
	default:
		if hasEmpty(op) || !l.move(op) && !l.alone(op) {
			l.reference(op)
		}
	}
}

// alone lowers an op whose kernel takes no epilogue. It reports whether there is one.
func (l *lowering) alone(op *ir.Op) bool {
	var result view
	ok := true
	switch op.Code {
	case ops.TopK:
		return l.topK(op)
	case ops.ConvFilter:
		result, ok = l.convFilter(op)
	case ops.RoundToInt8:
		result = l.roundToInt8(op)
	default:
		result, ok = l.counter(op)
	}
	if ok {
		l.views[op.Result()] = result
	}
	return ok
}

// hasEmpty reports whether op has a tensor of no elements, other than a list of axes.
func hasEmpty(op *ir.Op) bool {
	isEmpty := func(v *ir.Value) bool { return count(v) == 0 }
	return slices.ContainsFunc(op.Results, isEmpty) || slices.ContainsFunc(op.Args, func(v *ir.Value) bool {
		mayListAxes := v != op.Args[0] && op.Code != ops.Concat && v.Constant != nil && v.Type.DType.IsInteger()
		return !mayListAxes && isEmpty(v)
	})
}

func count(v *ir.Value) int {
	n, _ := v.Type.Count().Int()
	return n
}

func bytesOf(v *ir.Value) int { return count(v) * v.Type.DType.Size() }

func (l *lowering) view(v *ir.Value) view {
	lowered, ok := l.views[v]
	if ok {
		return lowered
	}
	if from, ok := l.encoded[v]; ok {
		lowered = l.allocateFor(v)
		l.convert(encodedView{lowered, plainEncoding(v)}, from, v.Type.DType)
	} else {
		lowered = l.constantView(v)
	}
	l.views[v] = lowered
	return lowered
}

func (l *lowering) viewsOf(values []*ir.Value) []view {
	views := make([]view, len(values))
	for i, v := range values {
		views[i] = l.view(v)
	}
	return views
}

func viewOf(b *buffer, t ir.Type) view { return denseView(b, t.DType.Size(), t.Shape()) }

// allocate returns new dense memory in the arena.
func (l *lowering) allocate(size int, shape ...int) view {
	bytes, ok := limits.Product(append([]int{size}, shape...)...)
	if !ok && l.failure == nil { // A padded or widened copy is larger than its value.
		l.failure = memory.ErrOverflow
	}
	b := &buffer{bytes: bytes, first: -1}
	l.buffers = append(l.buffers, b)
	return denseView(b, size, shape)
}

func (l *lowering) allocateFor(v *ir.Value) view {
	return l.allocate(v.Type.DType.Size(), v.Type.Shape()...)
}

// clone returns a dense copy of v in the arena.
func (l *lowering) clone(v view) view {
	clone := l.allocate(v.size, v.shape...)
	l.copy(clone, v)
	return clone
}

func (l *lowering) dense(v view) view {
	if v.isDense() {
		return v
	}
	return l.clone(v)
}

// reshape returns v in another shape, and copies it only if it must.
func (l *lowering) reshape(v view, shape ...int) view {
	if reshaped, ok := v.reshape(shape...); ok {
		return reshaped
	}
	return l.clone(v).split(shape...)
}

// withDenseRows returns v with a contiguous last axis, and copies it only if it must.
func (l *lowering) withDenseRows(v view) view {
	if v.hasDenseRows() {
		return v
	}
	return l.clone(v)
}

// add appends a step, which reads or writes these views.
func (l *lowering) add(s step, views ...view) {
	for _, v := range views {
		v.buffer.touch(len(l.steps))
		s.bytes += int64(v.distinct() * v.size)
	}
	s.ops, s.views = l.current, views
	s.cost = time.Duration(s.flops/l.flopsPerNanosecond() + s.bytes/l.nearBytesPerNanosecond())
	l.steps = append(l.steps, s)
	l.checkBounds(&l.steps[len(l.steps)-1])
}
