package ops

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A GradRule adds the ops that give the cotangent of one argument, in that argument's shape. It is
// asked only about arguments that lie on a path to a source. As in TensorFlow, a cotangent of complex
// numbers is multiplied by the conjugate of a derivative.
//
// The cotangent of a list is a list that is at least as long, in which an unset item is zeros.
type GradRule func(g *Backward, arg int) *ir.Value

// A Backward is what the rule of one op works with.
type Backward struct {
	*Builder
	Forward    *ir.Op
	Cotangents []*ir.Value // Of the results. It is nil for one that leads to no target.

	shared []*ir.Value
}

// Flat is the NoGrad of an op that ends a path without an error, such as rounding.
const Flat = "TensorFlow takes its results for constants"

// The reasons that many ops have.
const (
	discrete         = "its results are not real numbers"
	fromDiscrete     = "its arguments are not real numbers"
	noneInTensorFlow = "TensorFlow defines none"
	onIntegers       = "it belongs to a model that is quantized to integers; use the float model"
	structural       = "package autodiff sees through it"
)

func (g *Backward) in(i int) *ir.Value { return g.Forward.Args[i] }
func (g *Backward) out() *ir.Value     { return g.Forward.Result() }
func (g *Backward) dy() *ir.Value      { return g.cotangent(0) }

func (g *Backward) cotangent(result int) *ir.Value {
	if g.Cotangents[result] == nil {
		g.Cotangents[result] = g.ZerosLike(g.Forward.Results[result])
	}
	return g.Cotangents[result]
}

// num adds a scalar of the cotangent's dtype.
func (g *Backward) num(value float64) *ir.Value { return g.ScalarLike(g.out(), value) }

// where returns x where the condition holds, and otherwise zero.
func (g *Backward) where(condition, x *ir.Value) *ir.Value {
	return g.Select(condition, x, g.ScalarLike(x, 0))
}

// once returns what the first argument that asked has built.
func (g *Backward) once(build func() []*ir.Value) []*ir.Value {
	if g.shared == nil {
		g.shared = build()
	}
	return g.shared
}

// again applies the op to other arguments.
func (g *Backward) again(args ...*ir.Value) *ir.Value {
	return g.Op(g.Forward.Code, g.Forward.Attrs, args...)
}

// argsWith returns the op's arguments with another in one place.
func (g *Backward) argsWith(arg int, v *ir.Value) []*ir.Value {
	args := slices.Clone(g.Forward.Args)
	args[arg] = v
	return args
}

func (g *Backward) refuse(what string) *ir.Value {
	return g.Fail(g.Forward.Blame(fault.Unsupported("it has no gradient with respect to %s", what)))
}

func (d Def) withGrad(rule GradRule) Def {
	d.Grad = rule
	return d
}

func (d Def) noGrad(reason string) Def {
	d.NoGrad = reason
	return d
}

// noGrads gives a reason to those ops of a family that have no word of their own on gradients.
func noGrads(reason string, family []Def) []Def {
	for i, def := range family {
		if def.Grad == nil && def.NoGrad == "" {
			family[i].NoGrad = reason
		}
	}
	return family
}

func passGrad(g *Backward, _ int) *ir.Value { return g.dy() }

// ZerosLike returns a tensor of zeros in x's shape, or a list as long as x in which no item is set.
func (b *Builder) ZerosLike(x *ir.Value) *ir.Value {
	if x.Type.Kind == ir.List {
		length := b.Op(ListLength, nil, x)
		return b.Op(ListNew, ir.Attrs{"dtype": x.Type.DType}, b.Int(-1), length, length)
	}
	return b.Broadcast(b.Zero(x.Type.DType), b.ShapeOf(x))
}

// reshapeLike gives x, which has as many elements, the shape of another.
func (b *Builder) reshapeLike(x, other *ir.Value) *ir.Value { return b.Reshape(x, b.ShapeOf(other)) }

// axisOf counts an axis of x from the start, as an int64 scalar.
func (b *Builder) axisOf(x, axis *ir.Value) *ir.Value {
	return b.Op(FloorMod, nil, b.Reshape(b.Cast(axis, tensor.Int64), b.Ints()), b.RankOf(x))
}

// sumLike undoes the broadcast of x to dy's shape. The others are what x was broadcast against, if any.
func (b *Builder) sumLike(dy, x *ir.Value, against ...ir.Type) *ir.Value {
	axes, known := broadcastAxes(x.Type, against)
	switch {
	case !known: // These ops fold away once the shapes are known.
		ones := b.Broadcast(b.Int(1), b.Vector(b.Sub(b.RankOf(dy), b.RankOf(x))))
		stretched := b.Flatten(b.Where(b.NotEqual(b.Vector(ones, b.ShapeOf(x)), b.ShapeOf(dy))))
		return b.reshapeLike(b.Reduce(ReduceSum, dy, stretched, true), x)
	case len(axes) == 0:
		return dy
	}
	return b.reshapeLike(b.Reduce(ReduceSum, dy, b.Ints(axes...), false), x)
}

// broadcastAxes returns the axes of a broadcast's result along which x repeats, if the types tell.
func broadcastAxes(x ir.Type, against []ir.Type) (axes []int, known bool) {
	rank := x.Rank()
	for _, t := range against {
		if t.Rank() != 0 && (t.Unranked || x.Unranked) {
			return nil, false
		}
		rank = max(rank, t.Rank())
	}
	for back := rank; back > 0 && !x.Unranked; back-- {
		d := x.Dim(-back)
		differs := func(t ir.Type) bool { return back <= t.Rank() && !t.Dim(-back).Is(1) && !t.Dim(-back).Same(d) }
		switch stretches := slices.ContainsFunc(against, differs); {
		case back > x.Rank() || stretches && d.Is(1):
			axes = append(axes, rank-back)
		case stretches && !d.IsConstant():
			return nil, false
		}
	}
	return axes, true
}

// withElementwiseGrad takes a rule that gives a cotangent in the shape of the result.
func (d Def) withElementwiseGrad(rule GradRule) Def {
	return d.withGrad(func(g *Backward, arg int) *ir.Value {
		return g.sumLike(rule(g, arg), g.in(arg), slices.Delete(ir.Types(g.Forward.Args), arg, arg+1)...)
	})
}

// movedGrad is the rule of any op that only moves the elements of its float arguments into its one
// float result, or fills that with zeros. It runs the op on their positions, to see where each went.
func movedGrad(g *Backward, arg int) *ir.Value {
	x, args := g.in(arg), slices.Clone(g.Forward.Args)
	for i, other := range args {
		if other.Type.DType == x.Type.DType {
			args[i] = g.Broadcast(g.Int(0), g.ShapeOf(other))
		}
	}
	args[arg] = g.reshapeLike(g.Range(g.Int(1), g.Add(g.CountOf(x), g.Int(1))), x)
	result := slices.IndexFunc(g.Cotangents, func(v *ir.Value) bool { return v != nil })
	positions := g.OpN(len(g.Cotangents), g.Forward.Code, g.Forward.Attrs, args...)[result]
	return g.addAtPositions(x, g.Sub(positions, g.Int(1)), g.Cotangents[result])
}

// addAtPositions returns zeros like x, with each value added at its position in row-major order.
// A negative position is nowhere.
func (b *Builder) addAtPositions(x, positions, values *ir.Value) *ir.Value {
	return b.reshapeLike(b.UnsortedSegment("add", b.Flatten(values), b.Flatten(positions), b.CountOf(x)), x)
}
