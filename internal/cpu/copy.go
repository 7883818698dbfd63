package cpu

import (
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
)

// copy adds a step that copies src to dst, unless they are the same memory.
func (l *lowering) copy(dst, src view) {
	if dst.count() == 0 || dst.is(src) {
		return
	}
	views := mergeAxes(dst.rank(), dst, src)
	dst, src = views[0], views[1]
	if l.copyTransposed(dst, src) {
		return
	}
	if dst.size == floatSize && dst.dim(1) > 1 && dst.stride(1) == floatSize && (src.stride(1) == floatSize || src.stride(1) == 0) {
		var b formula.Builder // Loads and stores keep every bit.
		l.addRows("copy", newOutput(b.Finish(b.Operand(0, simd.Word), formula.PerElement, simd.Word), deepen(views)...))
		return
	}
	l.add(step{kernel: "copy", job: &copyJob{dst, src, copyRun(dst.size)}, units: dst.count()}, dst, src)
}

// A copyJob copies elements of any size. Its units are elements.
type copyJob struct {
	dst, src view
	run      func(dst, src unsafe.Pointer, dstStride, srcStride, count int)
}

func (j *copyJob) do(w *worker, from, to int) error {
	columns, outer := j.dst.dim(1), j.dst.rank()-1
	for from < to {
		row, column := from/columns, from%columns
		count := min(columns-column, to-from)
		dst := w.at(&j.dst, j.dst.offsetOf(row, outer)+column*j.dst.stride(1))
		src := w.at(&j.src, j.src.offsetOf(row, outer)+column*j.src.stride(1))
		j.run(dst, src, j.dst.stride(1), j.src.stride(1), count)
		from += count
	}
	return nil
}

func copyRun(size int) func(dst, src unsafe.Pointer, dstStride, srcStride, count int) {
	switch size {
	case 1:
		return copyStrided[[1]byte]
	case 2:
		return copyStrided[[2]byte]
	case 4:
		return copyStrided[[4]byte]
	case 8:
		return copyStrided[[8]byte]
	}
	return copyStrided[[16]byte]
}

func copyStrided[T any](dst, src unsafe.Pointer, dstStride, srcStride, count int) {
	var element T
	if size := int(unsafe.Sizeof(element)); dstStride == size && srcStride == size {
		copy(unsafe.Slice((*T)(dst), count), unsafe.Slice((*T)(src), count))
		return
	}
	for i := range count {
		*(*T)(unsafe.Add(dst, i*dstStride)) = *(*T)(unsafe.Add(src, i*srcStride))
	}
}

// copyTransposed handles a copy between views that are contiguous along different axes, if it can.
func (l *lowering) copyTransposed(dst, src view) bool {
	lanes, axis := l.kernels.Lanes, slices.Index(src.strides, floatSize)
	if dst.size != floatSize || axis < 0 || axis == src.rank()-1 || dst.stride(1) != floatSize || min(dst.dim(1), dst.shape[axis]) < lanes {
		return false
	}
	toRows := func(v view) view { return v.drop(axis).insert(v.rank()-2, v.shape[axis], v.strides[axis]) }
	job := &transposeJob{dst: toRows(dst), src: toRows(src), lanes: lanes, kernel: l.kernels.Kernel(kernel.Transpose{}, unchanged, 0)}
	job.bands, job.strips = intmath.CeilDiv(job.dst.dim(2), transposeBand), job.dst.dim(1)/lanes
	outer := dst.count() / job.dst.dim(2) / job.dst.dim(1)
	l.add(step{kernel: "transpose", job: job, units: outer * job.bands * job.strips}, dst, src)
	return true
}

// transposeBand is how many rows of the result are worked on together: few enough to stay in the cache.
const transposeBand = 64

// A transposeJob's units are strips, one vector wide, of bands of the result. Where the lanes do not
// divide a size, the last tile overlaps the one before it.
type transposeJob struct {
	dst, src             view
	lanes, bands, strips int
	kernel               *kernel.Kernel
}

func (j *transposeJob) do(w *worker, from, to int) error {
	rows, columns := j.dst.dim(2), j.dst.dim(1)
	for unit := from; unit < to; unit++ {
		strip, band, outer := unit%j.strips, unit/j.strips%j.bands, unit/j.strips/j.bands
		first := band * transposeBand
		whole := min(transposeBand, rows-first) / j.lanes * j.lanes
		lastColumn := strip * j.lanes
		if strip == j.strips-1 {
			lastColumn = columns - j.lanes
		}
		for column := strip * j.lanes; column < lastColumn+j.lanes; column += j.lanes {
			j.tiles(w, outer, first, whole, min(column, lastColumn))
			if whole < min(transposeBand, rows-first) {
				j.tiles(w, outer, rows-j.lanes, j.lanes, min(column, lastColumn))
			}
		}
	}
	return nil
}

func (j *transposeJob) tiles(w *worker, outer, row, rows, column int) {
	if rows == 0 {
		return
	}
	w.Out, w.A, w.Rows = w.matrix(&j.dst, outer, row, column), w.matrix(&j.src, outer, row, column), rows
	w.A.Stride = j.src.stride(1)
	j.kernel.Run(&w.Frame)
}
