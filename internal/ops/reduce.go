package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

func reduceDefs() []Def {
	product := reduction(ReduceProd, prodGrad, shardReduction(Mul), kernels{
		signed: reduce(productOf[int64]()), unsigned: reduce(productOf[uint64]()),
		floats: reduce(productOf[float64]()), complexes: reduce(productOf[complex128]()),
	})
	product.Follow = followTotal(ir.Size(1), ir.Dim.Mul)
	sum := reduction(ReduceSum, sumGrad, shardReduction(Add), kernels{
		signed: reduce(sumOf[int64]()), unsigned: reduce(sumOf[uint64]()),
		floats: reduce(sumOf[float64]()), complexes: reduce(sumOf[complex128]()),
	})
	sum.Follow = followTotal(ir.Size(0), ir.Dim.Add)
	return onTensors(
		sum,
		product,
		reduction(ReduceMean, meanGrad, shardMean, kernels{
			signed: reduce(meanOf(integerMean[int64])), unsigned: reduce(meanOf(integerMean[uint64])),
			floats: reduce(meanOf(floatMean)), complexes: reduce(meanOf(complexMean)),
		}),
		reduction(ReduceMax, extremeGrad, shardReduction(Maximum), kernels{
			bools: reduce(maxOf[uint64]()), signed: reduce(maxOf[int64]()), unsigned: reduce(maxOf[uint64]()), floats: reduce(maxOf[float64]()),
		}),
		reduction(ReduceMin, extremeGrad, shardReduction(Minimum), kernels{
			bools: reduce(minOf[uint64]()), signed: reduce(minOf[int64]()), unsigned: reduce(minOf[uint64]()), floats: reduce(minOf[float64]()),
		}),
	)
}

// A reducer combines many numbers into one.
type reducer[W wideNumber] struct {
	identity func(tensor.DType) W
	combine  operator[W]
	finish   func(total W, count int) W // Optional.
	isSum    bool                       // Bags of embeddings are summed on the host, where a call for each element shows.
}

// combineAll combines each element into the total at its position.
func (r reducer[W]) combineAll(totals, elements []W) {
	for i, element := range elements {
		if r.isSum {
			totals[i] += element
		} else {
			totals[i] = r.combine(totals[i], element)
		}
	}
}

// finishAll ends totals of count elements each.
func (r reducer[W]) finishAll(totals []W, count int) {
	if r.finish != nil {
		mapInto(totals, totals, func(total W) W { return r.finish(total, count) })
	}
}

func sumOf[W wideNumber]() reducer[W] {
	return reducer[W]{identity: func(tensor.DType) W { return 0 }, combine: add[W], isSum: true}
}

func productOf[W wideNumber]() reducer[W] {
	return reducer[W]{identity: func(tensor.DType) W { return 1 }, combine: mul[W]}
}

func maxOf[W wideReal]() reducer[W] {
	return reducer[W]{combine: greatest[W], identity: func(dtype tensor.DType) W {
		lowest, _ := extremes[W](dtype)
		return lowest
	}}
}

func minOf[W wideReal]() reducer[W] {
	return reducer[W]{combine: least[W], identity: func(dtype tensor.DType) W {
		_, highest := extremes[W](dtype)
		return highest
	}}
}

func meanOf[W wideNumber](divide func(total W, count int) W) reducer[W] {
	mean := sumOf[W]()
	mean.finish = divide
	return mean
}

func integerMean[W wideInteger](total W, count int) W { return total / W(max(count, 1)) }
func floatMean(total float64, count int) float64      { return total / float64(count) }

func complexMean(total complex128, count int) complex128 {
	return complex(floatMean(real(total), count), floatMean(imag(total), count))
}

func reduction(code ir.Opcode, grad GradRule, shard ShardRule, k kernels) Def {
	return Def{
		Code: code, Args: 2, ShapeArgs: []int{1}, Total: true, Follow: followKnown, Eval: k.by(0), Grad: grad, Shard: shard,
		Infer: checked(inferReduction, func(op *ir.Op) error { return wantClass("the input", op.Args[0], k.class()) }),
	}
}

// inferReduction is the type rule of (x, axes) {keep_dims}.
func inferReduction(op *ir.Op) ([]ir.Type, error) {
	x, keep := op.Args[0].Type.WithDType(op.Args[0].Type.DType), op.Attrs.Bool("keep_dims")
	few := want(!exceeds(op.Args[1].Type.Count(), ir.Size(limits.Rank)), "the axes %v are more than a tensor has", op.Args[1].Type)
	if err := cmp.Or(wantClass("the axes", op.Args[1], integerClass), few); err != nil || x.Unranked {
		return []ir.Type{x}, err
	}
	list, counted := ElementsOf(op.Args[1])
	axes, known := ir.Ints(list)
	switch {
	case counted && known:
	case keep:
		return one(withRank(x, x.Rank()))
	case counted:
		return one(withRank(x, x.Rank()-len(list)))
	default:
		return one(withRank(x, -1))
	}
	reduced, err := axisSet(axes, x.Rank())
	var dims []ir.Dim
	for axis, gone := range reduced {
		if !gone {
			dims = append(dims, x.Dims[axis])
		} else if keep {
			dims = append(dims, ir.Size(1))
		}
	}
	return []ir.Type{x.WithDims(dims...)}, err
}

// followTotal follows the reduction of all the elements to one.
func followTotal(total ir.Dim, combine operator[ir.Dim]) func(*ir.Op) []ir.Dim {
	return func(op *ir.Op) []ir.Dim {
		elements, ok := elementsIfFew(op.Args[0])
		if t := op.Result().Type; ok && t.Count().Is(1) {
			total := total
			for _, element := range elements {
				total = combine(total, element)
			}
			return fitted([]ir.Dim{total}, t.DType)
		}
		return followKnown(op)
	}
}

func reduce[W wideNumber](r reducer[W]) func(*Call) error {
	return func(c *Call) error {
		x, out := c.In(0), c.Out(0)
		kept, err := keptShape(x.Shape(), c.In(1))
		if err != nil {
			return err
		}
		totals := slices.Repeat([]W{r.identity(x.DType())}, out.Len())
		if err := accumulate(c, totals, spreadOf(kept, x.Shape()), r.combine); err != nil {
			return err
		}
		r.finishAll(totals, x.Len()/max(len(totals), 1))
		narrow(out, totals)
		return nil
	}
}

// keptShape returns shape with a size of 1 along the axes.
func keptShape(shape []int, axes *tensor.Tensor) ([]int, error) {
	reduced, err := axisSet(IntsOf(axes), len(shape))
	kept := slices.Clone(shape)
	for axis, gone := range reduced {
		if gone {
			kept[axis] = 1
		}
	}
	return kept, err
}

// accumulate combines each element of the first argument into the total that would be broadcast to it.
func accumulate[W wideNumber](c *Call, totals []W, s spread, combine operator[W]) error {
	x := c.In(0)
	var buffer [chunk]W
	for start, count := 0, x.Len(); start < count; {
		run, at := buffer[:min(chunk, s.run-start%s.run)], s.source(start)
		load(run, x, start)
		for _, element := range run {
			totals[at] = combine(totals[at], element)
			if !s.repeats {
				at++
			}
		}
		start += len(run)
		if err := c.tick(len(run)); err != nil {
			return err
		}
	}
	return nil
}
