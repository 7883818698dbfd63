package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// sinkTransposes moves transposes past the ops that can work in either layout, until they meet
// and cancel. So a channels-first network is transposed at its inputs and outputs alone.
func sinkTransposes(j *job) (bool, error) {
	return j.peepholes(func(p *peephole, op *ir.Op) *ir.Value {
		switch op.Code {
		case ops.Transpose:
			return simplifyTranspose(p, op)
		case ops.Concat:
			return sinkPastConcat(p, op)
		case ops.Pad:
			return sinkPastPad(p, op)
		case ops.Slice, ops.StridedSlice:
			return sinkPastSlice(p, op)
		case ops.ReduceSum, ops.ReduceMean, ops.ReduceProd, ops.ReduceMax, ops.ReduceMin:
			return sinkPastReduction(p, op)
		}
		if ops.Lookup(op.Code).Elementwise {
			return sinkPastElementwise(p, op)
		}
		return nil
	})
}

func sinkPastElementwise(p *peephole, op *ir.Op) *ir.Value {
	var order []int
	for _, arg := range op.Args {
		if order == nil && ifSameShape(arg, op) != nil {
			_, order = transposeOf(arg)
		}
	}
	if order == nil {
		return nil
	}
	args := make([]*ir.Value, len(op.Args))
	for i, arg := range op.Args {
		if args[i] = untransposed(p, arg, order); args[i] == nil {
			return nil
		}
	}
	return p.transpose(p.like(op, args...), order)
}

// untransposed returns a value whose transpose broadcasts as v does, or nil if that takes a copy in each run.
func untransposed(p *peephole, v *ir.Value, order []int) *ir.Value {
	if x, own := transposeOf(v); slices.Equal(own, order) {
		return x
	}
	if v.Type.Rank() == 0 {
		return v
	}
	t, undo := v.Type.WithDims(withRank(v.Type.Dims, len(order))...), intmath.Inverse(order)
	if v.Constant != nil {
		return p.transpose(p.reshape(v, t.Shape()...), undo)
	}
	if shape, ok := plainShape(intmath.Pick(t.Dims, undo)); ok && movesNothing(t, undo) {
		return p.reshape(v, shape...)
	}
	return nil
}

func sinkPastConcat(p *peephole, op *ir.Op) *ir.Value {
	axes, known := knownAxes(op.Args[0], op.Result().Type.Rank())
	_, order := transposeOf(op.Args[1])
	if !known || order == nil {
		return nil
	}
	parts := make([]*ir.Value, len(op.Args)-1)
	for i, part := range op.Args[1:] {
		if part.Type.Rank() != len(order) {
			return nil
		}
		if parts[i] = untransposed(p, part, order); parts[i] == nil {
			return nil
		}
	}
	return p.transpose(p.Concat(order[axes[0]], parts...), order)
}

func sinkPastPad(p *peephole, op *ir.Op) *ir.Value {
	x, order := transposeOf(op.Args[0])
	if x == nil || op.Args[1].Constant == nil {
		return nil
	}
	paddings := p.fold(ops.Gather, op.Args[1], p.Ints(intmath.Inverse(order)...), p.Int(0))
	return p.transpose(p.like(op, x, paddings, op.Args[2]), order)
}

func sinkPastSlice(p *peephole, op *ir.Op) *ir.Value {
	x, order := transposeOf(op.Args[0])
	if x == nil || op.Result().Type.Rank() != len(order) {
		return nil
	}
	starts, steps, sizes, known := ops.SliceGeometry(op)
	if !known || slices.ContainsFunc(steps, func(step int) bool { return step != 1 }) || !slices.Equal(sizes, op.Result().Type.Shape()) {
		return nil
	}
	undo := intmath.Inverse(order)
	return p.transpose(p.Slice(x, p.Ints(intmath.Pick(starts, undo)...), p.Ints(intmath.Pick(sizes, undo)...)), order)
}

func sinkPastReduction(p *peephole, op *ir.Op) *ir.Value {
	x, order := transposeOf(op.Args[0])
	axes, known := knownAxes(op.Args[1], len(order))
	if x == nil || !known {
		return nil
	}
	reduced := intmath.Pick(order, axes)
	result := p.like(op, x, p.Ints(reduced...))
	if op.Attrs.Bool("keep_dims") {
		return p.transpose(result, order)
	}
	kept := slices.DeleteFunc(order, func(axis int) bool { return slices.Contains(reduced, axis) })
	return p.transpose(result, positionsIn(slices.Sorted(slices.Values(kept)), kept))
}

// positionsIn returns where each of items stands in all.
func positionsIn[T comparable](all, items []T) []int {
	positions := make([]int, len(items))
	for i, item := range items {
		positions[i] = slices.Index(all, item)
	}
	return positions
}
