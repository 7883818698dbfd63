package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// GatherND is (x, indices) {skip_bad}. Each row of the last axis of the indices picks the slice of x
// that has those leading coordinates. A row out of range fails, or with skip_bad gives zeros.
const GatherND ir.Opcode = "gather_nd"

func gatherDefs() []Def {
	return onTensors(
		Def{Code: Gather, Args: 3, ShapeArgs: []int{2}, Infer: inferGather, Follow: followMoved(isFirst), Eval: unlessEmpty(evalGather), Grad: gatherGrad, Shard: shardGather},
		Def{Code: GatherND, Args: 2, Infer: inferGatherND, Eval: evalGatherND, Grad: gatherNDGrad},
	)
}

// batchAxes resolves a gather's batch_dims, which counts from the end of the indices if negative.
func batchAxes(op *ir.Op, indicesRank, axis int) (int, error) {
	batch := op.Attrs.Int("batch_dims")
	if batch < 0 {
		batch += indicesRank
	}
	return batch, want(0 <= batch && batch <= min(axis, indicesRank),
		"batch_dims %d is out of range for axis %d and indices of rank %d", op.Attrs.Int("batch_dims"), axis, indicesRank)
}

func inferGather(op *ir.Op) ([]ir.Type, error) {
	x, indices := op.Args[0].Type, op.Args[1].Type
	axis, err := knownAxis(op.Args[2], x)
	err = cmp.Or(wantMinRank("the input", op.Args[0], 1), wantClass("the indices", op.Args[1], integerClass), err)
	if err != nil || x.Unranked || indices.Unranked {
		return []ir.Type{withRank(x, -1)}, err
	}
	if axis == unknownAxis {
		batch, err := batchAxes(op, indices.Rank(), x.Rank()-1)
		if err != nil {
			return nil, err
		}
		return one(withRank(x, x.Rank()-1+indices.Rank()-batch))
	}
	batch, err := batchAxes(op, indices.Rank(), axis)
	if err != nil {
		return nil, err
	}
	t := withAxis(x, axis, indices.Dims[batch:]...)
	for i := range batch {
		var ok bool
		if t.Dims[i], ok = t.Dims[i].Merge(indices.Dims[i]); !ok {
			return nil, fault.Invalid("%v and the indices %v must agree on their first %d sizes", x, indices, batch)
		}
	}
	return one(t)
}

func evalGather(c *Call) error {
	x, indices, out := c.In(0), c.In(1), c.Out(0)
	axis, batch := actualAxis(c.In(2), x), c.Op.Attrs.Int("batch_dims")
	if batch < 0 {
		batch += len(indices.Shape())
	}
	outer, size, inner := around(x.Shape(), axis)
	batches := intmath.Product(x.Shape()[:batch])
	picks := indices.Len() / batches
	for row := range outer {
		first := row / (outer / batches) * picks
		for i := range picks {
			index := IntAt(indices, first+i)
			if index < 0 || index >= size {
				return outOfRange(index, size)
			}
			copyRun(out, (row*picks+i)*inner, x, (row*size+index)*inner, inner)
			if err := c.tick(inner); err != nil {
				return err
			}
		}
	}
	return nil
}

func outOfRange(index, size int) error {
	return fault.Invalid("index %d is out of range for an axis of size %d", index, size)
}

func inferGatherND(op *ir.Op) ([]ir.Type, error) {
	t, err := slicesAt(op.Args[0], op.Args[1])
	return []ir.Type{t}, err
}

// slicesAt returns the type of the slices of x that rows of coordinates pick.
func slicesAt(x, indices *ir.Value) (ir.Type, error) {
	err := cmp.Or(wantClass("the indices", indices, integerClass), wantMinRank("the indices", indices, 1))
	depth, known := indices.Type.Dim(-1).Int()
	if err != nil || !known || x.Type.Unranked {
		return withRank(x.Type, -1), err
	}
	if depth > x.Type.Rank() {
		return x.Type, fault.Invalid("the indices %v have more coordinates than %v has axes", indices.Type, x.Type)
	}
	return x.Type.WithDims(slices.Concat(indices.Type.Dims[:indices.Type.Rank()-1], x.Type.Dims[depth:])...), nil
}

// eachSliceAt calls visit for each row of coordinates, with where its slice lies in a tensor of that
// shape, where it lies among the picked slices, and its length. Rows out of range fail or are skipped.
func eachSliceAt(shape []int, indices *tensor.Tensor, attrs ir.Attrs, visit func(whole, picked, count int) error) error {
	skipBad, skipNegative := attrs.Bool("skip_bad"), attrs.Bool("skip_negative")
	last := len(indices.Shape()) - 1
	rows, depth, _ := around(indices.Shape(), last)
	count := intmath.Product(shape[depth:])
	if count == 0 && depth == 0 {
		return nil
	}
rows:
	for row := range rows {
		position := 0
		for axis, size := range shape[:depth] {
			index := IntAt(indices, row*depth+axis)
			if index < 0 || index >= size {
				if skipBad || skipNegative && index < 0 {
					continue rows
				}
				return outOfRange(index, size)
			}
			position = position*size + index
		}
		if err := visit(position*count, row*count, count); err != nil {
			return err
		}
	}
	return nil
}

func evalGatherND(c *Call) error {
	x, out := c.In(0), c.Out(0)
	if c.Op.Attrs.Bool("skip_bad") {
		zero(out)
	}
	return eachSliceAt(x.Shape(), c.In(1), c.Op.Attrs, func(whole, picked, count int) error {
		copyRun(out, picked, x, whole, count)
		return c.tick(count)
	})
}
