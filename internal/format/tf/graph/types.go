package graph

import (
	"math"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

var dtypes = map[pb.DataType]tensor.DType{
	pb.DataType_DT_BOOL:       tensor.Bool,
	pb.DataType_DT_INT8:       tensor.Int8,
	pb.DataType_DT_INT16:      tensor.Int16,
	pb.DataType_DT_INT32:      tensor.Int32,
	pb.DataType_DT_INT64:      tensor.Int64,
	pb.DataType_DT_UINT8:      tensor.Uint8,
	pb.DataType_DT_UINT16:     tensor.Uint16,
	pb.DataType_DT_UINT32:     tensor.Uint32,
	pb.DataType_DT_UINT64:     tensor.Uint64,
	pb.DataType_DT_QINT8:      tensor.Int8,
	pb.DataType_DT_QINT16:     tensor.Int16,
	pb.DataType_DT_QINT32:     tensor.Int32,
	pb.DataType_DT_QUINT8:     tensor.Uint8,
	pb.DataType_DT_QUINT16:    tensor.Uint16,
	pb.DataType_DT_HALF:       tensor.Float16,
	pb.DataType_DT_BFLOAT16:   tensor.BFloat16,
	pb.DataType_DT_FLOAT:      tensor.Float32,
	pb.DataType_DT_DOUBLE:     tensor.Float64,
	pb.DataType_DT_COMPLEX64:  tensor.Complex64,
	pb.DataType_DT_COMPLEX128: tensor.Complex128,
	pb.DataType_DT_STRING:     tensor.String,
}

// refOffset is what a reference adds to the number of its dtype.
const refOffset = pb.DataType_DT_FLOAT_REF - pb.DataType_DT_FLOAT

// TypeOf returns the type with this dtype and shape. A nil shape is unranked, and a variant is a list.
func TypeOf(dataType pb.DataType, shape *pb.Shape) (ir.Type, error) {
	if dataType > refOffset {
		dataType -= refOffset
	}
	switch dataType {
	case pb.DataType_DT_INVALID: // The default of some attributes.
		return ir.Unranked(0), nil
	case pb.DataType_DT_RESOURCE:
		return ir.Unranked(0).WithKind(ir.Resource), nil
	case pb.DataType_DT_VARIANT:
		return ir.Unranked(0).WithKind(ir.List), nil
	}
	dtype, ok := dtypes[dataType]
	if !ok {
		return ir.Unranked(0), fault.Unsupported("Skerry has no dtype for %v", dataType)
	}
	return ShapeOf(shape).WithDType(dtype), nil
}

// ShapeOf returns a type with this shape and no dtype.
func ShapeOf(shape *pb.Shape) ir.Type {
	if shape == nil || shape.UnknownRank {
		return ir.Unranked(0)
	}
	return ir.Shaped(0, convert(shape.Dim, func(dim *pb.Shape_Dim) ir.Dim {
		if size := dim.GetSize(); 0 <= size && size <= math.MaxInt {
			return ir.Size(int(size))
		}
		return ir.Unknown
	})...)
}

// StoredType returns the type of a tensor that a file holds, and the number of its elements.
func StoredType(dataType pb.DataType, shape *pb.Shape) (t ir.Type, count int, err error) {
	if shape == nil {
		shape = &pb.Shape{}
	}
	if t, err = TypeOf(dataType, shape); err != nil {
		return t, 0, err
	}
	if t.Kind != ir.Tensor {
		return t, 0, fault.Unsupported("it stores a value of type %v", dataType)
	}
	count, known := t.Count().Int()
	if !known || !t.IsStatic() || t.DType == 0 || count > math.MaxInt/tensor.Complex128.Size() {
		return t, 0, fault.Corrupt("no tensor has the type %v", t)
	}
	return t, count, t.CheckSize()
}

// DataTypeOf undoes TypeOf. Quantized integers are plain ones.
func DataTypeOf(t ir.Type) pb.DataType {
	switch t.Kind {
	case ir.Resource:
		return pb.DataType_DT_RESOURCE
	case ir.List:
		return pb.DataType_DT_VARIANT
	}
	return dataTypes[t.DType]
}

var dataTypes = func() (inverse [tensor.String + 1]pb.DataType) {
	for dataType, dtype := range dtypes {
		if !strings.HasPrefix(dataType.String(), "DT_Q") {
			inverse[dtype] = dataType
		}
	}
	return inverse
}()

// EncodeShape undoes ShapeOf.
func EncodeShape(t ir.Type) *pb.Shape {
	return &pb.Shape{
		UnknownRank: t.Unranked,
		Dim:         convert(t.Sizes(-1), func(size int) *pb.Shape_Dim { return &pb.Shape_Dim{Size: int64(size)} }),
	}
}
