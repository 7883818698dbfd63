package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func convOps() Table {
	return Table{
		"BiasAdd":                            pairwise(biasAdd),
		"BiasAddV1":                          pairwise(biasAdd),
		"Conv2D":                             convolution(2, plainFilter),
		"Conv2DBackpropInput":                transposedConvolution(2, plainFilter),
		"Conv3D":                             convolution(3, plainFilter),
		"Conv3DBackpropInputV2":              transposedConvolution(3, plainFilter),
		"DepthwiseConv2dNative":              convolution(2, depthwiseFilter),
		"DepthwiseConv2dNativeBackpropInput": transposedConvolution(2, depthwiseFilter),
	}
}

func biasAdd(n *Node, x, bias *ir.Value) *ir.Value { return n.Add(x, perChannel(n, bias, x)) }

// A filterForm gives a node's filter Skerry's layout, for an image of that shape with its channels last.
type filterForm func(n *Node, filter, imageShape *ir.Value) *ir.Value

func plainFilter(_ *Node, filter, _ *ir.Value) *ir.Value { return filter }

// depthwiseFilter makes each channel a group. The reshape fails if the filter is for other channels.
func depthwiseFilter(n *Node, filter, imageShape *ir.Value) *ir.Value {
	shape := n.ShapeOf(n.EnsureRank(filter, 4))
	outputs := n.Mul(n.Vector(n.At(imageShape, 3)), n.At(shape, 3))
	return n.Reshape(filter, n.Vector(n.Head(shape, n.Ints(2)), n.Ints(1), outputs))
}

func convolution(spatialAxes int, form filterForm) Func {
	return pairwise(func(n *Node, x, filter *ir.Value) *ir.Value {
		l := layoutOf(n, spatialAxes)
		x = l.enter(x)
		return l.leave(n.Op(ops.Conv, l.window(n.Attrs.Ints("strides")), x, form(n, filter, n.ShapeOf(x))))
	})
}

func transposedConvolution(spatialAxes int, form filterForm) Func {
	return one(func(n *Node) *ir.Value {
		l := layoutOf(n, spatialAxes)
		filter, y := n.In(1), l.enter(n.In(2))
		shape := l.imageShape(n.In(0), n.SizeOf(y, 0), n.SizeOf(filter, -2))
		return l.leave(n.Op(ops.ConvTranspose, l.window(n.Attrs.Ints("strides")), y, form(n, filter, shape), shape))
	})
}

// imageShape reorders the shape of one of the node's images as enter would reorder its axes.
// Conv2DBackpropInput also takes the height and the width alone, to go with a batch and channels.
func (l layout) imageShape(sizes, batch, channels *ir.Value) *ir.Value {
	order := l.Ints(l.order()...)
	if l.Kind != "Conv2DBackpropInput" || sizes.Type.Count().Is(l.rank) {
		return l.Gather(l.EnsureShape(sizes, ir.Static(sizes.Type.DType, l.rank)), order, 0)
	}
	short := l.Equal(l.SizeOf(sizes, 0), l.Int(2))
	return l.Gather(l.Vector(sizes, batch, channels), l.Select(short, l.Ints(2, 0, 1, 3), order), 0)
}
