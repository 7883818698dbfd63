package graph

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A Tensor is a constant, a variable, or a value that flows between operators.
type Tensor struct {
	Name       string
	Type       Type
	Shape      []int // A free size is 1 here, or whatever the converter last saw.
	Signature  []int // If some size is free, the shape with -1 for each that is.
	Unranked   bool
	IsVariable bool
	Data       []byte // A constant's elements as the file stores them; nil for any other tensor.
	Quant      *ir.Quantization
	Blocks     *Blocks
	Min, Max   []float32 // The range that a converter saw. No kernel reads it.
	Sparsity   *schema.Sparsity
	Elements   []schema.Subtype // What a list holds.

	spare bool // The file that was read listed it, but made no use of it.
}

// Blocks is a quantization with a scale for each run of Size elements along the last axis.
type Blocks struct {
	Scales, ZeroPoints *Tensor // The second may be nil.
	Size               int
}

// A Type is what a tensor holds: an index into schema.ElementTypes.
type Type int

// The element types.
const (
	Float32 Type = iota
	Float16
	Int32
	Uint8
	Int64
	String
	Bool
	Int16
	Complex64
	Int8
	Float64
	Complex128
	Uint64
	Resource
	Variant
	Uint32
	Uint16
	Int4
	BFloat16
	Int2
	Uint4
)

// TypeOf returns the type that stores a dtype.
func TypeOf(dtype tensor.DType) Type { return Type(schema.ElementCode(dtype)) }

// DType returns what Skerry holds the elements as: a byte for narrower ones, and zero for a handle or a list.
func (t Type) DType() tensor.DType { return schema.ElementTypes[t].DType }

func (t Type) String() string { return schema.ElementTypes[t].Name }

// NewTensor returns a tensor that flows. A size that is not a constant is free.
func NewTensor(name string, t ir.Type) *Tensor {
	switch t.Kind {
	case ir.Resource:
		return &Tensor{Name: name, Type: Resource}
	case ir.List:
		return &Tensor{Name: name, Type: Variant}
	}
	x := &Tensor{Name: name, Type: TypeOf(t.DType), Unranked: t.Unranked, Quant: t.Quant}
	if !t.Unranked {
		x.Shape = t.Sizes(1)
		if signature := t.Sizes(-1); slices.Contains(signature, -1) {
			x.Signature = signature
		}
	}
	return x
}

// NewConstant returns a constant, which shares the memory of a numeric value.
func NewConstant(name string, value *tensor.Tensor) *Tensor {
	t := &Tensor{Name: name}
	t.SetValue(value)
	return t
}

// Like returns a tensor that flows, with the shape of t, another type, and no quantization.
func (t *Tensor) Like(name string, element Type) *Tensor {
	return &Tensor{Name: name, Type: element, Shape: t.Shape, Signature: t.Signature, Unranked: t.Unranked}
}

// IsConstant reports whether the file holds the tensor's elements.
func (t *Tensor) IsConstant() bool { return t.Data != nil || t.Sparsity != nil }

// Len returns the number of elements in Shape.
func (t *Tensor) Len() int { return intmath.Product(t.Shape) }

// Value returns the elements of a dense numeric constant, whose memory it may share.
// Any other tensor gives one that holds an error.
func (t *Tensor) Value() *tensor.Tensor { return tensor.FromBytes(t.Type.DType(), t.Data, t.Shape...) }

// SetValue makes t a dense constant with the type, the shape and the elements of value.
func (t *Tensor) SetValue(value *tensor.Tensor) {
	t.Type, t.Shape, t.Data = TypeOf(value.DType()), value.Shape(), value.Bytes()
	t.Signature, t.Unranked, t.Sparsity = nil, false, nil
	if t.Type == String {
		texts, _ := tensor.Values[string](value)
		t.Data = schema.PackStrings(texts)
	}
	if t.Data == nil {
		t.Data = []byte{}
	}
}

// SetInt4 makes t a constant of its present shape with these elements, each from -8 to 7.
func (t *Tensor) SetInt4(values []int8) {
	t.Type, t.Data, t.Sparsity = Int4, make([]byte, (len(values)+1)/2), nil
	for i, value := range values {
		t.Data[i/2] |= byte(value) & 0xf << (i % 2 * 4)
	}
}

// check fails if the format cannot hold t.
func (t *Tensor) check() error {
	switch {
	case t.Type < 0 || int(t.Type) >= len(schema.ElementTypes):
		return fault.Unsupported("tensor %q has elements that a .tflite file cannot hold", t.Name)
	case slices.ContainsFunc(t.Shape, func(size int) bool { return size != int(int32(size)) }):
		return fault.Limit("tensor %q has the shape %v, but a size in a .tflite file must be under 2^31", t.Name, t.Shape)
	case t.Type == String && len(t.Data) != int(int32(len(t.Data))):
		return fault.Limit("tensor %q has more than the 2 GiB of text that a .tflite file allows in one", t.Name)
	}
	return nil
}
