package exec

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// An extent is the memory of a tensor's elements.
type extent struct {
	start, end uintptr
	owner      int
}

func extentOf(t *tensor.Tensor, owner int) extent {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(t.Bytes())))
	if t.DType() == tensor.String {
		start = uintptr(unsafe.Pointer(unsafe.SliceData(stringsOf(t))))
	}
	return extent{start, start + uintptr(t.Len()*elementSize(t.DType())), owner}
}

func (e extent) overlaps(other extent) bool { return max(e.start, other.start) < min(e.end, other.end) }

// FindOverlap looks for one of w.Results that shares memory with another tensor, which it numbers
// through w.Args and on through w.Results. Arguments may overlap each other.
func (w *Workspace) FindOverlap() (result, other int, found bool) {
	w.extents = w.extents[:0]
	for i, arg := range w.Args {
		w.extents = append(w.extents, extentOf(arg.(*tensor.Tensor), i))
	}
	for i, t := range w.Results {
		if t != nil {
			w.extents = append(w.extents, extentOf(t, len(w.Args)+i))
		}
	}
	slices.SortFunc(w.extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	var furthest extent
	for _, e := range w.extents {
		if last := max(e.owner, furthest.owner); last >= len(w.Args) && e.overlaps(furthest) {
			return last - len(w.Args), min(e.owner, furthest.owner), true
		}
		if e.end > furthest.end {
			furthest = e
		}
	}
	return 0, 0, false
}

func stringsOf(t *tensor.Tensor) []string {
	if t.DType() != tensor.String {
		return nil
	}
	values, _ := tensor.Values[string](t)
	return values
}

func elementSize(dtype tensor.DType) int {
	if dtype == tensor.String {
		return int(unsafe.Sizeof(""))
	}
	return dtype.Size()
}

// sizeOf returns the bytes that a value holds.
func sizeOf(d ops.Datum) int64 {
	switch d := d.(type) {
	case *tensor.Tensor:
		size := sizeOfShape(d.DType(), d.Shape())
		for _, s := range stringsOf(d) {
			size += int64(len(s))
		}
		return size
	case interface{ ByteSize() int64 }:
		return d.ByteSize()
	}
	return 0
}

// sizeOfShape returns the bytes of a new tensor, or the largest int64 if they are more.
func sizeOfShape(dtype tensor.DType, shape []int) int64 {
	size := uint64(elementSize(dtype))
	for _, n := range shape {
		high, low := bits.Mul64(size, uint64(max(n, 0)))
		if size = min(low, math.MaxInt64); high != 0 {
			size = math.MaxInt64
		}
	}
	return int64(size)
}
