package export

import (
	"bytes"
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	// maxSmall is the most elements of a constant that each function has its own copy of, where TensorFlow's shape rules see it.
	maxSmall = 64
	// minShrunk is the number of elements from which a shorter spelling pays for its nodes.
	minShrunk = 1024
)

// contentsOf returns what v is in every run, or nil.
func contentsOf(v *ir.Value) *ir.Constant {
	if ints, known := ir.Ints(v.Elements); v.Constant == nil && v.Elements != nil && known && v.Type.IsStatic() {
		return indices(ints, v.Type)
	}
	return v.Constant
}

// indices returns a constant of a static type that holds int32 or int64.
func indices[N int | int64](ints []N, t ir.Type) *ir.Constant {
	values := tensor.Of(mapped(ints, func(n N) int64 { return int64(n) }))
	if t.DType == tensor.Int32 {
		values = tensor.Of(mapped(ints, func(n N) int32 { return int32(n) }))
	}
	return ir.NewConstant(values.Reshape(t.Shape()...))
}

// asIndices casts a constant, or returns nil unless it holds integers and they are to be int32 or int64.
func asIndices(c *ir.Constant, to pb.DataType) *ir.Constant {
	if c == nil || !c.Type.DType.IsInteger() || to != pb.DataType_DT_INT32 && to != pb.DataType_DT_INT64 {
		return nil
	}
	return indices(ops.Int64sOf(c.Tensor()), c.Type.WithDType(dtypeOf(to)))
}

// constant returns c as a tensor of s. A large one is stored once, however many signatures and functions use it.
func (s *scope) constant(c *ir.Constant, name string) output {
	if count, _ := c.Type.Count().Int(); count > maxSmall {
		if _, stored := s.constants[c]; !stored {
			s.fail(bundle.Verify(c))
			s.constants[c] = s.top.store(c, name)
		}
		return s.reach(s.constants[c])
	}
	encoded := encodeTensor(c.Tensor())
	key, _ := proto.Marshal(encoded) // It has no field that can be invalid.
	if _, stored := s.small[string(key)]; !stored {
		o := s.literal(encoded, "Const")
		o.constant = c
		s.small[string(key)] = o
	}
	return s.small[string(key)]
}

func (s *scope) literal(value *pb.Tensor, name string) output {
	return s.add(name, "Const", ir.Attrs{"dtype": value.Dtype, "value": value}).outputs[0]
}

// store puts a large constant into the graph, or into the checkpoint once the graph is full.
func (s *scope) store(c *ir.Constant, name string) output {
	if shrunk := shrink(&ops.Builder{Region: &ir.Region{}, Source: name}, c.Tensor()); shrunk != nil {
		return s.outputOf(shrunk)
	}
	encoded := encodeTensor(c.Tensor())
	if size := proto.Size(encoded); size <= s.constantRoom {
		s.constantRoom -= size
		return s.literal(encoded, name)
	}
	return s.hiddenVariable(name, c).snapshot
}

// shrink returns ops that make t of fewer bytes, or nil.
func shrink(b *ops.Builder, t *tensor.Tensor) *ir.Value {
	data, size := t.Bytes(), t.DType().Size()
	switch {
	case t.Len() < minShrunk || t.DType() == tensor.String:
		return nil
	case bytes.Equal(data[size:], data[:len(data)-size]):
		return b.Broadcast(b.Tensor(tensor.FromBytes(t.DType(), data[:size])), b.Ints(t.Shape()...))
	case t.DType() == tensor.Int8 && !slices.ContainsFunc(data, func(q byte) bool { return int8(q) < -8 || int8(q) > 7 }):
		return packNibbles(b, t)
	}
	return nil
}

// packNibbles keeps the first half of 4-bit weights in the low bits of each byte, and the second in the high.
func packNibbles(b *ops.Builder, t *tensor.Tensor) *ir.Value {
	packed := make([]byte, (t.Len()+1)/2)
	for i, q := range t.Bytes() {
		packed[i%len(packed)] |= (q & 0xf) << (i / len(packed) * 4)
	}
	stored, four := b.Cast(b.Tensor(tensor.Of(packed)), tensor.Int8), b.Scalar(tensor.Int8, 4)
	low, high := b.Op(ops.ShiftRight, nil, b.Op(ops.ShiftLeft, nil, stored, four), four), b.Op(ops.ShiftRight, nil, stored, four)
	return b.Reshape(b.Head(b.Concat(0, low, high), b.Ints(t.Len())), b.Ints(t.Shape()...))
}

func encodeTensor(t *tensor.Tensor) *pb.Tensor {
	encoded := &pb.Tensor{Dtype: graph.DataTypeOf(ir.TypeOf(t)), TensorShape: graph.EncodeShape(ir.TypeOf(t)), TensorContent: t.Bytes()}
	if t.DType() == tensor.String {
		strings, _ := tensor.Values[string](t)
		encoded.StringVal = mapped(strings, bytesOf)
	}
	return encoded
}

func (s *scope) tensor(t *tensor.Tensor) output { return s.constant(ir.NewConstant(t), "Const") }

// standIn returns a tensor of v's dtype for a place that no run reaches.
func (s *scope) standIn(v *ir.Value) output {
	switch s.dataTypeOf(v) {
	case pb.DataType_DT_RESOURCE:
		return s.add("", "VarHandleOp", ir.Attrs{"dtype": tensor.Float32, "shape": ir.Unranked(0)}).outputs[0]
	case pb.DataType_DT_VARIANT:
		free := s.tensor(tensor.Scalar[int32](-1))
		return s.add("", "EmptyTensorList", ir.Attrs{"element_dtype": cmp.Or(v.Type.DType, tensor.Float32)}, free, free).outputs[0]
	}
	return s.tensor(tensor.Zeros(cmp.Or(v.Type.DType, tensor.Float32), 0))
}
