package ops

import "github.com/skerry-ml/skerry/internal/ir"

// adjoint returns the conjugate transpose of each matrix.
func (b *Builder) adjoint(x *ir.Value) *ir.Value { return b.einsum("...ij->...ji", b.Conj(x)) }

func (b *Builder) solve(part string, a, rightSides *ir.Value) *ir.Value {
	return b.Op(Solve, ir.Attrs{"part": part}, a, rightSides)
}

// identity returns the identity matrix of a size, in the cotangent's dtype.
func (g *Backward) identity(size *ir.Value) *ir.Value {
	return g.Cast(g.Band(size, size, g.Int(0), g.Int(0)), g.out().Type.DType)
}

// triangle keeps the lower or the upper part of square matrices, or all.
func (g *Backward) triangle(part string, x *ir.Value) *ir.Value {
	size := g.SizeOf(x, -1)
	switch part {
	case "lower":
		return g.where(g.Band(size, size, size, g.Int(0)), x)
	case "upper":
		return g.where(g.Band(size, size, g.Int(0), size), x)
	}
	return x
}

func (g *Backward) hermitianPart(x *ir.Value) *ir.Value {
	return g.Mul(g.Add(x, g.adjoint(x)), g.num(0.5))
}

func solveGrad(g *Backward, arg int) *ir.Value {
	part := g.Forward.Attrs.Text("part")
	d := g.solve(map[string]string{"all": "all", "lower": "upper", "upper": "lower"}[part], g.adjoint(g.in(0)), g.dy())
	if arg == 0 {
		d = g.triangle(part, g.Neg(g.MatMul(d, g.Conj(g.out()), false, true)))
	}
	return g.sumBatchLike(d, g.in(arg), g.in(1-arg).Type)
}

// choleskyGrad treats the matrix as Hermitian, as TensorFlow does, though only one triangle is read.
func choleskyGrad(g *Backward, _ int) *ir.Value {
	upper := g.adjoint(g.out())
	middle := g.triangle("lower", g.MatMul(upper, g.dy(), false, false))
	middle = g.Mul(middle, g.Sub(g.num(1), g.Mul(g.identity(g.SizeOf(upper, -1)), g.num(0.5))))
	return g.hermitianPart(g.solve("upper", upper, g.adjoint(g.solve("upper", upper, middle))))
}

func logDeterminantGrad(g *Backward, _ int) *ir.Value {
	a, factor := g.in(0), g.cotangent(1)
	if a.Type.DType.IsComplex() { // The logarithm is real, and the sign turns with the imaginary part.
		factor = g.Op(MakeComplex, nil, g.Real(factor), g.Imag(g.Mul(g.dy(), g.Conj(g.out()))))
	}
	return g.Mul(g.ExtendRank(factor, g.RankOf(a)), g.solve("all", g.adjoint(a), g.identity(g.SizeOf(a, -1))))
}

// qrGrad cuts a wide matrix into a square one, which decides Q, and the rest, which may be empty.
func qrGrad(g *Backward, _ int) *ir.Value {
	q, inner := g.out(), g.SizeOf(g.out(), -1)
	rest := g.Sub(g.SizeOf(g.in(0), -1), inner)
	rest = g.Require(rest, g.GreaterEqual(rest, g.Int(0)), "the full QR decomposition of a tall matrix has no gradient")
	cut := func(x *ir.Value) []*ir.Value {
		return g.OpN(2, Split, ir.Attrs{"count": 2}, g.Int(-1), x, g.Vector(inner, rest))
	}
	r, dr := cut(g.Forward.Results[1])[0], cut(g.cotangent(1))
	dq := g.Add(g.dy(), g.MatMul(cut(g.in(0))[1], g.Conj(dr[1]), false, true))
	m := g.triangle("lower", g.Sub(g.MatMul(r, g.Conj(dr[0]), false, true), g.MatMul(g.Conj(dq), q, true, false)))
	mirrored := g.Mul(g.hermitianPart(m), g.Sub(g.num(2), g.identity(inner)))
	square := g.adjoint(g.solve("upper", r, g.adjoint(g.Add(dq, g.MatMul(q, mirrored, false, false)))))
	return g.Concat(-1, square, g.MatMul(q, dr[1], false, false))
}
