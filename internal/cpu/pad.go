package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func isPadded(w ops.Window) bool { return slices.Max(slices.Concat(w.Before, w.After)) > 0 }

// padded returns x with the window's padding in memory, where each byte is filler. That costs little
// beside a convolution's arithmetic, and spares its kernel every edge.
func (l *lowering) padded(x view, w ops.Window, filler byte) view {
	if !isPadded(w) {
		return x
	}
	shape := slices.Clone(x.shape)
	for i := range w.Size {
		shape[1+i] += w.Before[i] + w.After[i]
	}
	if last := l.lastPad; last != nil && last.filler == filler && slices.Equal(last.out.shape, shape) && slices.Equal(last.before, w.Before) &&
		slices.Equal(last.x.shape, x.shape) && last.x.is(x) {
		return last.out // Sibling convolutions share it.
	}
	if lines, ok := x.reshape(append(slices.Clone(x.shape[:x.rank()-2]), x.dim(2)*x.dim(1))...); !ok || !lines.hasDenseRows() {
		x = l.clone(x)
	}
	job := &padJob{x: x, out: l.allocate(x.size, shape...), before: w.Before, filler: filler}
	l.lastPad = job
	l.add(step{kernel: "pad", job: job, units: job.lines()}, job.out, x)
	return job.out
}

// paddedLines returns x with the padding at the ends of its lines in memory, and the window that is left.
func (l *lowering) paddedLines(x view, w ops.Window, filler float32) (view, ops.Window) {
	last, shape, before := len(w.Size)-1, slices.Clone(x.shape), make([]int, x.rank())
	shape[1+last], before[1+last] = x.dim(2)+w.Before[last]+w.After[last], w.Before[last]
	out := l.allocate(floatSize, shape...)
	l.padInto(out, x, before, "constant", l.view(constantValue(tensor.Scalar(filler))))
	w.Before, w.After = append(w.Before[:last:last], 0), append(w.After[:last:last], 0)
	return out, w
}

// A padJob pads images whose lines are contiguous. Its units and its lines are those of the result.
type padJob struct {
	x, out view
	before []int
	filler byte
}

func (j *padJob) lines() int { return intmath.Product(j.out.shape[:j.out.rank()-2]) }

func (j *padJob) do(w *worker, from, to int) error {
	if from == to {
		return nil
	}
	pixelBytes := j.x.dim(1) * j.x.size
	margin, inBytes, outBytes := j.before[len(j.before)-1]*pixelBytes, j.x.dim(2)*pixelBytes, j.out.dim(2)*pixelBytes
	out, filled := w.bytes(&j.out, from*outBytes, (to-from)*outBytes), 0
	for line := from; line < to; {
		offset, count := j.source(line)
		if count == 0 {
			line++
			continue
		}
		for end := min(line+count, to); line < end; line, offset = line+1, offset+j.x.stride(3) {
			start := (line-from)*outBytes + margin
			j.fill(out[filled:start])
			filled = start + copy(out[start:], w.bytes(&j.x, offset, inBytes))
		}
	}
	j.fill(out[filled:])
	return nil
}

// source returns where a line of the result comes from, and how many from it on come from
// neighbouring lines: none if it is all padding.
func (j *padJob) source(line int) (offset, count int) {
	count = 1
	for axis := j.x.rank() - 3; axis > 0; axis-- {
		outer, position := divide(line, j.out.shape[axis])
		if position -= j.before[axis-1]; position < 0 || position >= j.x.shape[axis] {
			return 0, 0
		}
		if axis == j.x.rank()-3 {
			count = j.x.shape[axis] - position
		}
		line, offset = outer, offset+position*j.x.strides[axis]
	}
	return offset + line*j.x.strides[0], count
}

func (j *padJob) fill(bytes []byte) {
	if j.filler == 0 {
		clear(bytes)
		return
	}
	for i := range bytes {
		bytes[i] = j.filler
	}
}

func (j *padJob) lining() lining {
	read := reachOf(j.x, 1)
	if outer := j.out.shape[1 : j.out.rank()-2]; len(outer) > 0 {
		read = sliding{positions: outer[0], stride: 1, before: j.before[0], covers: 1, each: intmath.Product(outer[1:])}.over(j.x)
	}
	return lining{j.lines(), reachOf(j.out, j.out.rank()-2), []reach{read}}
}

func (j *padJob) prepare(span)                        {}
func (j *padJob) doLines(w *worker, lines span) error { return j.do(w, lines.from, lines.to) }
