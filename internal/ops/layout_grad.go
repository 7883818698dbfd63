package ops

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// The rules of the ops that reshape, reorder, cut and join.

func reshapeGrad(g *Backward, _ int) *ir.Value { return g.reshapeLike(g.dy(), g.in(0)) }

// undoGrad is the rule of an op that is its own inverse.
func undoGrad(g *Backward, _ int) *ir.Value { return g.again(g.argsWith(0, g.dy())...) }

func transposeGrad(g *Backward, _ int) *ir.Value {
	order := g.Vector(g.in(1))
	return g.again(g.dy(), g.inversePermutation(g.Op(FloorMod, nil, order, g.SizeOf(order, 0))))
}

func (b *Builder) inversePermutation(order *ir.Value) *ir.Value {
	return b.Scatter(order, b.ExpandDims(order, 1), b.Range(b.Int(0), b.SizeOf(order, 0)), ir.Attrs{"combine": "update"})
}

func broadcastGrad(g *Backward, _ int) *ir.Value { return g.sumLike(g.dy(), g.in(0), g.out().Type) }

func tileGrad(g *Backward, _ int) *ir.Value {
	x := g.in(0)
	tiles := g.Reshape(g.dy(), g.Flatten(g.Stack(1, g.Vector(g.in(1)), g.ShapeOf(x))))
	return g.Reduce(ReduceSum, tiles, g.Mul(g.Range(g.Int(0), g.RankOf(x)), g.Int(2)), false)
}

func rollGrad(g *Backward, _ int) *ir.Value { return g.again(g.dy(), g.Neg(g.in(1)), g.in(2)) }

func concatGrad(g *Backward, arg int) *ir.Value {
	return g.once(func() []*ir.Value {
		axis := g.axisOf(g.out(), g.in(0))
		var sizes []*ir.Value
		for _, part := range g.Forward.Args[1:] {
			sizes = append(sizes, g.Gather(g.ShapeOf(part), axis, 0))
		}
		return g.OpN(len(sizes), Split, ir.Attrs{"count": len(sizes)}, axis, g.dy(), g.Vector(sizes...))
	})[arg-1]
}

func splitGrad(g *Backward, _ int) *ir.Value {
	args := []*ir.Value{g.in(0)}
	for i := range g.Cotangents {
		args = append(args, g.cotangent(i))
	}
	return g.Op(Concat, nil, args...)
}

// padTo surrounds x with zeros, so that it starts at begin within a shape.
func (b *Builder) padTo(x, begin, shape *ir.Value) *ir.Value {
	padded := b.Pad(x, b.Stack(1, begin, b.Sub(b.Sub(shape, begin), b.ShapeOf(x))), b.Zero(x.Type.DType))
	return b.Reshape(padded, shape) // Inference cannot add sizes up to a symbol.
}

func sliceGrad(g *Backward, _ int) *ir.Value {
	return g.padTo(g.dy(), g.Vector(g.in(1)), g.ShapeOf(g.in(0)))
}

func stridedSliceGrad(g *Backward, _ int) *ir.Value {
	return g.Op(UpdateSlice, g.Forward.Attrs, append(g.argsWith(0, g.ZerosLike(g.in(0))), g.dy())...)
}

func updateSliceGrad(g *Backward, arg int) *ir.Value {
	if arg == 0 {
		return g.again(g.dy(), g.in(1), g.in(2), g.in(3), g.num(0))
	}
	value, part := g.in(4), g.Op(StridedSlice, g.Forward.Attrs, g.dy(), g.in(1), g.in(2), g.in(3))
	part = g.Broadcast(part, g.Op(BroadcastShape, nil, g.ShapeOf(part), g.ShapeOf(value))) // The value may have more axes.
	return g.sumLike(part, value, part.Type)
}

func padGrad(g *Backward, arg int) *ir.Value {
	if _, mirrors := mirrorSkip(g.Forward.Attrs.Text("mode")); mirrors || arg != 0 {
		return movedGrad(g, arg)
	}
	return g.Slice(g.dy(), g.Cast(g.Gather(g.in(1), g.Int(0), 1), tensor.Int64), g.ShapeOf(g.in(0)))
}

func putRowGrad(g *Backward, arg int) *ir.Value {
	if arg == 0 {
		return g.PutRow(g.dy(), g.in(1), g.ZerosLike(g.in(2)))
	}
	return g.Gather(g.dy(), g.Reshape(g.in(1), g.Ints()), 0)
}
