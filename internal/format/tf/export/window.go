package export

import (
	"maps"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// windowRules are convolutions and pools. TensorFlow has them for two and three spatial axes.
func windowRules() rules {
	return rules{
		ops.Conv:          sliding(conv),
		ops.ConvTranspose: sliding(convTranspose),
		ops.MaxPool:       sliding(pool("MaxPool", "MaxPool3D")),
		ops.AvgPool:       sliding(pool("AvgPool", "AvgPool3D")),
		ops.Patches:       sliding(patches),
		ops.Dilate:        sliding(dilate),
		ops.MaxPoolIndex: sliding(func(w *writer) *ir.Value {
			attrs := poolAttrs(w, "ksize")
			attrs["include_batch_in_index"] = w.attrs.Bool("with_batch")
			return w.nth(w.tfN("MaxPoolWithArgmax", attrs, w.args...), 1)
		}),
		ops.MaxPoolBy: one(func(w *writer) *ir.Value {
			whole := func(list *ir.Value) *ir.Value { return w.Vector(w.Int(1), list, w.Int(1)) }
			return w.tf("MaxPoolV2", ir.Attrs{"padding": strings.ToUpper(w.attrs.Text("padding"))}, w.args[0], whole(w.args[1]), whole(w.args[2]))
		}),
	}
}

func spatialAxes(w *writer) int { return len(w.attrs.Ints("strides")) }

func sliding(write func(w *writer) *ir.Value) rule {
	return one(func(w *writer) *ir.Value {
		switch spatialAxes(w) {
		case 1:
			return overOneRow(w)
		case 2, 3:
			return write(w)
		}
		return w.refuse("TensorFlow has no window over %d axes", spatialAxes(w))
	})
}

// overOneRow sees a sequence as an image of one row.
func overOneRow(w *writer) *ir.Value {
	attrs, args := maps.Clone(w.attrs), []*ir.Value{w.ExpandDims(w.args[0], 1)}
	for name, neutral := range map[string][]int{"strides": {1}, "dilations": {1}, "window": {1}, "pads": {0, 0}} {
		if list := w.attrs.Ints(name); len(list) > 0 {
			attrs[name] = slices.Concat(neutral, list)
		}
	}
	if len(w.args) > 1 {
		args = append(args, w.ExpandDims(w.args[1], 0))
	}
	if len(w.args) > 2 {
		args = append(args, w.Vector(w.At(w.args[2], 0), w.Int(1), w.Tail(w.args[2], w.Ints(1))))
	}
	return w.Squeeze(w.Op(w.op.Code, attrs, args...), 1)
}

// overAllAxes adds entries for the batch and the channels.
func overAllAxes(spatial []int, neutral ...int) []int {
	return slices.Concat(neutral, spatial, neutral)
}

func isDilated(op *ir.Op) bool {
	return slices.ContainsFunc(op.Attrs.Ints("dilations"), func(d int) bool { return d > 1 })
}

// windowAttrs returns a node's strides and padding and, under the given name, any dilations.
func windowAttrs(w *writer, dilations string) ir.Attrs {
	attrs := ir.Attrs{"strides": overAllAxes(w.attrs.Ints("strides"), 1), "padding": strings.ToUpper(w.attrs.Text("padding"))}
	if w.attrs.Text("padding") == "explicit" {
		attrs["explicit_paddings"] = overAllAxes(w.attrs.Ints("pads"), 0, 0)
	}
	if isDilated(w.op) {
		attrs[dilations] = overAllAxes(w.attrs.Ints("dilations"), 1)
	}
	return attrs
}

func poolAttrs(w *writer, size string) ir.Attrs {
	attrs := windowAttrs(w, "dilations")
	attrs[size] = overAllAxes(w.attrs.Ints("window"), 1)
	return attrs
}

func pool(planar, solid string) func(w *writer) *ir.Value {
	return func(w *writer) *ir.Value {
		if spatialAxes(w) == 3 {
			return w.tf(solid, poolAttrs(w, "ksize"), w.args...)
		}
		return w.tf(planar, poolAttrs(w, "ksize"), w.args...)
	}
}

// withRates is windowAttrs for a node that needs its dilations even if they are 1.
func withRates(w *writer) ir.Attrs {
	attrs := windowAttrs(w, "rates")
	if !isDilated(w.op) {
		attrs["rates"] = []int{1, 1, 1, 1}
	}
	return attrs
}

func patches(w *writer) *ir.Value {
	if spatialAxes(w) == 3 {
		return w.tf("ExtractVolumePatches", poolAttrs(w, "ksizes"), w.args...)
	}
	attrs := withRates(w)
	attrs["ksizes"] = overAllAxes(w.attrs.Ints("window"), 1)
	return w.tf("ExtractImagePatches", attrs, w.args...)
}

func dilate(w *writer) *ir.Value {
	if spatialAxes(w) == 3 {
		return w.refuse("TensorFlow dilates only images")
	}
	return w.tf("Dilation2D", withRates(w), w.args...)
}

// isDepthwise reports whether TensorFlow's depthwise kernels serve for a convolution over these channels.
func isDepthwise(op *ir.Op, channels ir.Dim) bool {
	strides := op.Attrs.Ints("strides")
	return op.Args[1].Type.Dim(-2).Is(1) && !channels.Is(1) && len(strides) == 2 && strides[0] == strides[1] && !isDilated(op)
}

func depthwiseFilter(w *writer, channels *ir.Value) *ir.Value {
	return w.Reshape(w.args[1], w.Vector(w.Head(w.ShapeOf(w.args[1]), w.Ints(2)), channels, w.Int(-1)))
}

func conv(w *writer) *ir.Value {
	x, filter := w.args[0], w.args[1]
	switch groups, known := x.Type.Dim(-1).Div(filter.Type.Dim(-2)).Int(); {
	case isDepthwise(w.op, x.Type.Dim(-1)):
		return w.tf("DepthwiseConv2dNative", windowAttrs(w, "dilations"), x, depthwiseFilter(w, w.SizeOf(x, -1)))
	case spatialAxes(w) == 2:
		return w.tf("Conv2D", windowAttrs(w, "dilations"), x, filter)
	case isDilated(w.op):
		return withSpreadFilter(w)
	case known && groups > 1:
		return groupByGroup(w, groups)
	}
	return w.tf("Conv3D", windowAttrs(w, "dilations"), x, filter)
}

func convTranspose(w *writer) *ir.Value {
	y, filter, shape, channels := w.args[0], w.args[1], w.Cast(w.args[2], tensor.Int32), w.result().Dim(-1)
	switch groups, known := channels.Div(filter.Type.Dim(-2)).Int(); {
	case isDilated(w.op):
		return withSpreadFilter(w)
	case isDepthwise(w.op, channels):
		return w.tf("DepthwiseConv2dNativeBackpropInput", windowAttrs(w, "dilations"), shape, depthwiseFilter(w, w.At(shape, -1)), y)
	case known && groups > 1:
		return groupByGroup(w, groups, w.Vector(w.Head(shape, w.Ints(-1)), w.SizeOf(filter, -2)))
	case spatialAxes(w) == 2:
		return w.tf("Conv2DBackpropInput", windowAttrs(w, "dilations"), shape, filter, y)
	}
	return w.tf("Conv3DBackpropInputV2", windowAttrs(w, "dilations"), shape, filter, y)
}

// withSpreadFilter puts zeros between the taps, for the kernels that take no dilations.
func withSpreadFilter(w *writer) *ir.Value {
	filter, attrs := w.EnsureRank(w.args[1], spatialAxes(w)+2), maps.Clone(w.attrs)
	for axis, dilation := range w.attrs.Ints("dilations") {
		step := w.Int(dilation)
		places := w.Range(w.Int(0), w.Sub(w.Mul(w.SizeOf(filter, axis), step), w.Int(dilation-1)))
		isTap := w.ExtendRank(w.Equal(w.Op(ops.FloorMod, nil, places, step), w.Int(0)), w.Int(spatialAxes(w)+2-axis))
		filter = w.Select(isTap, w.Gather(filter, w.Div(places, step), axis), w.ScalarLike(filter, 0))
	}
	delete(attrs, "dilations")
	return w.Op(w.op.Code, attrs, slices.Concat(w.args[:1], []*ir.Value{filter}, w.args[2:])...)
}

// groupByGroup is for the kernels that take no groups.
func groupByGroup(w *writer, groups int, more ...*ir.Value) *ir.Value {
	if groups > limits.Operands {
		return w.refuse("each of its %d groups needs a node, and the limit is %d", groups, limits.Operands)
	}
	parts, filters := w.Split(w.args[0], -1, groups), w.Split(w.args[1], -1, groups)
	for i := range parts {
		parts[i] = w.Op(w.op.Code, w.attrs, append([]*ir.Value{parts[i], filters[i]}, more...)...)
	}
	return w.Concat(-1, parts...)
}
