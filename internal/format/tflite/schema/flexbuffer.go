package schema

import (
	"bytes"
	"math"

	"github.com/skerry-ml/skerry/internal/ir"
)

// The types of a FlexBuffer value that custom options use.
const (
	flexInt, flexUint, flexFloat, flexKey, flexString = 1, 2, 3, 4, 5
	flexMap, flexVector                               = 9, 10
	flexTypedVectors                                  = 10 // Plus the elements' type, up to flexString.
	flexBlob, flexBool                                = 25, 26
)

// DecodeFlexMap reads options in FlexBuffers form: a map of bools, ints, float64s, strings and
// vectors of one of the last three. It leaves out entries of any other type.
func DecodeFlexMap(data []byte) (ir.Attrs, error) {
	options := ir.Attrs{}
	if len(data) == 0 {
		return options, nil
	}
	root := flexRoot(data)
	if root.kind != flexMap {
		root.fail("they are not a map")
	}
	at := root.target()
	keys := flexValue{root.reader, at - 3*root.width, root.width, flexTypedVectors + flexKey, root.unsigned(at-2*root.width, root.width)}
	names := keys.elements()
	for i, value := range root.elements() {
		if decoded := value.decode(); decoded != nil && i < len(names) {
			options[names[i].text()] = decoded
		}
	}
	return options, root.err
}

// DecodeFlexStrings reads options that are a FlexBuffer vector of strings.
func DecodeFlexStrings(data []byte) ([]string, error) {
	root := flexRoot(data)
	texts, _ := root.decode().([]string)
	return texts, root.err
}

// A flexValue lies in size bytes at a position, or is pointed to from there and has parts of width bytes.
type flexValue struct {
	*reader
	at, size    int64
	kind, width int64
}

func flexRoot(data []byte) flexValue {
	r, end := newReader(data), int64(len(data))
	size := r.unsigned(end-1, 1)
	return r.flexValue(end-2-size, size, end-2)
}

// flexValue returns the value whose type and width are packed in the byte at typeAt.
func (r *reader) flexValue(at, size, typeAt int64) flexValue {
	packed := r.unsigned(typeAt, 1)
	if size < 1 || size > 8 {
		r.fail("they hold a value of %d bytes", size)
		size = 1
	}
	return flexValue{r, at, size, packed >> 2, 1 << (packed & 3)}
}

func (v flexValue) target() int64 { return v.at - v.unsigned(v.at, v.size) }
func (v flexValue) count() int64  { return v.unsigned(v.target()-v.width, v.width) }

func (v flexValue) elements() (elements []flexValue) {
	at, count := v.target(), v.count()
	if v.span(at, count) == nil || !v.spend(count) || !v.admit(count) {
		return nil
	}
	for i := range count {
		if v.kind > flexVector {
			elements = append(elements, flexValue{v.reader, at + i*v.width, v.width, v.kind - flexTypedVectors, 1})
		} else {
			elements = append(elements, v.flexValue(at+i*v.width, v.width, at+count*v.width+i))
		}
	}
	return elements
}

func (v flexValue) text() string {
	text := v.span(v.target(), int64(len(v.data))-v.target())
	if v.kind == flexKey {
		text, _, _ = bytes.Cut(text, []byte{0})
	} else {
		text = v.span(v.target(), v.count())
	}
	if !v.spend(int64(len(text))) {
		return ""
	}
	return string(text)
}

func (v flexValue) scalar() any {
	switch v.kind {
	case flexBool:
		return v.unsigned(v.at, v.size) != 0
	case flexInt:
		return int(v.signed(v.at, v.size))
	case flexUint:
		return int(v.unsigned(v.at, v.size))
	case flexFloat:
		if v.size == 4 {
			return float64(math.Float32frombits(uint32(v.unsigned(v.at, 4))))
		}
		return math.Float64frombits(uint64(v.unsigned(v.at, v.size)))
	case flexKey, flexString, flexBlob:
		return v.text()
	}
	return nil
}

func (v flexValue) decode() any {
	if v.kind < flexVector || v.kind > flexTypedVectors+flexString {
		return v.scalar()
	}
	var ints []int
	var floats []float64
	var texts []string
	for _, element := range v.elements() {
		switch value := element.scalar().(type) {
		case int:
			ints, floats = append(ints, value), append(floats, float64(value))
		case float64:
			floats = append(floats, value)
		case string:
			texts = append(texts, value)
		}
	}
	switch {
	case texts != nil:
		return texts
	case len(floats) > len(ints):
		return floats
	}
	return ints
}
