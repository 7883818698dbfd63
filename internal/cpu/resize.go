package cpu

import (
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/imaging"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// resize lowers a nearest or a bilinear Resize, first across and then down.
func (l *lowering) resize(op *ir.Op) (view, bool) {
	if op.Args[1].Constant == nil || slices.Max(op.Result().Type.Shape()[1:3]) > mostTaps { // Each position has an entry in a table.
		return view{}, false
	}
	rows, columns := ops.ResizeSources(op)
	if rows == nil {
		return view{}, false
	}
	x := l.view(op.Args[0])
	if slices.Equal(x.shape, op.Result().Type.Shape()) {
		return x, true
	}
	along := l.blend
	if op.Attrs.Text("method") == "nearest" {
		along = l.pickNearest
	}
	wide, out := l.allocate(x.size, x.shape[0], x.shape[1], len(columns), x.shape[3]), l.denseHome(op.Result())
	along(wide, x, 2, columns)
	along(out, wide, 1, rows)
	return out, true
}

func (l *lowering) pickNearest(out, x view, axis int, sources []imaging.Between) {
	positions := make([]int64, len(sources))
	for i, source := range sources {
		positions[i] = int64(source.Low)
	}
	l.pick(out, x, l.indices(constantValue(tensor.Of(positions)), x.shape[axis]), 0, axis)
}

func (l *lowering) blend(out, x view, axis int, sources []imaging.Between) {
	outer, inner := intmath.Product(x.shape[:axis]), intmath.Product(x.shape[axis+1:])
	job := &blendJob{out: out.split(outer, len(sources), inner), x: l.dense(x).split(outer, x.shape[axis], inner), sources: sources}
	job.rows = max(1, pieceColumns/inner)

	var b formula.Builder
	low, high, share := b.Operand(0, simd.Word), b.Operand(1, simd.Word), b.Operand(2, simd.Word)
	f := b.Finish(b.Apply(simd.MulAdd, b.Apply(simd.Sub, high, low), share, low), formula.PerElement, simd.Word)
	f.SetLayouts(func(operand int) formula.Layout {
		return []formula.Layout{formula.PerElement, formula.PerElement, formula.PerRow}[operand]
	})
	job.kernel = l.kernels.Kernel(kernel.Rows{}, f, inner)
	l.add(step{kernel: "resize", job: job, units: intmath.CeilDiv(outer, job.rows) * len(sources), flops: 3 * int64(out.count())}, job.out, job.x)
}

// A blendJob interpolates along the middle of three axes. Its units are its positions, in so many rows at once.
type blendJob struct {
	out, x  view
	sources []imaging.Between
	rows    int
	kernel  *kernel.Kernel
}

func (j *blendJob) walks() []view {
	least, greatest := 0, 0
	for _, source := range j.sources {
		least, greatest = min(least, source.Low, source.High), max(greatest, source.Low, source.High)
	}
	return []view{j.x.slice(1, least, 1, greatest-least+1)}
}

func (j *blendJob) do(w *worker, from, to int) error {
	const piece = mostStreamed / floatSize / 4
	for unit := from; unit < to; unit++ {
		row, position := unit/len(j.sources)*j.rows, unit%len(j.sources)
		source := &j.sources[position]
		w.Operands[2], w.Rows = kernel.Matrix{At: unsafe.Pointer(&source.Share)}, min(j.rows, j.out.shape[0]-row)
		for column, columns := 0, j.out.dim(1); column < columns; column += piece {
			at := func(v *view, position int) kernel.Matrix {
				return kernel.Matrix{At: w.at(v, row*v.strides[0]+position*v.strides[1]+column*floatSize), Stride: v.strides[0]}
			}
			w.Out, w.Operands[0], w.Operands[1] = at(&j.out, position), at(&j.x, source.Low), at(&j.x, source.High)
			w.Columns = min(piece, columns-column)
			j.kernel.Run(&w.Frame)
		}
	}
	return nil
}
