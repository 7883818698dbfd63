package ir

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// Kind tells tensors from the other things that a value can be.
type Kind uint8

// The kinds of value.
const (
	Tensor   Kind = iota
	List          // A sequence of tensors.
	Resource      // A handle to a variable or a table.
)

// A Type describes a tensor, the elements of a list, or the contents of a resource. The last two
// may have no DType yet. Types are values: never change Dims in place.
type Type struct {
	Kind     Kind
	DType    tensor.DType
	Unranked bool
	Dims     []Dim
	Quant    *Quantization
}

// Quantization maps a stored integer q to the real number scale × (q − zero point). With more
// than one scale, they run along Axis.
type Quantization struct {
	Scales     []float32
	ZeroPoints []int
	Axis       int
}

// Shaped returns the tensor type with these dims; none makes a scalar.
func Shaped(dtype tensor.DType, dims ...Dim) Type { return Type{DType: dtype, Dims: dims} }

// Static returns the tensor type with this shape.
func Static(dtype tensor.DType, shape ...int) Type { return Shaped(dtype, Sizes(shape...)...) }

// OfRank returns the tensor type with this many unknown sizes.
func OfRank(dtype tensor.DType, rank int) Type {
	return Shaped(dtype, slices.Repeat([]Dim{Unknown}, rank)...)
}

// Unranked returns the tensor type of any shape.
func Unranked(dtype tensor.DType) Type { return Type{DType: dtype, Unranked: true} }

// TypeOf returns the static type of t.
func TypeOf(t *tensor.Tensor) Type { return Static(t.DType(), t.Shape()...) }

// Rank returns the number of axes, or -1 if that is unknown.
func (t Type) Rank() int {
	if t.Unranked {
		return -1
	}
	return len(t.Dims)
}

// Dim returns the size along an axis, counted from the end if negative, or Unknown if t has no such axis.
func (t Type) Dim(axis int) Dim {
	if axis < 0 {
		axis += len(t.Dims)
	}
	if axis < 0 || axis >= len(t.Dims) {
		return Unknown
	}
	return t.Dims[axis]
}

// IsStatic reports whether t is a tensor type whose sizes are all constants.
func (t Type) IsStatic() bool {
	return t.Kind == Tensor && !t.Unranked && !slices.ContainsFunc(t.Dims, func(d Dim) bool { return !d.IsConstant() })
}

// Shape returns the sizes of a static type.
func (t Type) Shape() []int {
	shape, _ := Ints(t.Dims)
	return shape
}

// Sizes returns t's sizes, with free in the place of those that are not constants, or nil if t is unranked.
func (t Type) Sizes(free int) []int {
	if t.Unranked {
		return nil
	}
	sizes := make([]int, len(t.Dims))
	for i, d := range t.Dims {
		if sizes[i] = free; d.IsConstant() {
			sizes[i] = d.factor
		}
	}
	return sizes
}

// Count returns the number of elements.
func (t Type) Count() Dim {
	if t.Unranked {
		return Unknown
	}
	return Product(t.Dims)
}

// ElementSize is that of t's dtype.
func (t Type) ElementSize() int { return ElementSize(t.DType) }

// ElementSize returns the bytes that one element takes in memory. For a string, that leaves its text out.
func ElementSize(dtype tensor.DType) int { return cmp.Or(dtype.Size(), int(unsafe.Sizeof(""))) }

// CheckSize fails if t is over the limit on rank, or no tensor can be as large as its known sizes say.
func (t Type) CheckSize() error {
	if len(t.Dims) > limits.Rank {
		return limits.TooManyAxes(len(t.Dims))
	}
	bytes, fits := t.ElementSize(), true
	for _, d := range t.Dims {
		if size, known := d.Int(); known && size < 0 {
			return fault.Invalid("%v has a negative size", t)
		} else if known && fits {
			bytes, fits = limits.Product(bytes, max(size, 1))
		}
	}
	if t.Kind == Tensor && (!fits || bytes > limits.TensorBytes) {
		return fault.Limit("%v is too large for a tensor", t)
	}
	return nil
}

// FitsScales is false if t has a scale for each channel, but a shape that cannot have those channels.
func (t Type) FitsScales() bool {
	q := t.Quant
	if q == nil || len(q.Scales) <= 1 {
		return true
	}
	_, mayFit := t.Dim(q.Axis).Merge(Size(len(q.Scales)))
	return mayFit && q.Axis >= 0 && (t.Unranked || q.Axis < t.Rank())
}

// WithDType returns the unquantized type of t's shape and another dtype.
func (t Type) WithDType(dtype tensor.DType) Type {
	t.DType, t.Quant = dtype, nil
	return t
}

