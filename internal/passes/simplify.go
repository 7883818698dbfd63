package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// simplify drops ops that do nothing, and merges neighbours. It changes no value, but for the sign
// of a zero to which a zero was added.
func simplify(j *job) (bool, error) {
	return j.peepholes(func(p *peephole, op *ir.Op) *ir.Value {
		if rule := simplifications[op.Code]; rule != nil {
			if simpler := rule(p, op); simpler != nil {
				return simpler
			}
		}
		if ops.Lookup(op.Code).Elementwise && p.stage != canonical {
			return dropBroadcasts(p, op)
		}
		return nil
	})
}

var simplifications = map[ir.Opcode]rule{
	ops.Reshape:      simplifyReshape,
	ops.ExpandDims:   simplifyReshape,
	ops.Squeeze:      simplifyReshape,
	ops.Transpose:    simplifyTranspose,
	ops.EnsureShape:  simplifyEnsureShape,
	ops.Require:      simplifyRequire,
	ops.Broadcast:    keptIfSameShape,
	ops.Pad:          keptIfSameShape,
	ops.Tile:         simplifyTile,
	ops.Slice:        simplifySlice,
	ops.StridedSlice: simplifySlice,
	ops.Split:        func(_ *peephole, op *ir.Op) *ir.Value { return ifSameShape(op.Args[1], op) },
	ops.Concat:       simplifyConcat,
	ops.Gather:       simplifyGather,
	ops.PutRow:       simplifyPutRow,
	ops.ReduceSum:    simplifyReduction,
	ops.ReduceMean:   simplifyReduction,
	ops.ReduceProd:   simplifyReduction,
	ops.ReduceMax:    simplifyReduction,
	ops.ReduceMin:    simplifyReduction,

	ops.Cast:    func(_ *peephole, op *ir.Op) *ir.Value { return op.Args[0] }, // Dropped unless the dtype is the same.
	ops.Neg:     undoesItself,
	ops.Not:     undoesItself,
	ops.Add:     commuting(neutral(0)),
	ops.Sub:     neutral(0),
	ops.Mul:     commuting(neutral(1)),
	ops.Div:     neutral(1),
	ops.Pow:     neutral(1),
	ops.And:     simplifyLogic(1),
	ops.Or:      simplifyLogic(0),
	ops.Maximum: idempotent,
	ops.Minimum: idempotent,
	ops.Select:  simplifySelect,

	ops.ListGet:     simplifyListGet,
	ops.ListStack:   simplifyListStack,
	ops.ListLength:  simplifyListLength,
	ops.ListScatter: simplifyListScatter,
}

// ifSameShape returns x if it has the shape of op's result.
func ifSameShape(x *ir.Value, op *ir.Op) *ir.Value {
	if x.Type.SameShape(op.Result().Type) {
		return x
	}
	return nil
}

func keptIfSameShape(_ *peephole, op *ir.Op) *ir.Value { return ifSameShape(op.Args[0], op) }

// reshapedLike returns x, which has as many elements as op's result, in its shape.
func reshapedLike(p *peephole, x *ir.Value, op *ir.Op) *ir.Value {
	if same := ifSameShape(x, op); same != nil {
		return same
	}
	if shape, ok := plainShape(op.Result().Type.Dims); ok && !op.Result().Type.Unranked {
		return p.reshape(x, shape...)
	}
	return nil
}

func simplifyReshape(p *peephole, op *ir.Op) *ir.Value {
	x := unreshaped(op.Args[0])
	if same := ifSameShape(x, op); same != nil {
		return same
	}
	computesShape := op.Code == ops.Reshape && op.Args[1].Constant == nil
	if (x != op.Args[0] || computesShape) && x.Type.Count().Same(op.Result().Type.Count()) {
		if merged := reshapedLike(p, x, op); merged != nil {
			return merged
		}
	}
	if x == op.Args[0] || op.Code != ops.Reshape {
		return nil
	}
	if shape, known := ops.ElementsOf(op.Args[1]); !known || slices.Contains(shape, ir.Size(-1)) || slices.Contains(shape, ir.Unknown) {
		return nil // For an empty tensor, -1 depends on the sizes that it has.
	}
	return p.Reshape(x, op.Args[1])
}

func simplifyTranspose(p *peephole, op *ir.Op) *ir.Value {
	x, order := transposeOf(op.Result())
	if x == nil {
		return nil
	}
	_, plain := plainShape(op.Result().Type.Dims)
	if inner, _ := transposeOf(x); inner != nil || slices.IsSorted(order) || plain && movesNothing(x.Type, order) {
		return p.transpose(x, order)
	}
	return nil
}

func simplifyEnsureShape(_ *peephole, op *ir.Op) *ir.Value {
	if x := op.Args[0]; implies(x.Type, op.Attrs.Types("types")[0]) {
		return x
	}
	return nil
}

func simplifyRequire(_ *peephole, op *ir.Op) *ir.Value {
	if isFilledWith(op.Args[1], 1) {
		return op.Args[0]
	}
	return nil
}

// simplifyTile makes a broadcast, which copies nothing, of a tile that repeats only axes of size 1.
func simplifyTile(p *peephole, op *ir.Op) *ir.Value {
	x, t := op.Args[0], op.Result().Type
	if same := ifSameShape(x, op); same != nil || !t.IsStatic() || !x.Type.IsStatic() || !fitsInto(x.Type, t) {
		return same
	}
	return p.Broadcast(x, p.Ints(t.Shape()...))
}

func simplifySlice(p *peephole, op *ir.Op) *ir.Value {
	x := op.Args[0]
	if count := countOf(x.Type); count == 0 || count != countOf(op.Result().Type) {
		return nil
	}
	_, steps, sizes, known := ops.SliceGeometry(op)
	for axis, step := range steps {
		known = known && (step == 1 || sizes[axis] == 1)
	}
	if !known {
		return nil
	}
	return reshapedLike(p, x, op)
}

func simplifyConcat(p *peephole, op *ir.Op) *ir.Value {
	axes, known := knownAxes(op.Args[0], op.Result().Type.Rank())
	if !known {
		return nil
	}
	parts := slices.DeleteFunc(slices.Clone(op.Args[1:]), func(v *ir.Value) bool { return v.Type.IsStatic() && v.Type.Dim(axes[0]).Is(0) })
	switch len(parts) {
	case 1:
		return parts[0]
	case 0, len(op.Args) - 1:
		return nil
	}
	return p.Concat(axes[0], parts...)
}

func simplifyGather(_ *peephole, op *ir.Op) *ir.Value {
	x := op.Args[0]
	if axis, known := ops.KnownInt(op.Args[2]); known && op.Attrs.Int("batch_dims") == 0 && countsUpTo(op.Args[1], x.Type.Dim(axis)) {
		return x
	}
	return nil
}

func simplifyPutRow(p *peephole, op *ir.Op) *ir.Value {
	if row := op.Args[2]; op.Args[0].Type.Dim(0).Is(1) && isFilledWith(op.Args[1], 0) && row.Type.IsStatic() {
		return reshapedLike(p, row, op)
	}
	return nil
}

func simplifyReduction(p *peephole, op *ir.Op) *ir.Value {
	x := op.Args[0]
	if count := countOf(x.Type); count > 0 && count == countOf(op.Result().Type) && op.Args[1].Constant != nil {
		return reshapedLike(p, x, op)
	}
	return nil
}
