package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func sparseOps() Table {
	return Table{
		"SparseBincount":                    one(sparseBincount),
		"SparseConcat":                      sparseConcat,
		"SparseFillEmptyRows":               direct(ops.FillEmptyRows),
		"SparseReduceSum":                   one(sparseSum),
		"SparseReduceSumSparse":             sparseSumSparse,
		"SparseReorder":                     direct(ops.SparseReorder),
		"SparseReshape":                     direct(ops.SparseReshape),
		"SparseSegmentMean":                 one(sparseSegmentMean),
		"SparseSegmentMeanWithNumSegments":  one(sparseSegmentMean),
		"SparseSegmentSqrtN":                one(sparseSegmentSqrtN),
		"SparseSegmentSqrtNWithNumSegments": one(sparseSegmentSqrtN),
		"SparseSegmentSum":                  one(sparseSegmentSum),
		"SparseSegmentSumWithNumSegments":   one(sparseSegmentSum),
		"SparseSlice":                       sparseSlice,
		"SparseSplit":                       sparseSplit,
		"SparseTensorDenseMatMul":           one(sparseMatMul),
		"SparseToDense":                     direct(ops.SparseToDense, "validate_indices"),
	}
}

// A sparseTensor has a row of indices for each of its values.
type sparseTensor struct {
	indices, values, shape *ir.Value
}

// sparseOf returns the tensor of three parts, which must agree on their sizes.
func sparseOf(n *Node, indices, values, shape *ir.Value) sparseTensor {
	s := sparseTensor{n.Cast(n.EnsureRank(indices, 2), tensor.Int64), n.EnsureRank(values, 1), n.EnsureRank(shape, 1)}
	agree := n.Equal(n.ShapeOf(s.indices), n.Vector(n.ShapeOf(s.values), n.ShapeOf(s.shape)))
	s.indices = n.Require(s.indices, agree, "a sparse tensor's indices must have a row for each value and a column for each size")
	return s
}

func (s sparseTensor) parts() []*ir.Value { return []*ir.Value{s.indices, s.values, s.shape} }

func (s sparseTensor) reordered(n *Node) sparseTensor {
	sorted := n.OpN(2, ops.SparseReorder, nil, s.parts()...)
	return sparseTensor{sorted[0], sorted[1], s.shape}
}

// along returns a 1 for each of the axes, which may count from the end, and a 0 for every other axis.
func (s sparseTensor) along(n *Node, axes *ir.Value) *ir.Value {
	axes = n.Vector(axes)
	axes = n.Select(n.Less(axes, n.Int(0)), n.Add(axes, n.SizeOf(s.shape, 0)), axes)
	return n.Scatter(zerosShaped(n, tensor.Int64, n.ShapeOf(s.shape)), n.ExpandDims(axes, 1), n.Int(1), ir.Attrs{"combine": "update"})
}

func zerosShaped(n *Node, dtype tensor.DType, shape *ir.Value) *ir.Value {
	return n.Broadcast(n.Zero(dtype), shape)
}

// summedAt returns zeros of a shape, plus each of the updates at its row of indices.
func summedAt(n *Node, shape, indices, updates *ir.Value) *ir.Value {
	return n.Scatter(zerosShaped(n, updates.Type.DType, shape), indices, updates, ir.Attrs{"combine": "add"})
}

// leadingColumns returns the first count columns of a matrix.
func leadingColumns(n *Node, matrix, count *ir.Value) *ir.Value {
	return n.Slice(matrix, n.Ints(0, 0), n.Vector(n.Int(-1), count))
}

// segmentsOf combines rows of x, of which there is one for each of the node's segment ids.
func segmentsOf(n *Node, combine string, x *ir.Value) *ir.Value {
	ids, count := n.Input("segment_ids"), n.Input("num_segments")
	if count == nil {
		return n.Segment(combine, x, ids)
	}
	return n.Op(ops.Segment, ir.Attrs{"combine": combine}, x, ids, count, n.Zero(x.Type.DType))
}

func pickedRows(n *Node) *ir.Value { return n.Gather(n.In(0), n.EnsureRank(n.In(1), 1), 0) }

