package builtin

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// These ops come in three forms: all floats, all integers, and floats with integer weights, which
// is called dynamic-range.
func weightedOps() Table {
	return Table{
		"BATCH_MATMUL":      always(one(batchMatMul)),
		"CONV_2D":           always(one(conv2D)),
		"CONV_3D":           plain(one(conv3D)),
		"CONV_3D_TRANSPOSE": plain(one(conv3DTranspose)),
		"DEPTHWISE_CONV_2D": always(one(depthwiseConv2D)),
		"FULLY_CONNECTED":   always(one(fullyConnected)),
		"TRANSPOSE_CONV":    always(one(transposeConv)),
	}
}

// Window returns the attributes of a window over the axes with these letters, such as "hw".
func (n *Node) Window(axes string) ir.Attrs {
	var strides, dilations []int
	for _, axis := range axes {
		strides = append(strides, n.Options.Int("stride_"+string(axis)))
		if dilation, ok := n.Options["dilation_"+string(axis)+"_factor"].(int); ok {
			dilations = append(dilations, dilation)
		}
	}
	attrs := ir.Attrs{"strides": strides, "padding": "same"}
	if n.Options.Int("padding") == schema.PaddingValid {
		attrs["padding"] = "valid"
	}
	if slices.ContainsFunc(dilations, func(dilation int) bool { return dilation != 1 }) {
		attrs["dilations"] = dilations
	}
	return attrs
}

// reordered transposes weights, and moves the axis of their scales along.
func (n *Node) reordered(weights *ir.Value, order ...int) *ir.Value {
	q := weights.Type.Quant
	if q == nil || len(q.Scales) == 1 {
		return n.Relabel(n.Transpose(weights, order...), q)
	}
	moved := *q
	moved.Axis = slices.Index(order, q.Axis)
	return n.Relabel(n.Transpose(n.Relabel(weights, nil), order...), &moved)
}

// symmetric returns the weights of a dynamic-range op as LiteRT reads them: signed, with no zero point.
func (n *Node) symmetric(weights *ir.Value) *ir.Value {
	q := *weights.Type.Quant
	q.ZeroPoints = make([]int, len(q.Scales))
	if weights.Type.DType == tensor.Uint8 {
		weights = n.Op(ops.Bitcast, ir.Attrs{"dtype": tensor.Int8}, weights)
	}
	return n.Relabel(weights, &q)
}

// floats returns weights that may be those of a dynamic-range op as floats.
func (n *Node) floats(weights *ir.Value) *ir.Value {
	if !isQuantized(weights) {
		return weights
	}
	return n.Op(ops.Dequantize, nil, n.symmetric(weights))
}

// rounded returns x as a dynamic-range op sees it, with a scale for all that lies from an axis on.
func (n *Node) rounded(x *ir.Value, axis int, asymmetric bool) *ir.Value {
	return n.Op(ops.RoundToInt8, ir.Attrs{"axis": axis, "asymmetric": asymmetric}, x)
}

// roundedFor returns x as it meets these weights, a row at a time.
func (n *Node) roundedFor(x, weights *ir.Value) *ir.Value {
	if !isQuantized(weights) {
		return x
	}
	return n.rounded(x, -1, n.Options.Bool("asymmetric_quantize_inputs"))
}

// scaleBlocks multiplies each run of BlockSize weights by its scale.
func (n *Node) scaleBlocks(weights, scales *ir.Value) *ir.Value {
	blocks := n.Reshape(n.Cast(weights, tensor.Float32), n.Ints(-1, n.BlockSize))
	return n.Reshape(n.Mul(blocks, n.Reshape(n.Cast(scales, tensor.Float32), n.Ints(-1, 1))), n.ShapeOf(weights))
}

// biased finishes an unquantized op. The bias may be nil.
func (n *Node) biased(sums, bias *ir.Value) *ir.Value {
	if bias != nil {
		sums = n.Add(sums, n.Flatten(bias))
	}
	return n.Activate(sums)
}

// integerProduct adds a quantized op whose last argument is a bias for that many channels, or nil.
func (n *Node) integerProduct(code ir.Opcode, attrs ir.Attrs, channels, bias *ir.Value, args ...*ir.Value) *ir.Value {
	wideSums := args[0].Type.DType == tensor.Int16 && n.Options.DType("quantized_bias_type") != tensor.Int32
	if bias == nil {
		bias = n.Broadcast(n.Zero(tensor.Int32), n.Vector(channels))
	} else if bias.Type.DType == tensor.Int32 {
		wideSums = false
	}
	if wideSums {
		attrs["rounding"] = "once"
	}
	if q := args[1].Type.Quant; args[0].Type.DType == tensor.Uint8 || code == ops.QuantizedMatMul && q != nil && len(q.Scales) == 1 {
		attrs["float32_scale"] = true
	}
	return n.requantized(code, attrs, append(args, n.Flatten(bias))...)
}

