package builtin

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// mediaPipeOps are the custom ops of MediaPipe's vision models.
func mediaPipeOps() Table {
	return Table{
		"Convolution2DTransposeBias": plain(one(transposeConvWithBias)),
		"Landmarks2TransformMatrix":  secondVersion(cropAroundLandmarks),
		"MaxPoolingWithArgmax2D":     plain(maxPoolWithPlaces),
		"MaxUnpooling2D":             plain(one(maxUnpool)),
		"Resampler":                  plain(one(resample)),
		"TransformLandmarks":         secondVersion(transformLandmarks),
		"TransformTensorBilinear":    secondVersion(transformImage),
	}
}

// readStruct takes the options from a C struct of int32s, which starts with the padding and the
// strides, and gives them the names and the values of a builtin's.
func (n *Node) readStruct(more ...string) {
	names := append([]string{"padding", "stride_w", "stride_h"}, more...)
	fields := make([]int32, len(names))
	if _, err := binary.Decode(n.CustomOptions, binary.LittleEndian, fields); err != nil {
		n.Fail(fault.Corrupt("its options are damaged: %v", err))
	}
	fields[0]-- // In C the paddings start with one that is unknown.
	n.Options = ir.Attrs{}
	for i, name := range names {
		n.Options[name] = int(fields[i])
	}
}

// transposeConvWithBias trims the full result by the padding that a convolution of its input would
// have. For an odd size that is not what a convolution of its output would have.
func transposeConvWithBias(n *Node) *ir.Value {
	n.readStruct()
	x, filter, window := n.EnsureRank(n.In(0), 4), n.Transpose(n.In(1), 1, 2, 0, 3), n.Window("hw")
	isSame := window.Text("padding") == "same"
	window["padding"] = "valid"

	strides, size := n.Ints(window.Ints("strides")...), n.Head(n.ShapeOf(filter), n.Ints(2))
	steps := n.Sub(n.columns(n.ShapeOf(x), 1, 2), n.Int(1))
	full := n.Add(n.Mul(steps, strides), size)
	y := n.Op(ops.ConvTranspose, window, x, filter, n.Vector(n.SizeOf(x, 0), full, n.SizeOf(filter, 2)))
	if isSame {
		trim := n.Maximum(n.Sub(n.Sub(size, n.Int(1)), n.Op(ops.Remainder, nil, steps, strides)), n.Int(0))
		y = n.Slice(y, n.Vector(n.Int(0), n.Div(trim, n.Int(2)), n.Int(0)), n.Vector(n.Int(-1), n.Sub(full, trim), n.Int(-1)))
	}
	return n.biased(y, n.In(2))
}

// maxPoolWithPlaces also gives where in its window each result lies. MediaPipe adds a tenth to that,
// so that it survives as a float16 on a GPU.
func maxPoolWithPlaces(n *Node) []*ir.Value {
	n.readStruct("filter_width", "filter_height", "fused_activation_function")
	x, window := n.In(0), poolWindow(n)
	pooled := n.Op(ops.MaxPool, window, x)
	byPlace := func(x *ir.Value) *ir.Value {
		places := n.Int(n.Options.Int("filter_width") * n.Options.Int("filter_height"))
		return n.Reshape(n.Op(ops.Patches, window, x), n.Vector(n.Head(n.ShapeOf(pooled), n.Ints(3)), places, n.SizeOf(x, 3)))
	}
	inside := byPlace(n.Broadcast(n.Scalar(tensor.Bool, 1), n.ShapeOf(x)))
	candidates := n.Select(inside, byPlace(x), n.ScalarLike(x, math.Inf(-1)))
	place := n.Op(ops.ArgMax, ir.Attrs{"dtype": tensor.Int32}, candidates, n.Int(3))
	return []*ir.Value{n.Activate(pooled), n.Add(n.Cast(place, x.Type.DType), n.ScalarLike(x, 0.1))}
}

// maxUnpool makes each pixel a window of zeros, with the pixel at the given place.
func maxUnpool(n *Node) *ir.Value {
	n.readStruct("filter_width", "filter_height")
	x, window := n.EnsureRank(n.In(0), 4), poolWindow(n)
	size := window.Ints("window")
	if !slices.Equal(size, window.Ints("strides")) {
		return n.Refuse("its window %v differs from its strides %v", size, window.Ints("strides"))
	}
	spread := func(x *ir.Value) *ir.Value { return n.ExpandDims(n.ExpandDims(x, 2), 4) }
	places := n.Reshape(n.Range(n.Int(0), n.Int(size[0]*size[1])), n.Ints(size[0], 1, size[1], 1))
	y := n.Select(n.Equal(spread(n.Cast(n.In(1), tensor.Int64)), places), spread(x), n.ScalarLike(x, 0))
	return n.Reshape(y, n.Mul(n.ShapeOf(x), n.Ints(1, size[0], size[1], 1)))
}

// resample blends the four pixels around each (x, y) of the second input. Beyond the image they are zero.
func resample(n *Node) *ir.Value {
	images, points := n.EnsureRank(n.In(0), 4), n.EnsureRank(n.In(1), 4)
	framed := n.Pad(images, n.Reshape(n.Ints(0, 0, 1, 2, 1, 2, 0, 0), n.Ints(4, 2)), n.ScalarLike(images, 0))
	locate := func(coordinate, axis int) (before, share *ir.Value) {
		at, edge := n.columns(points, coordinate, 1), n.ScalarLike(points, -1)
		at = n.Select(n.Greater(at, edge), n.Minimum(at, n.Cast(n.SizeOf(images, axis), points.Type.DType)), edge)
		return n.Squeeze(n.Cast(n.Sub(n.Floor(at), edge), tensor.Int64), 3), n.Sub(at, n.Floor(at))
	}
	column, rightShare := locate(0, 2)
	row, lowerShare := locate(1, 1)
	width, pixels := n.SizeOf(framed, 2), n.Reshape(framed, n.Vector(n.SizeOf(framed, 0), n.Int(-1), n.SizeOf(framed, 3)))
	blend := func(from, to, share *ir.Value) *ir.Value { return n.Add(from, n.Mul(n.Sub(to, from), share)) }
	read := func(pixel *ir.Value) *ir.Value {
		return n.Op(ops.Gather, ir.Attrs{"batch_dims": 1}, pixels, pixel, n.Int(1))
	}
	across := func(left *ir.Value) *ir.Value { return blend(read(left), read(n.Add(left, n.Int(1))), rightShare) }
	corner := n.Add(n.Mul(row, width), column)
	return blend(across(corner), across(n.Add(corner, width)), lowerShare)
}
