package translate

import (
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// indexOps compute with shapes, axes and coordinates.
func indexOps() Table {
	return Table{
		"BroadcastArgs":         direct(ops.BroadcastShape),
		"BroadcastGradientArgs": broadcastAxes,
		"ConcatOffset":          concatOffsets,
		"DataFormatDimMap":      one(mapAxes),
		"DataFormatVecPermute":  one(permuteAxes),
		"OneHot":                one(oneHot),
		"UnravelIndex":          pairwise(unravelIndex),
	}
}

// broadcastAxes lists the axes that each of two shapes has as 1, or lacks. Equal shapes give none.
func broadcastAxes(n *Node) []*ir.Value {
	joint := n.Vector(n.Op(ops.BroadcastShape, nil, n.Inputs...))
	results, differ := make([]*ir.Value, 2), n.NotEqual(n.SizeOf(n.In(0), 0), n.SizeOf(n.In(1), 0))
	for i, shape := range n.Inputs {
		results[i] = n.Vector(n.Broadcast(n.Int(1), n.Sub(n.SizeOf(joint, 0), n.SizeOf(shape, 0))), shape)
		differ = n.Or(differ, n.Reduce(ops.ReduceMax, n.NotEqual(results[i], joint), n.Int(0), false))
	}
	for i, padded := range results {
		results[i] = n.Cast(n.Flatten(n.Where(n.And(differ, n.Equal(padded, n.Int(1))))), n.Outputs[i].DType)
	}
	return results
}

func concatOffsets(n *Node) []*ir.Value {
	shapes := n.Stack(0, n.InputList("shape")...)
	axes := n.Range(n.Int(0), n.SizeOf(shapes, 1))
	joined := n.Equal(axes, n.Op(ops.StridedSlice, ir.Attrs{"shrink_axis_mask": 1}, axes, n.In(0), n.Ints(0), n.Ints(1)))
	shapes = n.Require(shapes, n.Or(joined, n.Equal(shapes, n.At(shapes, 0))), "the shapes must be equal but for one axis")
	offsets := n.Select(joined, n.Cumulative(ops.CumSum, shapes, n.Int(0), true, false), n.ScalarLike(shapes, 0))
	return unstack(n, offsets, 0)
}

// placesOf returns where each letter of a data format lies in another.
func placesOf(n *Node, letters, format string) *ir.Value {
	places := make([]int, len(letters))
	for i := range places {
		if places[i] = strings.IndexByte(format, letters[i]); places[i] < 0 || len(letters) != len(format) {
			return n.Invalid("the data formats %q and %q must have the same letters", letters, format)
		}
	}
	return n.Ints(places...)
}

func mapAxes(n *Node) *ir.Value {
	axes, from := n.In(0), n.Attrs.Text("src_format")
	places := n.Cast(placesOf(n, from, n.Attrs.Text("dst_format")), axes.Type.DType)
	return n.Gather(places, n.Op(ops.FloorMod, nil, axes, n.ScalarLike(axes, float64(len(from)))), 0)
}

// permuteAxes takes an entry for each axis, or for the spatial ones alone.
func permuteAxes(n *Node) *ir.Value {
	from, to, spatial := n.Attrs.Text("src_format"), n.Attrs.Text("dst_format"), strings.NewReplacer("N", "", "C", "")
	orders := n.Vector(placesOf(n, spatial.Replace(to), spatial.Replace(from)), placesOf(n, to, from))
	count, few := n.SizeOf(n.In(0), 0), n.Int(len(spatial.Replace(from)))
	count = n.Require(count, n.Or(n.Equal(count, few), n.Equal(count, n.Int(len(from)))), "it needs an entry for each axis, or each spatial one")
	return n.Gather(n.In(0), n.Slice(orders, n.Select(n.Equal(count, few), n.Int(0), few), count), 0)
}

func oneHot(n *Node) *ir.Value {
	axis := n.Attrs.Int("axis")
	if axis < -1 {
		return n.Invalid("the axis must be -1 or more, not %d", axis)
	}
	return n.OneHot(n.In(0), n.In(1), n.EnsureRank(n.In(2), 0), n.EnsureRank(n.In(3), 0), axis)
}

func unravelIndex(n *Node, indices, shape *ir.Value) *ir.Value {
	indices, shape = n.Cast(indices, tensor.Int64), n.Cast(n.EnsureRank(shape, 1), tensor.Int64)
	shape = n.Require(shape, n.Greater(shape, n.Int(0)), "the sizes must be positive")
	indices = n.Require(indices, n.Less(indices, n.Reduce(ops.ReduceProd, shape, n.Int(0), false)), "an index is out of range")
	rank := n.Add(n.RankOf(indices), n.Int(1))
	strides := n.ExtendRank(n.Cumulative(ops.CumProd, shape, n.Int(0), true, true), rank)
	return n.Cast(n.Op(ops.FloorMod, nil, n.Op(ops.FloorDiv, nil, indices, strides), n.ExtendRank(shape, rank)), n.Outputs[0].DType)
}
