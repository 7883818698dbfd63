package passes

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A list that is made of the rows of a tensor, and only read, is that tensor.

func simplifyListGet(p *peephole, op *ir.Op) *ir.Value {
	if source := op.Args[0].From(ops.ListFromRows); source != nil && op.Args[2].Type.Rank() == 0 && isRead(source.Args[0], op) {
		return p.Gather(source.Args[0], op.Args[2], 0)
	}
	return nil
}

// isRead reports whether the rows of x are known to have the shape that a reading op asks for.
func isRead(x *ir.Value, op *ir.Op) bool {
	stated, err := ops.ItemType(x.Type.DType, op.Args[1])
	return err == nil && implies(ops.RowOf(x.Type), stated) && checksRange(x)
}

// checksRange reports whether a gather from x refuses a bad index, which it does not if it has nothing to copy.
func checksRange(x *ir.Value) bool { return !ops.RowOf(x.Type).Count().Is(0) }

func simplifyListStack(p *peephole, op *ir.Op) *ir.Value {
	if source := op.Args[0].From(ops.ListFromRows); source != nil && isRead(source.Args[0], op) {
		x := source.Args[0]
		if t, fits := x.Type.Merge(ops.RowsOf(ops.RowOf(x.Type), ops.StatedLength(op))); fits && !t.Unranked {
			return p.EnsureShape(x, t)
		}
	}
	return nil
}

func simplifyListLength(p *peephole, op *ir.Op) *ir.Value {
	if source := op.Args[0].From(ops.ListFromRows); source != nil {
		return p.Cast(p.SizeOf(source.Args[0], 0), tensor.Int32)
	}
	return nil
}

// simplifyListScatter recognizes how a TensorArray is filled with the rows of a tensor.
func simplifyListScatter(p *peephole, op *ir.Op) *ir.Value {
	source, x := op.Args[0].From(ops.ListNew), op.Args[2]
	if source == nil || !countsUpTo(op.Args[1], x.Type.Dim(0)) || !dimOf(source.Args[1]).Same(x.Type.Dim(0)) {
		return nil
	}
	return p.Op(ops.ListFromRows, nil, x, source.Args[0])
}
