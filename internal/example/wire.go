package example

import "google.golang.org/protobuf/encoding/protowire"

// A reader steps through the fields of a protocol buffer. It works on strings, as requests arrive
// in them, so that a feature's bytes are never copied.
type reader struct {
	rest    string
	damaged bool

	// The current field.
	tag     uint64
	integer uint64 // Its value, if it is a varint.
	payload string // Its bytes, if it is not.
}

// delimited returns the tag of a field that holds a message, a string or packed numbers.
func delimited(number uint64) uint64 { return number<<3 | uint64(protowire.BytesType) }

func (r *reader) number() uint64 { return r.tag >> 3 }

func (r *reader) wireType() protowire.Type { return protowire.Type(r.tag & 7) }

// next moves to the next field. It returns false at the end, and at damage.
func (r *reader) next() bool {
	// Nearly every field of an Example is delimited, with a tag and a length of one byte each.
	if s := r.rest; len(s) >= 2 && s[0]&0x87 == byte(protowire.BytesType) && s[0] >= 8 && s[1] < 0x80 && int(s[1]) <= len(s)-2 {
		end := 2 + int(s[1])
		r.tag, r.payload, r.rest = uint64(s[0]), s[2:end], s[end:]
		return true
	}
	if r.rest == "" {
		return false
	}
	switch r.tag = r.varint(); {
	case r.number() == 0:
		r.fail()
	case r.wireType() == protowire.VarintType:
		r.integer = r.varint()
	case r.wireType() == protowire.BytesType:
		r.take(r.varint())
	case r.wireType() == protowire.Fixed32Type:
		r.take(4)
	case r.wireType() == protowire.Fixed64Type:
		r.take(8)
	default:
		r.fail()
	}
	return !r.damaged
}

func (r *reader) varint() (value uint64) {
	const longest = 10
	for i := range min(len(r.rest), longest) {
		value |= uint64(r.rest[i]&0x7f) << (7 * i)
		if r.rest[i] < 0x80 {
			r.rest = r.rest[i+1:]
			return value
		}
	}
	r.fail()
	return 0
}

func (r *reader) take(size uint64) {
	if size > uint64(len(r.rest)) {
		r.fail()
		return
	}
	r.payload, r.rest = r.rest[:size], r.rest[size:]
}

func (r *reader) fail() { r.rest, r.damaged = "", true }
