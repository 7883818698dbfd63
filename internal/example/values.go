package example

import (
	"encoding/binary"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry/tensor"
)

// A repeated describes a repeated field, which may be packed, or not, or both in turn.
type repeated struct {
	number uint64
	wire   protowire.Type // Of one value.
}

// fixedSize returns the bytes of one value, or 0 if that varies.
func (f repeated) fixedSize() int {
	switch f.wire {
	case protowire.Fixed32Type:
		return 4
	case protowire.Fixed64Type:
		return 8
	}
	return 0
}

// count returns how many values a message has in the field, and false if it is damaged.
func (f repeated) count(message string) (count int, ok bool) {
	r := reader{rest: message}
	for r.next() {
		switch size := f.fixedSize(); {
		case r.number() != f.number:
		case r.wireType() == f.wire:
			count++
		case r.wireType() != protowire.BytesType || size > 0 && len(r.payload)%size != 0:
			return 0, false
		case size > 0:
			count += len(r.payload) / size
		default:
			packed := reader{rest: r.payload}
			for ; packed.rest != ""; count++ {
				packed.varint()
			}
			if packed.damaged {
				return 0, false
			}
		}
	}
	return count, !r.damaged
}

// decode writes the values that count has passed over the elements of a tensor, from a position on.
func (f repeated) decode(message string, into *tensor.Tensor, position int) {
	if f.wire == protowire.BytesType {
		elements, _ := tensor.Values[string](into)
		f.decodeStrings(message, elements[position:])
	} else {
		size := into.DType().Size()
		f.decodeNumbers(message, into.Bytes()[position*size:], size)
	}
}

func (f repeated) decodeStrings(message string, into []string) {
	for r := (reader{rest: message}); r.next(); {
		if r.number() == f.number {
			into[0], into = r.payload, into[1:]
		}
	}
}

func (f repeated) decodeNumbers(message string, into []byte, size int) {
	for r := (reader{rest: message}); r.next(); {
		switch {
		case r.number() != f.number:
		case f.wire != protowire.VarintType:
			into = into[copy(into, r.payload):]
		case r.wireType() == protowire.VarintType:
			into = putInteger(into, r.integer, size)
		default:
			for packed := (reader{rest: r.payload}); packed.rest != ""; {
				into = putInteger(into, packed.varint(), size)
			}
		}
	}
}

// putInteger writes the low bytes of n, and returns the memory after them.
func putInteger(into []byte, n uint64, size int) []byte {
	if size == 8 {
		binary.LittleEndian.PutUint64(into, n)
		return into[8:]
	}
	for i := range size {
		into[i] = byte(n >> (8 * i))
	}
	return into[size:]
}
