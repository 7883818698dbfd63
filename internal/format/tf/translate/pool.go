package translate

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func poolOps() Table {
	return Table{
		"AvgPool":           pooling(ops.AvgPool, 2),
		"AvgPool3D":         pooling(ops.AvgPool, 3),
		"Dilation2D":        pairwise(dilation),
		"MaxPool":           one(func(n *Node) *ir.Value { return maxPool(n, n.Attrs.Ints("ksize"), n.Attrs.Ints("strides")) }),
		"MaxPool3D":         pooling(ops.MaxPool, 3),
		"MaxPoolV2":         one(maxPoolV2),
		"MaxPoolWithArgmax": maxPoolWithArgmax,
	}
}

func pooling(code ir.Opcode, spatialAxes int) Func {
	return one(func(n *Node) *ir.Value {
		return layoutOf(n, spatialAxes).pool(code, n.Attrs.Ints("ksize"), n.Attrs.Ints("strides"))
	})
}

func (l layout) pool(code ir.Opcode, size, strides []int) *ir.Value {
	return l.leave(l.Op(code, l.poolWindow(size, strides), l.enter(l.In(0))))
}

func (l layout) poolWindow(size, strides []int) ir.Attrs {
	attrs := l.window(strides)
	attrs["window"] = l.spatial("ksize", size, 1, 1)
	return attrs
}

func maxPool(n *Node, size, strides []int) *ir.Value {
	l := layoutOf(n, 2)
	if !l.channelsFirst && len(size) == 4 && size[3] > 1 && slices.Equal(size, strides) && slices.Equal(size[:3], []int{1, 1, 1}) {
		return maxOverChannels(n, n.EnsureRank(n.In(0), 4), size[3])
	}
	return l.pool(ops.MaxPool, size, strides)
}

// maxOverChannels pools each run of that many channels.
func maxOverChannels(n *Node, x *ir.Value, run int) *ir.Value {
	shape := n.Vector(n.Head(n.ShapeOf(x), n.Ints(3)), n.Div(n.SizeOf(x, 3), n.Int(run)), n.Int(run))
	return n.Reduce(ops.ReduceMax, n.Reshape(x, shape), n.Int(-1), false)
}

func maxPoolV2(n *Node) *ir.Value {
	size, sizeKnown := ops.KnownInts(n.In(1))
	strides, stridesKnown := ops.KnownInts(n.In(2))
	if !sizeKnown || !stridesKnown {
		l := layoutOf(n, 2)
		attrs := ir.Attrs{"padding": l.padding()}
		return l.leave(n.Op(ops.MaxPoolBy, attrs, l.enter(n.In(0)), l.spatialAtRun(n.In(1)), l.spatialAtRun(n.In(2))))
	}
	return maxPool(n, size, strides)
}

// spatialAtRun is spatial for a window or strides that are not constant.
func (l layout) spatialAtRun(list *ir.Value) *ir.Value {
	list = l.Gather(l.EnsureShape(list, ir.Static(list.Type.DType, l.rank)), l.Ints(l.order()...), 0)
	neutral := l.Equal(l.Gather(list, l.Ints(0, l.rank-1), 0), l.ScalarLike(list, 1))
	return l.Require(l.Slice(list, l.Ints(1), l.Ints(l.rank-2)), neutral, "the window and strides must be 1 for the batch and the channels")
}

func maxPoolWithArgmax(n *Node) []*ir.Value {
	l, size, strides := layoutOf(n, 2), n.Attrs.Ints("ksize"), n.Attrs.Ints("strides")
	attrs := l.poolWindow(size, strides)
	attrs["with_batch"] = n.Attrs.Bool("include_batch_in_index")
	return []*ir.Value{l.pool(ops.MaxPool, size, strides), n.Cast(n.Op(ops.MaxPoolIndex, attrs, n.In(0)), n.Outputs[1].DType)}
}

func dilation(n *Node, x, filter *ir.Value) *ir.Value {
	l := layoutOf(n, 2)
	attrs := l.window(n.Attrs.Ints("strides"))
	attrs["dilations"] = l.spatial("rates", n.Attrs.Ints("rates"), 1, 1)
	return n.Op(ops.Dilate, attrs, x, filter)
}
