package memory

import "slices"

// A Layout places buffers in an arena. Take and Give them in the order of their births and deaths,
// and those that never live together will share bytes. The zero Layout is empty.
type Layout struct {
	gaps []gap // In order, and never adjacent.
	size int
}

type gap struct{ start, end int }

// Size returns the bytes that the arena needs, a multiple of 64. If it is Overflow, the offsets mean nothing.
func (l *Layout) Size() int { return l.size }

// Take returns the offset, a multiple of 64, of the first free place that holds size bytes.
func (l *Layout) Take(size int) int {
	size = Aligned(size)
	i := slices.IndexFunc(l.gaps, func(g gap) bool { return g.end-g.start >= size || g.end == l.size })
	if i < 0 {
		offset := l.size
		l.size = Sum(offset, size)
		return offset
	}
	offset := l.gaps[i].start
	end := Sum(offset, size)
	if l.gaps[i].start = end; end >= l.gaps[i].end {
		l.gaps, l.size = slices.Delete(l.gaps, i, i+1), max(l.size, end)
	}
	return offset
}

// Give frees what Take returned for that size.
func (l *Layout) Give(offset, size int) {
	if size == 0 {
		return
	}
	freed := gap{offset, Sum(offset, Aligned(size))}
	first, _ := slices.BinarySearchFunc(l.gaps, offset, func(g gap, offset int) int { return g.end - offset })
	last := first
	for ; last < len(l.gaps) && l.gaps[last].start <= freed.end; last++ {
		freed = gap{min(freed.start, l.gaps[last].start), max(freed.end, l.gaps[last].end)}
	}
	l.gaps = slices.Replace(l.gaps, first, last, freed)
}
