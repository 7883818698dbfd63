package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops on a band of diagonals of each matrix. The band is one offset above the main diagonal, or
// the lowest and the highest. Its diagonals are packed as rows, from the highest, and with no axis for
// just one. The attribute align, such as "RIGHT_LEFT", places short ones above and below the main one.
const (
	Diagonals    ir.Opcode = "diagonals"     // (x, band, padding) {align}
	SetDiagonals ir.Opcode = "set_diagonals" // (x, diagonals, band) {align}
)

func diagonalDefs() []Def {
	return onTensors(
		Def{
			Code: Diagonals, Args: 3, ShapeArgs: []int{1}, Total: true, Grad: movedGrad,
			Infer: func(op *ir.Op) ([]ir.Type, error) {
				t, err := packedDiagonals(op.Args[0], op.Args[1])
				return []ir.Type{t}, cmp.Or(err, wantSameDType(op.Args[0], op.Args[2]), wantRank("the padding value", op.Args[2], 0))
			},
			Eval: func(c *Call) error {
				out := c.Out(0)
				viewOf(c.In(2)).broadcast(out.Shape()).writeTo(out)
				eachDiagonal(c.Op.Attrs, c.In(0), out, IntsOf(c.In(1)), func(inMatrices, packed view) { packed.set(inMatrices) })
				return nil
			},
		},
		Def{
			Code: SetDiagonals, Args: 3, Grad: movedGrad,
			Infer: func(op *ir.Op) ([]ir.Type, error) {
				x, diagonals := op.Args[0].Type, op.Args[1].Type
				t, err := packedDiagonals(op.Args[0], op.Args[2])
				_, fits := t.Merge(diagonals)
				return []ir.Type{x}, cmp.Or(err, want(fits, "these diagonals of %v must be %v, not %v", x, t, diagonals))
			},
			Eval: func(c *Call) error {
				copyAll(c.Out(0), c.In(0))
				eachDiagonal(c.Op.Attrs, c.Out(0), c.In(1), IntsOf(c.In(2)), view.set)
				return nil
			},
		},
	)
}

// packedDiagonals returns the type that holds a band of the diagonals of matrices.
func packedDiagonals(matrices, band *ir.Value) (ir.Type, error) {
	x := matrices.Type
	offsets, known := KnownInts(band)
	if err := cmp.Or(wantMinRank("the matrices", matrices, 2), wantInts("the band", band)); err != nil || !known || x.Unranked {
		return withRank(x, -1), err
	}
	if err := want(len(offsets) == 1 || len(offsets) == 2 && offsets[0] <= offsets[1],
		"the band %v must be one offset, or the lowest and the highest", offsets); err != nil {
		return x, err
	}
	low, high, dims := offsets[0], lastOf(offsets), slices.Clone(x.Dims[:x.Rank()-2])
	if low < high {
		dims = append(dims, asSize(ir.Size(high-low+1)))
	}
	sides, ok := ir.Ints(x.Dims[x.Rank()-2:])
	if !ok {
		return x.WithDims(append(dims, ir.Unknown)...), nil
	}
	within := func(offset int) bool { return offset == 0 || -sides[0] < offset && offset < sides[1] }
	return x.WithDims(append(dims, ir.Size(min(sides[0]+min(high, 0), sides[1]-max(low, 0))))...),
		want(within(low) && within(high), "the band %v lies outside the matrices %v", offsets, x)
}

// eachDiagonal visits each diagonal of a band over all the matrices, and its place among the packed ones.
func eachDiagonal(attrs ir.Attrs, matrices, packed *tensor.Tensor, band []int, visit func(inMatrices, packed view)) {
	if matrices.Len() == 0 {
		return
	}
	batch, rows, columns := asMatrices(matrices.Shape(), false)
	low, high, longest := band[0], lastOf(band), lastOf(packed.Shape())
	above, below, _ := strings.Cut(attrs.Text("align"), "_")
	for offset := low; offset <= high; offset++ {
		length, start := min(rows+min(offset, 0), columns-max(offset, 0)), (high-offset)*longest
		if offset > 0 && above == "RIGHT" || offset < 0 && below == "RIGHT" {
			start += longest - length
		}
		shape := []int{intmath.Product(batch), length}
		visit(view{matrices, max(offset, -offset*columns), shape, []int{rows * columns, columns + 1}},
			view{packed, start, shape, []int{(high - low + 1) * longest, 1}})
	}
}

// Diagonal returns square matrices of zeros, with the vectors of x as their main diagonals.
func (b *Builder) Diagonal(x *ir.Value) *ir.Value {
	zeros := b.Broadcast(b.Zero(x.Type.DType), b.Vector(b.ShapeOf(x), b.SizeOf(x, -1)))
	return b.Op(SetDiagonals, nil, zeros, x, b.Int(0))
}
