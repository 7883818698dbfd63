package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// The simplifications of elementwise ops.

func undoesItself(_ *peephole, op *ir.Op) *ir.Value {
	if inner := op.Args[0].From(op.Code); inner != nil {
		return inner.Args[0]
	}
	return nil
}

func idempotent(_ *peephole, op *ir.Op) *ir.Value {
	if op.Args[0] == op.Args[1] {
		return op.Args[0]
	}
	return nil
}

// neutral is the rule of an op that gives its first argument when the second holds only value.
// A canonical graph keeps such floats, which may be weights that nobody has trained yet.
func neutral(value float64) rule {
	return func(p *peephole, op *ir.Op) *ir.Value {
		x, c := op.Args[0], op.Args[1]
		if (p.stage != canonical || !x.Type.DType.IsFloat()) && fitsInto(c.Type, x.Type) && isFilledWith(c, value) {
			return x
		}
		return nil
	}
}

// commuting tries rule with the arguments in both orders.
func commuting(rule rule) rule {
	return func(p *peephole, op *ir.Op) *ir.Value {
		if simpler := rule(p, op); simpler != nil {
			return simpler
		}
		return rule(p, &ir.Op{Code: op.Code, Args: []*ir.Value{op.Args[1], op.Args[0]}})
	}
}

func simplifyLogic(identity float64) rule {
	onBools := commuting(neutral(identity))
	return func(p *peephole, op *ir.Op) *ir.Value {
		if same := idempotent(p, op); same != nil || op.Result().Type.DType != tensor.Bool {
			return same
		}
		return onBools(p, op)
	}
}

func simplifySelect(p *peephole, op *ir.Op) *ir.Value {
	condition, then, otherwise := op.Args[0], op.Args[1], op.Args[2]
	switch {
	case then == otherwise || isFilledWith(condition, 1):
		return ifSameShape(then, op)
	case isFilledWith(condition, 0):
		return ifSameShape(otherwise, op)
	}
	if negation := condition.From(ops.Not); negation != nil {
		return p.Select(negation.Args[0], otherwise, then)
	}
	return nil
}

// dropBroadcasts leaves the broadcasting of an argument to op, where another has the whole shape.
func dropBroadcasts(p *peephole, op *ir.Op) *ir.Value {
	isBroadcast := func(v *ir.Value) bool {
		return v.From(ops.Broadcast) != nil && fitsInto(v.Def.Args[0].Type, v.Type) && fitsInto(v.Type, op.Result().Type)
	}
	isWhole := func(v *ir.Value) bool { return !isBroadcast(v) && ifSameShape(v, op) != nil }
	if !slices.ContainsFunc(op.Args, isBroadcast) || !slices.ContainsFunc(op.Args, isWhole) {
		return nil
	}
	args := slices.Clone(op.Args)
	for i, arg := range args {
		if isBroadcast(arg) {
			args[i] = arg.Def.Args[0]
		}
	}
	return p.like(op, args...)
}
