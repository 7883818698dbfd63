package cpu

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// roundToInt8 finds each group's extremes, fits a grid to them, and then rounds to that.
func (l *lowering) roundToInt8(op *ir.Op) view {
	x, axis := l.dense(l.view(op.Args[0])), op.Attrs.Int("axis")
	if axis < 0 {
		axis += x.rank()
	}
	groups, size := intmath.Product(x.shape[:axis]), intmath.Product(x.shape[axis:])
	x = x.split(groups, size)
	grids := l.allocate(floatSize, groups, int(unsafe.Sizeof(ops.Int8Grid{}))/floatSize)
	job := &gridJob{low: l.rowTotals(simd.Min, x), high: l.rowTotals(simd.Max, x), grids: grids, asymmetric: op.Attrs.Bool("asymmetric")}
	l.add(step{kernel: "grid", job: job, units: groups}, job.low, job.high, grids)

	var b formula.Builder
	out := l.denseHome(op.Result())
	views := []view{out.split(groups, size), x}
	field := func(offset uintptr) formula.Ref {
		views = append(views, grids.slice(1, int(offset)/floatSize, 1, 1).broadcast(x.shape))
		return b.Operand(len(views)-2, simd.Word)
	}
	var grid ops.Int8Grid
	steps := b.RoundAway(b.Apply(simd.Mul, b.Operand(0, simd.Word), field(unsafe.Offsetof(grid.Gain))))
	steps = b.Apply(simd.Min, b.Apply(simd.Max, steps, field(unsafe.Offsetof(grid.Least))), field(unsafe.Offsetof(grid.Most)))
	rounded := b.Apply(simd.Mul, steps, field(unsafe.Offsetof(grid.Scale)))
	l.addRows("round", newOutput(b.Finish(rounded, formula.PerElement, simd.Word), views...))
	return out
}

// A gridJob's units are the groups of a RoundToInt8.
type gridJob struct {
	low, high, grids view
	asymmetric       bool
}

func (j *gridJob) do(w *worker, from, to int) error {
	for group := from; group < to; group++ {
		low, high := *(*float32)(w.at(&j.low, group*j.low.strides[0])), *(*float32)(w.at(&j.high, group*j.high.strides[0]))
		*(*ops.Int8Grid)(w.at(&j.grids, group*j.grids.strides[0])) = ops.Int8GridOf(min(low, 0), max(high, 0), j.asymmetric)
	}
	return nil
}
