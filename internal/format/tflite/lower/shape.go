package lower

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func shapeRules() table {
	return table{
		ops.Broadcast:      one(broadcast),
		ops.BroadcastShape: direct("BROADCAST_ARGS"),
		ops.Concat:         one(concat),
		ops.EnsureShape:    one(ensureShape),
		ops.ExpandDims:     one(reshape),
		ops.Range:          one(sequence),
		ops.Require:        func(n *node) []*ir.Value { return n.args[:1] },
		ops.Reshape:        one(reshape),
		ops.ShapeOf:        one(shapeOf),
		ops.Split:          split,
		ops.Squeeze:        one(reshape),
		ops.Tile:           one(tile),
		ops.Transpose:      one(transpose),
	}
}

// ensureShape checks nothing, but has the file state what it tells. A delegate plans by that.
func ensureShape(n *node) *ir.Value {
	x := n.resolve(n.args[0])
	if known, ok := x.Type.Merge(n.result()); ok && n.owners[x] == n.scope && x.Constant == nil {
		x.Type = known
		if t := n.scope.tensors[x]; t != nil && x.Def == nil {
			setShape(t, known)
		}
	}
	return x
}

func shapeOf(n *node) *ir.Value {
	shape := n.builtin("SHAPE", ir.Attrs{"out_type": tensor.Int32}, n.result().WithDType(tensor.Int32), n.args...)
	return n.Cast(shape, n.result().DType)
}

func transpose(n *node) *ir.Value {
	const maxRank = 6
	x := n.args[0]
	order, known := ops.KnownInts(n.args[1])
	switch {
	case known && slices.IsSorted(order), x.Type.Rank() == 0:
		return x
	case !known && x.Type.Unranked:
		return n.refuseUnranked()
	case max(len(order), x.Type.Rank()) <= maxRank:
		return n.builtin("TRANSPOSE", nil, n.result(), x, n.index(n.args[1]))
	case !known:
		return n.refuseComputed("the order of so many axes")
	}
	shape, now := n.ShapeOf(x), intmath.Series(0, len(order))
	count := func(axes []int) *ir.Value { return n.product(n.Gather(shape, n.Ints(axes...), 0)) }
	for to, axis := range order { // Each axis moves to its place past those between.
		if from := slices.Index(now, axis); from != to {
			parts := n.Vector(count(now[:to]), count(now[to:from]), n.At(shape, axis), count(now[from+1:]))
			x, now = n.Transpose(n.Reshape(x, parts), 0, 2, 1, 3), slices.Insert(slices.Delete(now, from, from+1), to, axis)
		}
	}
	return n.Reshape(x, n.Gather(shape, n.Ints(order...), 0))
}

func broadcast(n *node) *ir.Value {
	x, t := n.args[0], n.result()
	switch {
	case x.Type.SameShape(t):
		return x
	case t.Rank() == 0:
		return n.scalar(x)
	case x.Type.Count().Is(1):
		return n.builtin("FILL", nil, t, n.indexVector(n.args[1]), n.scalar(x))
	}
	return n.builtin("BROADCAST_TO", nil, t, x, n.indexVector(n.args[1]))
}

func tile(n *node) *ir.Value {
	if x := n.args[0]; x.Type.Rank() == 0 {
		return x
	}
	return n.builtin("TILE", nil, n.result(), n.args[0], n.index(n.args[1]))
}

func sequence(n *node) *ir.Value {
	dtype, bounds := n.result().DType, slices.Clone(n.args)
	if dtype == tensor.Int64 && n.allFit(bounds) {
		dtype = tensor.Int32
	}
	for i, bound := range bounds {
		bounds[i] = n.scalar(n.Cast(bound, dtype))
	}
	return n.Cast(n.builtin("RANGE", nil, n.result().WithDType(dtype), bounds...), n.result().DType)
}

// axisOf returns a constant axis of x, counted from its start if its rank is known.
func (n *node) axisOf(axis *ir.Value, x ir.Type) int {
	number, known := ops.KnownInt(axis)
	if !known {
		n.refuseComputed("its axis")
	}
	if number < 0 && !x.Unranked {
		number += x.Rank()
	}
	return number
}

func concat(n *node) *ir.Value {
	t := n.result()
	axis := n.axisOf(n.args[0], t)
	parts := slices.DeleteFunc(slices.Clone(n.args[1:]), func(part *ir.Value) bool { return part.Type.Dim(axis).Is(0) })
	if len(parts) <= 1 {
		return append(parts, n.args[1])[0]
	}
	if axis < 0 { // XNNPACK would count from the end of a scalar's axes.
		return n.refuseUnranked()
	}
	if items := n.stackedOf(parts, axis); items != nil {
		return n.builtin("PACK", ir.Attrs{"values_count": len(items), "axis": axis}, t, items...)
	}
	return n.builtin("CONCATENATION", ir.Attrs{"axis": axis}, t, parts...)
}

// stackedOf returns the parts without an axis of size 1, if each is a constant or was given that axis. Otherwise it returns nil.
func (n *node) stackedOf(parts []*ir.Value, axis int) (items []*ir.Value) {
	for _, part := range parts {
		switch op := part.From(reshapes...); {
		case !part.Type.Dim(axis).Is(1) || part.Type.DType == tensor.Bool:
			return nil
		case part.Constant != nil:
			items = append(items, n.Squeeze(part, axis))
		case op != nil && op.Args[0].Type.SameShape(withoutAxis(part.Type, axis)):
			items = append(items, op.Args[0])
		default:
			return nil
		}
	}
	return items
}

func withoutAxis(t ir.Type, axis int) ir.Type {
	return t.WithDims(slices.Delete(slices.Clone(t.Dims), axis, axis+1)...)
}

func split(n *node) []*ir.Value {
	x, count, types := n.args[1], len(n.op.Results), ir.Types(n.op.Results)
	axis, options := n.scalar(n.index(n.args[0])), ir.Attrs{"num_splits": count}
	switch {
	case count == 1:
		return []*ir.Value{x}
	case x.Type.Unranked:
		n.refuseUnranked()
		return nil
	case len(n.args) == 3:
		return n.builtinN("SPLIT_V", options, types, x, n.indexVector(n.args[2]), axis)
	case x.Type.DType == tensor.Int64 || x.Type.DType == tensor.Uint32:
		size := n.Div(n.SizeOf(x, n.axisOf(n.args[0], x.Type)), n.Int(count))
		return n.builtinN("SPLIT_V", options, types, x, n.index(n.Broadcast(size, n.Ints(count))), axis)
	}
	return n.builtinN("SPLIT", options, types, axis, x)
}
