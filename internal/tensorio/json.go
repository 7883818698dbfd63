package tensorio

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/tensor"
)

const maxJSONRank = 64

// ParseJSON reads a value, or lists nested to any rank, as a tensor of dtype. As in TensorFlow
// Serving, NaN and Infinity are numbers and {"b64": "..."} is a string; encoding/json knows neither.
func ParseJSON(text string, dtype tensor.DType) (*tensor.Tensor, error) {
	p := &parser{text: text}
	t, err := p.tensor(dtype)
	if err != nil {
		return nil, err
	}
	return t, p.end()
}

// ParseJSONObject reads an object of tensors, and asks dtypeOf about each key.
func ParseJSONObject(text string, dtypeOf func(key string) (tensor.DType, error)) (map[string]*tensor.Tensor, error) {
	p := &parser{text: text}
	if !p.accept('{') {
		return nil, p.expected("an object with a key for each input")
	}
	tensors := map[string]*tensor.Tensor{}
	err := p.items('}', func() error {
		key, err := p.key()
		if err != nil {
			return err
		}
		if tensors[key] != nil {
			return p.errorf("the key %q is given twice", key)
		}
		dtype, err := dtypeOf(key)
		if err == nil {
			tensors[key], err = p.tensor(dtype)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return tensors, p.end()
}

// AppendJSONObject writes what ParseJSONObject reads. A string that is not UTF-8 becomes {"b64": "..."}.
func AppendJSONObject(text []byte, tensors map[string]*tensor.Tensor) ([]byte, error) {
	text = append(text, '{')
	for i, key := range slices.Sorted(maps.Keys(tensors)) {
		if i > 0 {
			text = append(text, ',')
		}
		t := tensors[key]
		if t.DType().IsComplex() {
			return nil, fault.Unsupported("JSON cannot hold %q, which is %v; use a .npz file", key, t.DType())
		}
		if emptyLists(t.Shape()) > maxEmptyLists {
			return nil, fault.Limit("%q has the shape %v, which in JSON is over %d empty lists; use a .npz file", key, t.Shape(), maxEmptyLists)
		}
		text = append(appendString(text, strings.ToValidUTF8(key, "\ufffd")), ':')
		text = appendBlock(text, t, t.Shape(), 0, t.Len())
	}
	return append(text, '}'), nil
}

// maxEmptyLists bounds the text of an empty tensor, whose sizes no limit on memory has bounded.
const maxEmptyLists = 1 << 24

func emptyLists(shape []int) float64 {
	lists := 1.0
	for _, size := range shape {
		if size == 0 {
			return lists
		}
		lists *= float64(size)
	}
	return 0
}

// appendBlock writes the count elements from start, which have this shape.
func appendBlock(text []byte, t *tensor.Tensor, shape []int, start, count int) []byte {
	if len(shape) == 0 {
		return codecs[t.DType()].print(text, t, start)
	}
	text = append(text, '[')
	for i := range shape[0] {
		if i > 0 {
			text = append(text, ',')
		}
		stride := count / shape[0]
		text = appendBlock(text, t, shape[1:], start+i*stride, stride)
	}
	return append(text, ']')
}

type parser struct {
	text   string
	offset int
}

// A word is an element, with the offset at which it stands.
type word struct {
	text   string
	offset int
}

// nest gathers the elements and the shape of one tensor.
type nest struct {
	strings bool
	words   []word
	shape   []int // A size is -1 until the first list at that depth ends.
}

func (p *parser) tensor(dtype tensor.DType) (*tensor.Tensor, error) {
	codec, ok := codecs[dtype]
	if !ok {
		return nil, fault.Unsupported("JSON cannot hold %v; use a .npy file", dtype)
	}
	n := &nest{strings: dtype == tensor.String}
	if err := p.value(n, 0); err != nil {
		return nil, err
	}
	t := tensor.Zeros(dtype, n.shape...)
	for i, word := range n.words {
		if err := codec.parse(t, i, word.text); err != nil {
			p.offset = word.offset
			return nil, p.errorf("expected %v, but %.40q %v", dtype, word.text, err)
		}
	}
	return t, t.Err()
}

func (p *parser) value(n *nest, depth int) error {
	if p.peek() == '[' {
		return p.list(n, depth)
	}
	if depth != len(n.shape) {
		return p.expected("a list, like the others at this depth")
	}
	element := word{offset: p.offset}
	var err error
	if n.strings {
		element.text, err = p.bytes()
	} else {
		element.text, err = p.bare()
	}
	n.words = append(n.words, element)
	return err
}

func (p *parser) list(n *nest, depth int) error {
	start := p.offset
	if depth == len(n.shape) {
		if len(n.words) > 0 {
			return p.expected("a single value, like the others at this depth")
		}
		if depth == maxJSONRank {
			return fault.Limit("lists may be nested at most %d deep", maxJSONRank)
		}
		n.shape = append(n.shape, -1)
	}
	p.offset++
	size := 0
	if err := p.items(']', func() error { size++; return p.value(n, depth+1) }); err != nil {
		return err
	}
	if n.shape[depth] >= 0 && n.shape[depth] != size {
		p.offset = start
		return p.errorf("this list has %d items, but the first at its depth has %d; a tensor cannot be ragged", size, n.shape[depth])
	}
	n.shape[depth] = size
	return nil
}

// items reads what commas separate, up to and including the closing bracket.
func (p *parser) items(closing byte, item func() error) error {
	for !p.accept(closing) {
		if err := item(); err != nil {
			return err
		}
		if !p.accept(',') && p.peek() != closing {
			return p.expected(fmt.Sprintf("a comma or %q", closing))
		}
	}
	return nil
}

// bare reads a number, true or false.
func (p *parser) bare() (string, error) {
	rest := p.text[p.offset:]
	length := strings.IndexAny(rest, `,[]{}":`+space)
	if length < 0 {
		length = len(rest)
	}
	if length == 0 {
		return "", p.expected("a value without quotes, or a list")
	}
	p.offset += length
	return rest[:length], nil
}

// bytes reads a string in either spelling.
func (p *parser) bytes() (string, error) {
	if !p.accept('{') {
		return p.quoted()
	}
	if key, err := p.key(); err != nil || key != "b64" {
		return "", p.errorf(`the only object that can stand for a string is {"b64": "..."}`)
	}
	encoded, err := p.quoted()
	if err != nil {
		return "", err
	}
	decoded, err := base64.RawStdEncoding.DecodeString(strings.NewReplacer("-", "+", "_", "/", "=", "").Replace(encoded))
	if err != nil {
		return "", p.errorf("%v", err)
	}
	if !p.accept('}') {
		return "", p.expected("'}'")
	}
	return string(decoded), nil
}

func (p *parser) key() (string, error) {
	key, err := p.quoted()
	if err == nil && !p.accept(':') {
		err = p.expected("a colon")
	}
	return key, err
}

func (p *parser) quoted() (string, error) {
	if p.peek() != '"' {
		return "", p.expected(`a string in double quotes, as in "text"`)
	}
	end := p.offset + 1
	for ; end < len(p.text) && p.text[end] != '"'; end++ {
		if p.text[end] == '\\' {
			end++
		}
	}
	literal := p.text[p.offset:min(end+1, len(p.text))]
	if !utf8.ValidString(literal) { // Unmarshal would quietly replace the bytes.
		return "", p.errorf(`this string is not UTF-8; save the text as UTF-8, or give bytes as {"b64": "..."}`)
	}
	var s string
	if err := json.Unmarshal([]byte(literal), &s); err != nil {
		return "", p.errorf("%v", err)
	}
	p.offset += len(literal)
	return s, nil
}

const space = " \t\r\n"

// peek skips space and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; p.offset < len(p.text); p.offset++ {
		if c := p.text[p.offset]; strings.IndexByte(space, c) < 0 {
			return c
		}
	}
	return 0
}

func (p *parser) accept(c byte) bool {
	found := p.peek() == c
	if found {
		p.offset++
	}
	return found
}

func (p *parser) end() error {
	if p.peek(); p.offset < len(p.text) {
		return p.expected("the end (put several values in a list, as in [1, 2])")
	}
	return nil
}

func (p *parser) expected(what string) error {
	if p.offset == len(p.text) {
		return p.errorf("expected %s, but the text ends", what)
	}
	return p.errorf("expected %s, but found %.20q", what, p.text[p.offset:])
}

func (p *parser) errorf(format string, args ...any) error {
	before := p.text[:p.offset]
	line, column := strings.Count(before, "\n")+1, utf8.RuneCountInString(before[strings.LastIndexByte(before, '\n')+1:])+1
	return fault.Invalid("JSON line %d, column %d: %s", line, column, fmt.Sprintf(format, args...))
}
