package stablehlo

import (
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// StableHLO clamps the indices of a gather, and drops the updates of a scatter that lie outside.
// Where the IR fails instead, these rules add a check.
func indexRules() rules {
	return rules{
		ops.Gather: single(gather), ops.GatherND: single(gatherND), ops.Scatter: single(scatter),
		ops.Segment: single(segment), ops.Bincount: single(bincount),
	}
}

var combiners = map[string]string{
	"add": "add", "mean": "add", "sub": "subtract", "mul": "multiply", "div": "divide", "min": "minimum", "max": "maximum",
}

// below tells where an index lies from 0 up to a size.
func (b *builder) below(indices value, size int) value {
	indices = b.convert(indices, tensor.Int64)
	return b.within(indices, b.like(indices, 0), b.like(indices, float64(size)))
}

func (b *builder) checkIndices(indices value, size int) {
	b.check(b.below(indices, size), "an index is out of range for an axis of size %d", size)
}

// indices returns an argument that must index an axis of that size.
func (n node) indices(i, size int) value {
	if !n.alwaysPasses(i, func(index int) bool { return 0 <= index && index < size }) {
		n.checkIndices(n.in(i), size)
	}
	return n.in(i)
}

// take picks along an axis. The first axes of x and of the indices may be a batch.
func (b *builder) take(x, indices value, axis, batch int) value {
	if indices.dtype != tensor.Int32 {
		indices = b.convert(indices, tensor.Int64)
	}
	result, batchAxes := x.resized(axis, indices.shape[batch:]...), intmath.Series(0, batch)
	kept := otherAxes(result.rank(), slices.Concat(batchAxes, intmath.Series(axis, indices.rank()-batch))...)
	batching := ""
	if batch > 0 {
		batching = fmt.Sprintf("operand_batching_dims = %s, start_indices_batching_dims = %[1]s, ", list(batchAxes))
	}
	numbers := fmt.Sprintf("dimension_numbers = #stablehlo.gather<offset_dims = %s, collapsed_slice_dims = [%d], %sstart_index_map = [%[2]d], index_vector_dim = %[4]d>",
		list(kept), axis, batching, indices.rank())
	return b.op("gather", result, []value{x, indices}, numbers, array("slice_sizes", with(append(repeat(1, batch), x.shape[batch:]...), axis, 1)))
}

func gather(n node) value {
	x, batch := n.in(0), n.Attrs.Int("batch_dims")
	axis := n.axis(2, x.rank())
	indices := n.indices(1, x.shape[axis])
	if batch < 0 {
		batch += indices.rank()
	}
	return n.take(x, indices, axis, batch)
}

// rows sees x as a matrix with a row for each slice that the coordinates in argument 1 could pick.
// It returns the rows that they do pick, which are -1 for those that the op skips.
func (n node) rows() (matrix, picked value) {
	x, coordinates := n.in(0), n.convert(n.in(1), tensor.Int64)
	depth := coordinates.shape[coordinates.rank()-1]
	coordinates = n.reshape(coordinates, coordinates.count()/depth, depth)
	sizes := n.intVector(x.shape[:depth])
	isInside := n.all(n.within(coordinates, n.like(sizes, 0), sizes), 1)
	message := fmt.Sprintf("an index is out of range for axes of the sizes %v", x.shape[:depth])
	switch smallest := slices.Min(x.shape[:depth]); {
	case n.Attrs.Bool("skip_bad") || n.alwaysPasses(1, func(index int) bool { return 0 <= index && index < smallest }):
	case n.Attrs.Bool("skip_negative"):
		n.check(n.compare("LT", coordinates, sizes), "%s", message)
	default:
		n.check(isInside, "%s", message)
	}
	strides := n.intVector(mapped(intmath.Series(1, depth), func(axis int) int { return intmath.Product(x.shape[axis:depth]) }))
	picked = n.choose(isInside, n.reduce("add", n.apply("multiply", coordinates, strides), 1), n.like(sizes, -1))
	return n.reshape(x, intmath.Product(x.shape[:depth]), intmath.Product(x.shape[depth:])), picked
}

func gatherND(n node) value {
	matrix, picked := n.rows()
	result := n.take(matrix, picked, 0, 0)
	if n.Attrs.Bool("skip_bad") {
		result = n.choose(n.spread(n.below(picked, matrix.shape[0]), result.shape, 0), result, n.like(result, 0))
	}
	return n.reshape(result, n.out().shape...)
}

// scatterRows combines each update into the row of x that a vector names, unless there is no such row.
func (b *builder) scatterRows(x, rows, updates value, combine func(old, update value) value) value {
	numbers := fmt.Sprintf("scatter_dimension_numbers = #stablehlo.scatter<update_window_dims = %s, inserted_window_dims = [0], "+
		"scatter_dims_to_operand_dims = [0], index_vector_dim = 1>", list(intmath.Series(1, x.rank()-1)))
	updates = b.broadcast(updates, with(x.shape, 0, rows.count()))
	return b.opWithRegions("scatter", []typ{x.typ}, []value{x, rows, updates}, b.combiner(x.dtype, combine), numbers)[0]
}

func scatter(n node) value {
	matrix, picked := n.rows()
	updates, combine := n.in(2), n.by(combiners[n.Attrs.Text("combine")])
	switch n.Attrs.Text("combine") {
	case "update":
		picked, combine = n.lastOfEach(picked, matrix.shape[0]), func(_, update value) value { return update }
	case "div":
		updates = n.divisor(2)
	}
	if updates.rank() > 0 {
		updates = n.reshape(updates, picked.count(), matrix.shape[1])
	}
	return n.reshape(n.scatterRows(matrix, picked, updates, combine), n.out().shape...)
}

// lastOfEach puts -1 in the place of a row that comes again. XLA would let any of the updates win.
func (b *builder) lastOfEach(rows value, size int) value {
	if rows.count() == 1 {
		return rows
	}
	turns := b.iota(rows.typ, 0)
	last := b.scatterRows(b.filled(rows.shaped(size), 0), rows, turns, b.by("maximum"))
	return b.choose(b.compare("EQ", b.take(last, rows, 0, 0), turns), rows, b.like(rows, -1))
}

func segment(n node) value {
	out, how := n.out(), n.Attrs.Text("combine")
	ids := n.convert(n.indices(1, out.shape[0]), tensor.Int64)
	n.check(n.compare("LE", n.part(ids, 0, 0, ids.count()-1), n.part(ids, 0, 1, ids.count()-1)), "the segment ids must be sorted")
	x, combine := n.summable(n.in(0), how == "mean"), combiners[how]
	totals := n.scatterRows(n.broadcast(n.identity(combine, x.dtype), out.shape), ids, x, n.by(combine))
	counts := n.spread(n.scatterRows(n.filled(ids.shaped(out.shape[0]), 0), ids, n.like(ids, 1), n.by("add")), out.shape, 0)
	if how == "mean" {
		totals = n.apply("divide", totals, n.convert(counts, x.dtype))
	}
	return n.choose(n.compare("GT", counts, n.like(counts, 0)), n.convert(totals, out.dtype), n.in(3))
}

func bincount(n node) value {
	bins, out := n.convert(n.in(0), tensor.Int64), n.out()
	size := n.like(bins, float64(out.shape[out.rank()-1]))
	n.check(n.compare("GE", bins, n.like(bins, 0)), "a bin is negative")
	places := bins
	if bins.rank() == 2 {
		places = n.apply("add", bins, n.apply("multiply", n.iota(bins.typ, 0), size))
	}
	places = n.reshape(n.choose(n.compare("LT", bins, size), places, n.like(bins, -1)), bins.count())
	weights, combine := n.scalar(out.dtype, 1), "add"
	if n.Attrs.Bool("binary_output") {
		combine = "maximum"
	} else if n.in(2).count() > 0 {
		weights = n.reshape(n.in(2), bins.count())
	}
	return n.reshape(n.scatterRows(n.filled(out.shaped(out.count()), 0), places, weights, n.by(combine)), out.shape...)
}
