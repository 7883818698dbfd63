package cpu

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
)

const cacheLine = 64

// A buffer is memory that views share: part of the arena, an argument, a result or a constant.
type buffer struct {
	base   int // Which of a runner's addresses it counts from. The arena's is 0.
	offset int
	bytes  int
	window int // If not 0, it is only ever in this window of a worker's scratch memory.

	first, last int // The steps that use it, if it is in the arena; first is -1 until one does.
}

func (b *buffer) touch(step int) {
	if b.first < 0 {
		b.first = step
	}
	b.last = step
}

// outsideBuffer returns the next buffer that is not in the arena.
func (l *lowering) outsideBuffer(bytes int) *buffer {
	b := &buffer{base: len(l.outside) + 1, bytes: bytes}
	l.outside = append(l.outside, b)
	return b
}

// outsideView returns the next argument or result.
func (l *lowering) outsideView(v *ir.Value) view {
	return viewOf(l.outsideBuffer(bytesOf(v)), v.Type)
}

// loadedBuffer returns a buffer that load will provide, once, before the first run.
func (l *lowering) loadedBuffer(bytes int, load func() (loaded, error)) *buffer {
	l.loaders = append(l.loaders, load)
	return l.outsideBuffer(bytes)
}

func (l *lowering) constantView(v *ir.Value) view {
	c := v.Constant
	return viewOf(l.loadedBuffer(bytesOf(v), func() (loaded, error) { return loaded{c.Tensor().Bytes(), c}, nil }), v.Type)
}

// layOut gives each buffer an offset, so that those in use at one time do not overlap, and returns
// the bytes that they need.
func layOut(buffers []*buffer) int {
	byFirst := slices.DeleteFunc(slices.Clone(buffers), func(b *buffer) bool { return b.first < 0 || b.bytes == 0 })
	byLast := slices.Clone(byFirst)
	slices.SortStableFunc(byFirst, func(a, b *buffer) int { return cmp.Compare(a.first, b.first) })
	slices.SortStableFunc(byLast, func(a, b *buffer) int { return cmp.Compare(a.last, b.last) })
	var arena memory.Layout
	for _, b := range byFirst {
		for ; byLast[0].last < b.first; byLast = byLast[1:] {
			arena.Give(byLast[0].offset, byLast[0].bytes)
		}
		b.offset = arena.Take(b.bytes)
	}
	return withSlack(arena.Size())
}

// withSlack leaves room after some bytes for the rest of a word, or the address of an empty buffer.
func withSlack(bytes int) int { return memory.Sum(memory.Aligned(bytes), cacheLine) }
