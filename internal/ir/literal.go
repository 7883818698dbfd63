package ir

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/tensor"
)

const (
	// literalAttr is the attribute that an op may write bare, as in const int32[2](1, 2).
	literalAttr = "value"
	// maxSpelled is the most elements of a tensor that are printed as numbers.
	maxSpelled = 64
)

// A notation writes and reads the elements of one dtype.
type notation struct {
	write func(t *tensor.Tensor) string
	read  func(l *lexer) *tensor.Tensor
}

var notations = map[tensor.DType]notation{
	tensor.Bool:    notate(strconv.FormatBool, (*lexer).boolean),
	tensor.Int8:    signedNotation[int8](8),
	tensor.Int16:   signedNotation[int16](16),
	tensor.Int32:   signedNotation[int32](32),
	tensor.Int64:   signedNotation[int64](64),
	tensor.Uint8:   unsignedNotation[uint8](8),
	tensor.Uint16:  unsignedNotation[uint16](16),
	tensor.Uint32:  unsignedNotation[uint32](32),
	tensor.Uint64:  unsignedNotation[uint64](64),
	tensor.Float32: notate(plain[float32], func(l *lexer) float32 { return float32(l.float(32)) }),
	tensor.Float64: notate(plain[float64], func(l *lexer) float64 { return l.float(64) }),
	tensor.String:  notate(strconv.Quote, (*lexer).quoted),

	tensor.Float16:    halfNotation(tensor.F16.Float32, tensor.ToF16),
	tensor.BFloat16:   halfNotation(tensor.BF16.Float32, tensor.ToBF16),
	tensor.Complex64:  notate(func(c complex64) string { return pair(real(c), imag(c)) }, readComplex[complex64](32)),
	tensor.Complex128: notate(func(c complex128) string { return pair(real(c), imag(c)) }, readComplex[complex128](64)),
}

func notate[T tensor.Element](write func(T) string, read func(*lexer) T) notation {
	return notation{
		write: func(t *tensor.Tensor) string {
			values, _ := tensor.Values[T](t)
			return "(" + join(values, ", ", write) + ")"
		},
		read: func(l *lexer) *tensor.Tensor {
			var values []T
			l.bracketed("(", ")", func() { values = append(values, read(l)) })
			return tensor.Of(values)
		},
	}
}

func plain[T any](value T) string { return fmt.Sprint(value) }

func pair[T any](first, second T) string { return fmt.Sprintf("(%v, %v)", first, second) }

func signedNotation[T int8 | int16 | int32 | int64](bits int) notation {
	return notate(plain[T], func(l *lexer) T { return T(l.signed(bits)) })
}

func unsignedNotation[T uint8 | uint16 | uint32 | uint64](bits int) notation {
	return notate(plain[T], func(l *lexer) T { return T(l.unsigned(bits)) })
}

func halfNotation[T tensor.F16 | tensor.BF16](widen func(T) float32, narrow func(float32) T) notation {
	return notate(func(h T) string { return plain(widen(h)) }, func(l *lexer) T { return narrow(float32(l.float(32))) })
}

func readComplex[T complex64 | complex128](partBits int) func(*lexer) T {
	return func(l *lexer) T {
		l.expect("(")
		re := l.float(partBits)
		l.expect(",")
		im := l.float(partBits)
		l.expect(")")
		return T(complex(re, im))
	}
}

func (l *lexer) boolean() bool {
	if l.text != "true" && l.text != "false" {
		l.expected("true or false")
	}
	return l.next() == "true"
}

func (p *printer) tensor(c *Constant) string {
	count, _ := c.Type.Count().Int()
	if count > maxSpelled && !p.AllConstants {
		return c.Type.String() + "(...)"
	}
	var elements string
	c.Borrow(func(t *tensor.Tensor) {
		if count <= maxSpelled || t.DType() == tensor.String {
			elements = notations[t.DType()].write(t)
		} else {
			elements = ` base64 "` + base64.StdEncoding.EncodeToString(t.Bytes()) + `"`
		}
	})
	return c.Type.String() + elements
}

// tensor reads the elements that follow a tensor's type.
func (p *parser) tensor(t Type) *Constant {
	var flat *tensor.Tensor
	switch {
	case !t.IsStatic() || t.DType == 0:
		p.fail("a tensor needs a dtype and a number for each size, unlike %v", t)
	case p.accept("base64"):
		flat = p.encodedElements(t.DType)
	case p.kind == '(' && strings.HasPrefix(p.rest(), "..."):
		p.fail("this tensor was left out when the text was printed: print it again with all constants")
	default:
		flat = notations[t.DType].read(&p.lexer)
	}
	if p.err != nil {
		return &Constant{Type: t}
	}
	shaped := flat.Reshape(t.Shape()...)
	if err := shaped.Err(); err != nil {
		p.fail("%v", err)
	}
	return NewConstant(shaped)
}

func (p *parser) encodedElements(dtype tensor.DType) *tensor.Tensor {
	data, err := base64.StdEncoding.DecodeString(p.quoted())
	if err != nil {
		p.fail("%v", err)
	}
	if dtype == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		p.fail("a bool is the byte 0 or 1")
	}
	return tensor.FromBytes(dtype, data, len(data)/max(dtype.Size(), 1)).Clone() // The clone is aligned.
}
