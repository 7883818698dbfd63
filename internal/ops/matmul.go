package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

func matMulDefs() []Def {
	return onTensors(Def{
		Code: MatMul, Args: 2, Infer: inferMatMul, Grad: matMulGrad, Shard: shardMatMul,
		Eval: kernels{signed: matMul[int64], unsigned: matMul[uint64], floats: matMul[float64], complexes: matMul[complex128]}.by(0),
	})
}

func inferMatMul(op *ir.Op) ([]ir.Type, error) {
	a, b := op.Args[0], op.Args[1]
	err := cmp.Or(wantClass("the operands", a, numberClass), wantSameDType(a, b), wantMinRank("a", a, 2), wantMinRank("b", b, 2))
	if err != nil || a.Type.Unranked || b.Type.Unranked {
		return []ir.Type{ir.Unranked(a.Type.DType)}, err
	}
	aBatch, rows, aDepth := asMatrices(a.Type.Dims, op.Attrs.Bool("transpose_a"))
	bBatch, bDepth, columns := asMatrices(b.Type.Dims, op.Attrs.Bool("transpose_b"))
	if _, ok := aDepth.Merge(bDepth); !ok {
		return nil, fault.Invalid("%v and %v cannot be multiplied: rows of %v meet columns of %v", a.Type, b.Type, aDepth, bDepth)
	}
	batch, ok := broadcastDims(aBatch, bBatch)
	if !ok {
		return nil, fault.Invalid("the leading axes of %v and %v do not broadcast together", a.Type, b.Type)
	}
	return one(ir.Shaped(a.Type.DType, slices.Concat(batch, []ir.Dim{rows, columns})...))
}

// asMatrices sees a shape as a batch of matrices, perhaps transposed.
func asMatrices[D any](shape []D, transpose bool) (batch []D, rows, columns D) {
	last := len(shape) - 1
	if transpose {
		return shape[:last-1], shape[last], shape[last-1]
	}
	return shape[:last-1], shape[last-1], shape[last]
}

// matricesOf returns the elements of t, with each matrix perhaps transposed.
func matricesOf[W wideNumber](t *tensor.Tensor, transpose bool) []W {
	if transpose {
		rank := len(t.Shape())
		t = transposed(t, append(intmath.Series(0, rank-2), rank-1, rank-2))
	}
	return widen[W](t)
}

func matMul[W wideNumber](c *Call) error {
	transposeA, transposeB, out := c.Op.Attrs.Bool("transpose_a"), c.Op.Attrs.Bool("transpose_b"), c.Out(0)
	if out.Len() == 0 {
		return nil
	}
	aBatch, _, depth := asMatrices(c.In(0).Shape(), transposeA)
	bBatch, _, _ := asMatrices(c.In(1).Shape(), transposeB)
	batch, rows, columns := asMatrices(out.Shape(), false)
	a, b := matricesOf[W](c.In(0), transposeA), matricesOf[W](c.In(1), transposeB)
	aSpread, bSpread := spreadOf(aBatch, batch), spreadOf(bBatch, batch)
	sums := make([]W, columns)
	for row := range intmath.Product(batch) * rows {
		if err := c.Context().Err(); err != nil {
			return err
		}
		aRow := a[(aSpread.source(row/rows)*rows+row%rows)*depth:][:depth]
		clear(sums)
		addProducts(sums, aRow, b[bSpread.source(row/rows)*depth*columns:], columns)
		store(out, row*columns, sums)
	}
	return nil
}

// addProducts adds vector × matrix to sums. The matrix's rows lie stride elements apart.
func addProducts[W wideNumber](sums, vector, matrix []W, stride int) {
	for ; len(vector) > 4; vector, matrix = vector[4:], matrix[4*stride:] { // Four rows share one pass over the sums.
		a, b, c, d := vector[0], vector[1], vector[2], vector[3]
		as, bs, cs, ds := matrix[:len(sums)], matrix[stride:][:len(sums)], matrix[2*stride:][:len(sums)], matrix[3*stride:][:len(sums)]
		for j := range sums {
			sums[j] += a*as[j] + b*bs[j] + (c*cs[j] + d*ds[j])
		}
	}
	for k, factor := range vector {
		for j, element := range matrix[k*stride:][:len(sums)] {
			sums[j] += factor * element
		}
	}
}
