package cpu

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// topK lowers a TopK of float32 along the last axis, and reports whether op is one.
func (l *lowering) topK(op *ir.Op) bool {
	const standingSize = 8
	x, values, positions := op.Args[0], op.Results[0], op.Results[1]
	axes, ok := axesOf(op.Args[2], x.Type.Rank())
	if !ok || axes[0] != x.Type.Rank()-1 || op.Args[1].Constant == nil || x.Type.DType != tensor.Float32 || !isIndex(positions) {
		return false
	}
	job := &topKJob{x: l.dense(l.view(x)), values: l.denseHome(values), positions: l.denseHome(positions), smallest: op.Attrs.Bool("smallest")}
	if job.x.dim(1) > math.MaxInt32/standingSize {
		return false
	}
	const flopsPerElement = 100 // Scalar code, at a vector's rate.
	l.bind(op.Results, []view{job.values, job.positions})
	l.add(step{kernel: string(ops.TopK), job: job, units: count(x) / job.x.dim(1), scratch: job.values.dim(1) * standingSize, flops: flopsPerElement * int64(count(x))},
		job.x, job.values, job.positions)
	return true
}

// A topKJob's units are rows.
type topKJob struct {
	x, values, positions view
	smallest             bool
}

func (j *topKJob) walks() []view {
	rows, k := j.x.count()/j.x.dim(1), j.values.dim(1)
	return []view{j.values.walkedDensely(rows, k, floatSize), j.positions.walkedDensely(rows, k, j.positions.size)}
}

// A standing is an element and its position, in one number that is greater for the better of two.
type standing uint64

func (j *topKJob) standingOf(x float32, position int) standing {
	if j.smallest {
		x = -x
	}
	bits := math.Float32bits(x + 0) // The two zeros are equal.
	if bits ^= uint32(int32(bits)>>31) | 1<<31; math.IsNaN(float64(x)) {
		bits = 0
	}
	return standing(bits)<<32 | standing(^uint32(position))
}

func (s standing) position() int { return int(^uint32(s)) }

func (j *topKJob) do(w *worker, from, to int) error {
	columns, k := j.x.dim(1), j.values.dim(1)
	best := elementsOf[standing](w.scratch)[:k]
	for row := from; row < to; row++ {
		x := elementsOf[float32](w.bytes(&j.x, row*columns*floatSize, columns*floatSize))
		j.choose(best, x)
		slices.Sort(best)
		for i := range k {
			position, at := best[k-1-i].position(), row*k+i
			*(*float32)(w.at(&j.values, at*floatSize)) = x[position]
			if out := w.at(&j.positions, at*j.positions.size); j.positions.size == 4 {
				*(*int32)(out) = int32(position)
			} else {
				*(*int64)(out) = int64(position)
			}
		}
	}
	return nil
}

// choose makes best a heap of the best of x, with the worst of them on top.
func (j *topKJob) choose(best []standing, x []float32) {
	for i := range slices.Backward(best) {
		sink(best, j.standingOf(x[i], i), i)
	}
	sign := float32(1)
	if j.smallest {
		sign = -1
	}
	worst := sign * x[best[0].position()]
	for i := len(best); i < len(x); i++ {
		if sign*x[i] <= worst { // Most fall here. A NaN on either side goes on.
			continue
		}
		if next := j.standingOf(x[i], i); next > best[0] {
			sink(best, next, 0)
			worst = sign * x[best[0].position()]
		}
	}
}

// sink puts next at a place in the heap, or as far below as it belongs.
func sink(heap []standing, next standing, at int) {
	for child := 2*at + 1; child < len(heap); at, child = child, 2*child+1 {
		if child+1 < len(heap) {
			child += int(bit(heap[child+1] < heap[child])) // A branch here would be mispredicted half the time.
		}
		if next < heap[child] {
			break
		}
		heap[at] = heap[child]
	}
	heap[at] = next
}
