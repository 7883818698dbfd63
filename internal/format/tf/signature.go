package tf

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
)

// listSignatures returns the callable signatures: the default one, and then the others by name.
// It stops early if ctx ends.
func listSignatures(ctx context.Context, declared map[string]*pb.Signature) (listed []signature) {
	var defaults ir.Expansion
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		switch name {
		case initSignature, trainSignature:
		case defaultSignature:
			listed = slices.Insert(listed, 0, newSignature(ctx, name, declared[name], &defaults))
		default:
			listed = append(listed, newSignature(ctx, name, declared[name], &defaults))
		}
	}
	return listed
}

func newSignature(ctx context.Context, name string, declared *pb.Signature, defaults *ir.Expansion) signature {
	s := signature{Signature: format.Signature{Name: name, Method: declared.GetMethodName()}}
	for _, c := range flatten(ctx, declared.GetInputs()) {
		port, err := c.input(declared.Defaults[c.name])
		s.err = cmp.Or(s.err, err, defaults.Add(ir.Attrs{"default": port.Default}))
		s.Inputs, s.feeds = append(s.Inputs, port), append(s.feeds, c.info.GetName())
	}
	for _, c := range flatten(ctx, declared.GetOutputs()) {
		t, _ := graph.TypeOf(c.info.GetDtype(), c.info.GetTensorShape()) // The import finds the real type.
		s.Outputs, s.fetches = append(s.Outputs, format.Port{Name: c.name, Type: t}), append(s.fetches, c.info.GetName())
	}
	return s
}

// A component is one dense tensor of a signature.
type component struct {
	name string
	info *pb.TensorInfo
}

func (c component) input(fallback *pb.Tensor) (port format.Port, err error) {
	port.Name = c.name
	port.Type, err = graph.TypeOf(c.info.GetDtype(), c.info.GetTensorShape())
	if err == nil && (port.Type.Kind != ir.Tensor || port.Type.DType == 0) {
		err = fault.Unsupported("it is of type %v, but only a tensor can enter a model", c.info.GetDtype())
	}
	if err == nil && fallback != nil {
		port.Default, err = graph.Constant(fallback)
	}
	if err != nil {
		err = fmt.Errorf("input %.200q: %w", c.name, err)
	}
	return port, err
}

// flatten returns the tensors by name, with each sparse or ragged one as its components.
func flatten(ctx context.Context, tensors map[string]*pb.TensorInfo) (components []component) {
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		components = append(components, componentsOf(ctx, name, tensors[name])...)
	}
	return components
}

// componentsOf stops early if ctx ends: each component repeats the name, however long that is.
func componentsOf(ctx context.Context, name string, info *pb.TensorInfo) (components []component) {
	if info.GetCooSparse() != nil {
		return sparseComponents(name, info)
	}
	composite := info.GetCompositeTensor()
	if composite == nil {
		return []component{{name, info}}
	}
	for i := 0; i < len(composite.Components) && ctx.Err() == nil; i++ {
		components = append(components, componentsOf(ctx, name+"."+componentName(composite, i), composite.Components[i])...)
	}
	return components
}

var sparseNames = []string{"indices", "values", "dense_shape"}

// componentName follows the arguments of tf.SparseTensor and tf.RaggedTensor.from_nested_row_splits.
func componentName(composite *pb.TensorInfo_Composite, i int) string {
	switch class := composite.GetTypeSpec().GetTypeSpecClass(); {
	case class == pb.TypeSpec_SPARSE_TENSOR_SPEC && i < len(sparseNames):
		return sparseNames[i]
	case class == pb.TypeSpec_RAGGED_TENSOR_SPEC && i == 0:
		return "flat_values"
	case class == pb.TypeSpec_RAGGED_TENSOR_SPEC:
		return "row_splits_" + strconv.Itoa(i-1)
	}
	return strconv.Itoa(i)
}

// sparseComponents spells out a sparse tensor, of which the signature gives only the dense type.
func sparseComponents(name string, info *pb.TensorInfo) []component {
	const unknown = -1
	rank := int64(graph.ShapeOf(info.TensorShape).Rank())
	part := func(i int, tensor string, dtype pb.DataType, sizes ...int64) component {
		shape := &pb.Shape{}
		for _, size := range sizes {
			shape.Dim = append(shape.Dim, &pb.Shape_Dim{Size: size})
		}
		return component{name + "." + sparseNames[i], &pb.TensorInfo{Name: tensor, Dtype: dtype, TensorShape: shape}}
	}
	return []component{
		part(0, info.CooSparse.IndicesTensorName, pb.DataType_DT_INT64, unknown, rank),
		part(1, info.CooSparse.ValuesTensorName, info.Dtype, unknown),
		part(2, info.CooSparse.DenseShapeTensorName, pb.DataType_DT_INT64, rank),
	}
}
