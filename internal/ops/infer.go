package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// maxFollowed is the most elements of an integer tensor that inference follows by value.
const maxFollowed = 64

// Infer sets the types of op's results, and what is known of their contents, from its arguments.
func Infer(op *ir.Op) error { return new(nest).infer(op) }

func (n *nest) infer(op *ir.Op) error {
	types, err := n.resultTypes(op)
	if err = cmp.Or(n.refusal, err); err != nil {
		return op.Blame(err)
	}
	if len(types) != len(op.Results) {
		return op.Blame(fault.Invalid("it has %d results, not %d", len(types), len(op.Results)))
	}
	for i, result := range op.Results {
		result.Type, result.Constant, result.Elements = types[i], nil, nil
	}
	if op.Code == Const {
		op.Result().Constant = op.Attrs.Constant("value")
	} else if follow := defs[op.Code].Follow; follow != nil && !slices.ContainsFunc(types, func(t ir.Type) bool { return !followable(t) }) {
		shareOut(follow(op), op.Results)
	}
	return nil
}

// shareOut gives each result its own elements, if any are known.
func shareOut(elements []ir.Dim, results []*ir.Value) {
	for _, result := range results {
		if count, _ := result.Type.Count().Int(); elements != nil && count <= len(elements) {
			result.Elements, elements = elements[:count:count], elements[count:]
		}
	}
}

// InferRegion infers every op of r anew, as after its parameters' types have changed. The type rule
// of an op with regions does the same for those.
func InferRegion(r *ir.Region) error {
	for _, op := range r.Ops {
		if err := Infer(op); err != nil {
			return err
		}
	}
	return nil
}

// Verify checks m's structure, and that each op's results can have the types that its rule gives.
func Verify(m *ir.Module) error {
	return ir.Verify(m.Clone(), func(op *ir.Op) error { // Inference writes to the ops.
		return verifyOp(m, op, ir.Types(op.Results))
	})
}

func verifyOp(m *ir.Module, op *ir.Op, stated []ir.Type) error {
	if err := Infer(op); err != nil {
		return err
	}
	if len(stated) != len(op.Results) {
		return op.Blame(fault.Invalid("it has %d results, not %d", len(op.Results), len(stated)))
	}
	for i, result := range op.Results {
		if _, ok := result.Type.Merge(stated[i]); !ok && !stated[i].Equal(ir.Unstated) {
			return op.Blame(fault.Invalid("result %d is %v, not %v", i, result.Type, stated[i]))
		}
	}
	if op.Code == CallFunc {
		return op.Blame(verifyCall(m, op))
	}
	return nil
}

func followable(t ir.Type) bool {
	count, ok := t.Count().Int()
	return ok && count <= maxFollowed && t.Kind == ir.Tensor && (t.DType == tensor.Int32 || t.DType == tensor.Int64)
}

// one is the answer of a type rule with one result.
func one(t ir.Type) ([]ir.Type, error) { return []ir.Type{t}, nil }

// typed is the type rule of an op whose one result is always a t.
func typed(t ir.Type) typeRule { return func(*ir.Op) ([]ir.Type, error) { return one(t) } }

func inferLikeInput(op *ir.Op) ([]ir.Type, error) { return one(op.Args[0].Type) }
