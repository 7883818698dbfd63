package cpu

import (
	"fmt"

	"github.com/skerry-ml/skerry/internal/fault"
)

// This file is the boundary to the kernels, which check no bounds. No step joins an executable
// unless all its views lie inside their buffers, and no memory stands for a buffer unless it is as
// large. Shapes are fixed by then, so only indices are left to check while it runs.

// A walker is a job that goes through some of its views by other sizes than their own.
type walker interface {
	// walks returns those views as the job's loops see them.
	walks() []view
}

// checkBounds keeps the first failure for link to return.
func (l *lowering) checkBounds(s *step) {
	check := func(views []view) {
		for _, v := range views {
			if !v.isInside() && l.failure == nil {
				l.failure = s.blame(fmt.Errorf("%w: %s would reach %v at strides %v from byte %d, in a buffer of %d bytes",
					fault.ErrInternal, s.kernel, v.shape, v.strides, v.offset, v.buffer.bytes))
			}
		}
	}
	check(s.views)
	if job, ok := s.job.(walker); ok {
		check(job.walks())
	}
}

// isInside reports whether every element of v is in its buffer. Floats cannot overflow, and they are
// exact far beyond the size of any memory.
func (v view) isInside() bool {
	first, end := float64(v.offset), float64(v.offset)+float64(v.size)
	for axis, size := range v.shape {
		if size <= 0 {
			return size == 0
		}
		if distance := float64(size-1) * float64(v.strides[axis]); distance < 0 {
			first += distance
		} else {
			end += distance
		}
	}
	return first >= 0 && end <= float64(v.buffer.bytes)
}

// checkSize fails unless so many bytes can stand for b.
func (b *buffer) checkSize(bytes int) error {
	if bytes < b.bytes {
		return fmt.Errorf("%w: %d bytes were given for a buffer of %d", fault.ErrInternal, bytes, b.bytes)
	}
	return nil
}

// walkedAs returns v's matrices with so many rows, each of so many bytes side by side.
func (v view) walkedAs(rows, rowBytes int) view {
	v = v.slice(v.rank()-2, 0, 1, rows)
	v.shape[v.rank()-1], v.strides[v.rank()-1], v.size = rowBytes, 1, 1
	return v
}

// walkedDensely returns as many bytes from v's start as the product of these sizes.
func (v view) walkedDensely(sizes ...int) view {
	dense := denseView(v.buffer, 1, sizes)
	dense.offset = v.offset
	return dense
}

// movedBy returns v at the least and the greatest of some offsets.
func (v view) movedBy(least, greatest int) view {
	v.offset += least
	return v.insert(0, 2, greatest-least)
}
