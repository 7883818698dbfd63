package kernel

import "github.com/skerry-ml/skerry/internal/cpu/simd"

// Dots multiplies Depth rows of A by as many of B, element by element, and sums them into one row.
// The frame's Rows must be 1.
type Dots struct{}

func (Dots) emit(g *generator) {
	const aReg, bReg, countReg simd.Reg = 0, 1, 2
	g.eachRow(1, func() {
		g.eachColumn(4, func(vectors int, tail bool) {
			sums, a, b := g.zeros(vectors), g.take(), g.take()
			g.Move(aReg, frameA.at)
			g.Move(bReg, frameB.at)
			g.Move(countReg, simd.Imm(0))
			g.repeat(countReg, 1, frameDepth, func() {
				for i, sum := range sums {
					g.Load(a, atColumn(aReg, i*g.vectorBytes), simd.Word, tail)
					g.Load(b, atColumn(bReg, i*g.vectorBytes), simd.Word, tail)
					g.Apply(simd.MulAdd, sum, a, b, sum)
				}
				g.Add(aReg, frameA.stride)
				g.Add(bReg, frameB.stride)
			})
			g.release(a, b)
			g.finish(tile{accumulators: sums, vectors: vectors, tail: tail, atColumn: true})
		})
	})
}

func (Dots) run(f *Frame, p *interpreter) {
	only := band{0, 1}
	sums := f.startSums(only, 0)
	for i := range f.Depth {
		applyAll(simd.MulAdd, sums, f.A.row(i, len(sums)), f.B.row(i, len(sums)), sums)
	}
	p.finish(f, only, sums)
}
