package cpu

import "github.com/skerry-ml/skerry/internal/ir"

// tabulated lowers the lookup of bytes in a table of bytes.
func (l *lowering) tabulated(op *ir.Op) (view, bool) {
	if op.Args[0].Type.DType.Size() != 1 || op.Result().Type.DType.Size() != 1 {
		return view{}, false
	}
	job := &tableJob{x: l.dense(l.view(op.Args[0])), table: l.dense(l.view(op.Args[1])), out: l.denseHome(op.Result())}
	const flopsPerLookup = 32 // It takes as long as a vector of multiply-adds.
	l.add(step{kernel: "table", job: job, units: job.x.count(), flops: flopsPerLookup * int64(job.x.count())}, job.x, job.table, job.out)
	return job.out, true
}

// A tableJob's units are elements.
type tableJob struct{ x, table, out view }

func (j *tableJob) walks() []view {
	return []view{j.table.walkedDensely(256), j.out.walkedDensely(j.x.count())}
}

func (j *tableJob) do(w *worker, from, to int) error {
	table, out := (*[256]byte)(w.at(&j.table, 0)), w.bytes(&j.out, from, to-from)
	for i, x := range w.bytes(&j.x, from, len(out)) {
		out[i] = table[x]
	}
	return nil
}
