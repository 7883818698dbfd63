package exec

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// An extent is the memory of a tensor's elements.
type extent struct{ start, end uintptr }

func extentOf(t *tensor.Tensor) extent {
	if t.DType() == tensor.String {
		return extentOfSlice(stringsOf(t))
	}
	return extentOfSlice(t.Bytes())
}

func extentOfSlice[T any](elements []T) extent {
	start := uintptr(unsafe.Pointer(unsafe.SliceData(elements)))
	return extent{start, start + uintptr(len(elements))*unsafe.Sizeof(elements[0])}
}

func (e extent) overlaps(other extent) bool { return max(e.start, other.start) < min(e.end, other.end) }

// FindOverlap looks for one of w.Results that shares memory with another tensor, which it numbers
// through w.Args and on through w.Results. Arguments may overlap each other.
func (w *Workspace) FindOverlap() (result, other int, found bool) {
	w.extents = w.extents[:0]
	for _, arg := range w.Args {
		w.extents = append(w.extents, extentOf(arg.(*tensor.Tensor)))
	}
	for i, t := range w.Results {
		var own extent
		if t != nil {
			own = extentOf(t)
		}
		if other := slices.IndexFunc(w.extents, own.overlaps); other >= 0 {
			return i, other, true
		}
		w.extents = append(w.extents, own)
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

// sizeOf returns the bytes that a value holds.
func sizeOf(d ops.Datum) int64 {
	switch d := d.(type) {
	case *tensor.Tensor:
		return sizeOfShape(d.DType(), d.Shape()) + ops.TextBytes(d)
	case interface{ ByteSize() int64 }:
		return d.ByteSize()
	}
	return 0
}

// sizeOfShape returns the bytes of a new tensor, or the largest int64 if they are more.
func sizeOfShape(dtype tensor.DType, shape []int) int64 {
	size := uint64(ir.ElementSize(dtype))
	for _, n := range shape {
		high, low := bits.Mul64(size, uint64(max(n, 0)))
		if size = min(low, math.MaxInt64); high != 0 {
			size = math.MaxInt64
		}
	}
	return int64(size)
}
