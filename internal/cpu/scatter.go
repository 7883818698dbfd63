package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// writable returns op's first argument in dense memory that op may change, and that its result then owns.
func (l *lowering) writable(op *ir.Op) view {
	x := l.view(op.Args[0])
	if !l.mayOverwrite(op) {
		x = l.clone(x)
	}
	l.owned[op.Result()], l.lastPad = true, nil
	return x
}

// mayOverwrite reports whether op is the last to need its first argument. A gather before it has
// made a copy; most other ops may only have made a view.
func (l *lowering) mayOverwrite(op *ir.Op) bool {
	users := l.users[op.Args[0]]
	last := len(users) - 1
	return l.owned[op.Args[0]] && users[last] == op &&
		!slices.ContainsFunc(users[:last], func(user *ir.Op) bool { return user.Code != ops.Gather })
}

// writeLast moves the writes that only the next trip sees to the end of a loop's body, so that they
// come after the reads and can work in place.
func writeLast(body *ir.Region) {
	users := usersIn(body)
	lateness := func(op *ir.Op) int {
		isWrite := op.Code == ops.PutRow || op.Code == ops.Scatter
		return int(bit(isWrite && !slices.ContainsFunc(users[op.Result()], func(user *ir.Op) bool { return user != nil })))
	}
	slices.SortStableFunc(body.Ops, func(a, b *ir.Op) int { return lateness(a) - lateness(b) })
}

func (l *lowering) putRow(op *ir.Op) (view, bool) {
	if !isIndex(op.Args[1]) {
		return view{}, false
	}
	x := l.writable(op)
	job := &putRowJob{x: x, index: l.indices(op.Args[1], x.shape[0]), row: l.dense(l.view(op.Args[2]))}
	l.add(step{kernel: "put_row", job: job, units: 1}, x.drop(0), job.index.view, job.row)
	return x, true
}

type putRowJob struct {
	x, row view
	index  indices
}

func (j *putRowJob) walks() []view {
	return []view{j.x.walkedDensely(j.index.limit, j.row.count(), j.row.size), j.index.walkedDensely(j.index.size)}
}

func (j *putRowJob) do(w *worker, _, _ int) error {
	index, err := j.index.checked(w, 0)
	if err == nil {
		size := j.row.count() * j.row.size
		copy(w.bytes(&j.x, index*size, size), w.bytes(&j.row, 0, size))
	}
	return err
}

// addAt lowers a Scatter that adds rows of float32, which is the gradient of a gather.
func (l *lowering) addAt(op *ir.Op) (view, bool) {
	at, updates := op.Args[1], op.Args[2]
	if op.Attrs.Text("combine") != "add" || op.Attrs.Bool("skip_bad") || op.Attrs.Bool("skip_negative") ||
		!isIndex(at) || !at.Type.Dim(-1).Is(1) || updates.Type.DType != tensor.Float32 || updates.Type.Rank() == 0 {
		return view{}, false
	}
	x := l.writable(op)
	columns := x.count() / x.shape[0]
	table, rows := x.split(x.shape[0], columns), l.dense(l.view(updates)).split(count(at), columns)
	var b formula.Builder
	sum := b.Finish(b.Apply(simd.Add, b.Operand(0, simd.Word), b.Operand(1, simd.Word)), formula.PerElement, simd.Word)
	job := &addAtJob{table: table, rows: rows, at: l.indices(at, x.shape[0]), kernel: l.kernels.Kernel(kernel.Rows{}, sum, columns)}
	l.add(step{kernel: "scatter", job: job, units: intmath.CeilDiv(columns, pieceColumns), flops: int64(rows.count())}, table.drop(0), rows, job.at.view)
	return x, true
}

// An addAtJob's units are pieces of the columns, since two of the rows may go to one place.
type addAtJob struct {
	table, rows view
	at          indices
	kernel      *kernel.Kernel
}

func (j *addAtJob) walks() []view {
	return []view{j.table.walkedAs(j.at.limit, j.rows.dim(1)*floatSize), j.at.walkedDensely(j.rows.dim(2), j.at.size)}
}

func (j *addAtJob) do(w *worker, from, to int) error {
	first := from * pieceColumns
	w.Rows, w.Columns = 1, min(to*pieceColumns, j.rows.dim(1))-first
	for row := range j.rows.dim(2) {
		index, err := j.at.checked(w, row)
		if err != nil {
			return err
		}
		w.Out, w.Operands[1] = w.matrix(&j.table, 0, index, first), w.matrix(&j.rows, 0, row, first)
		w.Operands[0] = w.Out
		j.kernel.Run(&w.Frame)
	}
	return nil
}
