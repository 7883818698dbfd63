package cpu

import (
	"sort"

	"github.com/skerry-ml/skerry/internal/intmath"
)

// A span is a run of lines, or of bytes.
type span struct{ from, to int }

func (s span) size() int     { return s.to - s.from }
func (s span) isEmpty() bool { return s.to <= s.from }

// hull returns the least span that holds both.
func (s span) hull(t span) span {
	if s.isEmpty() {
		return t
	}
	return span{min(s.from, t.from), max(s.to, t.to)}
}

// A linedJob can compute any run of the lines of its result, which lets it be a stage of a chain.
// A line is whatever suits the job: a row of a matrix, a line of an image, a line of tiles.
type linedJob interface {
	lining() lining
	// prepare makes the kernels that doLines will need for these lines.
	prepare(lines span)
	doLines(w *worker, lines span) error
}

// A lining says how a job's lines lie in memory. Of any other buffer, each line may read it all.
type lining struct {
	lines  int
	result reach
	reads  []reach
}

// A reach gives the bytes of a buffer that some lines touch. Later lines touch no earlier bytes.
type reach struct {
	buffer *buffer
	bytes  func(lines span) span
}

// reachOf returns the reach of lines that are the positions along v's first axes.
func reachOf(v view, axes int) reach {
	for axis, covered := axes-1, 0; axis >= 0; axis-- {
		if v.shape[axis] > 1 && v.strides[axis] < covered { // They go back and forth within each position before it.
			return reachOf(v, axis).each(intmath.Product(v.shape[axis:axes]))
		}
		covered += (v.shape[axis] - 1) * v.strides[axis]
	}
	line := v.extent(axes)
	return reach{v.buffer, func(lines span) span {
		return span{v.offsetOf(lines.from, axes) + line.from, v.offsetOf(lines.to-1, axes) + line.to}
	}}
}

// each returns the reach of lines of which so many make one of r's.
func (r reach) each(count int) reach {
	return reach{r.buffer, func(lines span) span { return r.bytes(span{lines.from / count, intmath.CeilDiv(lines.to, count)}) }}
}

func wholeReach(v view) reach {
	whole := v.extent(0)
	return reach{v.buffer, func(span) span { return whole }}
}

// extent returns the bytes that v covers at the first position along its first axes.
func (v view) extent(axes int) span {
	bytes := span{v.offset, v.offset + v.size}
	for axis := axes; axis < v.rank(); axis++ {
		distance := (v.shape[axis] - 1) * v.strides[axis]
		bytes.from, bytes.to = bytes.from+min(distance, 0), bytes.to+max(distance, 0)
	}
	return bytes
}

// touching returns which of so many lines touch these bytes.
func (r reach) touching(bytes span, lines int) span {
	return span{
		sort.Search(lines, func(i int) bool { return r.bytes(span{i, i + 1}).to > bytes.from }),
		sort.Search(lines, func(i int) bool { return r.bytes(span{i, i + 1}).from >= bytes.to }),
	}
}

// A sliding is how a job's lines move over the lines of images: each of its positions in an image
// covers some, of which those before the first and after the last are padding.
type sliding struct {
	positions, stride, before, covers int
	each                              int // The job's lines at each position.
}

// over returns the reach in images, whose first two axes are the batch and the lines.
func (s sliding) over(images view) reach {
	r, height := reachOf(images, 2), images.shape[1]
	line := func(own, step int) int {
		position := own / s.each
		return position/s.positions*height + min(max(position%s.positions*s.stride-s.before+step, 0), height-1)
	}
	return reach{r.buffer, func(lines span) span { return r.bytes(span{line(lines.from, 0), line(lines.to-1, s.covers-1) + 1}) }}
}
