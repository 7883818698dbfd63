package lower

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func layerRules() table {
	return table{
		ops.Conv:          ofFloats(conv),
		ops.ConvTranspose: ofFloats(convTranspose),
		ops.Einsum:        ranked(einsum),
		ops.LogSoftmax:    direct("LOG_SOFTMAX"),
		ops.MatMul:        one(matMul),
		ops.Patches:       one(patches),
		ops.Softmax:       one(func(n *node) *ir.Value { return n.builtin("SOFTMAX", ir.Attrs{"beta": 1.0}, n.result(), n.args...) }),
	}
}

// ofFloats keeps integers from being convolved as floats, which would not wrap around.
func ofFloats(lower func(n *node) *ir.Value) rule {
	return one(func(n *node) *ir.Value {
		switch filter := n.args[1].Type; {
		case !filter.DType.IsFloat():
			return n.refuse("LiteRT does not run it on %v", filter.DType)
		case !filter.IsStatic():
			return n.refuseComputed("the shape of its filter")
		}
		return lower(n)
	})
}

// withFixedFilter takes the number of channels from the weights of a depthwise convolution. Their
// shape [height, width, channels, multiplier] has been changed to suit an image that leaves it free.
func withFixedFilter(b *ops.Builder, op *ir.Op) []*ir.Value {
	if op.Code != ops.Conv && op.Code != ops.ConvTranspose {
		return nil
	}
	args, filter, reshape := slices.Clone(op.Args), op.Args[1].Type, op.Args[1].From(ops.Reshape)
	if reshape == nil || filter.IsStatic() || filter.Rank() != 4 || !filter.Dim(2).Is(1) {
		return nil
	}
	weights := reshape.Args[0].Type
	if !weights.IsStatic() || weights.Rank() != 4 || !slices.Equal(weights.Dims[:2], filter.Dims[:2]) {
		return nil
	}
	shape := weights.Shape()
	args[1] = b.Reshape(reshape.Args[0], b.Ints(shape[0], shape[1], 1, shape[2]*shape[3]))
	if op.Code == ops.Conv {
		args[0] = b.EnsureShape(args[0], ir.Shaped(filter.DType, ir.Unknown, ir.Unknown, ir.Unknown, weights.Dim(2)))
	} else {
		args[2] = b.Vector(b.Head(args[2], b.Ints(3)), b.Int(shape[2]))
	}
	return []*ir.Value{b.Op(op.Code, op.Attrs, args...)}
}

func (n *node) zeroBias(dtype tensor.DType, channels int) *ir.Value {
	if channels > maxTable {
		return n.refuseTable()
	}
	return n.Tensor(tensor.Zeros(dtype, channels))
}

// asImage runs an op over one spatial axis as one over two, the first of which has size 1.
func (n *node) asImage(more ...*ir.Value) *ir.Value {
	attrs := maps.Clone(n.attrs)
	for name, neutral := range map[string][]int{"strides": {1}, "dilations": {1}, "window": {1}, "pads": {0, 0}} {
		if list := attrs.Ints(name); len(list) > 0 {
			attrs[name] = append(neutral, list...)
		}
	}
	return n.Squeeze(n.Op(n.op.Code, attrs, append([]*ir.Value{n.ExpandDims(n.args[0], 1)}, more...)...), 1)
}

func conv(n *node) *ir.Value {
	filter := n.args[1]
	shape, w := filter.Type.Shape(), windowOf(n.op)
	bias := n.zeroBias(filter.Type.DType, shape[len(shape)-1])
	switch groups := n.args[0].Type.Dim(-1).Div(filter.Type.Dim(-2)); {
	case len(w.size) == 1:
		return n.asImage(n.ExpandDims(filter, 0))
	case len(w.size) == 2:
		kind, options, inputs := n.conv2D(bias)
		return n.builtin(kind, options, n.result(), inputs...)
	case len(w.size) > 3 || groups.IsConstant() && !groups.Is(1):
		return n.refuse("LiteRT convolves at most three axes, and those without groups")
	}
	x, options := n.slide(n.args[0], w, n.Zero(filter.Type.DType))
	return n.builtin("CONV_3D", options, n.result(), x, filter, bias)
}

// conv2D returns the builtin for a convolution of images, in floats or quantized.
func (n *node) conv2D(bias *ir.Value) (kind ir.Opcode, options ir.Attrs, inputs []*ir.Value) {
	filter := n.args[1]
	x, options := n.slide(n.args[0], windowOf(n.op), n.zeroOf(n.args[0].Type))
	if channels, known := x.Type.Dim(-1).Int(); known && channels > 1 && filter.Type.Dim(2).Is(1) {
		options["depth_multiplier"] = filter.Type.Shape()[3] / channels
		return "DEPTHWISE_CONV_2D", options, []*ir.Value{x, n.reordered(filter, 2, 0, 1, 3), bias}
	}
	return "CONV_2D", options, []*ir.Value{x, n.reordered(filter, 3, 0, 1, 2), bias}
}

