package cpu

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
)

// unchanged is the formula that stores a kernel's accumulators as they are.
var unchanged = func() *formula.Formula {
	var b formula.Builder
	f := b.Finish(b.Accumulator(), formula.PerElement, simd.Word)
	f.Key() // Compilations share it, so they must find nothing to write.
	return f
}()

// An output is a formula, the view that it writes, and those that it reads. They all have one shape:
// matrices, in the last two axes.
type output struct {
	formula *formula.Formula
	views   []view
}

// newOutput fixes the layouts of f's operands, which follow the result among views.
func newOutput(f *formula.Formula, views ...view) output {
	for i, v := range views {
		if v.rank() == 1 {
			views[i] = v.insert(0, 1, 0)
		}
	}
	f.SetLayouts(func(operand int) formula.Layout {
		switch v := views[1+operand]; {
		case v.stride(1) == 0:
			return formula.PerRow
		case v.stride(2) == 0 && v.dim(2) > 1:
			return formula.PerColumn
		}
		return formula.PerElement
	})
	return output{f, views}
}

func (o *output) rows() int     { return o.views[0].dim(2) }
func (o *output) columns() int  { return o.views[0].dim(1) }
func (o *output) matrices() int { return intmath.Product(o.views[0].shape[:o.views[0].rank()-2]) }

// flops counts the formula's own arithmetic.
func (o *output) flops() int64 {
	operations := 0
	for _, node := range o.formula.Nodes {
		if node.Kind == formula.Apply || node.Kind == formula.Reduce {
			operations++
		}
	}
	return int64(operations) * int64(o.views[0].count())
}

// aim points w's frame at an element of one of the matrices.
func (o *output) aim(w *worker, matrix, row, column int) {
	w.Constants = unsafe.SliceData(o.formula.Constants)
	w.Out = w.matrix(&o.views[0], matrix, row, column)
	for i := 1; i < len(o.views); i++ {
		w.Operands[i-1] = w.matrix(&o.views[i], matrix, row, column)
	}
}

func (o *output) walks() []view {
	walks := make([]view, 0, len(o.views)+2)
	for _, node := range o.formula.Nodes {
		v, columns := o.views[0], o.columns()
		if node.Kind == formula.Operand {
			v = o.views[1+node.Index]
		} else if node.Kind != formula.Output {
			continue
		}
		if node.Layout == formula.PerRow {
			columns = 1
		}
		walks = append(walks, v.walkedAs(o.rows(), columns*node.Format.Size()))
	}
	return walks
}

// lining returns the lining of a job with so many lines, as far as its formula goes.
func (o *output) lining(lines int, reachOf func(view) reach) lining {
	lined := lining{lines: lines, result: reachOf(o.views[0])}
	for _, v := range o.views[1:] {
		lined.reads = append(lined.reads, reachOf(v))
	}
	return lined
}
