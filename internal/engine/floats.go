package engine

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// withFloatPorts returns s with float32 in the place of the quantized ports that c asks it for.
func (c Config) withFloatPorts(s format.Signature) format.Signature {
	if c.FloatInputs {
		s.Inputs = asFloats(s.Inputs)
	}
	if c.FloatOutputs {
		s.Outputs = asFloats(s.Outputs)
	}
	return s
}

func asFloats(ports []format.Port) []format.Port {
	ports = slices.Clone(ports)
	for i, port := range ports {
		if port.Type.Quant != nil && port.Type.DType.IsInteger() {
			ports[i].Type = port.Type.WithDType(tensor.Float32)
		}
	}
	return ports
}

// convertPorts makes f take and give floats wherever s has them for its quantized values.
func convertPorts(f *ir.Func, s format.Signature) error {
	converts := func(v *ir.Value, port format.Port) bool {
		return v.Type.Quant != nil && v.Type.DType != port.Type.DType
	}
	b, quantized := ops.Builder{Region: &ir.Region{}}, ir.Mapping{}
	for i, param := range f.Body.Params {
		if converts(param, s.Inputs[i]) {
			b.Source, f.Body.Params[i] = f.Inputs[i], &ir.Value{Type: param.Type.WithDType(tensor.Float32)}
			quantized[param] = b.Quantized(ops.Quantize, param.Type, nil, f.Body.Params[i])
		}
	}
	quantized.Apply(f.Body)
	f.Body.Ops = append(b.Region.Ops, f.Body.Ops...)
	b.Region = f.Body
	for i, result := range f.Body.Results {
		if converts(result, s.Outputs[i]) {
			b.Source = f.Outputs[i]
			f.Body.Results[i] = b.Op(ops.Dequantize, nil, result)
		}
	}
	return b.Err()
}
