package ops

import "github.com/skerry-ml/skerry/internal/ir"

// The moves of blocks between the spatial axes and the batch or the channels. Each cuts axes in two,
// transposes, and joins axes again.

// SpaceToDepth moves each square of pixels of [batch, height, width, channels] into the channels.
func (b *Builder) SpaceToDepth(x *ir.Value, block int) *ir.Value {
	x, side := b.EnsureRank(x, 4), b.Int(block)
	batch, height, width, channels := b.SizeOf(x, 0), b.Div(b.SizeOf(x, 1), side), b.Div(b.SizeOf(x, 2), side), b.SizeOf(x, 3)
	blocks := b.Transpose(b.Reshape(x, b.Vector(batch, height, side, width, side, channels)), 0, 1, 3, 2, 4, 5)
	return b.Reshape(blocks, b.Vector(batch, height, width, b.Mul(channels, b.Mul(side, side))))
}

// DepthToSpace undoes SpaceToDepth.
func (b *Builder) DepthToSpace(x *ir.Value, block int) *ir.Value {
	x, side := b.EnsureRank(x, 4), b.Int(block)
	batch, height, width, channels := b.SizeOf(x, 0), b.SizeOf(x, 1), b.SizeOf(x, 2), b.Div(b.SizeOf(x, 3), b.Mul(side, side))
	blocks := b.Transpose(b.Reshape(x, b.Vector(batch, height, width, side, side, channels)), 0, 1, 3, 2, 4, 5)
	return b.Reshape(blocks, b.Vector(batch, b.Mul(height, side), b.Mul(width, side), channels))
}

// A blocking holds the vectors that describe x as [batch, an axis per side of a block..., the rest...].
type blocking struct {
	*Builder
	block, batch, spatial, rest *ir.Value
	axes, rank                  *ir.Value // Scalars: how many sides a block has, and x's rank.
}

func (b *Builder) blockingOf(x, block *ir.Value) blocking {
	shape, axes := b.ShapeOf(x), b.SizeOf(b.EnsureRank(block, 1), 0)
	return blocking{
		b, b.Vector(block), b.At(shape, 0), b.Slice(shape, b.Ints(1), axes), b.Tail(shape, b.Add(axes, b.Int(1))), axes, b.RankOf(x),
	}
}

// run returns count neighbouring integers from first on.
func (k blocking) run(first, count *ir.Value) *ir.Value { return k.Range(first, k.Add(first, count)) }

// alternate returns x[0], y[0], x[1], y[1] and so on.
func (k blocking) alternate(x, y *ir.Value) *ir.Value { return k.Flatten(k.Stack(1, x, y)) }

// restAxes returns the last axes, once each spatial axis has become two.
func (k blocking) restAxes() *ir.Value {
	return k.Range(k.Add(k.Add(k.axes, k.axes), k.Int(1)), k.Add(k.rank, k.axes))
}

// overAllAxes extends a table of a before and an after for each spatial axis with zeros for the others.
func (k blocking) overAllAxes(table *ir.Value) *ir.Value {
	margins := k.Reshape(k.Vector(k.Int(1), k.SizeOf(k.rest, 0), k.Ints(0, 0)), k.Ints(2, 2))
	return k.Pad(k.Reshape(k.Vector(table), k.Vector(k.axes, k.Int(2))), margins, k.Int(0))
}

func (k blocking) volume() *ir.Value { return k.Reduce(ReduceProd, k.block, k.Int(0), false) }

// SpaceToBatch pads the spatial axes of x with a scalar, and makes a batch of each position in a block.
func (b *Builder) SpaceToBatch(x, block, paddings, value *ir.Value) *ir.Value {
	x = b.Pad(x, b.blockingOf(x, block).overAllAxes(paddings), value)
	k := b.blockingOf(x, block)
	spatial := b.Div(k.spatial, k.block)
	withinBlock := b.Mul(k.run(b.Int(1), k.axes), b.Int(2))
	order := b.Vector(withinBlock, b.Int(0), b.Sub(withinBlock, b.Int(1)), k.restAxes())
	blocks := b.Op(Transpose, nil, b.Reshape(x, b.Vector(k.batch, k.alternate(spatial, k.block), k.rest)), order)
	return b.Reshape(blocks, b.Vector(b.Mul(k.batch, k.volume()), spatial, k.rest))
}

// BatchToSpace undoes SpaceToBatch, and crops what that padded.
func (b *Builder) BatchToSpace(x, block, crops *ir.Value) *ir.Value {
	k := b.blockingOf(x, block)
	batch := b.Div(k.batch, k.volume())
	order := b.Vector(k.axes, k.alternate(k.run(b.Add(k.axes, b.Int(1)), k.axes), k.run(b.Int(0), k.axes)), k.restAxes())
	blocks := b.Op(Transpose, nil, b.Reshape(x, b.Vector(k.block, batch, k.spatial, k.rest)), order)
	shape := b.Vector(batch, b.Mul(k.spatial, k.block), k.rest)
	crops = k.overAllAxes(crops)
	size := b.Sub(shape, b.Reduce(ReduceSum, crops, b.Int(1), false))
	// Slice would read a size of -1 as the rest of an axis.
	size = b.Require(size, b.GreaterEqual(size, b.Int(0)), "the crops are larger than the image")
	return b.Slice(b.Reshape(blocks, shape), b.Gather(crops, b.Int(0), 1), size)
}
