package passes

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// maxProjected is the most elements that the results of all trips may have together.
const maxProjected = 1 << 25

// hoistProjections finds the matmuls of a loop that depend only on the row of an input that the trip
// reads, and does them for all rows at once before the loop. That reads their weights once, and not
// in each trip: half of the work of a recurrent layer.
func hoistProjections(j *job) (bool, error) {
	return j.rewriteLoops(func(b *ops.Builder, loop *ir.Op) bool {
		r := rowWork{
			before: b, inside: definedIn(loop), counters: map[*ir.Value]bool{},
			counterOf: map[*ir.Value]*ir.Value{}, stacked: map[*ir.Value]*ir.Value{}, projected: map[*ir.Value]bool{},
		}
		body := loop.Regions[1]
		for i, param := range body.Params {
			r.counters[param] = isCounter(loop, i)
		}
		r.trips, _ = tripsOf(loop)
		p := &peephole{Builder: &ops.Builder{Region: &ir.Region{}}, folder: j.folder}
		replaced := ir.Mapping{}
		for _, op := range body.Ops {
			p.Source, p.Region.Ops = op.Source, append(p.Region.Ops, op)
			if replacement := r.visit(p, op); replacement != nil {
				replaced[op.Result()] = replacement
			}
		}
		if p.Err() != nil {
			b.Fail(p.Err())
		}
		body.Ops = p.Region.Ops
		replaced.Apply(body)
		return len(replaced) > 0
	})
}

// rowWork follows the values of a loop's body that depend only on the rows that its counter picks.
type rowWork struct {
	before   *ops.Builder
	trips    int
	inside   map[*ir.Value]bool
	counters map[*ir.Value]bool

	counterOf map[*ir.Value]*ir.Value // It holds each such value.
	stacked   map[*ir.Value]*ir.Value // The value in all trips, where that can be computed before the loop.
	projected map[*ir.Value]bool      // There is a matmul behind it.
}

// visit returns what should replace op's result, or nil.
func (r *rowWork) visit(p *peephole, op *ir.Op) *ir.Value {
	if len(op.Results) != 1 || isQuantized(op) {
		return nil
	}
	if op.Code == ops.Gather {
		r.noteRead(op)
		return nil
	}
	first := slices.IndexFunc(op.Args, func(v *ir.Value) bool { return r.counterOf[v] != nil })
	if first < 0 || !r.isPerRow(op) {
		return r.splitProduct(p, op)
	}
	v := op.Result()
	r.counterOf[v] = r.counterOf[op.Args[first]]
	r.projected[v] = op.Code == ops.MatMul || slices.ContainsFunc(op.Args, func(arg *ir.Value) bool { return r.projected[arg] })
	if r.stacked[v] = r.forAllRows(op); r.stacked[v] == nil || !r.projected[v] {
		return nil
	}
	return p.Gather(r.stacked[v], r.counterOf[v], 0)
}

func (r *rowWork) noteRead(gather *ir.Op) {
	x, index := gather.Args[0], gather.Args[1]
	if r.inside[x] || !r.counters[index] || !dimOf(gather.Args[2]).Is(0) {
		return
	}
	r.counterOf[gather.Result()] = index
	if r.trips > 1 && x.Type.IsStatic() && x.Type.Dim(0).Is(r.trips) {
		r.stacked[gather.Result()] = x
	}
}

// isPerRow reports whether op, given an axis of trips before those of its arguments, would do each trip's work.
func (r *rowWork) isPerRow(op *ir.Op) bool {
	switch {
	case op.Code == ops.MatMul:
		return !r.inside[op.Args[1]] && op.Args[1].Type.Rank() == 2
	case slices.Contains(reshapes, op.Code):
		return !slices.ContainsFunc(op.Args[1:], func(v *ir.Value) bool { return r.inside[v] })
	}
	return ops.Lookup(op.Code).Elementwise && !slices.ContainsFunc(op.Args, func(v *ir.Value) bool {
		return r.inside[v] && (r.counterOf[v] == nil || v.Type.Rank() != op.Result().Type.Rank())
	})
}

// forAllRows adds op for all trips before the loop, or returns nil.
func (r *rowWork) forAllRows(op *ir.Op) *ir.Value {
	t := op.Result().Type
	if r.trips <= 1 || !t.IsStatic() || countOf(t) > maxProjected/r.trips {
		return nil
	}
	args := slices.Clone(op.Args)
	for i, arg := range args {
		if r.inside[arg] {
			if args[i] = r.stacked[arg]; args[i] == nil {
				return nil
			}
		}
	}
	if slices.Contains(reshapes, op.Code) {
		return r.before.Reshape(args[0], r.before.Ints(append([]int{r.trips}, t.Shape()...)...))
	}
	return r.before.Append(&ir.Op{Code: op.Code, Attrs: op.Attrs, Args: args, Source: op.Source}, 1)[0]
}

// splitProduct rewrites [x, h]·W, as TensorFlow 1's cells have it, to x·Wx + h·Wh, where x is a row.
func (r *rowWork) splitProduct(p *peephole, op *ir.Op) *ir.Value {
	if op.Code != ops.MatMul || op.Attrs.Bool("transpose_a") || op.Attrs.Bool("transpose_b") {
		return nil
	}
	concat, weights := op.Args[0].From(ops.Concat), op.Args[1]
	if concat == nil || len(concat.Args) != 3 || weights.Constant == nil || weights.Type.Rank() != 2 {
		return nil
	}
	x, h, rank := concat.Args[1], concat.Args[2], op.Args[0].Type.Rank()
	axes, axisKnown := knownAxes(concat.Args[0], rank)
	width, widthKnown := x.Type.Dim(-1).Int()
	if r.counterOf[x] == nil || !axisKnown || axes[0] != rank-1 || !widthKnown || !h.Type.Dim(-1).IsConstant() {
		return nil
	}
	outside := &peephole{Builder: r.before, folder: p.folder}
	part := func(start, count int) *ir.Value {
		return outside.fold(ops.Slice, weights, outside.Ints(start, 0), outside.Ints(count, -1))
	}
	fromRow := p.like(op, x, part(0, width))
	if p.Err() == nil {
		fromRow = cmp.Or(r.visit(p, fromRow.Def), fromRow)
	}
	return p.Add(fromRow, p.like(op, h, part(width, -1)))
}
