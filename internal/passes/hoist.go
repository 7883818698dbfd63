package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// hoist moves the ops that give the same in every trip to before their loop.
func hoist(j *job) (bool, error) {
	return j.rewriteLoops(func(b *ops.Builder, loop *ir.Op) (changed bool) {
		inside, writes := definedIn(loop), ops.EffectOf(loop) == ops.Writes
		trips, _ := tripsOf(loop)
		for _, r := range loop.Regions {
			runs := r == loop.Regions[0] || trips > 0
			r.Ops = slices.DeleteFunc(r.Ops, func(op *ir.Op) bool {
				effect := ops.EffectOf(op)
				steady := effect == ops.Pure || op.Code == ops.ReadVariable && !writes
				if !steady || !runs && !cannotFail(op) || slices.ContainsFunc(op.Operands(), func(v *ir.Value) bool { return inside[v] }) {
					return false
				}
				for _, result := range op.Results {
					delete(inside, result)
				}
				b.Region.Ops, changed = append(b.Region.Ops, op), true
				return true
			})
		}
		return changed
	})
}

// cannotFail reports whether op may run even where the model would not have run it.
func cannotFail(op *ir.Op) bool {
	def := ops.Lookup(op.Code)
	switch {
	case isLeaf(op):
		return true
	case op.Code == ops.ReadVariable:
		variable := op.Args[0].From(ops.Variable)
		return variable != nil && variable.Attrs.Constant("initial") != nil
	case !def.Total && !slices.Contains(linear, op.Code):
		return false
	}
	unknown := func(i int) bool { return i < len(op.Args) && op.Args[i].Constant == nil }
	return !slices.ContainsFunc(def.ShapeArgs, unknown) && !slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return !v.Type.IsStatic() })
}

// rewriteLoops lets change work on each loop in place, inner ones first, and add ops before it.
func (j *job) rewriteLoops(change func(b *ops.Builder, loop *ir.Op) (changed bool)) (bool, error) {
	return j.rewrite(func(b *ops.Builder, op *ir.Op) []*ir.Value {
		if op.Code != ops.While || !change(b, op) {
			return nil
		}
		return changedInPlace(b, op)
	})
}
