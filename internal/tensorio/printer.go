package tensorio

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// A Style chooses among the ways to spell an element.
type Style struct {
	Points bool // A whole float ends in ".0", so that readers take it for one.
	Base64 bool // Every string is {"b64": "..."}, and not only those that are not UTF-8.
}

// A Printer appends a tensor, or a part of it, as JSON.
type Printer struct {
	shape   []int
	count   int
	element elementPrinter
}

// NewPrinter returns a printer of t, whose name is for errors.
func NewPrinter(name string, t *tensor.Tensor, style Style) (Printer, error) {
	if t.DType().IsComplex() {
		return Printer{}, fault.Unsupported("JSON cannot hold %q, which is %v", name, t.DType())
	}
	if emptyLists(t.Shape()) > limits.JSONEmptyLists {
		return Printer{}, fault.Limit("%q has the shape %v, which in JSON is over %d empty lists", name, t.Shape(), limits.JSONEmptyLists)
	}
	p := Printer{t.Shape(), t.Len(), codecs[t.DType()].printer(t)}
	switch {
	case style.Base64 && t.DType() == tensor.String:
		values, _ := tensor.Values[string](t)
		p.element = func(text []byte, i int) []byte { return appendBase64(text, values[i]) }
	case style.Points && t.DType().IsFloat():
		p.element = withPoint(p.element)
	}
	return p, nil
}

func withPoint(plain elementPrinter) elementPrinter {
	return func(text []byte, i int) []byte {
		start := len(text)
		if text = plain(text, i); !bytes.ContainsAny(text[start:], ".eNI") {
			text = append(text, ".0"...)
		}
		return text
	}
}

// emptyLists returns how many lists lie within an empty tensor, at any depth, and 0 for another tensor.
func emptyLists(shape []int) (all float64) {
	lists := 1.0
	for _, size := range shape {
		if size == 0 {
			return all
		}
		lists *= float64(size)
		all += lists
	}
	return 0
}

// Whole appends the tensor as nested lists.
func (p Printer) Whole(text []byte) []byte { return p.block(text, p.shape, 0, p.count) }

// Row appends one item of the first axis.
func (p Printer) Row(text []byte, i int) []byte {
	width := p.count / p.shape[0]
	return p.block(text, p.shape[1:], i*width, width)
}

// block appends the count elements from start, which have this shape.
func (p Printer) block(text []byte, shape []int, start, count int) []byte {
	if len(shape) == 0 {
		return p.element(text, start)
	}
	stride := count / max(shape[0], 1)
	return AppendList(text, shape[0], func(text []byte, i int) []byte { return p.block(text, shape[1:], start+i*stride, stride) })
}

// AppendList appends a list of count items.
func AppendList(text []byte, count int, item func(text []byte, i int) []byte) []byte {
	text = append(text, '[')
	for i := range count {
		if i > 0 {
			text = append(text, ',')
		}
		text = item(text, i)
	}
	return append(text, ']')
}

// AppendKey appends an object's key, and its colon.
func AppendKey(text []byte, key string) []byte {
	return append(AppendString(text, strings.ToValidUTF8(key, "\ufffd")), ':')
}

// AppendString appends s in quotes, or as {"b64": "..."} if it is not UTF-8.
func AppendString(text []byte, s string) []byte {
	if !utf8.ValidString(s) {
		return appendBase64(text, s)
	}
	quoted, _ := json.Marshal(s) // A string always marshals.
	return append(text, quoted...)
}

func appendBase64(text []byte, s string) []byte {
	return append(base64.StdEncoding.AppendEncode(append(text, `{"b64":"`...), []byte(s)), `"}`...)
}
