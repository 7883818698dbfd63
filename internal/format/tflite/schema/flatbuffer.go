package schema

import (
	"encoding/binary"
	"fmt"
	"math"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/platform"
)

// A reader checks every offset before it follows it. The first fault sticks, and from then on
// everything reads as absent.
type reader struct {
	data []byte
	// Tables may share their vectors, so a small file could unfold without end. This is how many
	// more elements may be decoded.
	allowance int
	tables    int64 // How many have been decoded.
	err       error
}

func newReader(data []byte) *reader {
	return &reader{data: data, allowance: 4*min(len(data), limits.ExpandedBytes/16) + 1024}
}

func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// span returns the bytes from an offset on, or nil if they are not all in the file.
func (r *reader) span(at, size int64) []byte {
	if at < 0 || size < 0 || size > int64(len(r.data))-at {
		r.fail("it refers to %d bytes at offset %d, but has only %d", size, at, len(r.data))
	}
	if r.err != nil {
		return nil
	}
	return r.data[at : at+size : at+size]
}

// unsigned reads a little-endian number of up to 8 bytes.
func (r *reader) unsigned(at, size int64) int64 {
	var padded [8]byte
	copy(padded[:], r.span(at, size))
	return int64(binary.LittleEndian.Uint64(padded[:]))
}

func (r *reader) signed(at, size int64) int64 {
	unused := 64 - 8*size
	return r.unsigned(at, size) << unused >> unused
}

func (r *reader) spend(elements int64) bool {
	if elements > int64(r.allowance) {
		r.fail("its tables describe far more than a file of its size can hold")
	} else {
		r.allowance -= int(elements)
	}
	return r.err == nil
}

// A table is an object of the flatbuffer. An absent one has no fields.
type table struct {
	*reader
	at     int64
	vtable []byte // Where each slot's field lies within the table.
}

// tableAt returns the table that the offset at a position points to.
func (r *reader) tableAt(position int64) table {
	at := position + r.unsigned(position, 4)
	vtable := at - r.signed(at, 4)
	return table{r, at, r.span(vtable+4, r.unsigned(vtable, 2)-4)}
}

// field returns the position of a slot's field, or 0 if it is absent.
func (t table) field(slot int) int64 {
	if 2*slot+2 <= len(t.vtable) {
		if offset := binary.LittleEndian.Uint16(t.vtable[2*slot:]); offset != 0 {
			return t.at + int64(offset)
		}
	}
	return 0
}

// integer returns a signed field of that many bytes, or a fallback if it is absent.
func (t table) integer(slot int, size, fallback int64) int64 {
	if at := t.field(slot); at != 0 {
		return t.signed(at, size)
	}
	return fallback
}

func (t table) int8(slot int) int    { return int(t.integer(slot, 1, 0)) }
func (t table) int32(slot int) int   { return int(t.integer(slot, 4, 0)) }
func (t table) int64(slot int) int64 { return t.integer(slot, 8, 0) }
func (t table) bool(slot int) bool   { return t.int8(slot) != 0 }

func (t table) float32(slot int) float32 { return math.Float32frombits(uint32(t.int32(slot))) }

func (t table) table(slot int) table {
	if at := t.field(slot); at != 0 {
		return t.tableAt(at)
	}
	return table{reader: t.reader}
}

// extent returns where a vector's elements begin, and how many there are.
func (t table) extent(slot int, size int64) (at, count int64) {
	if at = t.field(slot); at == 0 {
		return 0, 0
	}
	at += t.unsigned(at, 4)
	count = t.unsigned(at, 4)
	if t.span(at+4, count*size) == nil {
		return 0, 0
	}
	return at + 4, count
}

// bytes returns a vector of bytes where it lies in the file.
func (t table) bytes(slot int) []byte { return t.span(t.extent(slot, 1)) }

func (t table) text(slot int) string {
	if at := t.field(slot); at != 0 {
		return t.textAt(at)
	}
	return ""
}

// textAt returns the string that the offset at a position points to.
func (r *reader) textAt(position int64) string {
	at := position + r.unsigned(position, 4)
	if text := r.span(at+4, r.unsigned(at, 4)); r.spend(int64(len(text))) {
		return string(text)
	}
	return ""
}

func vector[T any](t table, slot int, size int64, decode func(at int64) T) []T {
	at, count := t.extent(slot, size)
	if count == 0 || !t.spend(count) {
		return nil
	}
	elements := make([]T, count)
	for i := range elements {
		elements[i] = decode(at + int64(i)*size)
	}
	return elements
}

// integers returns a vector of Ts.
func integers[T uint8 | uint16 | int32 | int64](t table, slot int) []int {
	size := int64(unsafe.Sizeof(T(0)))
	return vector(t, slot, size, func(at int64) int { return platform.Int(int64(T(t.unsigned(at, size)))) })
}

func (t table) floats(slot int) []float32 {
	return vector(t, slot, 4, func(at int64) float32 { return math.Float32frombits(uint32(t.unsigned(at, 4))) })
}

// admit counts tables before memory is taken for them.
func (r *reader) admit(count int64) bool {
	if r.tables += count; r.tables > limits.Records && r.err == nil {
		r.err = fault.Limit("it has more than %d operators, tensors and other tables", limits.Records)
	}
	return r.err == nil
}

func tables[T any](t table, slot int, decode func(table) T) []T {
	if _, count := t.extent(slot, 4); !t.admit(count) {
		return nil
	}
	return vector(t, slot, 4, func(at int64) T { return decode(t.tableAt(at)) })
}
