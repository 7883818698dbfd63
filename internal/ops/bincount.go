package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
)

// Bincount is (bins, size, weights) {binary_output}: for a vector of bins, or for each row of a matrix, the
// total weight of each bin below size, or just whether it occurs. Empty weights stand for ones.
const Bincount ir.Opcode = "bincount"

func bincountDefs() []Def {
	return onTensors(Def{
		Code: Bincount, Args: 3, ShapeArgs: []int{1}, Infer: inferBincount,
		Eval: kernels{signed: bincount[int64], floats: bincount[float64]}.by(2),
	})
}

func inferBincount(op *ir.Op) ([]ir.Type, error) {
	bins, size, weights := op.Args[0], op.Args[1], op.Args[2]
	_, matched := bins.Type.WithDType(weights.Type.DType).Merge(weights.Type)
	err := cmp.Or(
		wantClass("the bins", bins, integerClass), want(bins.Type.Rank() <= 2, "the bins must be a vector or a matrix, not %v", bins.Type),
		wantInt("the size", size), wantSizes("the size", singleOf(size)),
		wantClass("the weights", weights, signedClass|floatClass),
		want(matched || !exceeds(weights.Type.Count(), ir.Size(0)), "the weights %v must be empty or have the shape of %v", weights.Type, bins.Type),
	)
	t := withRank(weights.Type, -1)
	if bins.Type.Rank() == 2 {
		t = t.WithDims(bins.Type.Dim(0), asSize(singleOf(size)))
	} else if !bins.Type.Unranked {
		t = t.WithDims(asSize(singleOf(size)))
	}
	return []ir.Type{t}, err
}

func bincount[W wideReal](c *Call) error {
	bins, size, weights, binary := c.In(0), IntAt(c.In(1), 0), widen[W](c.In(2)), c.Op.Attrs.Bool("binary_output")
	totals, perRow := make([]W, c.Out(0).Len()), bins.Len()
	if len(bins.Shape()) == 2 {
		perRow = bins.Shape()[1]
	}
	for i, bin := range IntsOf(bins) {
		switch at := i/perRow*size + bin; {
		case bin < 0:
			return fault.Invalid("the bin %d is negative", bin)
		case bin >= size:
		case binary:
			totals[at] = 1
		case len(weights) > 0:
			totals[at] += weights[i]
		default:
			totals[at]++
		}
	}
	narrow(c.Out(0), totals)
	return nil
}
