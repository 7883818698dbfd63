package tflite

import (
	"fmt"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// constantOf returns the contents of a constant, the first contents of a variable, or else nil.
// Whatever needs unpacking is checked now, and unpacked when it is wanted.
func constantOf(file folder.File, t *schema.Tensor) (c *ir.Constant, err error) {
	isStored := len(t.Data) > 0 || t.Sparsity != nil
	if t.Element.DType == 0 || !isStored && !t.IsVariable {
		return nil, nil
	}
	typ := ir.Static(t.Element.DType, t.Shape...)
	count, fits := typ.Count().Int()
	switch {
	case len(t.Shape) > limits.Rank:
		return nil, limits.TooManyAxes(len(t.Shape))
	case !fits || slices.ContainsFunc(t.Shape, func(size int) bool { return size < 0 }):
		err = fmt.Errorf("it has the shape %v", t.Shape)
	case count > limits.ExpandedBytes/typ.ElementSize() && (!isStored || t.Sparsity != nil):
		return nil, fault.Limit("it would unfold to %d elements of %v, and the limit is %d bytes", count, typ.DType, limits.ExpandedBytes)
	case !isStored:
		c = initialState(typ, t.Quant)
	case typ.DType == tensor.String:
		c, err = stringConstant(t.Data, t.Shape)
	case t.Sparsity != nil:
		c, err = sparseConstant(typ, t)
	case t.Element.Bits > 0:
		c, err = packedConstant(file, typ, t)
	default:
		c, err = graph.RawConstant(file, typ, t.Data)
	}
	if err != nil {
		return nil, file.Damaged("%v", err)
	}
	return c, nil
}

// initialState holds zeros. As in LiteRT, only an int8 tensor starts from its zero point.
func initialState(t ir.Type, q *ir.Quantization) *ir.Constant {
	return ir.ExpandedConstant(t, 0, func() *tensor.Tensor {
		state := tensor.Zeros(t.DType, t.Shape()...)
		if q != nil && t.DType == tensor.Int8 {
			for i := range state.Bytes() {
				state.Bytes()[i] = byte(q.ZeroPoints[0])
			}
		}
		return state
	})
}

func stringConstant(data []byte, shape []int) (*ir.Constant, error) {
	texts, err := schema.UnpackStrings(data)
	if err != nil {
		return nil, err
	}
	t := tensor.Of(texts).Reshape(shape...)
	if t.Err() != nil {
		return nil, fmt.Errorf("%d strings do not fill the shape %v", len(texts), shape)
	}
	return ir.NewConstant(t), nil
}

// packedConstant widens elements of a few bits to bytes.
func packedConstant(file folder.File, t ir.Type, stored *schema.Tensor) (*ir.Constant, error) {
	count, _ := t.Count().Int()
	bits := stored.Element.Bits
	perByte := 8 / bits
	if count > math.MaxInt-perByte || len(stored.Data) != (count+perByte-1)/perByte {
		return nil, fmt.Errorf("%d bytes do not make %v elements of %d bits", len(stored.Data), stored.Shape, bits)
	}
	return ir.DeferredConstant(t, func() *tensor.Tensor {
		defer file.Release(stored.Data)
		wide := tensor.Zeros(t.DType, stored.Shape...)
		elements := wide.Bytes()
		for i := range elements {
			highest := stored.Data[i/perByte] << (8 - bits - i%perByte*bits)
			if elements[i] = highest >> (8 - bits); t.DType == tensor.Int8 {
				elements[i] = byte(int8(highest) >> (8 - bits))
			}
		}
		return wide
	}), nil
}
