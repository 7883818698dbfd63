package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

var reducers = map[ir.Opcode]simd.Op{
	ops.ReduceSum: simd.Add, ops.ReduceMean: simd.Add, ops.ReduceProd: simd.Mul, ops.ReduceMax: simd.Max, ops.ReduceMin: simd.Min,
	ops.QuantizedSum: simd.Add, ops.QuantizedMean: simd.Add,
}

// Longer reductions go in stages, which bounds their rounding error and lets threads share them.
const (
	longestRow    = 16384
	longestColumn = 1024
)

// A reduction sees its input as [outer, length, inner], once the axes are in order.
type reduction struct {
	order                []int
	outer, length, inner int
	isTransposed         bool // Some axis that stays lies between two that go.
}

func reductionOf(op *ir.Op) (r reduction, ok bool) {
	if _, ok := reducers[op.Code]; !ok {
		return r, false
	}
	shape := op.Args[0].Type.Shape()
	axes, ok := axesOf(op.Args[1], len(shape))
	if !ok || len(axes) == 0 {
		return r, false
	}
	r = reduction{outer: 1, length: 1, inner: 1}
	var reduced, inner []int
	for axis, size := range shape {
		if !slices.Contains(axes, axis) || size == 1 {
			inner, r.inner = append(inner, axis), r.inner*size
			continue
		}
		r.isTransposed = r.isTransposed || r.length > 1 && r.inner > 1
		r.order, inner = append(r.order, inner...), nil
		r.outer, r.inner = r.outer*r.inner, 1
		reduced, r.length = append(reduced, axis), r.length*size
	}
	r.order = slices.Concat(r.order, reduced, inner)
	return r, true
}

func (r reduction) isAlongRows() bool {
	return r.inner == 1 && !r.isTransposed && r.length <= longestRow
}

// reduce lowers a group whose anchor is a reduction.
func (l *lowering) reduce(d *draft) {
	r, _ := reductionOf(d.anchor)
	op := reducers[d.anchor.Code]
	x := l.reshape(l.input(d.anchor).permute(r.order...), r.outer, r.length, r.inner)
	if r.inner == 1 {
		x = l.rowTotals(op, l.withDenseRows(x.drop(2))).split(1, 1, r.outer)
	}
	x = l.withDenseRows(x)
	for x.dim(2) > longestColumn {
		x = l.shorten(x, longestColumn, func(totals, parts view) { l.reduceColumns(op, newOutput(unchanged, totals), parts) })
	}
	l.reduceColumns(op, newOutput(d.formula, l.arrange(d, x.dim(3), x.dim(1))...), x)
}

// rowTotals reduces each row of a matrix to one element.
func (l *lowering) rowTotals(op simd.Op, x view) view {
	for x.dim(1) > 1 {
		x = l.shorten(x, longestRow, func(totals, parts view) { l.reduceRows(op, totals, parts) })
	}
	return x
}

// shorten reduces each run of so many positions along x's second axis to one. It gives reduce the
// runs along a new third axis.
func (l *lowering) shorten(x view, run int, reduce func(totals, parts view)) view {
	length := x.shape[1]
	totals := l.allocate(floatSize, slices.Concat([]int{x.shape[0], intmath.CeilDiv(length, run)}, x.shape[2:])...)
	part := func(first, count, size int) {
		if count*size > 0 {
			reduce(totals.slice(1, first, 1, count), x.slice(1, first*run, run, count).insert(2, size, x.strides[1]))
		}
	}
	part(0, length/run, run)
	part(length/run, 1, length%run)
	return totals
}

func (l *lowering) reduceRows(op simd.Op, totals, x view) {
	var b formula.Builder
	f := b.Finish(b.Reduce(op, b.Operand(0, simd.Word)), formula.PerRow, simd.Word)
	l.addRows("reduce", newOutput(f, mergeAxes(totals.rank(), totals.insert(totals.rank(), x.dim(1), 0), x)...))
}

// reduceColumns reduces x along its last axis but one.
func (l *lowering) reduceColumns(op simd.Op, out output, x view) {
	first := x.drop(x.rank() - 2)
	job := l.newRowsJob(kernel.Columns{Op: op}, out, 8*l.kernels.Lanes, x.dim(2))
	job.input, job.depthStride = &first, x.stride(2)
	l.add(step{kernel: "reduce", job: job, units: job.units(), flops: int64(x.count()) + out.flops()}, append(slices.Clip(out.views), x)...)
}