func sparseSegmentSum(n *Node) *ir.Value { return segmentsOf(n, "add", pickedRows(n)) }

func sparseSegmentMean(n *Node) *ir.Value { return segmentsOf(n, "mean", pickedRows(n)) }

func sparseSegmentSqrtN(n *Node) *ir.Value {
	sums := sparseSegmentSum(n)
	counts := segmentsOf(n, "add", n.Broadcast(n.Scalar(tensor.Float64, 1), n.ShapeOf(n.In(1))))
	roots := n.Cast(n.Sqrt(n.Maximum(counts, n.ScalarLike(counts, 1))), sums.Type.DType)
	return n.Div(sums, n.ExtendRank(roots, n.RankOf(sums)))
}

func sparseMatMul(n *Node) *ir.Value {
	a, b := sparseOf(n, n.In(0), n.In(1), n.EnsureShape(n.In(2), ir.Static(tensor.Int64, 2))), n.EnsureRank(n.In(3), 2)
	outer, inner := 0, 1
	if n.Attrs.Bool("adjoint_a") {
		outer, inner, a.values = 1, 0, n.Conj(a.values)
	}
	if n.Attrs.Bool("adjoint_b") {
		b = n.Conj(n.Transpose(b, 1, 0))
	}
	picks := n.Require(n.Gather(a.indices, n.Int(inner), 1), n.Equal(n.At(a.shape, inner), n.SizeOf(b, 0)), "the matrices' inner sizes differ")
	products := n.Mul(n.Gather(b, picks, 0), n.ExpandDims(a.values, 1))
	return summedAt(n, n.Vector(n.At(a.shape, outer), n.SizeOf(b, 1)), n.Gather(a.indices, n.Ints(outer), 1), products)
}

func sparseConcat(n *Node) []*ir.Value {
	var indices, values []*ir.Value
	var axis, whole *ir.Value
	for i, shape := range n.InputList("shapes") {
		s := sparseOf(n, n.InputList("indices")[i], n.InputList("values")[i], shape)
		if i == 0 {
			axis = s.along(n, n.Int(n.Attrs.Int("concat_dim")))
			whole = n.Mul(s.shape, n.Sub(n.Int(1), axis))
		}
		agree := n.Or(n.Equal(axis, n.Int(1)), n.Equal(n.EnsureShape(s.shape, whole.Type), whole))
		indices, values = append(indices, n.Add(s.indices, n.Mul(whole, axis))), append(values, s.values)
		whole = n.Require(n.Add(whole, n.Mul(s.shape, axis)), agree, "the shapes must agree but for the axis that is joined")
	}
	return sparseTensor{n.Concat(0, indices...), n.Concat(0, values...), whole}.reordered(n).parts()
}

// sliced returns the part of s that lies within a box.
func (s sparseTensor) sliced(n *Node, start, size *ir.Value) sparseTensor {
	moved := n.Sub(s.indices, start)
	inside := n.Reduce(ops.ReduceMin, n.And(n.GreaterEqual(moved, n.Int(0)), n.Less(moved, size)), n.Int(1), false)
	kept := n.Flatten(n.Where(inside))
	return sparseTensor{n.Gather(moved, kept, 0), n.Gather(s.values, kept, 0), n.Clamp(n.Sub(s.shape, start), n.Int(0), size)}
}

func sparseSlice(n *Node) []*ir.Value {
	s := sparseOf(n, n.In(0), n.In(1), n.In(2))
	perAxis := func(v *ir.Value) *ir.Value { return n.Reshape(n.EnsureRank(v, 1), n.ShapeOf(s.shape)) }
	size := perAxis(n.In(4))
	return s.sliced(n, perAxis(n.In(3)), n.Require(size, n.GreaterEqual(size, n.Int(0)), "the sizes must not be negative")).parts()
}

