package lower

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func sliceRules() table {
	return table{
		ops.Gather:          one(gather),
		ops.GatherND:        one(gatherND),
		ops.Pad:             one(pad),
		ops.PutRow:          one(putRow),
		ops.Reverse:         one(reverse),
		ops.ReverseSequence: one(reverseSequence),
		ops.Roll:            one(roll),
		ops.Slice:           one(slice),
		ops.StridedSlice:    one(stridedSlice),
	}
}

// maxSliceRank is the most axes that LiteRT slices or pads at once.
const maxSliceRank = 5

func slice(n *node) *ir.Value {
	x, begin, size := n.args[0], n.Flatten(n.args[1]), n.Flatten(n.args[2])
	switch {
	case x.Type.Rank() == 0 || x.Type.SameShape(n.result()):
		return x
	case x.Type.Rank() <= maxSliceRank:
		return n.builtin("SLICE", nil, n.result(), x, n.index(begin), n.index(size))
	}
	for axis, d := range x.Type.Dims {
		if !d.Same(n.result().Dim(axis)) {
			x = n.alongAxis(x, axis, func(x *ir.Value) *ir.Value {
				return n.Slice(x, n.Vector(n.Int(0), n.At(begin, axis), n.Int(0)), n.Vector(n.Int(-1), n.At(size, axis), n.Int(-1)))
			})
		}
	}
	return x
}

// bound narrows the ends of ranges, which may lie anywhere beyond a tensor.
func (n *node) bound(v *ir.Value) *ir.Value {
	if v = n.Flatten(v); !n.allFit([]*ir.Value{v}) {
		v = n.Clamp(v, n.Int(-math.MaxInt32), n.Int(math.MaxInt32))
	}
	return n.index(v)
}

// A pythonIndex is that of a strided slice, with an entry for each axis of the input and no others.
type pythonIndex struct {
	entries []int // Where each lies in the op's lists. An axis that is taken whole lies past their end.
	masks   ir.Attrs
	newAxes []int // Of the result.
}

func spreadIndex(masks ir.Attrs, length, rank int) pythonIndex {
	has := func(mask string, entry int) bool { return entry < length && masks.Int(mask)>>entry&1 != 0 }
	consuming := 0
	for entry := range length {
		if !has("ellipsis_mask", entry) && !has("new_axis_mask", entry) {
			consuming++
		}
	}
	index, resultAxes := pythonIndex{masks: ir.Attrs{}}, 0
	take := func(entry int) {
		for _, mask := range []string{"begin_mask", "end_mask", "shrink_axis_mask"} {
			set := has(mask, entry)
			if mask != "shrink_axis_mask" {
				set = entry == length || set && !has("shrink_axis_mask", entry)
			}
			if set {
				index.masks[mask] = index.masks.Int(mask) | 1<<len(index.entries)
			}
		}
		if index.entries = append(index.entries, entry); !has("shrink_axis_mask", entry) {
			resultAxes++
		}
	}
	for entry := range length {
		switch {
		case has("ellipsis_mask", entry):
			for range rank - consuming {
				take(length)
			}
		case has("new_axis_mask", entry):
			index.newAxes, resultAxes = append(index.newAxes, resultAxes), resultAxes+1
		default:
			take(entry)
		}
	}
	for len(index.entries) < rank {
		take(length)
	}
	return index
}

// stridedSlice spells out ellipses and new axes, which only recent runtimes take and no delegate.
func stridedSlice(n *node) *ir.Value {
	x, lists := n.args[0], []*ir.Value{n.bound(n.args[1]), n.bound(n.args[2]), n.bound(n.args[3])}
	length, known := lists[0].Type.Count().Int()
	if x.Type.Unranked || !known {
		return n.refuseUnranked()
	}
	index := spreadIndex(n.attrs, length, x.Type.Rank())
	for i, whole := range []int{0, 0, 1} {
		if !slices.Equal(index.entries, intmath.Series(0, length)) {
			lists[i] = n.Gather(n.Concat(0, lists[i], n.int32s(whole)), n.Ints(index.entries...), 0)
		}
	}
	switch t := n.result(); {
	case !slices.ContainsFunc(index.entries, func(entry int) bool { return entry < length }):
	case x.Type.Rank() > maxSliceRank:
		x = n.sliceByAxis(x, index.masks, lists)
	default:
		for _, axis := range slices.Backward(index.newAxes) {
			t = withoutAxis(t, axis)
		}
		x = n.builtin("STRIDED_SLICE", index.masks, t, x, lists[0], lists[1], lists[2])
	}
	for _, axis := range index.newAxes {
		x = n.ExpandDims(x, axis)
	}
	return x
}

// sliceByAxis gathers the positions that the slice takes along each axis.
func (n *node) sliceByAxis(x *ir.Value, masks ir.Attrs, lists []*ir.Value) *ir.Value {
	for axis := x.Type.Rank() - 1; axis >= 0; axis-- {
		own, args := ir.Attrs{}, []*ir.Value{n.Range(n.Int(0), n.SizeOf(x, axis))}
		for mask := range masks {
			own[mask] = masks.Int(mask) >> axis & 1
		}
		for _, list := range lists {
			args = append(args, n.Gather(list, n.Ints(axis), 0))
		}
		x = n.Gather(x, n.index(n.Op(ops.StridedSlice, own, args...)), axis)
	}
	return x
}

