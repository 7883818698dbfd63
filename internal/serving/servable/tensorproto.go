package servable

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	tfpb "github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// MaxRank is the most axes of a tensor in a request.
const MaxRank = 64

// An Allowance is asked before memory is taken for a request's tensors, and may refuse.
type Allowance func(bytes int64) error

// Tensor asks for the memory of a tensor, and returns the number of its elements.
func (allow Allowance) Tensor(dtype tensor.DType, shape []int) (count int, err error) {
	if len(shape) > MaxRank {
		return 0, fault.Invalid("it has %d axes, and the limit is %d", len(shape), MaxRank)
	}
	// An empty tensor is charged for its other axes, since the work on it may grow with them.
	bytes := float64(ir.ElementSize(dtype))
	count = 1
	for _, size := range shape {
		if size < 0 {
			return 0, fault.Invalid("its shape %v has a negative size", shape)
		}
		count, bytes = count*size, bytes*float64(max(size, 1))
	}
	return count, allow(int64(min(bytes, 1<<60)))
}

// CheckBools refuses raw bools that are neither 0 nor 1, which kernels would take for both.
func CheckBools(t *tensor.Tensor) error {
	if t.DType() == tensor.Bool && slices.ContainsFunc(t.Bytes(), func(b byte) bool { return b > 1 }) {
		return fault.Invalid("a bool must be the byte 0 or 1")
	}
	return t.Err()
}

func decodeTensor(message *tfpb.Tensor, allow Allowance) (*tensor.Tensor, error) {
	t, _, err := graph.StoredType(message.GetDtype(), message.GetTensorShape())
	if err != nil {
		return nil, fault.Invalid("%v", err)
	}
	count, err := allow.Tensor(t.DType, t.Shape())
	if err != nil {
		return nil, err
	}
	constant, err := graph.Constant(message)
	if err != nil {
		return nil, fault.Invalid("%v", err)
	}
	// The last string stands for the rest. They share its text, until a worker or an answer is sent them.
	if listed := message.GetStringVal(); t.DType == tensor.String && len(listed) > 0 && len(listed) < count {
		if err := allow(int64(count-len(listed)) * int64(len(listed[len(listed)-1]))); err != nil {
			return nil, err
		}
	}
	return constant.Tensor(), CheckBools(constant.Tensor())
}

// encodeTensor shares t's memory where it can. Strings are listed even with asContent, since
// TensorFlow's Python client cannot read them otherwise.
func encodeTensor(t *tensor.Tensor, asContent bool) *tfpb.Tensor {
	m := &tfpb.Tensor{Dtype: graph.DataTypeOf(ir.TypeOf(t)), TensorShape: graph.EncodeShape(ir.TypeOf(t))}
	if asContent && t.DType() != tensor.String {
		m.TensorContent = t.Bytes()
		return m
	}
	switch t.DType() {
	case tensor.String:
		m.StringVal, _ = tensor.Values[[]byte](t)
	case tensor.Bool:
		m.BoolVal = view[bool](t, tensor.Bool)
	case tensor.Int8:
		m.IntVal = widen(view[int8](t, tensor.Int8))
	case tensor.Int16:
		m.IntVal = widen(view[int16](t, tensor.Int16))
	case tensor.Int32:
		m.IntVal = view[int32](t, tensor.Int32)
	case tensor.Int64:
		m.Int64Val = view[int64](t, tensor.Int64)
	case tensor.Uint8:
		m.IntVal = widen(t.Bytes())
	case tensor.Uint16:
		m.IntVal = widen(view[uint16](t, tensor.Uint16))
	case tensor.Uint32:
		m.Uint32Val = view[uint32](t, tensor.Uint32)
	case tensor.Uint64:
		m.Uint64Val = view[uint64](t, tensor.Uint64)
	case tensor.Float16, tensor.BFloat16:
		m.HalfVal = widen(view[uint16](t, tensor.Uint16))
	case tensor.Float32:
		m.FloatVal = view[float32](t, tensor.Float32)
	case tensor.Float64:
		m.DoubleVal = view[float64](t, tensor.Float64)
	case tensor.Complex64:
		m.ScomplexVal = view[float32](t, tensor.Float32)
	case tensor.Complex128:
		m.DcomplexVal = view[float64](t, tensor.Float64)
	}
	return m
}

// view returns t's memory as elements of dtype, which is T's.
func view[T tensor.Element](t *tensor.Tensor, dtype tensor.DType) []T {
	values, _ := tensor.Values[T](tensor.FromBytes(dtype, t.Bytes(), len(t.Bytes())/dtype.Size()))
	return values
}

func widen[T int8 | int16 | uint8 | uint16](values []T) []int32 {
	wide := make([]int32, len(values))
	for i, value := range values {
		wide[i] = int32(value)
	}
	return wide
}
