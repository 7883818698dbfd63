package tensor

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
)

// ReadNPY reads an array in the format of numpy.save, in either byte order and either axis order.
// Byte strings (S) and Unicode strings (U) become String, and two-byte voids, which is how NumPy
// stores bfloat16, become BFloat16. Arrays of Python objects are refused.
//
// Memory grows with the bytes that r gives, whatever size the header claims.
func ReadNPY(r io.Reader) (*Tensor, error) { return readNPY(r, new(uint64(math.MaxUint64))) }

// readNPY takes from room what the array's strings need in memory besides their text.
func readNPY(r io.Reader, room *uint64) (*Tensor, error) {
	header, err := readNPYHeader(r)
	if err != nil {
		return nil, err
	}
	count, err := countOf(header.dtype, header.shape)
	if err != nil {
		return nil, err
	}
	if count > limits.TensorBytes/header.width {
		return nil, fault.Limit("shape %v is too large for a tensor", header.shape)
	}
	if header.dtype == String {
		size := uint64(count) * uint64(stringSize)
		if size > *room {
			return nil, errUnpacksTooFar
		}
		*room -= size
	}
	data, err := readAligned(r, count*header.width)
	if err != nil {
		return nil, err
	}
	if header.foreignOrder {
		swapBytes(data, header.wordSize())
	}
	if header.fortran {
		data = toRowMajor(data, header.shape, header.width)
	}
	switch header.dtype {
	case String:
		return Of(header.splitStrings(data)).Reshape(header.shape...), nil
	case Bool: // Go's bools must be 0 or 1.
		for i, b := range data {
			data[i] = min(b, 1)
		}
	}
	return FromBytes(header.dtype, data, header.shape...), nil
}

// WriteNPY writes t in the format of numpy.save. Strings become an S array, in which NumPy cannot
// tell trailing NUL bytes from padding.
func WriteNPY(w io.Writer, t *Tensor) error {
	if err := t.Err(); err != nil {
		return err
	}
	width := max(t.dtype.Size(), 1)
	for _, s := range t.strings {
		width = max(width, len(s))
	}
	out := bufio.NewWriter(w) // It keeps the first error for Flush.
	_, _ = out.Write(encodeNPYHeader(t.dtype, width, t.shape))
	_, _ = out.Write(t.data)
	padding := make([]byte, width)
	for _, s := range t.strings {
		_, _ = out.WriteString(s)
		_, _ = out.Write(padding[len(s):])
	}
	return out.Flush()
}

// readAligned reads size bytes into memory that suits any dtype, and never trusts size further than
// a few times what has arrived.
func readAligned(r io.Reader, size int) ([]byte, error) {
	var data []byte
	for len(data) < size {
		step := min(size-len(data), max(1<<20, 3*min(len(data), size/3)))
		grown := Zeros(Uint8, len(data)+step).data
		have := copy(grown, data)
		n, err := io.ReadFull(r, grown[have:])
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, fault.Invalid("the .npy data is cut short: it has %d of %d bytes; copy or save the file again", have+n, size)
		} else if err != nil {
			return nil, err
		}
		data = grown
	}
	return data, nil
}

func swapBytes(data []byte, wordSize int) {
	for word := range slices.Chunk(data, wordSize) {
		slices.Reverse(word)
	}
}

// toRowMajor reorders elements of width bytes whose first axis varies fastest.
func toRowMajor(data []byte, shape []int, width int) []byte {
	strides := make([]int, len(shape))
	for axis, stride := len(shape)-1, width; axis >= 0; axis-- {
		strides[axis], stride = stride, stride*shape[axis]
	}
	reordered := Zeros(Uint8, len(data)).data
	index, offset := make([]int, len(shape)), 0
	for element := range slices.Chunk(data, width) {
		copy(reordered[offset:], element)
		for axis, size := range shape {
			index[axis]++
			offset += strides[axis]
			if index[axis] < size {
				break
			}
			index[axis] = 0
			offset -= size * strides[axis]
		}
	}
	return reordered
}

func (h npyHeader) splitStrings(data []byte) []string {
	texts := make([]string, 0, len(data)/h.width)
	for element := range slices.Chunk(data, h.width) {
		if h.unicode {
			element = utf8FromUTF32(element)
		}
		texts = append(texts, string(bytes.TrimRight(element, "\x00")))
	}
	return texts
}

func utf8FromUTF32(data []byte) []byte {
	var text []byte
	for word := range slices.Chunk(data, 4) {
		text = utf8.AppendRune(text, rune(binary.NativeEndian.Uint32(word)))
	}
	return text
}
