package tensor

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	printAllUpTo = 1000 // A larger tensor shows only the ends of its axes.
	printedEnd   = 3
	printedBytes = 200 // Of one string.
)

// String returns t's dtype, shape and elements on one line, as in "float32[2,2] [[1 2] [3 4]]".
// It shortens a tensor of over 1000 elements, and a string of over 200 bytes.
func (t *Tensor) String() string {
	if err := t.Err(); err != nil {
		return "invalid tensor: " + err.Error()
	}
	p := printer{t: t, left: printAllUpTo}
	fmt.Fprintf(&p, "%v[%s] ", t.dtype, joinInts(t.shape, ","))
	if t.Len() == 0 {
		return p.String() + "[]"
	}
	p.block(t.shape, 0, t.Len())
	return p.String()
}

type printer struct {
	strings.Builder
	t    *Tensor
	left int // Elements that may still be printed: short axes alone can make a huge tensor.
}

// block prints the count elements from start, which have this shape.
func (p *printer) block(shape []int, start, count int) {
	if len(shape) == 0 {
		p.WriteString(p.t.element(start))
		p.left--
		return
	}
	size, stride := shape[0], count/shape[0]
	p.WriteByte('[')
	for i := 0; i < size; i++ {
		if i > 0 {
			p.WriteByte(' ')
		}
		if p.left == 0 {
			p.WriteString("...")
			break
		}
		if p.t.Len() > printAllUpTo && i == printedEnd && size > 2*printedEnd {
			p.WriteString("... ")
			i = size - printedEnd
		}
		p.block(shape[1:], start+i*stride, stride)
	}
	p.WriteByte(']')
}

func (t *Tensor) element(i int) string {
	if t.dtype != String {
		return fmt.Sprint(elementAt[t.dtype](t, i))
	}
	if s := t.strings[i]; len(s) > printedBytes {
		return fmt.Sprintf("%q...(%d bytes)", s[:printedBytes], len(s))
	}
	return strconv.Quote(t.strings[i])
}

var elementAt = [...]func(*Tensor, int) any{
	Bool: at[bool], Int8: at[int8], Int16: at[int16], Int32: at[int32], Int64: at[int64],
	Uint8: at[uint8], Uint16: at[uint16], Uint32: at[uint32], Uint64: at[uint64],
	Float16: at[F16], BFloat16: at[BF16], Float32: at[float32], Float64: at[float64],
	Complex64: at[complex64], Complex128: at[complex128],
}

func at[T Element](t *Tensor, i int) any {
	values, _ := Values[T](t)
	return values[i]
}

// String returns the number that h stands for.
func (h F16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', 5, 32) }

// String returns the number that h stands for.
func (h BF16) String() string { return strconv.FormatFloat(float64(h.Float32()), 'g', 4, 32) }

func joinInts(ints []int, separator string) string {
	texts := make([]string, len(ints))
	for i, n := range ints {
		texts[i] = strconv.Itoa(n)
	}
	return strings.Join(texts, separator)
}