// WithDims returns t with another shape.
func (t Type) WithDims(dims ...Dim) Type {
	t.Dims, t.Unranked = dims, false
	return t
}

// WithKind returns the list of t, the resource that holds t, or the tensor inside either.
func (t Type) WithKind(kind Kind) Type {
	t.Kind = kind
	return t
}

// WithSymbols returns t with a new symbol for each unknown size. It numbers them from *count on.
func (t Type) WithSymbols(count *int) Type {
	t.Dims = slices.Clone(t.Dims)
	for i, d := range t.Dims {
		if d == Unknown {
			t.Dims[i] = Symbol("n" + strconv.Itoa(*count))
			*count++
		}
	}
	return t
}

// Equal reports whether t and u print alike.
func (t Type) Equal(u Type) bool {
	return t.Kind == u.Kind && t.DType == u.DType && t.Unranked == u.Unranked &&
		slices.Equal(t.Dims, u.Dims) && t.Quant.Equal(u.Quant)
}

// SameShape reports whether t and u have one shape in every run.
func (t Type) SameShape(u Type) bool {
	return !t.Unranked && !u.Unranked && slices.EqualFunc(t.Dims, u.Dims, Dim.Same)
}

// Admits reports whether x can be a value of type t, whatever sizes t's symbols stand for.
func (t Type) Admits(x *tensor.Tensor) bool {
	shape := x.Shape()
	if t.Kind != Tensor || t.DType != 0 && t.DType != x.DType() || !t.Unranked && len(t.Dims) != len(shape) {
		return false
	}
	for i := 0; !t.Unranked && i < len(shape); i++ {
		if d := &t.Dims[i]; d.factor != shape[i] && d.IsConstant() {
			return false
		}
	}
	return true
}

// Merge returns all that is known of a value that has both types, and false if none can.
func (t Type) Merge(u Type) (Type, bool) {
	if t.DType == 0 {
		t.DType = u.DType
	}
	if t.Quant == nil {
		t.Quant = u.Quant
	}
	switch {
	case t.Kind != u.Kind || u.DType != 0 && t.DType != u.DType:
		return t, false
	case u.Unranked:
		return t, true
	case t.Unranked:
		return t.WithDims(u.Dims...), true
	case len(t.Dims) != len(u.Dims):
		return t, false
	}
	dims := make([]Dim, len(t.Dims))
	for i := range dims {
		var ok bool
		if dims[i], ok = t.Dims[i].Merge(u.Dims[i]); !ok {
			return t, false
		}
	}
	return t.WithDims(dims...), true
}

// Join returns what is known of a value that has either type, as the result of a branch does.
// It returns false if they differ in more than shape.
func (t Type) Join(u Type) (Type, bool) {
	if t.DType == 0 {
		t.DType = u.DType
	}
	ok := t.Kind == u.Kind && (u.DType == 0 || t.DType == u.DType)
	if t.Rank() != u.Rank() || t.Unranked {
		t.Dims, t.Unranked = nil, true
		return t, ok
	}
	dims := slices.Clone(t.Dims)
	for i := range dims {
		if dims[i] != u.Dims[i] {
			dims[i] = Unknown
		}
	}
	return t.WithDims(dims...), ok
}

// String returns the type as text IR spells it, such as float32[n,3], list<int32[...]> or int8[4]{0.5:-128}.
func (t Type) String() string {
	shape := "..."
	if !t.Unranked {
		shape = join(t.Dims, ",", Dim.String)
	}
	dtype := "any"
	if t.DType != 0 {
		dtype = t.DType.String()
	}
	text := dtype + "[" + shape + "]" + t.Quant.String()
	switch t.Kind {
	case List:
		return "list<" + text + ">"
	case Resource:
		return "resource<" + text + ">"
	}
	return text
}

// Equal reports whether q and r, either of which may be nil, give integers the same meaning.
func (q *Quantization) Equal(r *Quantization) bool {
	if q == nil || r == nil {
		return q == r
	}
	return slices.Equal(q.Scales, r.Scales) && slices.Equal(q.ZeroPoints, r.ZeroPoints) &&
		(q.Axis == r.Axis || len(q.Scales) == 1)
}

func (q *Quantization) String() string {
	if q == nil {
		return ""
	}
	pairs := make([]string, len(q.Scales))
	for i, scale := range q.Scales {
		pairs[i] = fmt.Sprintf("%v:%d", scale, q.ZeroPoints[i])
	}
	if len(pairs) == 1 {
		return "{" + pairs[0] + "}"
	}
	return fmt.Sprintf("{axis %d, %s}", q.Axis, strings.Join(pairs, ", "))
}

func join[T any](items []T, separator string, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, separator)
}
