package ops

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
)

// The marks, which give their first arguments back and speak only to differentiation. An importer
// makes them only when it is asked to, and the pass drop-marks removes them before a model runs.
const (
	// Watch is (x) {name}: it names a source.
	Watch ir.Opcode = "watch"
	// StopGradient is (x): no path leads through it.
	StopGradient ir.Opcode = "stop_gradient"
	// RefuseGradient is (y, xs...) {reason}: y, to which a path from itself or from the xs is an error.
	RefuseGradient ir.Opcode = "refuse_gradient"
	// CustomGradient is (ys..., xs...) {outputs}: that many ys. Its region, which no run enters, takes
	// their cotangents and gives those of the xs. No path leads back through the ys.
	CustomGradient ir.Opcode = "custom_gradient"
)

// Marks lists the opcodes of the marks.
var Marks = []ir.Opcode{Watch, StopGradient, RefuseGradient, CustomGradient}

func markDefs() []Def {
	first := func(op *ir.Op) ([]ir.Type, error) {
		if len(op.Args) == 0 {
			return nil, fault.Invalid("it needs an argument")
		}
		return one(op.Args[0].Type)
	}
	giveBack := func(c *Call) error {
		copy(c.Results, c.Args)
		return nil
	}
	return []Def{
		{Code: Watch, Args: 1, Infer: first, Eval: giveBack, Shares: true, Grad: passGrad},
		{Code: StopGradient, Args: 1, Infer: first, Follow: followSame, Eval: giveBack, Shares: true, NoGrad: Flat},
		{Code: RefuseGradient, Args: Variadic, Infer: first, Eval: giveBack, Shares: true, Grad: func(g *Backward, _ int) *ir.Value {
			return g.Fail(NoGradient(g.Forward, g.Forward.Attrs.Text("reason")))
		}},
		{Code: CustomGradient, Args: Variadic, Regions: 1, inferNest: inferCustomGradient, Eval: giveBack, Shares: true, Grad: customGrad},
	}
}

// NoGradient returns the error of a path that leads through op.
func NoGradient(op *ir.Op, reason string) error {
	return op.Blame(fault.Unsupported("it lies between a source and a target, but has no gradient: %s", reason))
}

func inferCustomGradient(n *nest, op *ir.Op) ([]ir.Type, error) {
	outputs, rule := op.Attrs.Int("outputs"), op.Regions[0]
	if outputs != len(rule.Params) || outputs+len(rule.Results) != len(op.Args) {
		return nil, fault.Invalid("its region must take a cotangent for each of %d outputs, and give one for each other argument", outputs)
	}
	types := ir.Types(op.Args[:outputs])
	return types, n.region(rule, types...)
}

func customGrad(g *Backward, arg int) *ir.Value {
	rule := g.Forward.Regions[0]
	return g.once(func() []*ir.Value {
		values := ir.Mapping{}
		for i, param := range rule.Params {
			values[param] = g.cotangent(i)
		}
		for _, op := range rule.Ops {
			g.Region.Ops = append(g.Region.Ops, values.CloneOp(op))
		}
		return values.All(rule.Results)
	})[arg-len(rule.Params)]
}

// Watch returns x as the source of that name.
func (b *Builder) Watch(name string, x *ir.Value) *ir.Value {
	return b.Op(Watch, ir.Attrs{"name": name}, x)
}

// StopGradient returns x, but passes no cotangent on.
func (b *Builder) StopGradient(x *ir.Value) *ir.Value { return b.Op(StopGradient, nil, x) }

// RefuseGradient returns y, whose gradient with respect to itself or the xs is an error for that reason.
func (b *Builder) RefuseGradient(reason string, y *ir.Value, xs ...*ir.Value) *ir.Value {
	return b.Op(RefuseGradient, ir.Attrs{"reason": reason}, append([]*ir.Value{y}, xs...)...)
}

// CustomGradient returns the ys, whose cotangents the rule takes to those of the xs.
func (b *Builder) CustomGradient(ys, xs []*ir.Value, rule *ir.Region) []*ir.Value {
	op := &ir.Op{Code: CustomGradient, Args: slices.Concat(ys, xs), Attrs: ir.Attrs{"outputs": len(ys)}, Regions: []*ir.Region{rule}}
	return b.Append(op, len(ys))
}

// WithGradient returns y, whose cotangent a rule takes to that of each of the xs. An x may be one that
// broadcasts to y, and its cotangent in the shape of y.
func (b *Builder) WithGradient(y *ir.Value, xs []*ir.Value, rule func(b *Builder, dy *ir.Value, x int) *ir.Value) *ir.Value {
	return b.CustomGradient([]*ir.Value{y}, xs, b.Nested([]ir.Type{y.Type}, func(b *Builder, dy []*ir.Value) (dxs []*ir.Value) {
		for i, x := range xs {
			dxs = append(dxs, b.sumLike(rule(b, dy[0], i), x, slices.Delete(ir.Types(xs), i, i+1)...))
		}
		return dxs
	}))[0]
}

// Rectified returns y, which is x clamped to a range, with the gradient of an activation: unlike Maximum
// and Minimum, it passes nothing at the ends. That needs only y, so x need not be kept.
func (b *Builder) Rectified(y, x *ir.Value, low, high float64) *ir.Value {
	return b.WithGradient(y, []*ir.Value{x}, func(b *Builder, dy *ir.Value, _ int) *ir.Value {
		inside := b.Greater(y, b.ScalarLike(y, low))
		if !math.IsInf(high, 1) {
			inside = b.And(inside, b.Less(y, b.ScalarLike(y, high)))
		}
		return b.Select(inside, dy, b.ScalarLike(y, 0))
	})
}

// StraightThrough returns y, whose cotangent goes as it is to x, which has the same shape.
func (b *Builder) StraightThrough(y, x *ir.Value) *ir.Value {
	return b.WithGradient(y, []*ir.Value{x}, func(b *Builder, dy *ir.Value, _ int) *ir.Value { return b.Cast(dy, x.Type.DType) })
}
