// Package packed turns the rows of a tensor of any dtype into bytes and back. That is how tables
// and ragged variants keep elements with no pointers. Numbers are their bytes in memory, and each
// string of a row but the last follows its length.
package packed

import (
	"encoding/binary"
	"unsafe"

	"github.com/skerry-ml/skerry/tensor"
)

// Rows is a tensor seen as rows of one width.
type Rows struct {
	width   int
	data    []byte
	size    int // Of a row of numbers.
	strings []string
	scratch []byte
}

// RowsOf returns the rows of t, which have width elements each.
func RowsOf(t *tensor.Tensor, width int) *Rows {
	r := &Rows{width: width, data: t.Bytes(), size: width * t.DType().Size()}
	if t.DType() == tensor.String {
		r.strings, _ = tensor.Values[string](t)
	}
	return r
}

// Bytes returns about how many all the packed rows take.
func (r *Rows) Bytes() int {
	size := len(r.data)
	for _, s := range r.strings {
		size += len(s)
	}
	return size
}

// Pack returns a row, which shares the tensor's memory and lasts only until the next call.
func (r *Rows) Pack(row int) string {
	switch {
	case r.width == 0:
		return ""
	case r.size > 0:
		return unsafe.String(&r.data[row*r.size], r.size)
	case r.width == 1:
		return r.strings[row]
	}
	r.scratch = r.scratch[:0]
	for i, s := range r.strings[row*r.width:][:r.width] {
		if i < r.width-1 {
			r.scratch = AppendCount(r.scratch, len(s))
		}
		r.scratch = append(r.scratch, s...)
	}
	return unsafe.String(&r.scratch[0], len(r.scratch))
}

// Unpack sets a row, whose strings then share packed's memory. It reports whether packed is such a row.
func (r *Rows) Unpack(row int, packed string) bool {
	if r.size > 0 || r.width == 0 {
		copy(r.data[row*r.size:][:r.size], packed)
		return len(packed) == r.size
	}
	elements := r.strings[row*r.width:][:r.width]
	for i := range r.width - 1 {
		length, rest, ok := CutCount(packed)
		if !ok || length > len(rest) {
			return false
		}
		elements[i], packed = rest[:length], rest[length:]
	}
	elements[r.width-1] = packed
	return true
}

// AppendCount appends a number that is not negative.
func AppendCount(buffer []byte, n int) []byte { return binary.AppendUvarint(buffer, uint64(n)) }

// CutCount reads such a number from the start of s.
func CutCount(s string) (n int, rest string, ok bool) {
	value, size := binary.Uvarint([]byte(s[:min(len(s), binary.MaxVarintLen64)]))
	return int(value), s[max(size, 0):], size > 0 && int(value) >= 0
}
