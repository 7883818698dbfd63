package graph

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// minMapped is the size from which a tensor stays in its file. Smaller ones share their pages
// with others, so releasing them would free nothing.
const minMapped = 16 << 10

// loadsUnaligned says whether this CPU reads a number at any address. Neither format aligns its tensors.
const loadsUnaligned = runtime.GOARCH == "amd64" || runtime.GOARCH == "arm64" || runtime.GOARCH == "386" || runtime.GOARCH == "wasm"

// RawConstant returns the numeric constant whose elements are data, a part of file.
func RawConstant(file folder.File, t ir.Type, data []byte) (*ir.Constant, error) {
	stored := tensor.FromBytes(t.DType, data, t.Shape()...)
	if stored.Err() != nil {
		return nil, fmt.Errorf("%d bytes do not make a tensor of type %v", len(data), t)
	}
	if t.DType == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) { // Kernels would take it for both.
		return nil, errors.New("a bool must be the byte 0 or 1")
	}
	aligned := uintptr(unsafe.Pointer(unsafe.SliceData(data)))%uintptr(t.DType.Size()) == 0
	if len(data) < minMapped || !aligned && !loadsUnaligned {
		return ir.NewConstant(stored.Clone()), nil
	}
	return ir.MappedConstant(stored, func() { file.Release(data) }), nil
}

// decodeTensor returns an *ir.Constant or a *List from a TensorProto within file.
func decodeTensor(file folder.File, encoded []byte) (any, error) {
	var message pb.Tensor
	if err := pb.Decode(encoded, &message, pb.TensorContent); err != nil {
		return nil, err
	}
	if message.Dtype == pb.DataType_DT_VARIANT {
		return decodeList(&message)
	}
	message.TensorContent, _ = pb.Find(encoded, pb.TensorContent) // Decode has checked the fields.
	return constantIn(file, &message)
}

// Constant converts a decoded TensorProto.
func Constant(message *pb.Tensor) (*ir.Constant, error) { return constantIn(folder.File{}, message) }

func constantIn(file folder.File, message *pb.Tensor) (*ir.Constant, error) {
	t, count, err := StoredType(message.GetDtype(), message.GetTensorShape())
	if err != nil {
		return nil, err
	}
	if len(message.TensorContent) > 0 && t.DType != tensor.String {
		return RawConstant(file, t, message.TensorContent)
	}
	listed := listedValues(message, t.DType)
	if len(message.TensorContent) > 0 {
		strings, rest, ok := SplitStrings(message.TensorContent, count, 0)
		if listed = tensor.Of(strings); !ok || len(rest) > 0 {
			return nil, fmt.Errorf("its content does not make a tensor of type %v", t)
		}
	}
	if listed.Len() == count {
		whole := listed.Reshape(t.Shape()...)
		return ir.NewConstant(whole), whole.Err()
	}
	repeatedBytes := t.ElementSize()
	if texts := message.StringVal; len(texts) > 0 { // The copies share their text, but each op goes through them all.
		repeatedBytes += len(texts[len(texts)-1])
	}
	if count > limits.ExpandedBytes/repeatedBytes {
		return nil, fault.Limit("a constant of type %v repeats its last value past the limit of %d bytes", t, limits.ExpandedBytes)
	}
	return ir.ExpandedConstant(t, listed.Len(), func() *tensor.Tensor { return repeatLast(listed, t) }), nil
}

// listedValues returns, as a vector, the typed list that goes with a dtype.
func listedValues(m *pb.Tensor, dtype tensor.DType) *tensor.Tensor {
	switch dtype {
	case tensor.Bool:
		return tensor.Of(m.BoolVal)
	case tensor.Int8:
		return narrow[int8](m.IntVal)
	case tensor.Int16:
		return narrow[int16](m.IntVal)
	case tensor.Int32:
		return tensor.Of(m.IntVal)
	case tensor.Int64:
		return tensor.Of(m.Int64Val)
	case tensor.Uint8:
		return narrow[uint8](m.IntVal)
	case tensor.Uint16:
		return narrow[uint16](m.IntVal)
	case tensor.Uint32:
		return tensor.Of(m.Uint32Val)
	case tensor.Uint64:
		return tensor.Of(m.Uint64Val)
	case tensor.Float16:
		return narrow[tensor.F16](m.HalfVal)
	case tensor.BFloat16:
		return narrow[tensor.BF16](m.HalfVal)
	case tensor.Float32:
		return tensor.Of(m.FloatVal)
	case tensor.Float64:
		return tensor.Of(m.DoubleVal)
	case tensor.Complex64:
		return pairs(m.ScomplexVal, dtype)
	case tensor.Complex128:
		return pairs(m.DcomplexVal, dtype)
	}
	return tensor.Of(m.StringVal)
}

func narrow[T int8 | int16 | uint8 | uint16 | tensor.F16 | tensor.BF16](values []int32) *tensor.Tensor {
	return tensor.Of(convert(values, func(v int32) T { return T(v) }))
}

func pairs[T float32 | float64](parts []T, dtype tensor.DType) *tensor.Tensor {
	count := len(parts) / 2
	return tensor.FromBytes(dtype, tensor.Of(parts[:2*count]).Bytes(), count)
}

// repeatLast returns a tensor of type t that starts with listed, and goes on with its last value or with zeros.
func repeatLast(listed *tensor.Tensor, t ir.Type) *tensor.Tensor {
	whole := tensor.Zeros(t.DType, t.Shape()...)
	if t.DType == tensor.String {
		from, _ := tensor.Values[string](listed)
		into, _ := tensor.Values[string](whole)
		extend(into, from, 1)
	} else {
		extend(whole.Bytes(), listed.Bytes(), t.DType.Size())
	}
	return whole
}

// extend copies from, and then fills the rest of into with its last width items.
func extend[T any](into, from []T, width int) {
	if copied := copy(into, from); copied > 0 {
		tail := into[copied-width:]
		for filled := width; filled < len(tail); filled *= 2 {
			copy(tail[filled:], tail[:filled])
		}
	}
}