// positions returns indices in a dtype that LiteRT takes.
func (n *node) positions(indices *ir.Value) *ir.Value {
	if indices.Type.DType == tensor.Int64 && indices.Constant == nil && !n.fits(fitQuestion{indices, true}) {
		return indices
	}
	return n.index(indices)
}

func gather(n *node) *ir.Value {
	x, indices, batch := n.args[0], n.args[1], n.attrs.Int("batch_dims")
	axis := n.axisOf(n.args[2], x.Type)
	if batch < 0 && !indices.Type.Unranked {
		batch += indices.Type.Rank()
	}
	if x.Type.DType == tensor.String && x.Type.Rank() != 1 { // LiteRT gathers strings only from a vector.
		return n.Gather(n.Flatten(x), n.Op(ops.Gather, n.attrs, n.numbered(x), indices, n.args[2]), 0)
	}
	return n.builtin("GATHER", ir.Attrs{"axis": axis, "batch_dims": batch}, n.result(), x, n.positions(indices))
}

// numbered returns the place of each element of x in row-major order, as int32s of x's shape.
func (n *node) numbered(x *ir.Value) *ir.Value {
	return n.Reshape(n.index(n.Range(n.Int(0), n.CountOf(x))), n.ShapeOf(x))
}

func gatherND(n *node) *ir.Value {
	x, indices := n.args[0], n.args[1]
	if !n.attrs.Bool("skip_bad") && !indices.Type.Dim(-1).Is(0) {
		return n.builtin("GATHER_ND", nil, n.result(), x, n.positions(indices))
	}
	rows, places := n.rowsAt(x, indices, true)
	blank := n.Broadcast(n.Zero(x.Type.DType), n.Vector(n.Int(1), n.SizeOf(rows, 1)))
	picked := n.Gather(n.Concat(0, blank, rows), n.Add(places, n.ScalarLike(places, 1)), 0)
	return n.Reshape(picked, n.Vector(n.Head(n.ShapeOf(indices), n.Ints(-1)), n.Tail(n.ShapeOf(x), n.Vector(n.SizeOf(indices, -1)))))
}

func pad(n *node) *ir.Value {
	x, paddings, value, mode := n.args[0], n.index(n.args[1]), n.args[2], n.attrs.Text("mode")
	zero := 0
	if q := x.Type.Quant; q != nil {
		zero = q.ZeroPoints[0]
	}
	switch {
	case x.Type.Rank() == 0:
		return x
	case mode == "reflect":
		return n.builtin("MIRROR_PAD", ir.Attrs{"mode": 0}, n.result(), x, paddings)
	case mode == "symmetric":
		return n.builtin("MIRROR_PAD", ir.Attrs{"mode": 1}, n.result(), x, paddings)
	case x.Type.Rank() <= maxSliceRank && isScalar(value, float64(zero)):
		return n.builtin("PAD", nil, n.result(), x, paddings)
	case x.Type.Rank() <= maxSliceRank:
		return n.builtin("PADV2", nil, n.result(), x, paddings, value)
	}
	for axis, d := range x.Type.Dims {
		if !d.Same(n.result().Dim(axis)) {
			middle := n.Stack(0, n.int32s(0, 0), n.At(paddings, axis), n.int32s(0, 0))
			x = n.alongAxis(x, axis, func(x *ir.Value) *ir.Value { return n.Pad(x, middle, value) })
		}
	}
	return x
}

func putRow(n *node) *ir.Value {
	x, index, row := n.args[0], n.args[1], n.args[2]
	others := n.Broadcast(n.Int(0), n.Vector(n.RankOf(row)))
	return n.builtin("DYNAMIC_UPDATE_SLICE", nil, n.result(), x, n.ExpandDims(row, 0), n.index(n.Vector(index, others)))
}

// reverse takes an axis at a time, as LiteRT reverses several only if they are neighbours.
func reverse(n *node) *ir.Value {
	x := n.args[0]
	axes, known := ops.KnownInts(n.args[1])
	if !known {
		return n.refuseComputed("its axes")
	}
	for _, axis := range axes {
		x = n.builtin("REVERSE_V2", nil, n.result(), x, n.int32s(n.axisOf(n.Int(axis), x.Type)))
	}
	return x
}

func reverseSequence(n *node) *ir.Value {
	options := ir.Attrs{"seq_dim": n.attrs.Int("seq_dim"), "batch_dim": n.attrs.Int("batch_dim")}
	return n.builtin("REVERSE_SEQUENCE", options, n.result(), n.args[0], n.index(n.args[1]))
}

func roll(n *node) *ir.Value {
	x, shifts := n.args[0], n.Vector(n.args[1])
	axes, known := ops.KnownInts(n.args[2])
	if !known {
		return n.refuseComputed("its axes")
	}
	for i, axis := range axes {
		size := n.SizeOf(x, axis)
		sources := n.Op(ops.FloorMod, nil, n.Sub(n.Range(n.Int(0), size), n.At(shifts, i)), n.Maximum(size, n.Int(1)))
		x = n.Gather(x, sources, axis)
	}
	return x
}
