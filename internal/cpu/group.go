package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A draft is a group's formula, before it is known how its operands lie in memory.
type draft struct {
	*group
	formula  *formula.Formula
	operands []operand

	builder formula.Builder
	refs    map[*ir.Value]formula.Ref
}

// An operand is a value from outside a group, broadcast to the shape of the member that uses it.
type operand struct {
	value *ir.Value
	shape []int
	ref   formula.Ref
}

func (l *lowering) group(g *group) {
	members := slices.Clone(g.members)
	slices.Reverse(members)
	d := newDraft(g, members)
	if !d.formula.Fits() {
		l.separately(members)
		return
	}
	l.current = members
	switch {
	case g.anchor == nil:
		l.rows(d)
	case g.anchor.Code == ops.MatMul:
		l.matMul(d)
	case g.anchor.Code == ops.Conv:
		l.conv(d)
	case g.anchor.Code == ops.MaxPool || g.anchor.Code == ops.AvgPool:
		l.pool(d)
	default:
		l.reduce(d)
	}
}

func (l *lowering) separately(members []*ir.Op) {
	for _, op := range members {
		if g := groupOf(op, roleOf(op)); g != nil {
			l.group(g)
		} else {
			l.op(op)
		}
	}
}

func newDraft(g *group, members []*ir.Op) *draft {
	d := &draft{group: g, refs: map[*ir.Value]formula.Ref{}}
	for _, op := range members {
		d.refs[op.Result()] = d.spell(op)
	}
	layout, result := formula.PerElement, g.root().Result()
	if g.isPerRow(result) {
		layout = formula.PerRow
	}
	d.formula = d.builder.Finish(d.refs[result], layout)
	return d
}

func (d *draft) spell(op *ir.Op) formula.Ref {
	b := &d.builder
	if op == d.anchor {
		return d.averaged(op, b.Accumulator())
	}
	if spell := spellingOf(op); spell != nil {
		args := make([]formula.Ref, len(op.Args))
		for i, arg := range op.Args {
			args[i] = d.ref(arg, op.Result())
		}
		return spell(b, args)
	}
	x := d.ref(op.Args[0], op.Args[0])
	switch {
	case isReshape(op):
		return x
	case op.Code == ops.Softmax:
		return b.Softmax(x)
	case op.Code == ops.LogSoftmax:
		return b.LogSoftmax(x)
	}
	return d.averaged(op, b.Reduce(reducers[op.Code], x))
}

// averaged divides a total by the number of its terms, if op takes a mean.
func (d *draft) averaged(op *ir.Op, total formula.Ref) formula.Ref {
	var terms *tensor.Tensor
	switch op.Code {
	case ops.ReduceMean:
		terms = tensor.Scalar(float32(count(op.Args[0]) / count(op.Result())))
	case ops.AvgPool:
		terms = windowCounts(op)
	default:
		return total
	}
	return d.builder.Apply(simd.Div, total, d.ref(constantValue(terms), op.Result()))
}

func constantValue(t *tensor.Tensor) *ir.Value {
	return &ir.Value{Type: ir.TypeOf(t), Constant: ir.NewConstant(t)}
}

// ref returns v in the formula, as it is used to compute like.
func (d *draft) ref(v, like *ir.Value) formula.Ref {
	if ref, ok := d.refs[v]; ok {
		return ref
	}
	if scalar, ok := scalarOf(v); ok {
		return d.builder.Constant(scalar)
	}
	shape := like.Type.Shape()
	for _, o := range d.operands {
		if o.value == v && slices.Equal(o.shape, shape) {
			return o.ref
		}
	}
	ref := d.builder.Operand(len(d.operands))
	d.operands = append(d.operands, operand{v, shape, ref})
	return ref
}

// arrange returns the group's result and then its operands, as views of one shape that holds all
// the group's elements. Along the last axis each is contiguous, or does not vary.
func (l *lowering) arrange(d *draft, shape ...int) []view {
	result := d.root().Result()
	out := l.home(result)
	arranged, ok := d.inShape(out, shape)
	if !ok {
		out = l.allocateFor(result)
		arranged, _ = d.inShape(out, shape)
	}
	l.views[result] = out
	views := []view{arranged}
	for _, o := range d.operands {
		views = append(views, l.arrangeOperand(d, o, shape))
	}
	return views
}

func (l *lowering) arrangeOperand(d *draft, o operand, shape []int) view {
	v := l.view(o.value)
	if o.value.Type.DType == tensor.Bool {
		v = l.truths(v)
	}
	arranged, ok := d.inShape(v.broadcast(o.shape), shape)
	if !ok && !v.isDense() {
		v = l.clone(v)
		arranged, ok = d.inShape(v.broadcast(o.shape), shape)
	}
	if !ok {
		v = l.clone(v.broadcast(o.shape))
		arranged, ok = d.inShape(v, shape)
	}
	if !ok { // The shape cuts across the rows that v has one value for.
		arranged = l.clone(d.spread(v)).split(shape...)
	}
	return arranged
}

// spread repeats each value along its row, if v has one for each row.
func (g *group) spread(v view) view {
	if v.count() == g.elements {
		return v
	}
	return v.insert(v.rank(), g.columns, 0)
}

func (g *group) inShape(v view, shape []int) (view, bool) {
	v, ok := g.spread(v).reshape(shape...)
	return v, ok && (v.hasDenseRows() || v.stride(1) == 0)
}
