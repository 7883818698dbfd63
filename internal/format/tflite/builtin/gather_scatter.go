package builtin

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// indexedWindows says how StableHLO's gather and scatter lay out windows of an operand in one
// tensor, the picked one: a gather's result, or a scatter's updates.
type indexedWindows struct {
	operand *ir.Value
	starts  *ir.Value // With the picked tensor's axes, of size 1 within a window, and then the start's components.
	started []int     // The operand's axis for each component of a start.
	spanned []int     // The operand's axes that the picked tensor has too.
	within  []int     // Where it has each of them. Its other axes run over the starts.
}

// indexedWindows reads the layout from the options of these names. It fails the builder if they do not fit.
func (n *Node) indexedWindows(withinOption, droppedOption, startedOption string) indexedWindows {
	w := indexedWindows{within: n.Options.Ints(withinOption), started: n.Options.Ints(startedOption)}
	dropped, rank := n.Options.Ints(droppedOption), len(w.within)+len(n.Options.Ints(droppedOption))
	if rank > limits.Rank {
		n.Fail(limits.TooManyAxes(rank))
		return w
	}
	w.operand, w.starts, w.spanned = n.EnsureRank(n.In(0), rank), n.startVectors(len(w.started)), otherAxes(rank, dropped...)
	pickedRank := w.starts.Type.Rank() - 1 + len(w.within)
	if !areAxes(dropped, rank) || !areAxes(w.started, rank) || !areAxes(w.within, pickedRank) || !slices.IsSorted(w.within) {
		n.Invalid("its %s %v, %s %v and %s %v do not fit its inputs", withinOption, w.within, droppedOption, dropped, startedOption, w.started)
	}
	for _, axis := range w.within {
		w.starts = n.ExpandDims(w.starts, axis)
	}
	return w
}

// startVectors returns the indices as int64, with the components of each start along the last axis.
func (n *Node) startVectors(components int) *ir.Value {
	indices, axis := n.In(1), n.Options.Int("index_vector_dim")
	rank := indices.Type.Rank()
	switch {
	case rank < 0:
		return n.Refuse("the rank of its indices is not known")
	case !indices.Type.DType.IsInteger() || axis < 0 || axis > rank:
		return n.Invalid("its indices must be integers that fit index_vector_dim %d, not %v", axis, indices.Type)
	case axis == rank:
		indices, rank = n.ExpandDims(indices, axis), rank+1
	}
	starts, t := n.Transpose(n.Cast(indices, tensor.Int64), append(otherAxes(rank, axis), axis)...), ir.OfRank(tensor.Int64, rank)
	t.Dims[rank-1] = ir.Size(components)
	return n.EnsureShape(starts, t)
}

func otherAxes(rank int, except ...int) (axes []int) {
	for axis := range rank {
		if !slices.Contains(except, axis) {
			axes = append(axes, axis)
		}
	}
	return axes
}

// areAxes reports whether all are in range, and no two are the same.
func areAxes(axes []int, rank int) bool { return len(otherAxes(rank, axes...))+len(axes) == rank }

// coordinates returns where the picked tensor's elements lie in the operand, as GatherND and Scatter
// take them, given a window's size along each spanned axis. Whole trailing axes need none.
func (n *Node) coordinates(w indexedWindows, sizes []*ir.Value) *ir.Value {
	depth, rank, spans := w.operand.Type.Rank(), w.starts.Type.Rank()-1, len(w.within)
	for ; depth > 1 && spans > 0; depth, rank, spans = depth-1, rank-1, spans-1 {
		size, known := ops.ElementsOf(sizes[spans-1])
		isLast := w.spanned[spans-1] == depth-1 && w.within[spans-1] == rank-1
		if !isLast || slices.Contains(w.started, depth-1) || !known || !size[0].Same(w.operand.Type.Dim(depth-1)) {
			break
		}
		w.starts = n.Squeeze(w.starts, rank-1)
	}

	shape := []*ir.Value{n.Ints()}
	for axis := range rank {
		if i := slices.Index(w.within, axis); i >= 0 {
			shape = append(shape, sizes[i])
		} else {
			shape = append(shape, n.SizeOf(w.starts, axis))
		}
	}
	columns, picked := make([]*ir.Value, depth), n.Vector(shape...)
	for axis := range columns {
		column := n.Int(0)
		if i := slices.Index(w.started, axis); i >= 0 {
			column = n.Gather(w.starts, n.Int(i), rank)
		}
		if i := slices.Index(w.spanned, axis); i >= 0 {
			column = n.Add(column, n.ExtendRank(n.Range(n.Int(0), sizes[i]), n.Int(rank-w.within[i])))
		}
		columns[axis] = n.Broadcast(column, picked)
	}
	return n.Stack(rank, columns...)
}

// gatherWindows moves each window as little as it must to lie within the operand.
func gatherWindows(n *Node) *ir.Value {
	w, extents := n.indexedWindows("offset_dims", "collapsed_slice_dims", "start_index_map"), n.Options.Ints("slice_sizes")
	if n.Err() != nil {
		return n.Fail(nil)
	}
	if len(extents) != w.operand.Type.Rank() {
		return n.Invalid("its slice_sizes %v do not fit %v", extents, w.operand.Type)
	}
	room := n.Sub(n.ShapeOf(w.operand), n.Ints(extents...))
	w.starts = n.Clamp(w.starts, n.Int(0), n.Gather(room, n.Ints(w.started...), 0))
	var sizes []*ir.Value
	for _, axis := range w.spanned {
		sizes = append(sizes, n.Int(extents[axis]))
	}
	return n.Op(ops.GatherND, nil, w.operand, n.coordinates(w, sizes))
}

var scatterCombinations = map[ir.Opcode]string{noOp: "update", ops.Add: "add", ops.Mul: "mul", ops.Maximum: "max", ops.Minimum: "min"}

// scatterWindows applies the updates in their order, and drops each element that falls outside the operand.
func scatterWindows(n *Node) *ir.Value {
	w := n.indexedWindows("update_window_dims", "inserted_window_dims", "scatter_dims_to_operand_dims")
	combine, ok := scatterCombinations[n.bodyOp("update_computation_subgraph_index")]
	if n.Err() != nil || !ok {
		return n.Invalid("its body must replace, add, multiply, or take a minimum or a maximum, as in LiteRT")
	}
	updates := n.EnsureRank(n.In(2), w.starts.Type.Rank()-1)
	var sizes []*ir.Value
	for _, axis := range w.within {
		sizes = append(sizes, n.SizeOf(updates, axis))
	}
	return n.Scatter(w.operand, n.coordinates(w, sizes), updates, ir.Attrs{"combine": combine, "skip_bad": true})
}
