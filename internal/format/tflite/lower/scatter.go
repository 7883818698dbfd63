package lower

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func scatterRules() table {
	return table{
		ops.Bincount:      ranked(bincount),
		ops.Diagonals:     ranked(diagonals),
		ops.Scatter:       one(scatter),
		ops.Segment:       one(segment),
		ops.SetDiagonals:  ranked(setDiagonals),
		ops.SparseToDense: ranked(sparseToDense),
		ops.UpdateSlice:   one(updateSlice),
	}
}

// rowsAt sees x as a matrix with a row for each slice that coordinates can name, and returns the
// row of each of the indices as an int32 vector. If it is lenient, one that is out of range gets −1.
func (n *node) rowsAt(x, indices *ir.Value, lenient bool) (rows, places *ir.Value) {
	shape, depth := n.ShapeOf(x), n.SizeOf(indices, -1)
	sizes := n.Head(shape, n.Vector(depth))
	rows = n.Reshape(x, n.Vector(n.product(sizes), n.product(n.Tail(shape, n.Vector(depth)))))
	count, known := indices.Type.Dim(-1).Int()
	if !known {
		return rows, n.refuseComputed("the number of coordinates")
	} else if count > limits.Rank {
		return rows, n.Fail(limits.TooManyAxes(count))
	}
	indices = n.Reshape(indices, n.Vector(n.product(n.Head(n.ShapeOf(indices), n.Ints(-1))), depth))
	places = n.Broadcast(n.Scalar(tensor.Int32, 0), n.Vector(n.SizeOf(indices, 0)))
	for axis := range count {
		coordinate := n.index(n.Gather(indices, n.Int(axis), 1))
		if axis > 0 {
			coordinate = n.Add(n.Mul(places, n.index(n.At(sizes, axis))), coordinate)
		}
		places = coordinate
	}
	if lenient && count > 0 {
		indices = n.Cast(indices, tensor.Int64)
		inside := n.Reduce(ops.ReduceMin, n.And(n.GreaterEqual(indices, n.Int(0)), n.Less(indices, sizes)), n.Int(1), false)
		places = n.Select(inside, places, n.ScalarLike(places, -1))
	}
	return rows, places
}

// combiners has, for each way to combine, the builtin that does it among the updates of one row,
// and the op that brings those into the row.
var combiners = map[string]struct{ among, into ir.Opcode }{
	"add": {"UNSORTED_SEGMENT_SUM", ops.Add},
	"sub": {"UNSORTED_SEGMENT_SUM", ops.Sub},
	"mul": {"UNSORTED_SEGMENT_PROD", ops.Mul},
	"div": {"UNSORTED_SEGMENT_PROD", ops.Div},
	"min": {"UNSORTED_SEGMENT_MIN", ops.Minimum},
	"max": {"UNSORTED_SEGMENT_MAX", ops.Maximum},
}

func scatter(n *node) *ir.Value {
	x, indices, updates, combine := n.args[0], n.args[1], n.args[2], n.attrs.Text("combine")
	lenient := n.attrs.Bool("skip_bad") || n.attrs.Bool("skip_negative")
	if x.Type.Count().Is(0) || indices.Type.Count().Is(0) && !indices.Type.Dim(-1).Is(0) {
		return x
	}
	if dtype := x.Type.DType; combine != "update" && slices.Contains(standIns[dtype], tensor.Int32) { // The builtins start from an int32.
		return n.Cast(n.Scatter(n.index(x), indices, n.index(updates), n.attrs), dtype)
	}
	if x.Type.Rank() >= 0 && indices.Type.Rank() > 0 && updates.Type.Rank() > 0 { // These tell how many coordinates there are.
		stated := ir.OfRank(indices.Type.DType, indices.Type.Rank())
		stated.Dims[stated.Rank()-1] = ir.Size(x.Type.Rank() - updates.Type.Rank() + stated.Rank() - 1)
		indices = n.EnsureShape(indices, stated)
	}
	rows, places := n.rowsAt(x, indices, lenient)
	shape := n.Vector(n.SizeOf(places, 0), n.SizeOf(rows, 1))
	if updates.Type.Rank() == 0 {
		updates = n.Broadcast(updates, shape)
	}
	updates = n.Reshape(updates, shape)
	switch how := combiners[combine]; {
	case combine == "update":
		rows = n.overwritten(rows, places, updates)
	case how.among == "UNSORTED_SEGMENT_SUM" && (!lenient || x.Type.DType.Size() == 8):
		rows = n.Op(how.into, nil, rows, n.summedByRow(rows, places, updates, lenient))
	default:
		byRow := func(kind ir.Opcode, updates *ir.Value) *ir.Value {
			return n.builtin(kind, nil, rows.Type.WithDType(updates.Type.DType), updates, places, n.index(n.SizeOf(rows, 0)))
		}
		combined := n.Op(how.into, nil, rows, byRow(how.among, updates))
		if infinity, isExtreme := beyondAll[combine]; isExtreme && x.Type.DType.IsFloat() && !isFilledFinitely(x) {
			// The builtin starts from a finite number, which must not take the place of an infinity.
			changes := byRow("UNSORTED_SEGMENT_MAX", n.index(n.NotEqual(updates, n.ScalarLike(x, infinity))))
			combined = n.Select(n.Greater(changes, n.ScalarLike(changes, 0)), combined, rows)
		}
		rows = combined
	}
	return n.Reshape(rows, n.ShapeOf(x))
}

