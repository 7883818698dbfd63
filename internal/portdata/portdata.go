// Package portdata finds a model's ports by name, makes up tensors for them, and converts between
// the real numbers and the integers of those that are quantized.
package portdata

import (
	"context"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// Index returns the position of the port that answers to a name, or -1.
func Index(ports []format.Port, name string) int {
	if i := slices.IndexFunc(ports, func(port format.Port) bool { return port.Name == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(ports, func(port format.Port) bool { return slices.Contains(port.Aliases, name) })
}

// Find returns the port that a user means by a name, or nil.
func Find(ports []format.Port, name string) *format.Port {
	i := Index(ports, name)
	if i < 0 {
		isMeant := func(other string) bool { return SameTensor(other, name) }
		i = slices.IndexFunc(ports, func(port format.Port) bool { return isMeant(port.Name) || slices.ContainsFunc(port.Aliases, isMeant) })
	}
	if i < 0 {
		return nil
	}
	return &ports[i]
}

// SameTensor reports whether two names are one tensor's. A node's name stands for its first output.
func SameTensor(a, b string) bool { return strings.TrimSuffix(a, ":0") == strings.TrimSuffix(b, ":0") }

// ToPort quantizes floats if a port is quantized. Anything else stays as it is.
func ToPort(t *tensor.Tensor, port ir.Type) (*tensor.Tensor, error) {
	if port.Quant == nil || t.DType() != tensor.Float32 {
		return t, nil
	}
	return evaluate(t, nil, func(b *ops.Builder, x *ir.Value) *ir.Value { return b.Quantized(ops.Quantize, port, nil, x) })
}

// FromPort returns the floats that a quantized port's integers stand for. Anything else stays as it is.
func FromPort(t *tensor.Tensor, port ir.Type) (*tensor.Tensor, error) {
	if port.Quant == nil || !t.DType().IsInteger() {
		return t, nil
	}
	return evaluate(t, port.Quant, func(b *ops.Builder, x *ir.Value) *ir.Value { return b.Op(ops.Dequantize, nil, x) })
}

// Cast returns the numbers of t as another dtype.
func Cast(t *tensor.Tensor, dtype tensor.DType) (*tensor.Tensor, error) {
	if t.DType() == dtype {
		return t, nil
	}
	return evaluate(t, nil, func(b *ops.Builder, x *ir.Value) *ir.Value { return b.Cast(x, dtype) })
}

// evaluate applies the ops that build adds to one tensor, which has that quantization.
func evaluate(t *tensor.Tensor, q *ir.Quantization, build func(b *ops.Builder, x *ir.Value) *ir.Value) (*tensor.Tensor, error) {
	b, given := &ops.Builder{Region: &ir.Region{}}, ir.TypeOf(t)
	given.Quant = q
	b.Region.Results = []*ir.Value{build(b, b.Region.AddParam(given))}
	if err := b.Err(); err != nil {
		return nil, err
	}
	results, err := ops.Interpret(context.Background(), &ir.Module{Funcs: []*ir.Func{{Name: "main", Body: b.Region}}}, nil, []ops.Datum{t})
	if err != nil {
		return nil, err
	}
	return results[0].(*tensor.Tensor), nil
}
