package cpu

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// indices are integers that come from data, and are checked before each use.
type indices struct {
	view
	limit int
}

func (l *lowering) indices(v *ir.Value, limit int) indices { return indices{l.dense(l.view(v)), limit} }

func isIndex(v *ir.Value) bool { return v.Type.DType == tensor.Int32 || v.Type.DType == tensor.Int64 }

func (x *indices) raw(w *worker, i int) int64 {
	at := w.at(&x.view, i*x.size)
	if x.size == 4 {
		return int64(*(*int32)(at))
	}
	return *(*int64)(at)
}

func (x *indices) checked(w *worker, i int) (int, error) {
	index := x.raw(w, i)
	if index < 0 || index >= int64(x.limit) {
		return 0, fault.Invalid("index %d is not in [0, %d)", index, x.limit)
	}
	return int(index), nil
}

func (l *lowering) gather(op *ir.Op) (view, bool) {
	shape := op.Args[0].Type.Shape()
	axes, ok := axesOf(op.Args[2], len(shape))
	batchAxes := op.Attrs.Int("batch_dims")
	if !ok || batchAxes < 0 || !isIndex(op.Args[1]) {
		return view{}, false
	}
	out := l.denseHome(op.Result())
	l.pick(out, l.view(op.Args[0]), l.indices(op.Args[1], shape[axes[0]]), batchAxes, axes[0])
	return out, true
}

// pick fills out, which is dense, with the positions along an axis of x that the indices give.
func (l *lowering) pick(out, x view, at indices, batchAxes, axis int) {
	job := &gatherJob{
		table: l.dense(x), indices: at, out: out, rowBytes: intmath.Product(x.shape[axis+1:]) * x.size,
		allTables: intmath.Product(x.shape[:axis]), tables: intmath.Product(x.shape[batchAxes:axis]), picks: at.count() / intmath.Product(x.shape[:batchAxes]),
	}
	rowsRead := job.table.walkedDensely(min(out.count(), x.count()) * x.size) // Its cost is not the whole table's.
	l.add(step{kernel: "gather", job: job, units: job.allTables * job.picks}, rowsRead, at.view, out)
}

// A gatherJob's units are the rows of its result.
type gatherJob struct {
	table, out    view
	indices       indices
	tables, picks int // For each element of the batch.
	allTables     int
	rowBytes      int
}

func (j *gatherJob) walks() []view {
	return []view{
		j.table.walkedDensely(j.allTables, j.indices.limit, j.rowBytes), j.out.walkedDensely(j.allTables, j.picks, j.rowBytes),
		j.indices.walkedDensely(j.allTables/j.tables, j.picks, j.indices.size),
	}
}

func (j *gatherJob) do(w *worker, from, to int) error {
	table, pick := from/j.picks, from%j.picks
	first := table / j.tables * j.picks
	var offsets [32]int
	for from < to {
		batch, touched := offsets[:min(len(offsets), to-from)], byte(0)
		for i := range batch {
			if pick == j.picks {
				table, pick = table+1, 0
				first = table / j.tables * j.picks
			}
			index, err := j.indices.checked(w, first+pick)
			if err != nil {
				return err
			}
			batch[i], pick = (table*j.indices.limit+index)*j.rowBytes, pick+1
		}
		rows := w.at(&j.table, 0)
		for _, offset := range batch { // In so tight a loop, the rows' cache misses overlap.
			touched |= *(*byte)(unsafe.Add(rows, offset)) | *(*byte)(unsafe.Add(rows, offset+j.rowBytes-1))
		}
		w.touched = touched
		out := w.bytes(&j.out, from*j.rowBytes, len(batch)*j.rowBytes)
		for _, offset := range batch {
			out = out[copy(out, unsafe.Slice((*byte)(unsafe.Add(rows, offset)), j.rowBytes)):]
		}
		from += len(batch)
	}
	return nil
}
