package sharding

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// A Span is the positions from Start up to, but without, End.
type Span struct{ Start, End int }

// Len returns how many positions s has.
func (s Span) Len() int { return s.End - s.Start }

// Scaled returns the same share of an axis of size to as s is of one of size from. Spans that
// cover the one axis cover the other, though some may become empty.
func (s Span) Scaled(from, to int) Span {
	scale := func(position int) int {
		high, low := bits.Mul64(uint64(position), uint64(to))
		quotient, remainder := bits.Div64(high, low, uint64(from))
		return int(quotient + min(remainder, 1))
	}
	return Span{scale(s.Start), scale(s.End)}
}

// A Box is a span along each axis.
type Box []Span

// Whole returns the box of all of a shape.
func Whole(shape []int) Box {
	box := make(Box, len(shape))
	for axis, size := range shape {
		box[axis].End = size
	}
	return box
}

// Shape returns the length of each span.
func (b Box) Shape() []int {
	shape := make([]int, len(b))
	for axis, span := range b {
		shape[axis] = span.Len()
	}
	return shape
}

// IsEmpty reports whether b holds no element.
func (b Box) IsEmpty() bool { return slices.Contains(b.Shape(), 0) }

// Contains reports whether all of inner lies in b.
func (b Box) Contains(inner Box) bool {
	for axis, span := range b {
		if inner[axis].Start < span.Start || inner[axis].End > span.End {
			return false
		}
	}
	return true
}

// Within returns b as it is seen from the start of outer.
func (b Box) Within(outer Box) Box {
	moved := make(Box, len(b))
	for axis, span := range b {
		moved[axis] = Span{span.Start - outer[axis].Start, span.End - outer[axis].Start}
	}
	return moved
}

// With returns a copy of b with another span along an axis.
func (b Box) With(axis int, span Span) Box {
	changed := slices.Clone(b)
	changed[axis] = span
	return changed
}

// Box returns what the i-th of s's devices holds of a tensor, whose last axes s may leave out.
// The parts of an axis differ in size by at most one.
func (s Sharding) Box(i int, shape []int) Box {
	box, tile := Whole(shape), i/s.Copies()
	for axis, parts := range slices.Backward(s.Tiles) {
		box[axis] = Span{tile % parts, tile%parts + 1}.Scaled(parts, shape[axis])
		tile /= parts
	}
	return box
}

// A BoxKey stands for a box in a map.
type BoxKey string

// Key returns a key that equal boxes share.
func (b Box) Key() BoxKey {
	var key []byte
	for _, span := range b {
		key = binary.AppendVarint(binary.AppendVarint(key, int64(span.Start)), int64(span.End))
	}
	return BoxKey(key)
}
