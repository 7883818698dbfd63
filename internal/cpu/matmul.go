package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/ir"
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
	a = l.leftSide(a, a.dim(1)).broadcast(append(slices.Clone(shape[:outer]), a.dim(1)))
	if b.matrices.count() == 1 && shape[outer-1] < smallBlock { // A copy costs less than a pass over the weights for every few rows.
		shape, outer = []int{product(shape[:outer]), shape[outer]}, 1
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
	b := l.viewAs(v, centeredFloats(v))
	if layout.groups > 0 {
		b = l.dense(b)
	}
	b = l.withDenseRows(layout.matrices(b))
	p := newPanels(l.kernels.ISA, b.dim(2), b.dim(1), layout.run, simd.MulAdd, simd.Word)
	p.isPacked, p.source = false, b
	return rightSide{panels: p, matrices: b.drop(b.rank() - 1).drop(b.rank() - 2), memory: b}
}

// forEachRow returns, for rows of this shape, a view whose rows start at their matrix.
func (b rightSide) forEachRow(shape []int) view {
	m := b.matrices
	if m.count() == 1 {
		m = m.split()
	}
	return m.insert(m.rank(), 1, 0).broadcast(shape).insert(len(shape), 1, 0)
}