// convolve takes a filter in Skerry's layout.
func convolve(n *Node, filter *ir.Value, asymmetric bool) *ir.Value {
	x, window := n.In(0), n.Window("hw")
	switch {
	case isQuantized(x):
		return n.integerProduct(ops.QuantizedConv, window, n.SizeOf(filter, -1), n.Optional(2), x, filter)
	case isQuantized(filter):
		x = n.rounded(x, 1, asymmetric)
	}
	return n.biased(n.Op(ops.Conv, window, x, n.floats(filter)), n.Optional(2))
}

func conv2D(n *Node) *ir.Value {
	x, filter := n.In(0).Type, n.In(1).Type
	_, ungrouped := x.Dim(-1).Merge(filter.Dim(-1))
	oneScale := filter.Quant == nil || slices.Min(filter.Quant.Scales) == slices.Max(filter.Quant.Scales)
	return convolve(n, n.reordered(n.In(1), 1, 2, 3, 0), !ungrouped || !oneScale)
}

func depthwiseConv2D(n *Node) *ir.Value { return convolve(n, n.reordered(n.In(1), 1, 2, 0, 3), true) }

func transposeConv(n *Node) *ir.Value {
	shape, filter, x, window := n.In(0), n.reordered(n.In(1), 1, 2, 0, 3), n.In(2), n.Window("hw")
	shape = n.Vector(n.SizeOf(x, 0), n.Tail(shape, n.Ints(1))) // A model with a free batch may still state one.
	switch {
	case isQuantized(x):
		return n.integerProduct(ops.QuantizedConvTranspose, window, n.SizeOf(filter, -2), n.Optional(3), x, filter, shape)
	case isQuantized(filter):
		x = n.rounded(x, 1, true)
	}
	return n.biased(n.Op(ops.ConvTranspose, window, x, n.floats(filter), shape), n.Optional(3))
}

func conv3D(n *Node) *ir.Value {
	return n.biased(n.Op(ops.Conv, n.Window("dhw"), n.In(0), n.In(1)), n.Optional(2))
}

func conv3DTranspose(n *Node) *ir.Value {
	return n.biased(n.Op(ops.ConvTranspose, n.Window("dhw"), n.In(2), n.In(1), n.In(0)), n.Optional(3))
}

func fullyConnected(n *Node) *ir.Value {
	x, weights := n.In(0), n.EnsureRank(n.In(1), 2)
	if n.Options.Int("weights_format") != 0 {
		return n.Refuse("its weights are shuffled for ARM, as only the TOCO converter did on request; convert the model again")
	}
	keepsAxes := n.Options.Bool("keep_num_dims")
	if rank := x.Type.Rank(); rank >= 2 && (keepsAxes || rank == 2 && x.Type.Dim(1).Same(weights.Type.Dim(1))) {
		return dense(n, x, weights)
	}
	result := dense(n, n.Reshape(x, n.Vector(n.Int(-1), n.SizeOf(weights, 1))), weights)
	if keepsAxes {
		return n.Reshape(result, n.Vector(n.Head(n.ShapeOf(x), n.Ints(-1)), n.SizeOf(weights, 0)))
	}
	return result
}

func dense(n *Node, x, weights *ir.Value) *ir.Value {
	switch {
	case isQuantized(x):
		return n.integerProduct(ops.QuantizedMatMul, ir.Attrs{"transpose_b": true}, n.SizeOf(weights, 0), n.Optional(2), x, weights)
	case n.BlockScales != nil:
		x, weights = n.rounded(x, -1, true), n.scaleBlocks(weights, n.BlockScales)
	}
	return n.biased(n.MatMul(n.roundedFor(x, weights), n.floats(weights), false, true), n.Optional(2))
}

func batchMatMul(n *Node) *ir.Value {
	x, y, transposeX, transposeY := n.In(0), n.In(1), n.Options.Bool("adj_x"), n.Options.Bool("adj_y")
	switch {
	case x.Type.DType.IsInteger() && n.Out().DType == tensor.Int32:
		return n.MatMul(n.Cast(x, tensor.Int32), n.Cast(y, tensor.Int32), transposeX, transposeY)
	case isQuantized(x):
		columns := n.SizeOf(y, -1)
		if transposeY {
			columns = n.SizeOf(y, -2)
		}
		return n.integerProduct(ops.QuantizedMatMul, ir.Attrs{"transpose_a": transposeX, "transpose_b": transposeY}, columns, nil, x, y)
	case isQuantized(y) && transposeX:
		x, transposeX = n.swapLastAxes(x), false
	}
	return n.MatMul(n.roundedFor(x, y), n.floats(y), transposeX, transposeY)
}

func (n *Node) swapLastAxes(x *ir.Value) *ir.Value {
	rank := n.RankOf(x)
	return n.Op(ops.Transpose, nil, x, n.Vector(n.Range(n.Int(0), n.Sub(rank, n.Int(2))), n.Sub(rank, n.Ints(1, 2))))
}
