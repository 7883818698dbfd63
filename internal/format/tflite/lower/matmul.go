package lower

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

const maxMatMulRank = 5

func matMul(n *node) *ir.Value {
	a, b, transposeA, transposeB := n.args[0], n.args[1], n.attrs.Bool("transpose_a"), n.attrs.Bool("transpose_b")
	switch {
	case a.Type.DType.IsInteger(), a.Type.Count().Is(0), b.Type.Count().Is(0): // Kernels divide by the sizes.
		rows, columns := n.ExpandDims(n.swappedIf(transposeA, a), -1), n.ExpandDims(n.swappedIf(transposeB, b), -3)
		return n.Reduce(ops.ReduceSum, n.Mul(rows, columns), n.Int(-2), false)
	case n.isDense():
		options, inputs := n.dense(nil)
		return n.builtin("FULLY_CONNECTED", options, n.result(), inputs...)
	case n.result().Rank() > maxMatMulRank:
		return n.flatMatMul(a, b)
	}
	return n.builtin("BATCH_MATMUL", ir.Attrs{"adj_x": transposeA, "adj_y": transposeB}, n.result(), a, b)
}

// isDense reports whether a product is one with a matrix of weights.
func (n *node) isDense() bool {
	return n.args[1].Constant != nil && n.args[1].Type.Rank() == 2 && (!n.args[0].Type.Unranked || !n.attrs.Bool("transpose_a"))
}

// dense returns the options and the inputs of a FULLY_CONNECTED, in floats or quantized.
func (n *node) dense(bias *ir.Value) (ir.Attrs, []*ir.Value) {
	x, weights := n.swappedIf(n.attrs.Bool("transpose_a"), n.args[0]), n.args[1]
	if !n.attrs.Bool("transpose_b") {
		weights = n.reordered(weights, 1, 0)
	}
	keepsAxes := x.Type.Rank() != 2
	// Otherwise the builtin makes rows of any shape itself. A delegate takes that only if they are the last axis.
	if reshape := x.From(ops.Reshape); reshape != nil && !keepsAxes && reshape.Args[0].Type.Dim(-1).Same(x.Type.Dim(-1)) {
		x = reshape.Args[0]
	}
	return ir.Attrs{"keep_num_dims": keepsAxes}, []*ir.Value{x, weights, bias}
}

// swappedIf exchanges the last two axes of x, if it should.
func (n *node) swappedIf(swaps bool, x *ir.Value) *ir.Value {
	switch {
	case !swaps:
		return x
	case x.Type.Unranked:
		return n.refuseUnranked()
	}
	return n.swapWithLast(x, x.Type.Rank()-2)
}

func (n *node) swapWithLast(x *ir.Value, axis int) *ir.Value {
	order, last := intmath.Series(0, x.Type.Rank()), x.Type.Rank()-1
	if axis == last {
		return x
	}
	order[axis], order[last] = last, axis
	return n.Transpose(x, order...)
}

// flatMatMul makes one axis of all the leading ones.
func (n *node) flatMatMul(a, b *ir.Value) *ir.Value {
	leading := func(x *ir.Value) *ir.Value { return n.Head(n.ShapeOf(x), n.Ints(-2)) }
	matrix := func(x *ir.Value) *ir.Value { return n.Tail(n.ShapeOf(x), n.Ints(-2)) }
	batch := n.Op(ops.BroadcastShape, nil, leading(a), leading(b))
	flat := func(x *ir.Value) *ir.Value {
		return n.Reshape(n.Broadcast(x, n.Vector(batch, matrix(x))), n.Vector(n.product(batch), matrix(x)))
	}
	product := n.Op(ops.MatMul, n.attrs, flat(a), flat(b))
	return n.Reshape(product, n.Vector(batch, matrix(product)))
}

// product multiplies the elements of a vector.
func (n *node) product(sizes *ir.Value) *ir.Value {
	return n.Reduce(ops.ReduceProd, sizes, n.Int(0), false)
}

// A term is an operand of an einsum, with a label for each axis.
type term struct {
	value  *ir.Value
	labels []rune
}

// einsum takes what the passes leave: diagonals, and sizes that are not known to agree.
func einsum(n *node) *ir.Value {
	labels, result, known := ops.EinsumLabels(n.op)
	if !known || len(slices.Compact(slices.Sorted(slices.Values(result)))) < len(result) {
		return n.refuse("its result must have each label once")
	}
	a := n.withoutRepeats(term{n.args[0], labels[0]})
	if len(labels) == 1 {
		return n.arranged(a, result)
	}
	b := n.withoutRepeats(term{n.args[1], labels[1]})
	shared := among(a.labels, b.labels, true)
	batch, depth := among(shared, result, true), among(shared, result, false)
	rows, columns := among(among(a.labels, shared, false), result, true), among(among(b.labels, shared, false), result, true)
	left, rowSizes := n.asMatrices(a, batch, rows, depth)
	right, columnSizes := n.asMatrices(b, batch, columns, depth)
	product := n.MatMul(left, right, false, true)
	product = n.Reshape(product, n.Vector(n.Head(n.ShapeOf(product), n.Ints(len(batch))), rowSizes, columnSizes))
	return n.arranged(term{product, slices.Concat(batch, rows, columns)}, result)
}

// among returns the labels that are among the others, or those that are not.
func among(labels, others []rune, wanted bool) []rune {
	return slices.DeleteFunc(slices.Clone(labels), func(label rune) bool { return slices.Contains(others, label) != wanted })
}

// withoutRepeats takes the diagonal of each two axes with one label.
func (n *node) withoutRepeats(t term) term {
	for axis, label := range t.labels {
		if first := slices.Index(t.labels, label); first < axis {
			along := func(axis int) *ir.Value {
				return n.ExtendRank(n.Range(n.Int(0), n.SizeOf(t.value, axis)), n.Int(len(t.labels)-axis))
			}
			diagonal := n.Select(n.Equal(along(first), along(axis)), t.value, n.Zero(t.value.Type.DType))
			return n.withoutRepeats(term{n.Reduce(ops.ReduceSum, diagonal, n.Int(axis), false), slices.Delete(slices.Clone(t.labels), axis, axis+1)})
		}
	}
	return t
}

// arranged returns the axes of t in the order of these labels, summed along all others.
func (n *node) arranged(t term, labels []rune) *ir.Value {
	var order []int
	for _, label := range slices.Concat(labels, among(t.labels, labels, false)) {
		order = append(order, slices.Index(t.labels, label))
	}
	return n.Reduce(ops.ReduceSum, n.Transpose(t.value, order...), n.Ints(intmath.Series(0, len(order))[len(labels):]...), false)
}

// asMatrices returns t as [batch..., rows, depth], and the sizes that its rows are made of.
func (n *node) asMatrices(t term, batch, rows, depth []rune) (matrices, rowSizes *ir.Value) {
	x := n.arranged(t, slices.Concat(batch, rows, depth))
	sizes := func(first, count int) *ir.Value { return n.Slice(n.ShapeOf(x), n.Ints(first), n.Ints(count)) }
	rowSizes = sizes(len(batch), len(rows))
	return n.Reshape(x, n.Vector(sizes(0, len(batch)), n.product(rowSizes), n.product(sizes(len(batch)+len(rows), len(depth))))), rowSizes
}
