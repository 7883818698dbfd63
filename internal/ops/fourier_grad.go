package ops

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// transformed returns the sizes of the axes of x that a Fourier transform works on.
func (g *Backward) transformed(x *ir.Value) *ir.Value {
	return g.Tail(g.ShapeOf(x), g.Ints(-g.Forward.Attrs.Int("rank")))
}

func (g *Backward) volume(sizes *ir.Value, dtype tensor.DType) *ir.Value {
	return g.Cast(g.Reduce(ReduceProd, sizes, g.Int(0), false), dtype)
}

// PadEnds appends zeros to each axis of x, up to a shape.
func (b *Builder) PadEnds(x, shape *ir.Value) *ir.Value { return b.padTo(x, b.ZerosLike(shape), shape) }

func fftGrad(g *Backward, _ int) *ir.Value {
	inverse := g.Forward.Attrs.Bool("inverse")
	d, size := g.Op(FFT, attrsWith(g.Forward.Attrs, "inverse", !inverse), g.dy()), g.volume(g.transformed(g.in(0)), g.out().Type.DType)
	if inverse {
		return g.Div(d, size)
	}
	return g.Mul(d, size)
}

func rfftGrad(g *Backward, _ int) *ir.Value {
	x, lengths := g.in(0), g.Vector(g.in(1))
	spectrum := g.PadEnds(g.dy(), g.Vector(g.Head(g.ShapeOf(g.out()), g.Ints(-1)), g.At(lengths, -1)))
	signal := g.Real(g.Op(FFT, attrsWith(g.Forward.Attrs, "inverse", true), spectrum))
	return g.PadEnds(g.Mul(signal, g.volume(lengths, x.Type.DType)), g.ShapeOf(x))
}

// irfftGrad doubles the entries that also stand for their mirror images.
func irfftGrad(g *Backward, _ int) *ir.Value {
	x, lengths := g.in(0), g.Vector(g.in(1))
	spectrum := g.Op(RFFT, g.Forward.Attrs, g.dy(), lengths)
	twice := g.Mul(g.Range(g.Int(0), g.SizeOf(spectrum, -1)), g.Int(2))
	counts := g.Select(g.Or(g.Equal(twice, g.Int(0)), g.Equal(twice, g.At(lengths, -1))), g.ScalarLike(x, 1), g.ScalarLike(x, 2))
	return g.PadEnds(g.Mul(spectrum, g.Div(counts, g.volume(lengths, x.Type.DType))), g.ShapeOf(x))
}
