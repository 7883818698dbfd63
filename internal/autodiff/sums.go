package autodiff

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// add returns the sum of two cotangents, of which the first may be nil. One that is a few rows or one
// item among zeros goes straight onto the other, so that it costs only those, and stays sparse if both are.
func add(b *ops.Builder, sum, term *ir.Value) *ir.Value {
	if sum == nil {
		return term
	}
	if term.Type.Kind == ir.List {
		return addLists(b, sum, term)
	}
	const mostRepeated = 4096 // Where paths part and meet again and again, their number would double each time.
	scatters, sparse := scattersOnZeros(term)
	if !sparse || len(scatters) > mostRepeated {
		if scatters, sparse = scattersOnZeros(sum); !sparse || len(scatters) > mostRepeated {
			return b.Add(sum, term)
		}
		sum = term
	}
	for _, op := range scatters {
		sum = b.Scatter(sum, op.Args[1], op.Args[2], op.Attrs)
	}
	return sum
}

func addLists(b *ops.Builder, sum, term *ir.Value) *ir.Value {
	if loneItem(term) == nil {
		sum, term = term, sum
	}
	set := loneItem(term)
	if set == nil {
		return b.Op(ops.ListAdd, nil, sum, term)
	}
	index, item := set.Args[1], set.Args[2]
	return b.Op(ops.ListSet, nil, sum, index, b.Add(b.Op(ops.ListGet, nil, sum, b.ShapeOf(item), index), item))
}

// loneItem returns the op that sets the only item of a list, or nil.
func loneItem(list *ir.Value) *ir.Op {
	if set := list.From(ops.ListSet); set != nil && set.Args[0].From(ops.ListNew) != nil {
		return set
	}
	return nil
}

// scattersOnZeros returns, in order, the scatters that make v by adding to zeros, if that is what it is.
func scattersOnZeros(v *ir.Value) (scatters []*ir.Op, ok bool) {
	for ; addsSlices(v.Def); v = v.Def.Args[0] {
		scatters = append(scatters, v.Def)
	}
	slices.Reverse(scatters)
	return scatters, isZeros(v)
}

func addsSlices(op *ir.Op) bool {
	return op != nil && op.Code == ops.Scatter && op.Attrs.Text("combine") == "add"
}

// hasSliceForEach reports whether a scatter's updates are known not to be one scalar for all its slices.
func hasSliceForEach(scatter *ir.Op) bool {
	x, indices, updates := scatter.Args[0].Type, scatter.Args[1].Type, scatter.Args[2].Type
	return updates.Rank() > 0 || indices.Rank() == 1 && indices.Dim(0).Is(x.Rank())
}

func isZeros(v *ir.Value) bool {
	op := v.From(ops.Broadcast)
	if op == nil || op.Args[0].Constant == nil || op.Args[0].Type.Rank() != 0 {
		return false
	}
	return !slices.ContainsFunc(op.Args[0].Constant.Tensor().Bytes(), func(b byte) bool { return b != 0 })
}

// Rows returns the sparse form of the gradient of a table that is only gathered from: int64 indices along
// its first axis, which may repeat, and a row to add for each. It returns false for any other gradient.
func Rows(b *ops.Builder, gradient *ir.Value) (indices, rows *ir.Value, ok bool) {
	scatters, ok := scattersOnZeros(gradient)
	isOther := func(op *ir.Op) bool {
		return !op.Args[1].Type.Dim(-1).Is(1) || !hasSliceForEach(op) || op.Attrs.Bool("skip_bad") || op.Attrs.Bool("skip_negative")
	}
	if !ok || len(scatters) == 0 || slices.ContainsFunc(scatters, isOther) {
		return nil, nil, false
	}
	rowShape := b.Tail(scatters[0].Args[0].Def.Args[1], b.Ints(1))
	var allIndices, allRows []*ir.Value
	for _, op := range scatters {
		allIndices = append(allIndices, op.Args[1])
		allRows = append(allRows, b.Reshape(op.Args[2], b.Vector(b.CountOf(op.Args[1]), rowShape)))
	}
	return b.Vector(allIndices...), b.Concat(0, allRows...), true
}
