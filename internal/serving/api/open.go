package api

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/internal/serving/manager"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/tensor"
)

// What the Open Inference Protocol's two forms share.

var datatypes = map[tensor.DType]string{
	tensor.Bool: "BOOL", tensor.String: "BYTES",
	tensor.Int8: "INT8", tensor.Int16: "INT16", tensor.Int32: "INT32", tensor.Int64: "INT64",
	tensor.Uint8: "UINT8", tensor.Uint16: "UINT16", tensor.Uint32: "UINT32", tensor.Uint64: "UINT64",
	tensor.Float16: "FP16", tensor.BFloat16: "BF16", tensor.Float32: "FP32", tensor.Float64: "FP64",
}

// UnsupportedParameters are those of a requested output that would change the answer.
var UnsupportedParameters = []string{"classification", "shared_memory_region"}

// ErrParameter is the error for one of UnsupportedParameters.
func ErrParameter(name string) error {
	return fault.Unsupported("the parameter %q belongs to an extension that this server lacks; ask for the plain output", name)
}

// OpenSpec reads a version, which is a number, a label or empty.
func OpenSpec(name, version string) manager.Spec {
	if number, err := strconv.ParseInt(version, 10, 64); err == nil {
		return manager.Spec{Name: name, Version: &number}
	}
	return manager.Spec{Name: name, Label: version}
}

// ServerMetadata describes the server.
func (b *Backend) ServerMetadata() *pb.ServerMetadataResponse {
	return &pb.ServerMetadataResponse{Name: "skerry", Version: cmp.Or(b.config.Version, "unknown"), Extensions: []string{"binary_tensor_data"}}
}

// ModelReady reports whether the version that spec names can answer.
func (b *Backend) ModelReady(spec manager.Spec) bool {
	_, _, err := b.Describe(spec)
	return err == nil
}

// ModelMetadata describes a version's default signature. A port of any rank has the shape [-1].
func (b *Backend) ModelMetadata(spec manager.Spec) (*pb.ModelMetadataResponse, error) {
	_, info, err := b.Describe(spec)
	if err != nil {
		return nil, err
	}
	describe := func(ports servable.Ports) (described []*pb.InferTensor) {
		for _, port := range ports {
			if port.Unranked {
				port.Shape = []int{-1}
			}
			described = append(described, header(port.Name, port.DType, port.Shape))
		}
		return described
	}
	signature := info.Signatures[0]
	response := &pb.ModelMetadataResponse{Name: spec.Name, Platform: info.Platform, Inputs: describe(signature.Inputs), Outputs: describe(signature.Outputs)}
	statuses, err := b.Models.Status(manager.Spec{Name: spec.Name})
	for _, status := range slices.Backward(statuses) {
		if status.State == pb.ModelVersionStatus_AVAILABLE {
			response.Versions = append(response.Versions, strconv.FormatInt(status.Version, 10))
		}
	}
	return response, err
}

func header(name string, dtype tensor.DType, shape []int) *pb.InferTensor {
	h := &pb.InferTensor{Name: name, Datatype: datatypes[dtype], Shape: make([]int64, len(shape))}
	for i, size := range shape {
		h.Shape[i] = int64(size)
	}
	return h
}

// An Input is a tensor that a request describes.
type Input struct {
	*pb.InferTensor
	// Raw is its bytes, unless Listed is set.
	Raw []byte
	// Listed returns its elements, in any shape.
	Listed func(tensor.DType) (*tensor.Tensor, error)
}

// An Output is a tensor of an answer, and its description.
type Output struct {
	Header *pb.InferTensor
	Tensor *tensor.Tensor
}

// RunDefault runs the default signature, and returns the wanted outputs in their order, or else all.
func (c *Call) RunDefault(ctx context.Context, given []Input, wanted []string) ([]Output, error) {
	signature := &c.Info().Signatures[0]
	wanted, err := signature.ChooseOutputs(wanted)
	if err != nil {
		return nil, err
	}
	inputs := make(servable.Tensors, len(signature.Inputs))
	for _, input := range given {
		port, err := signature.Input(input.Name)
		if err != nil {
			return nil, err
		}
		if inputs[input.Name] != nil {
			return nil, fault.Invalid("input %q is given twice", input.Name)
		}
		if inputs[input.Name], err = c.decode(input, port.DType); err != nil {
			return nil, fmt.Errorf("input %q: %w", input.Name, err)
		}
	}
	results, err := c.Run(ctx, signature.Name, inputs)
	if err != nil {
		return nil, err
	}
	outputs := make([]Output, len(wanted))
	for i, name := range wanted {
		t := results[name]
		if outputs[i] = (Output{header(name, t.DType(), t.Shape()), t}); t.DType().IsComplex() {
			return nil, fault.Unsupported("output %q is %v, for which this protocol has no datatype; use Predict over gRPC", name, t.DType())
		}
	}
	return outputs, nil
}

func (c *Call) decode(input Input, dtype tensor.DType) (t *tensor.Tensor, err error) {
	if want := datatypes[dtype]; input.Datatype != want || want == "" {
		return nil, fault.Invalid("its datatype must be %s, but is %.40q", cmp.Or(want, dtype.String()), input.Datatype)
	}
	var shape []int
	for _, size := range input.Shape[:min(len(input.Shape), servable.MaxRank+1)] {
		shape = append(shape, platform.Int(max(size, -1)))
	}
	count, err := c.Allow.Tensor(dtype, shape)
	switch {
	case err != nil:
		return nil, err
	case input.Listed != nil:
		t, err = input.Listed(dtype)
	case dtype == tensor.String:
		t, err = splitRaw(input.Raw, count)
	case len(input.Raw) != count*dtype.Size():
		err = fault.Invalid("its shape %v needs %d bytes, but there are %d", shape, count*dtype.Size(), len(input.Raw))
	default:
		t = tensor.FromBytes(dtype, input.Raw, count).Clone() // The bytes lie at any offset of a message.
	}
	if err != nil {
		return nil, err
	}
	t = t.Reshape(shape...)
	return t, servable.CheckBools(t)
}

// lengthSize is the bytes of the little-endian length before each raw string.
const lengthSize = 4

func splitRaw(raw []byte, count int) (*tensor.Tensor, error) {
	var values []string
	for len(values) < count && len(raw) >= lengthSize {
		length := binary.LittleEndian.Uint32(raw)
		if raw = raw[lengthSize:]; uint64(length) > uint64(len(raw)) {
			break
		}
		values, raw = append(values, string(raw[:length])), raw[length:]
	}
	if len(values) < count || len(raw) > 0 {
		return nil, fault.Invalid("its bytes are not %d strings that each follow a length of %d bytes", count, lengthSize)
	}
	return tensor.Of(values), nil
}

// Raw returns the output's bytes.
func (o Output) Raw() []byte {
	values, err := tensor.Values[string](o.Tensor)
	if err != nil {
		return o.Tensor.Bytes()
	}
	var raw []byte
	for _, value := range values {
		raw = append(binary.LittleEndian.AppendUint32(raw, uint32(len(value))), value...)
	}
	return raw
}
