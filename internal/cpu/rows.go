package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
)

// pieceColumns is the most of one row that is a single unit of work, where a row may be cut.
const pieceColumns = 2048

// rows lowers a group that has no anchor.
func (l *lowering) rows(d *draft) {
	shape := d.finestShape()
	views := l.arrange(d, shape...)
	if d.reduces {
		l.addRows("rows", newOutput(d.formula, mergeAxes(len(shape)-1, views...)...))
	} else {
		l.addRows("elementwise", newOutput(d.formula, deepen(l.lengthen(mergeAxes(len(shape), views...)))...))
	}
}

// lengthen joins rows too short for vectors, such as the pixels of an image, if the operands that
// are the same for every row are all that keeps them apart.
func (l *lowering) lengthen(views []view) []view {
	const fewRows, longRow = 1024, 512
	out := views[0]
	isAwkward := func(v view) bool {
		return v.stride(2) != v.dim(1)*v.stride(1) && (v.stride(2) != 0 || v.distinct() != v.dim(1))
	}
	if out.rank() < 2 || out.dim(1) >= 2*l.kernels.Lanes || out.dim(2) < fewRows || slices.ContainsFunc(views, isAwkward) {
		return views
	}
	joined := longRow / out.dim(1)
	for out.dim(2)%joined != 0 {
		joined--
	}
	shape := append(slices.Clone(out.shape[:out.rank()-2]), out.dim(2)/joined, joined*out.dim(1))
	for i, v := range views {
		var ok bool
		if views[i], ok = v.reshape(shape...); !ok {
			v.shape, v.strides = []int{joined, v.dim(1)}, []int{0, v.stride(1)}
			views[i] = l.clone(v).split(v.count()).broadcast(shape)
		}
	}
	return views
}

// finestShape returns the shape of the group's elements that its operands are likeliest to have
// strides for. If the group reduces, its last axis is a row.
func (d *draft) finestShape() []int {
	finest := []int{d.elements}
	if d.reduces {
		finest = []int{d.elements / d.columns, d.columns}
	}
	for _, op := range d.members {
		for _, v := range []*ir.Value{op.Result(), op.Args[0]} {
			shape := slices.DeleteFunc(v.Type.Shape(), func(size int) bool { return size == 1 })
			if d.reduces {
				shape = withRow(shape, d.columns)
			}
			if !d.isPerRow(v) && len(shape) > len(finest) {
				finest = shape
			}
		}
	}
	return finest
}

// withRow joins the last axes of shape into one of so many columns, or returns nil if they do not make that.
func withRow(shape []int, columns int) []int {
	for axis := len(shape); axis >= 0; axis-- {
		if intmath.Product(shape[axis:]) == columns {
			return append(shape[:axis], columns)
		}
	}
	return nil
}

// deepen exchanges the rows of matrices that have few with the axis before, so that a call does more.
func deepen(views []view) []view {
	const few = 8
	if out := views[0]; out.rank() > 2 && out.dim(2) < few && out.dim(3) > out.dim(2) && out.dim(1) < pieceColumns/few {
		for i, v := range views {
			views[i] = v.drop(v.rank()-3).insert(v.rank()-2, v.dim(3), v.stride(3))
		}
	}
	return views
}

func (l *lowering) addRows(name string, out output) {
	job := l.newRowsJob(kernel.Rows{}, out, pieceColumns, 0)
	if slices.ContainsFunc(out.formula.Nodes, func(n formula.Node) bool { return n.Kind == formula.Reduce }) {
		job.piece = out.columns()
	}
	l.add(step{kernel: name, job: job, units: job.units(), flops: out.flops()}, out.views...)
}

// A rowsJob runs a kernel.Rows or a kernel.Columns. Its units and its lines are rows, or pieces of long ones.
type rowsJob struct {
	output
	kernel  *kernel.Kernel
	piece   int
	tallest int // The most rows in one call. A step's cost is too low for rows that fill little of a vector.

	// For kernel.Columns.
	input              *view
	depth, depthStride int
}

func (l *lowering) newRowsJob(spec kernel.Spec, out output, piece, depth int) *rowsJob {
	tallest := max(1, mostVectorOps/(len(out.formula.Nodes)+depth)/intmath.CeilDiv(out.columns(), l.kernels.Lanes))
	return &rowsJob{output: out, kernel: l.kernels.Kernel(spec, out.formula, out.columns()), piece: piece, tallest: tallest, depth: depth}
}

func (j *rowsJob) units() int { return j.matrices() * j.rows() * intmath.CeilDiv(j.columns(), j.piece) }

func (j *rowsJob) do(w *worker, from, to int) error {
	rows, columns := j.rows(), j.columns()
	pieces, _ := divide(columns+j.piece-1, j.piece)
	for from < to {
		if err := w.pace(); err != nil {
			return err
		}
		line, piece := divide(from, pieces)
		matrix, row := divide(line, rows)
		taken := min(pieces-piece, to-from)
		w.Rows = 1
		if taken == pieces {
			whole, _ := divide(to-from, pieces)
			w.Rows = min(rows-row, whole, j.tallest)
		}
		from += w.Rows * taken
		column := piece * j.piece
		w.Columns = min(taken*j.piece, columns-column)
		j.aim(w, matrix, row, column)
		if j.input != nil {
			w.A, w.Depth, w.B.Stride = w.matrix(j.input, matrix, row, column), j.depth, j.depthStride
		}
		j.kernel.Run(&w.Frame)
	}
	return nil
}

func (j *rowsJob) walks() []view {
	if j.input == nil {
		return j.output.walks()
	}
	return append(j.output.walks(), j.input.walkedAs(j.rows(), j.columns()*floatSize).insert(0, j.depth, j.depthStride))
}

func (j *rowsJob) lining() lining {
	pieces := intmath.CeilDiv(j.columns(), j.piece)
	piecesOf := func(v view, rowAxes int) reach {
		if pieces == 1 || intmath.Product(v.shape[:rowAxes]) > 1 || v.stride(1) < 0 {
			return reachOf(v, rowAxes).each(pieces)
		}
		first := v.slice(v.rank()-1, 0, 1, 1).extent(0)
		return reach{v.buffer, func(lines span) span {
			return span{first.from + lines.from*j.piece*v.stride(1), first.to + (min(lines.to*j.piece, v.dim(1))-1)*v.stride(1)}
		}}
	}
	rowAxes := j.views[0].rank() - 1
	lined := j.output.lining(j.units(), func(v view) reach { return piecesOf(v, rowAxes) })
	if j.input != nil {
		lined.reads = append(lined.reads, piecesOf(j.input.insert(rowAxes, j.depth, j.depthStride), rowAxes))
	}
	return lined
}

func (j *rowsJob) prepare(span)                        {}
func (j *rowsJob) doLines(w *worker, lines span) error { return j.do(w, lines.from, lines.to) }