func convTranspose(n *node) *ir.Value {
	x, filter, shape, w := n.args[0], n.args[1], n.Vector(n.args[2]), windowOf(n.op)
	groups := n.result().Dim(-1).Div(filter.Type.Dim(-2))
	switch {
	case len(w.size) == 1:
		return n.asImage(n.ExpandDims(filter, 0), n.Vector(n.At(shape, 0), n.Int(1), n.Tail(shape, n.Ints(1))))
	case len(w.size) > 3:
		return n.refuse("LiteRT convolves at most three axes")
	case groups.IsConstant() && !groups.Is(1) || slices.Max(w.dilations) > 1:
		attrs := maps.Clone(n.attrs)
		delete(attrs, "dilations")
		return n.Op(ops.ConvTranspose, attrs, x, n.ungrouped(n.dilated(filter, w.dilations), groups), shape)
	case w.padding == "explicit": // The padding is computed, and then cut off.
		attrs, before, margins := maps.Clone(n.attrs), make([]int, len(w.size)+2), make([]int, len(w.size)+2)
		attrs["padding"] = "valid"
		for axis := range w.size {
			before[1+axis], margins[1+axis] = w.pads[2*axis], w.pads[2*axis]+w.pads[2*axis+1]
		}
		return n.Slice(n.Op(ops.ConvTranspose, attrs, x, filter, n.Add(shape, n.Ints(margins...))), n.Ints(before...), shape)
	case len(w.size) == 3:
		return n.builtin("CONV_3D_TRANSPOSE", w.options(), n.result(), n.index(shape), filter, x)
	}
	bias := n.zeroBias(filter.Type.DType, filter.Type.Shape()[2])
	return n.builtin("TRANSPOSE_CONV", w.options(), n.result(), n.index(shape), n.Transpose(filter, 2, 0, 1, 3), x, bias)
}

// dilated puts zeros between the taps of a filter.
func (n *node) dilated(filter *ir.Value, dilations []int) *ir.Value {
	for axis, dilation := range dilations {
		size := filter.Type.Shape()[axis]
		if size-1 > (maxTable-1)/dilation {
			return n.refuseTable()
		}
		taps, paddings := slices.Repeat([]int{size}, (size-1)*dilation+1), make([]int, 2*filter.Type.Rank())
		for tap := range size {
			taps[tap*dilation] = tap
		}
		paddings[2*axis+1] = 1
		filter = n.Gather(n.Pad(filter, n.pairs(paddings), n.Zero(filter.Type.DType)), n.Ints(taps...), axis)
	}
	return filter
}

// ungrouped returns a filter over all the channels, with zeros for those of other groups.
func (n *node) ungrouped(filter *ir.Value, groups ir.Dim) *ir.Value {
	count, known := groups.Int()
	if !known || count == 1 {
		return filter
	}
	depth, outputs := n.SizeOf(filter, -2), n.SizeOf(filter, -1)
	channels := n.Range(n.Int(0), n.Mul(depth, n.Int(count)))
	inGroup := n.Equal(n.ExpandDims(n.Div(channels, depth), 1), n.Div(n.Range(n.Int(0), outputs), n.Div(outputs, n.Int(count))))
	return n.Select(inGroup, n.Gather(filter, n.Op(ops.FloorMod, nil, channels, depth), -2), n.Zero(filter.Type.DType))
}

// patches convolves with a filter that copies each tap of each channel to a channel of its own.
func patches(n *node) *ir.Value {
	x := n.args[0]
	if !x.Type.Dim(-1).IsConstant() {
		return n.refuseComputed("the number of channels")
	}
	if x.Type.DType != tensor.Float32 {
		n.standIn(kernel{dtypes: floats}, x.Type.DType, n.args)
	}
	outputs, _ := n.result().Dim(-1).Int()
	filter := n.Reshape(n.identity(outputs), n.Ints(append(slices.Clone(n.attrs.Ints("window")), -1, outputs)...))
	return n.Cast(n.Op(ops.Conv, n.attrs, n.Cast(x, tensor.Float32), filter), x.Type.DType)
}

// identity returns that matrix in float32.
func (n *node) identity(size int) *ir.Value {
	return n.Cast(n.Band(n.Int(size), n.Int(size), n.Int(0), n.Int(0)), tensor.Float32)
}
