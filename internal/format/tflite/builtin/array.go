package builtin

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func arrayOps() Table {
	return Table{
		"BROADCAST_ARGS":       plain(like("BroadcastArgs")),
		"BROADCAST_TO":         always(like("BroadcastTo")),
		"CONCATENATION":        always(one(concatenate)),
		"DILATE":               always(one(dilate)),
		"DYNAMIC_UPDATE_SLICE": always(one(updateSlice)),
		"EXPAND_DIMS":          always(like("ExpandDims")),
		"FILL":                 always(like("Fill")),
		"MATRIX_DIAG":          always(like("MatrixDiag")),
		"MATRIX_SET_DIAG":      always(like("MatrixSetDiag")),
		"MIRROR_PAD":           always(one(mirrorPad)),
		"PACK":                 always(like("Pack", "N", "values_count", "axis", "axis")),
		"PAD":                  always(one(pad)),
		"PADV2":                always(one(pad)),
		"RANGE":                plain(like("Range")),
		"RANK":                 always(like("Rank")),
		"RESHAPE":              always(one(reshape)),
		"REVERSE_SEQUENCE":     always(like("ReverseSequence", "seq_dim", "seq_dim", "batch_dim", "batch_dim")),
		"REVERSE_V2":           always(like("ReverseV2")),
		"SHAPE":                always(one(func(n *Node) *ir.Value { return n.Op(ops.ShapeOf, ir.Attrs{"dtype": n.Out().DType}, n.All()...) })),
		"SLICE":                always(like("Slice")),
		"SPLIT":                always(func(n *Node) []*ir.Value { return split(n, n.In(0), n.In(1)) }),
		"SPLIT_V":              always(func(n *Node) []*ir.Value { return split(n, n.In(2), n.In(0), n.In(1)) }),
		"SQUEEZE":              always(like("Squeeze", "squeeze_dims", "squeeze_dims")),
		"STRIDED_SLICE":        always(one(stridedSlice)),
		"TILE":                 always(like("Tile")),
		"TRANSPOSE":            always(one(transpose)),
		"UNPACK":               always(unpack),
		"ZEROS_LIKE":           always(like("ZerosLike")),
	}
}

func reshape(n *Node) *ir.Value {
	if shape := n.Optional(1); shape != nil && shape.Type.DType == tensor.Int32 && (shape.Type.Rank() == 1 || shape.Type.Unranked) {
		return n.Reshape(n.In(0), shape)
	}
	shape := n.Options.Ints("new_shape")
	if slices.Equal(shape, []int{0}) { // That is how old files spell a scalar.
		shape = nil
	}
	return n.Reshape(n.In(0), n.Ints(shape...))
}

func transpose(n *Node) *ir.Value {
	order, known := ops.KnownInts(n.In(1))
	if !known {
		return direct(ops.Transpose)(n)
	}
	for i, axis := range order {
		if axis < 0 {
			order[i] += len(order)
		}
	}
	return n.Transpose(n.In(0), order...)
}

func concatenate(n *Node) *ir.Value {
	parts := n.All()
	if list, index, ok := asListWrite(parts, n.Options.Int("axis")); ok {
		return n.PutRow(list, n.Reshape(index, n.Ints()), n.Squeeze(parts[1], 0))
	}
	for i, part := range parts {
		if part.Type.DType == tensor.Uint8 && isQuantized(part) && !part.Type.Quant.Equal(n.Out().Quant) {
			parts[i] = n.applySteps(part, n.encodingOf(n.Out()), concatenationSteps)
		}
	}
	if len(parts) > 0 && parts[0].Type.Rank() == 0 {
		return n.Stack(0, parts...)
	}
	return n.Concat(n.Options.Int("axis"), parts...)
}

// concatenationSteps rescales in floats. LiteRT does so only for uint8.
func concatenationSteps(from, to encoding) func(int32) int32 {
	gain := from.scale * (1 / to.scale)
	bias := float32(float32(-from.zeroPoint) * gain)
	return func(q int32) int32 { return to.offset(float32(float32(q)*gain) + bias) }
}

func split(n *Node, args ...*ir.Value) []*ir.Value {
	return n.OpN(len(n.Outputs), ops.Split, ir.Attrs{"count": n.Options.Int("num_splits")}, args...)
}

func unpack(n *Node) []*ir.Value {
	return n.TensorFlow("Unpack", ir.Attrs{"num": len(n.Outputs), "axis": n.Options.Int("axis")}, n.All()...)
}

func pad(n *Node) *ir.Value {
	if n.Optional(2) != nil {
		return n.Pad(n.In(0), n.In(1), n.scalar(2))
	}
	return n.Pad(n.In(0), n.In(1), n.zeroOf(n.Out()))
}

func mirrorPad(n *Node) *ir.Value {
	mode := "REFLECT"
	if n.Options.Int("mode") == 1 {
		mode = "SYMMETRIC"
	}
	return n.tf("MirrorPad", ir.Attrs{"mode": mode}, n.All()...)
}

func stridedSlice(n *Node) *ir.Value {
	x, begin, end := n.In(0), n.In(1), n.In(2)
	masks := ir.Attrs{}
	for _, mask := range []string{"begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"} {
		masks[mask] = n.Options.Int(mask)
	}
	if n.Options.Bool("offset") { // The ends count from the beginnings, and so must know the sizes.
		sizes := n.Cast(n.Head(n.ShapeOf(x), n.ShapeOf(begin)), begin.Type.DType)
		begin = n.Select(n.Less(begin, n.ScalarLike(begin, 0)), n.Add(begin, sizes), begin)
		end = n.Add(begin, end)
	}
	return n.Op(ops.StridedSlice, masks, x, begin, end, n.In(3))
}

// assignSlice returns x with update in the place of x[begin:end:strides].
func (n *Node) assignSlice(x, begin, end, strides, update *ir.Value) *ir.Value {
	return n.tf("TensorStridedSliceUpdate", nil, x, begin, end, strides, update)
}

// updateSlice moves the update as little as it must to lie within the operand.
func updateSlice(n *Node) *ir.Value {
	x, update := n.In(0), n.In(1)
	size := n.ShapeOf(update)
	begin := n.Clamp(n.Cast(n.In(2), tensor.Int64), n.Int(0), n.Sub(n.ShapeOf(x), size))
	return n.assignSlice(x, begin, n.Add(begin, size), n.Broadcast(n.Int(1), n.ShapeOf(size)), update)
}

func dilate(n *Node) *ir.Value {
	return n.dilated(n.In(0), n.Cast(n.In(1), tensor.Int64), n.scalar(2))
}

// dilated puts x's elements that many steps apart, with a scalar between them.
func (n *Node) dilated(x, steps, value *ir.Value) *ir.Value {
	size := n.Maximum(n.Add(n.Mul(n.Sub(n.ShapeOf(x), n.Int(1)), steps), n.Int(1)), n.Int(0))
	return n.assignSlice(n.Broadcast(value, size), n.Mul(steps, n.Int(0)), size, steps, x)
}
