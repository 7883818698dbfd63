package text

import (
	"fmt"
	"strconv"
	"strings"
)

// Summary writes an array as tf.print does, with at most edge entries from each end of an axis.
// The function element writes the one at a row-major position.
func Summary(shape []int, edge int, element func(position int) string) string {
	s := summary{shape: shape, edge: edge, element: element}
	s.write(0, 0)
	return s.String()
}

type summary struct {
	strings.Builder
	shape   []int
	edge    int
	element func(int) string
}

// write adds the part of the array that has an index among all those that begin at an axis.
func (s *summary) write(axis, index int) {
	if axis == len(s.shape) {
		s.WriteString(s.element(index))
		return
	}
	size := s.shape[axis]
	s.WriteByte('[')
	for i := 0; i < size; i++ {
		elided := i == s.edge && size-s.edge > s.edge
		if i > 0 || elided {
			s.WriteString(s.gap(axis))
		}
		if elided {
			s.WriteString("...")
			i = size - s.edge - 1
		} else {
			s.write(axis+1, index*size+i)
		}
	}
	s.WriteByte(']')
}

// gap returns what stands between two entries of an axis.
func (s *summary) gap(axis int) string {
	if inner := len(s.shape) - 1 - axis; inner > 0 {
		return strings.Repeat("\n", inner) + strings.Repeat(" ", axis+1)
	}
	return " "
}

// RoundTrip writes a float of 32 or 64 bits with the digits that its type always keeps, or with
// all that it can need if those do not give it back.
func RoundTrip(x float64, bits int) string {
	few, all := Format{Precision: 6, Notation: 'g'}, Format{Precision: 9, Notation: 'g'}
	if bits == 64 {
		few.Precision, all.Precision = 15, 17
	}
	short := few.Float(x)
	if back, _ := strconv.ParseFloat(short, bits); back == x {
		return short
	}
	return all.Float(x)
}

var escapes = map[byte]string{'\n': `\n`, '\r': `\r`, '\t': `\t`, '"': `\"`, '\'': `\'`, '\\': `\\`}

// Quote writes s as a literal of C, and leaves the bytes beyond ASCII as they are.
func Quote(s string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(s) {
		switch escape, ok := escapes[c]; {
		case ok:
			quoted = append(quoted, escape...)
		case c < ' ' || c == 0x7f:
			quoted = fmt.Appendf(quoted, `\%03o`, c)
		default:
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}
