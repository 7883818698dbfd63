package ops

import (
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A convolution, its transpose and ConvFilter are the three derivatives of one trilinear form in an
// image x, a filter and an image y, so each one's gradients are the other two.

func (g *Backward) convOf(x, filter *ir.Value) *ir.Value {
	return g.Op(Conv, g.Forward.Attrs, x, filter)
}

func (g *Backward) imageLike(x, filter, y *ir.Value) *ir.Value {
	return g.Op(ConvTranspose, g.Forward.Attrs, y, filter, g.ShapeOf(x))
}

func (g *Backward) filterLike(x, filter, y *ir.Value) *ir.Value {
	return g.Op(ConvFilter, g.Forward.Attrs, x, y, g.ShapeOf(filter))
}

func convGrad(g *Backward, arg int) *ir.Value {
	if arg == 0 {
		return g.imageLike(g.in(0), g.in(1), g.dy())
	}
	return g.filterLike(g.in(0), g.in(1), g.dy())
}

func convTransposeGrad(g *Backward, arg int) *ir.Value {
	if arg == 0 {
		return g.convOf(g.dy(), g.in(1))
	}
	return g.filterLike(g.dy(), g.in(1), g.in(0))
}

func convFilterGrad(g *Backward, arg int) *ir.Value {
	if arg == 0 {
		return g.imageLike(g.in(0), g.dy(), g.in(1))
	}
	return g.convOf(g.in(0), g.dy())
}

// avgPoolGrad counts the pixels of each window by a convolution of ones, which folds.
func avgPoolGrad(g *Backward, _ int) *ir.Value {
	x, window, attrs := g.in(0), g.Forward.Attrs.Ints("window"), attrsWithout(g.Forward.Attrs, "window")
	ones := func(shape ...*ir.Value) *ir.Value { return g.Broadcast(g.num(1), g.Vector(shape...)) }
	plane := ones(g.Int(1), g.Slice(g.ShapeOf(x), g.Ints(1), g.Ints(len(window))), g.Int(1))
	counts := g.Op(Conv, attrs, plane, ones(g.Ints(window...), g.Ints(1, 1)))
	return g.Op(ConvTranspose, attrs, g.Div(g.dy(), counts), ones(g.Ints(window...), g.Int(1), g.SizeOf(x, -1)), g.ShapeOf(x))
}

// maxPoolGrad follows TensorFlow, whose pools of three axes give the cotangent to every tie.
func maxPoolGrad(g *Backward, _ int) *ir.Value {
	attrs := g.Forward.Attrs
	if len(attrs.Ints("window")) == 3 {
		attrs = attrsWith(attrs, "all_ties", true)
	}
	return g.Op(MaxUnpool, attrs, g.in(0), g.dy())
}

func maxPoolByGrad(g *Backward, _ int) *ir.Value {
	fixed := asMaxPool(g.Forward)
	if fixed == nil {
		return g.refuse("an image whose window or strides are not constants")
	}
	return maxPoolGrad(&Backward{Builder: g.Builder, Forward: fixed, Cotangents: g.Cotangents}, 0)
}

func maxUnpoolGrad(g *Backward, arg int) *ir.Value {
	if arg == 0 {
		return g.ZerosLike(g.in(0))
	}
	winners := g.Op(MaxPoolIndex, attrsWith(attrsWithout(g.Forward.Attrs, "all_ties"), "with_batch", true), g.in(0))
	return g.Gather(g.Flatten(g.dy()), winners, 0)
}

// dilateGrad gives the cotangent to the first tap that reaches the greatest sum. Patches needs the
// window as an attribute.
func dilateGrad(g *Backward, arg int) *ir.Value {
	x, filter := g.in(0), g.in(1)
	window, known := ir.Ints(windowSize(g.Forward))
	if !known {
		return g.refuse("the operands of a filter whose size is not constant")
	}
	shape := g.ShapeOf(g.out())
	taps := func(image *ir.Value) *ir.Value {
		patches := g.Op(Patches, attrsWith(g.Forward.Attrs, "window", window), image)
		return g.Reshape(patches, g.Vector(g.Head(shape, g.Ints(-1)), g.Int(intmath.Product(window)), g.At(shape, -1)))
	}
	positions := g.Sub(taps(g.reshapeLike(g.Range(g.Int(1), g.Add(g.CountOf(x), g.Int(1))), x)), g.Int(1))
	sums := g.Select(g.Less(positions, g.Int(0)), g.Neutral("max", x.Type.DType), g.Add(taps(x), g.AsMatrix(filter)))
	best := g.ExpandDims(g.Op(ArgMax, ir.Attrs{"dtype": tensor.Int64}, sums, g.Int(-2)), -2)
	byTap := g.where(g.Equal(best, g.ExpandDims(g.Range(g.Int(0), g.Int(intmath.Product(window))), 1)), g.ExpandDims(g.dy(), -2))
	if arg == 0 {
		return g.addAtPositions(x, positions, byTap)
	}
	return g.reshapeLike(g.Reduce(ReduceSum, byTap, g.Ints(intmath.Series(0, len(window)+1)...), false), filter)
}
