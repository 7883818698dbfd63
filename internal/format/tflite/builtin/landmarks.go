package builtin

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// MediaPipe's attention models crop around landmarks, refine them there, and carry them back. A
// [1,4,4] matrix takes (x, y, 0, 1) in the crop to the whole.

// secondVersion is the translation of an op whose first version means something else.
func secondVersion(translate func(n *Node) *ir.Value) Translation {
	return plain(one(func(n *Node) *ir.Value {
		if n.Version != 2 {
			return n.Refuse("Skerry runs version 2 of it, as MediaPipe does, and this is version %d", n.Version)
		}
		n.Options = n.FlexOptions()
		return translate(n)
	}))
}

// cropAroundLandmarks finds the box around some landmarks, turned as the line between two of them is.
func cropAroundLandmarks(n *Node) *ir.Value {
	points := n.columns(n.Reshape(n.In(0), n.Ints(-1, 3)), 0, 2)
	point := func(option string) *ir.Value { return n.Gather(points, n.Int(n.Options.Int(option)), 0) }
	line := n.Sub(point("right_rotation_idx"), point("left_rotation_idx"))
	angle := n.Sub(n.Op(ops.Atan2, nil, n.At(line, 1), n.At(line, 0)), n.optionVector("target_rotation_radians"))
	sin, cos := n.Op(ops.Sin, nil, angle), n.Op(ops.Cos, nil, angle)
	turn := n.Reshape(n.Concat(0, cos, n.Neg(sin), sin, cos), n.Ints(2, 2))

	upright := n.MatMul(n.Gather(points, n.Ints(n.Options.Ints("subset_idxs")...), 0), turn, false, false)
	low, high := n.Reduce(ops.ReduceMin, upright, n.Int(0), true), n.Reduce(ops.ReduceMax, upright, n.Int(0), true)
	size := n.Mul(n.Sub(high, low), n.optionVector("scale_x", "scale_y"))
	corner := n.Mul(n.Sub(n.Add(low, high), size), n.ScalarLike(size, 0.5))

	linear := n.Mul(turn, n.Div(size, n.optionVector("output_width", "output_height")))
	top := n.Concat(1, n.padAxis(linear, 1, n.Int(3)), n.MatMul(turn, corner, false, true))
	return n.ExpandDims(n.Concat(0, top, n.Tensor(tensor.Of([]float32{0, 0, 1, 0, 0, 0, 0, 1}, 2, 4))), 0)
}

// planeMap returns what the second input does to x and y: a 2×2 matrix, and then a column to add.
func planeMap(n *Node) (linear, shift *ir.Value) {
	top := n.Head(n.Reshape(n.In(1), n.Ints(4, 4)), n.Ints(2))
	return n.columns(top, 0, 2), n.columns(top, 3, 1)
}

// transformLandmarks keeps a third coordinate as it is.
func transformLandmarks(n *Node) *ir.Value {
	landmarks := n.EnsureRank(n.In(0), 3)
	linear, shift := planeMap(n)
	moved := n.Add(n.MatMul(n.columns(landmarks, 0, 2), linear, false, true), n.Flatten(shift))
	return n.Concat(2, moved, n.Slice(landmarks, n.Ints(0, 0, 2), n.Ints(-1, -1, -1)))
}

// transformImage takes the crop. The matrix counts from the corner of a pixel, and Warp from its center.
func transformImage(n *Node) *ir.Value {
	linear, shift := planeMap(n)
	half := n.ScalarLike(shift, 0.5)
	shift = n.Add(shift, n.Sub(n.Mul(n.Reduce(ops.ReduceSum, linear, n.Int(1), true), half), half))
	transform := n.padAxis(n.Reshape(n.Concat(1, linear, shift), n.Ints(1, 6)), 1, n.Int(8))
	size := n.Ints(n.Options.Int("output_height"), n.Options.Int("output_width"))
	return n.Op(ops.Warp, ir.Attrs{"method": "bilinear", "edge": "cut"}, n.In(0), size, transform, n.ScalarLike(shift, 0))
}
