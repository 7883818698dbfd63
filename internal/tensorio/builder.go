package tensorio

import (
	"cmp"
	"errors"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	// askEvery is how many elements are read between questions to a scanner's Allow.
	askEvery = 1 << 10
	// stringSize is the bytes of a string in a tensor, besides its contents.
	stringSize = 16
)

// ErrTooDeep is the error for a tensor with too many axes.
var ErrTooDeep = fault.Limit("lists may be nested at most %d deep", limits.JSONRank)

var errNoWords = errors.New("JSON cannot hold")

// A Builder gathers one tensor, whose elements are converted as they are read.
type Builder struct {
	dtype  tensor.DType
	column column
	count  int
	shape  []int // A size is -1 until the first list at that depth ends.
}

// NewBuilder returns a builder with no rows.
func NewBuilder(dtype tensor.DType) (*Builder, error) {
	codec, ok := codecs[dtype]
	if !ok {
		return nil, fault.Unsupported("%w %v", errNoWords, dtype)
	}
	return &Builder{dtype: dtype, column: codec.newColumn(), shape: []int{0}}, nil
}

// Rows returns how many rows b has.
func (b *Builder) Rows() int { return b.shape[0] }

// Tensor returns the rows, stacked.
func (b *Builder) Tensor() *tensor.Tensor { return b.column.vector().Reshape(b.shape...) }

// Row reads one more row of b, which must have the shape of the others.
func (s *Scanner) Row(b *Builder) error {
	b.shape[0]++
	return s.value(b, 1)
}

// Tensor reads a value, or lists nested to any rank.
func (s *Scanner) Tensor(dtype tensor.DType) (*tensor.Tensor, error) {
	b, err := NewBuilder(dtype)
	if err != nil {
		return nil, err
	}
	b.shape = nil
	if err := s.value(b, 0); err != nil {
		return nil, err
	}
	t := b.Tensor()
	return t, t.Err()
}

func (s *Scanner) value(b *Builder, depth int) (err error) {
	if s.Peek() == '[' {
		return s.list(b, depth)
	}
	if depth != len(b.shape) {
		return s.Expected("a list, like the others at this depth")
	}
	start, word := s.offset, ""
	if b.dtype == tensor.String {
		word, err = s.Bytes()
	} else {
		word, err = s.Word()
	}
	if err != nil {
		return err
	}
	if err = b.column.add(word); err == nil && s.Strict {
		err = checkSpelling(word, b.dtype)
	}
	if err != nil {
		s.offset = start
		return s.Errorf("expected %v, but %.40q %v", b.dtype, word, err)
	}
	if b.count++; b.count%askEvery > 0 || s.Allow == nil {
		return nil
	}
	return s.Allow(askEvery * int64(cmp.Or(b.dtype.Size(), stringSize)))
}

var (
	errNotJSON = errors.New("is not spelled as JSON spells numbers")
	errPoint   = errors.New("is spelled as a float; leave out its point and exponent")
)

// checkSpelling refuses the numbers that strconv reads, and TensorFlow Serving does not.
func checkSpelling(word string, dtype tensor.DType) error {
	if dtype == tensor.String || dtype == tensor.Bool {
		return nil
	}
	switch digits := strings.TrimPrefix(word, "-"); {
	case dtype.IsInteger() && strings.ContainsAny(digits, ".eE"):
		return errPoint
	case digits == "NaN" || digits == "Infinity" || digits == "Inf":
		return nil
	case !isDigit(digits[0]) || !isDigit(digits[len(digits)-1]) || len(digits) > 1 && digits[0] == '0' && !strings.ContainsAny(digits[1:2], ".eE"):
		return errNotJSON
	}
	return nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (s *Scanner) list(b *Builder, depth int) error {
	start := s.offset
	if depth == len(b.shape) {
		if b.count > 0 {
			return s.Expected("a single value, like the others at this depth")
		}
		if depth == limits.JSONRank {
			return ErrTooDeep
		}
		b.shape = append(b.shape, -1)
	}
	size := 0
	if err := s.List(func() error { size++; return s.value(b, depth+1) }); err != nil {
		return err
	}
	if b.shape[depth] >= 0 && b.shape[depth] != size {
		s.offset = start
		return s.Errorf("this list has %d items, but the first at its depth has %d; a tensor cannot be ragged", size, b.shape[depth])
	}
	b.shape[depth] = size
	return nil
}
