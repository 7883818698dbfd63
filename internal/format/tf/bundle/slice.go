package bundle

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/tensor"
)

// A box is a range along each axis of a tensor.
type box struct{ starts, sizes []int }

func wholeBox(shape []int) box { return box{make([]int, len(shape)), slices.Clone(shape)} }

func (b box) equal(c box) bool {
	return slices.Equal(b.starts, c.starts) && slices.Equal(b.sizes, c.sizes)
}

func (b box) count() int {
	count, _ := ir.Product(ir.Sizes(b.sizes...)).Int()
	return count
}

func (b box) intersect(c box) box {
	both := wholeBox(b.sizes)
	for axis := range b.sizes {
		both.starts[axis] = max(b.starts[axis], c.starts[axis])
		both.sizes[axis] = max(0, min(b.starts[axis]+b.sizes[axis], c.starts[axis]+c.sizes[axis])-both.starts[axis])
	}
	return both
}

func (b box) fits(shape []int) bool {
	for axis, size := range shape {
		if b.starts[axis] < 0 || b.sizes[axis] < 0 || b.sizes[axis] > size-b.starts[axis] {
			return false
		}
	}
	return true
}

// offset returns where the element at index, counted in the whole tensor, lies among b's.
func (b box) offset(index []int) (offset int) {
	for axis, size := range b.sizes {
		offset = offset*size + index[axis] - b.starts[axis]
	}
	return offset
}

// parseBox reads a Key's Slice for a tensor of this shape.
func parseBox(spec string, shape []int) (box, bool) {
	b := wholeBox(shape)
	if spec == "" {
		return b, true
	}
	rest, ok := strings.CutPrefix(spec, strings.Trim(fmt.Sprint(shape), "[]")+" ")
	ranges := strings.Split(rest, ":")
	if !ok || len(ranges) != len(shape) {
		return b, false
	}
	for axis, text := range ranges {
		if _, err := fmt.Sscanf(text, "%d,%d", &b.starts[axis], &b.sizes[axis]); err != nil && text != "-" {
			return b, false
		}
	}
	return b, b.fits(shape)
}

// A piece is a box of a tensor, and the entry that holds it.
type piece struct {
	box
	entry *pb.BundleEntry
}

// pieces returns the parts in which s was saved.
func (s *storedTensor) pieces() ([]piece, error) {
	shape := s.t.Shape()
	if len(s.entry.Slices) == 0 {
		return []piece{{wholeBox(shape), s.entry}}, nil
	}
	var pieces []piece
	listed := map[*pb.BundleEntry]bool{}
	for _, slice := range s.entry.Slices {
		p := piece{wholeBox(shape), s.entries[sliceKey(s.name, slice)]}
		for axis, extent := range slice.Extent {
			if extent.Length != nil && axis < len(shape) {
				p.starts[axis], p.sizes[axis] = platform.Int(extent.Start), platform.Int(*extent.Length)
			}
		}
		if p.entry == nil || len(slice.Extent) != len(shape) || !p.fits(shape) {
			return nil, s.index.Damaged("a slice of tensor %q is missing", s.name)
		}
		if listed[p.entry] {
			return nil, s.index.Damaged("a slice of tensor %q is listed twice", s.name)
		}
		pieces, listed[p.entry] = append(pieces, p), true
	}
	return pieces, nil
}

// slice returns s, or a part of it. One that was saved as one piece stays in its file.
func (s *storedTensor) slice(spec string) (*ir.Constant, error) {
	want, ok := parseBox(spec, s.t.Shape())
	if !ok {
		return nil, fault.Corrupt("%s has %v as %q, of which the graph wants the slice %q", s.index.Name, s.t, s.name, spec)
	}
	pieces, err := s.pieces()
	if err != nil {
		return nil, err
	}
	sources, covered := map[*box]*ir.Constant{}, 0
	for _, p := range pieces {
		if p.equal(want) {
			return s.read(p.entry, ir.Static(s.t.DType, p.sizes...))
		}
		overlap := want.intersect(p.box).count()
		if overlap == 0 {
			continue
		}
		source, err := s.read(p.entry, ir.Static(s.t.DType, p.sizes...))
		if err != nil {
			return nil, err
		}
		sources[&p.box], covered = source, covered+overlap
	}
	if covered != want.count() {
		return nil, s.index.Damaged("the slices of tensor %q do not cover it", s.name)
	}
	return ir.DeferredConstant(ir.Static(s.t.DType, want.sizes...), func() *tensor.Tensor {
		joined := tensor.Zeros(s.t.DType, want.sizes...)
		for from, source := range sources {
			source.Borrow(func(t *tensor.Tensor) { copyOverlap(joined, want, t, *from) })
		}
		return joined
	}), nil
}

// copyOverlap copies the elements that two boxes of one tensor share, a row at a time.
func copyOverlap(into *tensor.Tensor, to box, source *tensor.Tensor, from box) {
	intoStrings, _ := tensor.Values[string](into)
	sourceStrings, _ := tensor.Values[string](source)
	overlap, size := to.intersect(from), into.DType().Size()
	last := len(overlap.sizes) - 1
	width, index := overlap.sizes[last], slices.Clone(overlap.starts)
	for row := range overlap.count() / width {
		for axis := last - 1; axis >= 0; axis-- {
			index[axis], row = overlap.starts[axis]+row%overlap.sizes[axis], row/overlap.sizes[axis]
		}
		if into.DType() == tensor.String {
			copy(intoStrings[to.offset(index):][:width], sourceStrings[from.offset(index):])
		} else {
			copy(into.Bytes()[to.offset(index)*size:][:width*size], source.Bytes()[from.offset(index)*size:])
		}
	}
}

// sliceKey returns the key of a slice's data: zero, the name, the rank, and a start and a length
// per axis, in an encoding that sorts as the values do.
func sliceKey(name string, slice *pb.BundleEntry_Slice) string {
	key := append([]byte{0}, nameEscaper.Replace(name)...)
	key = append(key, 0, 1, 1, byte(len(slice.Extent)))
	for _, extent := range slice.Extent {
		key = appendOrdered(key, uint64(extent.Start))
		if extent.Length == nil {
			key = append(key, 0x7f) // Minus one.
		} else {
			key = appendOrdered(key, uint64(*extent.Length))
		}
	}
	return string(key)
}

var nameEscaper = strings.NewReplacer("\x00", "\x00\xff", "\xff", "\xff\x00")

// appendOrdered appends a number below 2⁵⁵ in n bytes: n one bits, a zero bit, and then the number.
func appendOrdered(key []byte, value uint64) []byte {
	n := min(bits.Len64(value)/7+1, 8)
	return append(key, binary.BigEndian.AppendUint64(nil, (1<<n-1)<<(7*n)|value)[8-n:]...)
}