// beyondAll has the floats that change no maximum and no minimum.
var beyondAll = map[string]float64{"max": math.Inf(-1), "min": math.Inf(1)}

func isFilledFinitely(x *ir.Value) bool {
	if spread := x.From(ops.Broadcast); spread != nil {
		x = spread.Args[0]
	}
	value, isScalar := scalarOf(x)
	return isScalar && !math.IsInf(value, 0)
}

func (n *node) summedByRow(rows, places, updates *ir.Value, lenient bool) *ir.Value {
	if lenient {
		updates = n.Select(n.ExpandDims(n.Less(places, n.ScalarLike(places, 0)), 1), n.ScalarLike(updates, 0), updates)
		places = n.Maximum(places, n.ScalarLike(places, 0))
	}
	return n.builtin("SCATTER_ND", nil, rows.Type, n.ExpandDims(places, 1), updates, n.index(n.ShapeOf(rows)))
}

// overwritten gives each row its last update, if it has one. A negative place is none.
func (n *node) overwritten(rows, places, updates *ir.Value) *ir.Value {
	count := n.SizeOf(rows, 0)
	own := n.index(n.Range(n.Int(0), count))
	offered := n.index(n.Range(count, n.Add(count, n.SizeOf(places, 0))))
	last := n.builtin("UNSORTED_SEGMENT_MAX", nil, own.Type, offered, places, n.index(count))
	return n.Gather(n.Concat(0, rows, updates), n.Maximum(last, own), 0)
}

// overwrittenAt returns x with values at the places that numbered gave.
func (n *node) overwrittenAt(x, places, values *ir.Value) *ir.Value {
	return n.Reshape(n.overwritten(n.Flatten(x), n.Flatten(places), n.Flatten(values)), n.ShapeOf(x))
}

func updateSlice(n *node) *ir.Value {
	x, value := n.args[0], n.args[4]
	places := n.Op(ops.StridedSlice, n.attrs, n.numbered(x), n.args[1], n.args[2], n.args[3])
	if places.Type.Count().Is(0) {
		return x
	}
	if extra := value.Type.Rank() - places.Type.Rank(); extra > 0 && !places.Type.Unranked {
		value = n.Squeeze(value, intmath.Series(0, extra)...)
	}
	return n.overwrittenAt(x, places, n.Broadcast(value, n.ShapeOf(places)))
}

