package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func (l *lowering) matMul(d *draft) {
	op := d.anchor
	a := l.input(op)
	if op.Attrs.Bool("transpose_a") {
		a = a.swapLast()
	}
	l.multiply("matmul", d, a, l.rightSide(op, rightLayout{transposed: op.Attrs.Bool("transpose_b"), run: a.dim(1)}))
}

// multiply lowers a group whose anchor is a times b, for matrices in the last two axes.
func (l *lowering) multiply(name string, d *draft, a view, b rightSide) {
	shape := d.anchor.Result().Type.Shape()
	outer := len(shape) - 1
	if len(shape) == 2 && a.rank() == 2 {
		a = l.leftMatrices(a, b)
	} else {
		a = l.leftSide(a, a.dim(1))
	}
	a = a.broadcast(append(slices.Clone(shape[:outer]), a.dim(1)))
	if b.matrices.count() == 1 && shape[outer-1] < smallBlock { // A copy costs less than a pass over the weights for every few rows.
		shape, outer = []int{intmath.Product(shape[:outer]), shape[outer]}, 1
		a = l.reshape(a, shape[0], a.dim(1))
	}
	views := mergeAxes(outer, append(l.arrange(d, shape...), a, b.forEachRow(shape[:outer]))...)
	if matrices := views[len(views)-1]; matrices.stride(2) != 0 { // No two rows have the same b.
		for i, v := range views {
			views[i] = v.insert(v.rank()-1, 1, 0)
		}
	}
	last := len(views) - 1
	l.addProduct(name, &productJob{output: newOutput(d.formula, views[:last-1]...), a: views[last-1], start: d.start}, b, views[last])
}

// leftMatrices is leftSide, but leaves a transposed if it is read too few times to be worth a copy.
func (l *lowering) leftMatrices(a view, b rightSide) view {
	const fewPanels = 3
	if b.product == simd.MulAdd && b.count <= fewPanels && a.stride(2) == floatSize && a.stride(1) > 0 {
		return a
	}
	return l.leftSide(a, a.dim(1))
}

// leftSide returns a as a product can read it, in runs of so many elements. A run that ends within
// a word is read to the word's end, for which only the arena has slack.
func (l *lowering) leftSide(a view, run int) view {
	if run*a.size%floatSize != 0 && a.buffer.base != 0 {
		return l.clone(a)
	}
	return l.withDenseRows(a)
}

// A rightSide is the matrices that a product's rows are multiplied by.
type rightSide struct {
	panels
	matrices view // The first element of each.
	memory   view // All of them, for a step's accounts.
}

// A rightLayout says how a tensor holds the matrices of a rightSide.
type rightLayout struct {
	transposed bool
	groups     int // If not 0, it is a convolution's filter, and each group has a matrix.
	run        int // So many of a matrix's rows meet elements that lie side by side.
}

func (r rightLayout) matrices(v view) view {
	switch {
	case r.groups > 0:
		return v.split(v.count()/v.dim(1), r.groups, v.dim(1)/r.groups).permute(1, 0, 2)
	case r.transposed:
		return v.swapLast()
	}
	return v
}

// rightSide packs op's second argument if it is constant, and otherwise takes it as it lies.
func (l *lowering) rightSide(op *ir.Op, layout rightLayout) rightSide {
	v := op.Args[1]
	switch product, format := l.productOf(op), compactFormat(op); {
	case product != simd.MulAdd:
		return l.packedIntegers(v, layout, product)
	case format == simd.Int8:
		return l.packedIntegers(v.Constant.Recipe.Args[0], layout, product)
	case format == simd.Float16:
		return l.packedHalves(v.Constant, layout)
	case v.Constant != nil && v.Type.Quant == nil:
		return l.packedFloats(v.Constant, layout)
	}
	if packed, ok := l.packedAhead[packing{v, layout.transposed}]; ok && op.Code == ops.MatMul {
		return packed
	}
	b := l.viewAs(v, centeredFloats(v))
	if layout.groups > 0 {
		b = l.dense(b)
	}
	b = layout.matrices(b)
	side := l.rightSideOf(b, count(op.Result())/b.dim(1)/intmath.Product(b.shape[:b.rank()-2]))
	side.run, side.runWords = layout.run, layout.run
	return side
}

// forEachRow returns, for rows of this shape, a view whose rows start at their matrix.
func (b rightSide) forEachRow(shape []int) view {
	m := b.matrices
	if m.count() == 1 {
		m = m.split()
	}
	return m.insert(m.rank(), 1, 0).broadcast(shape).insert(len(shape), 1, 0)
}
