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
	*lowering
	*group
	formula  *formula.Formula
	operands []operand
	start    int      // The operand that the anchor's sums start from, or -1.
	stored   encoding // Of the result.
	winograd *winograd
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
	d := l.newDraft(g, members)
	if !d.formula.Fits() {
		l.separately(members)
		return
	}
	l.current = members
	switch {
	case g.anchor == nil:
		l.rows(d)
	case g.anchor.Code == ops.MatMul || g.anchor.Code == ops.QuantizedMatMul:
		l.matMul(d)
	case isConv(g.anchor):
		l.conv(d)
	case isPool(g.anchor):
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

func (l *lowering) newDraft(g *group, members []*ir.Op) *draft {
	d := &draft{lowering: l, group: g, start: -1, stored: l.bestEncoding(g.root().Result()), winograd: l.winograds[g.anchor]}
	l.builder.Reset()
	clear(l.refs)
	for _, op := range members {
		d.refs[op.Result()] = d.spell(op)
	}
	layout, result := formula.PerElement, g.root().Result()
	if g.isPerRow(result) {
		layout = formula.PerRow
	}
	d.formula = d.builder.Finish(d.stored.encode(&d.builder, d.refs[result], result.Type.DType), layout, d.stored.format)
	return d
}

func (d *draft) spell(op *ir.Op) formula.Ref {
	b := &d.builder
	switch bias := d.biasAddedBy(op); {
	case op == d.anchor && compactFormat(op) == simd.Int8:
		return b.Apply(simd.Mul, b.Accumulator(), d.ref(compactScales(op), op.Result()))
	case op == d.anchor && op.Result().Type.DType == tensor.Float32:
		return d.averaged(op, b.Accumulator())
	case op == d.anchor:
		return d.finishQuantized(b.Accumulator())
	case bias != nil:
		d.startFrom(bias)
		return d.refs[d.anchor.Result()]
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

// biasAddedBy returns the constant that op adds to each row of the anchor's sums, if they may as
// well start from it.
func (d *draft) biasAddedBy(op *ir.Op) *ir.Value {
	if op.Code != ops.Add || d.anchor == nil || d.anchor.Code != ops.MatMul && d.anchor.Code != ops.Conv || d.winograd != nil {
		return nil
	}
	sums := d.anchor.Result()
	if len(d.users[sums]) != 1 || d.users[sums][0] != op || compactFormat(d.anchor) == simd.Int8 {
		return nil
	}
	bias := op.Args[1-slices.Index(op.Args, sums)]
	if columns := sums.Type.Dim(-1); bias.Constant == nil || count(bias) == 1 || bias.Type.Count() != columns || bias.Type.Dim(-1) != columns || bias.Type.Rank() > sums.Type.Rank() {
		return nil
	}
	return bias
}

func (d *draft) startFrom(bias *ir.Value) {
	d.start, d.operands = len(d.operands), append(d.operands, operand{bias, d.anchor.Result().Type.Shape(), formula.None})
}

// averaged divides a total by the number of its terms, if op takes a mean.
func (d *draft) averaged(op *ir.Op, total formula.Ref) formula.Ref {
	var terms *tensor.Tensor
	switch op.Code {
	case ops.ReduceMean:
		terms = tensor.Scalar(float32(count(op.Args[0]) / count(op.Result())))
	case ops.AvgPool, ops.QuantizedAvgPool:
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
		if o.value == v && o.ref != formula.None && slices.Equal(o.shape, shape) {
			return o.ref
		}
	}
	stored := d.encodingOf(v)
	ref := stored.decode(&d.builder, d.builder.Operand(len(d.operands), stored.format), v.Type.DType)
	d.operands = append(d.operands, operand{v, shape, ref})
	return ref
}

// arrange returns the group's result and then its operands, as views of one shape that holds all
// the group's elements. Along the last axis each is contiguous, or does not vary.
func (l *lowering) arrange(d *draft, shape ...int) []view {
	result := d.root().Result()
	out, isPlain := l.home(result), d.stored == plainEncoding(result)
	arranged, ok := d.inShape(out, shape)
	if !ok || !isPlain {
		out = l.allocate(d.stored.format.Size(), out.shape...)
		arranged, _ = d.inShape(out, shape)
	}
	if isPlain {
		l.views[result] = out
	} else {
		l.encoded[result] = encodedView{out, d.stored}
	}
	views := []view{arranged}
	for _, o := range d.operands {
		views = append(views, l.arrangeOperand(d, o, shape))
	}
	return views
}

func (l *lowering) arrangeOperand(d *draft, o operand, shape []int) view {
	v := l.viewAs(o.value, l.encodingOf(o.value))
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