// diagonalPlaces returns where in x, as numbered has it, each element of a band lies. Padding gets −1.
func (n *node) diagonalPlaces(x, band *ir.Value) *ir.Value {
	sides, known := ir.Ints(x.Type.Dims[x.Type.Rank()-2:])
	if !known || band.Constant == nil {
		return n.refuseComputed("the band and the shape of the matrices")
	}
	area, fits := limits.Product(sides...)
	if !fits || area > maxTable {
		return n.refuseTable()
	}
	none := n.Scalar(tensor.Int32, -1)
	matrix := n.Tensor(integers(ir.Static(tensor.Int32, sides...), intmath.Series(0, area)))
	inMatrix := n.Op(ops.Diagonals, n.attrs, matrix, band, none)
	batch := n.Head(n.ShapeOf(x), n.Ints(-2))
	starts := n.index(n.Reshape(n.Mul(n.Range(n.Int(0), n.product(batch)), n.Int(area)), batch))
	starts = n.ExtendRank(starts, n.Int(x.Type.Rank()-2+inMatrix.Type.Rank()))
	return n.Select(n.Equal(inMatrix, none), none, n.Add(starts, inMatrix))
}

func diagonals(n *node) *ir.Value {
	x, places := n.args[0], n.diagonalPlaces(n.args[0], n.args[1])
	if x.Constant != nil {
		return n.refuse("the band is too large")
	}
	return n.Gather(n.Concat(0, n.Flatten(n.args[2]), n.Flatten(x)), n.Add(places, n.ScalarLike(places, 1)), 0)
}

func setDiagonals(n *node) *ir.Value {
	return n.overwrittenAt(n.args[0], n.diagonalPlaces(n.args[0], n.args[2]), n.args[1])
}

func segment(n *node) *ir.Value {
	x, ids, count, empty, combine := n.args[0], n.args[1], n.args[2], n.args[3], n.attrs.Text("combine")
	sizes := n.UnsortedSegment("add", n.Broadcast(n.Scalar(tensor.Int32, 1), n.ShapeOf(ids)), ids, count)
	sizes = n.ExtendRank(sizes, n.RankOf(x))
	var combined *ir.Value
	switch infinity, isExtreme := beyondAll[combine]; {
	case isExtreme && x.Type.DType.IsFloat():
		start := n.Broadcast(n.ScalarLike(x, infinity), n.Vector(count, n.Tail(n.ShapeOf(x), n.Ints(1))))
		combined = n.Scatter(start, n.ExpandDims(ids, 1), x, n.attrs)
	case combine == "mean":
		combined = n.Div(n.UnsortedSegment("add", x, ids, count), n.Cast(n.Maximum(sizes, n.ScalarLike(sizes, 1)), x.Type.DType))
	default:
		combined = n.UnsortedSegment(combine, x, ids, count)
	}
	if isScalar(empty, 0) && (combine == "add" || combine == "mean") {
		return combined
	}
	return n.Select(n.Equal(sizes, n.ScalarLike(sizes, 0)), empty, combined)
}

func bincount(n *node) *ir.Value {
	bins, size, weights := n.Cast(n.args[0], tensor.Int64), n.scalar(n.Cast(n.args[1], tensor.Int64)), n.args[2]
	if !weights.Type.Count().IsConstant() && !weights.Type.SameShape(bins.Type) {
		return n.refuseComputed("whether it has weights")
	}
	dtype, binary := weights.Type.DType, n.attrs.Bool("binary_output")
	if binary || weights.Type.Count().Is(0) {
		weights = n.Broadcast(n.Scalar(tensor.Int32, 1), n.ShapeOf(bins))
	}
	shape, places := n.Vector(size), bins
	if bins.Type.Rank() == 2 {
		shape = n.Vector(n.SizeOf(bins, 0), size)
		places = n.Add(bins, n.ExpandDims(n.Mul(n.Range(n.Int(0), n.SizeOf(bins, 0)), size), 1))
	}
	totals := n.UnsortedSegment("add", weights, n.Select(n.Less(bins, size), places, n.Int(-1)), n.product(shape))
	if binary {
		totals = n.Minimum(totals, n.ScalarLike(totals, 1))
	}
	return n.Cast(n.Reshape(totals, shape), dtype)
}

func sparseToDense(n *node) *ir.Value {
	indices, shape, values, fallback := n.args[0], n.args[1], n.args[2], n.args[3]
	if indices.Type.Rank() < 2 {
		indices = n.Reshape(indices, n.Ints(-1, 1))
	}
	indices = n.EnsureShape(indices, ir.Shaped(indices.Type.DType, ir.Unknown, shape.Type.Count()))
	return n.Scatter(n.Broadcast(fallback, shape), indices, values, ir.Attrs{"combine": "update"})
}