// The first parts are one longer than the others, if they cannot all be equal.
func sparseSplit(n *Node) []*ir.Value {
	s, count := sparseOf(n, n.In(1), n.In(2), n.In(3)), n.Attrs.Int("num_split")
	axis := s.along(n, n.EnsureRank(n.In(0), 0))
	length := n.Reduce(ops.ReduceSum, n.Mul(s.shape, axis), n.Int(0), false)
	least := n.Div(n.Require(length, n.GreaterEqual(length, n.Int(count)), "there are more parts than the axis has entries"), n.Int(count))
	longer, across := n.Sub(length, n.Mul(least, n.Int(count))), n.Mul(s.shape, n.Sub(n.Int(1), axis))
	outputs, start := make([]*ir.Value, 3*count), n.Mul(axis, n.Int(0))
	for i := range count {
		step := n.Mul(axis, n.Add(least, n.Cast(n.Less(n.Int(i), longer), tensor.Int64)))
		part := s.sliced(n, start, n.Add(across, step))
		outputs[i], outputs[count+i], outputs[2*count+i], start = part.indices, part.values, part.shape, n.Add(start, step)
	}
	return outputs
}

// collapsed moves the input's elements to the start of each axis that is summed, and shrinks those axes.
// The function drops them from a list along an axis, unless the node keeps them.
func collapsed(n *Node) (s sparseTensor, finish func(list *ir.Value, axis int) *ir.Value) {
	s = sparseOf(n, n.In(0), n.In(1), n.In(2))
	stays := n.Equal(s.along(n, n.In(3)), n.Int(0))
	s.indices, s.shape = n.Select(stays, s.indices, n.Int(0)), n.Select(stays, s.shape, n.Int(1))
	return s, func(list *ir.Value, axis int) *ir.Value {
		if n.Attrs.Bool("keep_dims") {
			return list
		}
		return n.Gather(list, n.Flatten(n.Where(stays)), axis)
	}
}

func sparseSum(n *Node) *ir.Value {
	s, finish := collapsed(n)
	return n.Reshape(summedAt(n, s.shape, s.indices, s.values), finish(s.shape, 0))
}

func sparseSumSparse(n *Node) []*ir.Value {
	s, finish := collapsed(n)
	s = s.reordered(n)
	indices, groups, _ := n.Unique(s.indices, n.Ints(0), tensor.Int64)
	return []*ir.Value{finish(indices, 1), n.Segment("add", s.values, groups), finish(s.shape, 0)}
}

func sparseBincount(n *Node) *ir.Value {
	s := sparseOf(n, n.In(0), n.In(1), n.In(2))
	rowAxes := n.Minimum(n.Sub(n.ShapeOf(s.shape), n.Int(1)), n.Int(1))
	return countInRows(n, n.Head(s.shape, rowAxes), leadingColumns(n, s.indices, rowAxes), s.values)
}

// countInRows counts the bins of each row. The shape of the rows and their indices have one axis or none.
func countInRows(n *Node, rowShape, rows, bins *ir.Value) *ir.Value {
	size, weights, count := n.EnsureRank(n.Input("size"), 0), n.Flatten(n.Input("weights")), n.ShapeOf(bins)
	valid := n.And(n.GreaterEqual(rows, n.Int(0)), n.Less(rows, rowShape))
	bins = n.Require(bins, n.GreaterEqual(bins, n.Zero(bins.Type.DType)), "a bin is negative")
	indices := n.Concat(1, n.Require(rows, valid, "a row is out of range"), n.ExpandDims(n.Cast(bins, tensor.Int64), 1))
	counts, updates := zerosShaped(n, weights.Type.DType, n.Vector(rowShape, size)), n.ScalarLike(weights, 1)
	if n.Attrs.Bool("binary_output") {
		return n.Scatter(counts, indices, updates, ir.Attrs{"combine": "update", "skip_bad": true})
	}
	fit := n.Or(n.Equal(n.ShapeOf(weights), n.Int(0)), n.Equal(n.ShapeOf(weights), count))
	weights = n.Require(weights, fit, "the weights must be empty, or as many as the values")
	updates = n.Head(n.Concat(0, weights, n.Broadcast(updates, count)), count)
	return n.Scatter(counts, indices, updates, ir.Attrs{"combine": "add", "skip_bad": true})
}
