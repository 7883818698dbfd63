package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// A ragged tensor is its levels of row splits, the outermost first, and then its values.
const (
	// RaggedRange is (starts, limits, steps), each a vector or a scalar. It has a row for each range,
	// with int64 splits.
	RaggedRange ir.Opcode = "ragged_range"
	// RaggedGather is (ragged..., indices) {levels}: the rows at the indices, which make that many levels.
	RaggedGather ir.Opcode = "ragged_gather"
	// RaggedToSparse is (ragged...), and gives a sparse tensor.
	RaggedToSparse ir.Opcode = "ragged_to_sparse"
)

func raggedDefs() []Def {
	return onTensors(
		Def{Code: RaggedRange, Args: 3, Infer: inferRaggedRange, NoGrad: Flat, Eval: kernels{signed: raggedRange(integerSteps), floats: raggedRange(floatSteps)}.by(0)},
		Def{Code: RaggedGather, Args: Variadic, Infer: inferRaggedGather, Eval: evalRaggedGather, Grad: movedGrad},
		Def{Code: RaggedToSparse, Args: Variadic, Infer: inferRaggedToSparse, Eval: evalRaggedToSparse, Grad: movedGrad},
	)
}

// wantRagged checks the parts of a ragged tensor that has at least some levels.
func wantRagged(parts []*ir.Value, levels int) error {
	if len(parts) <= levels {
		return fault.Invalid("it needs values and %d or more levels of row splits", levels)
	}
	last := len(parts) - 1
	return cmp.Or(wantRowSplits(parts[:last]...), wantMinRank("the values", parts[last], min(last, 1)))
}

// raggedTypes returns the types of a ragged tensor with any number of values.
func raggedTypes(levels int, splits tensor.DType, values ir.Type) []ir.Type {
	if values.Rank() > 0 {
		values = withAxis(values, 0, ir.Unknown)
	}
	return append(slices.Repeat([]ir.Type{anyVector(splits)}, levels), values)
}

type ragged struct {
	levels []rowSplits
	values *tensor.Tensor
}

func raggedOf(parts []Datum) (r ragged, err error) {
	last := len(parts) - 1
	r = ragged{make([]rowSplits, last), parts[last].(*tensor.Tensor)}
	for i := last - 1; i >= 0 && err == nil; i-- {
		r.levels[i], err = rowSplitsOf(parts[i].(*tensor.Tensor), ragged{r.levels[i+1:], r.values}.rows())
	}
	return r, err
}

func (r ragged) rows() int {
	if len(r.levels) == 0 {
		return r.values.Shape()[0]
	}
	return r.levels[0].count()
}

func (r ragged) innerShape() []int { return r.values.Shape()[1:] }

// appendRows appends the rows of r from start up to end to as many levels, and returns where their values lie.
func (r ragged) appendRows(levels []rowSplits, start, end int) (first, count int) {
	for i, level := range r.levels {
		for row := start; row < end; row++ {
			levels[i] = levels[i].with(level.length(row))
		}
		start, end = int(level[start]), int(level[end])
	}
	return start, end - start
}

// rowsWithin counts a row, and those of all the levels inside it.
func (r ragged) rowsWithin(row int) (count int) {
	start, end := row, row+1
	for _, level := range r.levels {
		count, start, end = count+end-start, int(level[start]), int(level[end])
	}
	return count
}

func emptyLevels(count int) []rowSplits {
	levels := make([]rowSplits, count)
	mapInto(levels, levels, func(rowSplits) rowSplits { return noRows(0) })
	return levels
}

// A valueRun is neighbouring entries of a tensor's first axis.
type valueRun struct {
	of           *tensor.Tensor
	first, count int
}

// putRagged sets all the results: to levels for the inner axes of a shape, to more levels, and to runs of values.
func putRagged(c *Call, outer []int, levels []rowSplits, runs []valueRun, inner []int) error {
	for axis := len(outer) - 1; axis > 0; axis-- {
		level, err := c.evenRows(intmath.Product(outer[:axis]), outer[axis])
		if err != nil {
			return err
		}
		levels = slices.Insert(levels, 0, level)
	}
	for i, level := range levels {
		if err := putSplits(c, i, level); err != nil {
			return err
		}
	}
	count, width := 0, intmath.Product(inner)
	for _, run := range runs {
		count += run.count
	}
	values, err := c.NewOut(len(levels), append([]int{count}, inner...)...)
	if err != nil {
		return err
	}
	done := 0
	for _, run := range runs {
		copyRun(values, done*width, run.of, run.first*width, run.count*width)
		done += run.count
	}
	return nil
}

func inferRaggedGather(op *ir.Op) ([]ir.Type, error) {
	last, levels := len(op.Args)-1, op.Attrs.Int("levels")
	if err := wantRagged(op.Args[:max(last, 0)], 1); err != nil {
		return nil, err
	}
	indices, rank := op.Args[last], levels-last+2
	if rank < 0 || rank > limits.Rank {
		return nil, fault.Invalid("%d levels of rows cannot give %d", last-1, levels)
	}
	return raggedTypes(levels, op.Args[0].Type.DType, op.Args[last-1].Type), cmp.Or(
		wantClass("the indices", indices, integerClass), wantRank("the indices", indices, rank))
}

func evalRaggedGather(c *Call) error {
	indices := c.In(len(c.Args) - 1)
	r, err := raggedOf(c.Args[:len(c.Args)-1])
	if err != nil {
		return err
	}
	levels, runs := emptyLevels(len(r.levels)), make([]valueRun, indices.Len())
	for i, row := range IntsOf(indices) {
		if row < 0 || row >= r.rows() {
			return outOfRange(row, r.rows())
		}
		if err := c.reserve(24 * float64(r.rowsWithin(row))); err != nil {
			return err
		}
		runs[i].of = r.values
		runs[i].first, runs[i].count = r.appendRows(levels, row, row+1)
	}
	if len(indices.Shape()) == 0 {
		levels = levels[1:]
	}
	return putRagged(c, indices.Shape(), levels, runs, r.innerShape())
}

func inferRaggedToSparse(op *ir.Op) ([]ir.Type, error) {
	if err := wantRagged(op.Args, 1); err != nil {
		return nil, err
	}
	levels := len(op.Args) - 1
	values := op.Args[levels].Type
	types := sparseTypes(values.DType, rankPlus(values, levels))
	return []ir.Type{withAxis(types[0], 0, values.Count()), values.WithDims(values.Count()), types[2]}, nil
}

func evalRaggedToSparse(c *Call) error {
	r, err := raggedOf(c.Args)
	if err != nil {
		return err
	}
	levels, shape := append([]rowSplits{oneRow(r.rows())}, r.levels...), r.values.Shape()
	for axis := 1; axis < len(shape); axis++ {
		level, err := c.evenRows(intmath.Product(shape[:axis]), shape[axis])
		if err != nil {
			return err
		}
		levels = append(levels, level)
	}
	copyAll(c.Out(1), r.values)
	if err := putCoordinates(c, 0, levels...); err != nil {
		return err
	}
	for i, size := range r.innerShape() { // With no values, no row shows these.
		valuesOf[int64](c.Out(2))[1+len(r.levels)+i] = int64(size)
	}
	return nil
}
