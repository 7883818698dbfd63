package kernel

import (
	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// Columns reduces along an axis that is not the last. Each of the frame's Rows folds Depth rows
// into one: the first is its row of A, and the others follow at steps of B's stride.
type Columns struct{ Op simd.Op }

func (c Columns) emit(g *generator) {
	const inputReg, countReg simd.Reg = 0, 1
	g.eachRow(1, func() {
		g.eachColumn(4, func(vectors int, tail bool) {
			accumulators, x := g.startTotals(c.Op, vectors), g.take()
			g.pointAtRow(inputReg, frameA)
			g.Move(countReg, simd.Imm(0))
			g.repeat(countReg, 1, frameDepth, func() {
				for i, total := range accumulators {
					g.Load(x, atColumn(inputReg, i*g.vectorBytes), simd.Word, tail)
					g.fold(c.Op, total, x)
				}
				g.Add(inputReg, frameB.stride)
			})
			g.release(x)
			g.finish(tile{accumulators: accumulators, vectors: vectors, tail: tail, atColumn: true})
		})
	})
}

// startTotals returns count registers that hold what a reduction by op starts from. It needs constantsReg.
func (g *generator) startTotals(op simd.Op, count int) []simd.Vec {
	identity := formula.Identity(op)
	if identity == 0 {
		return g.zeros(count)
	}
	totals := g.takeN(count)
	g.putConstant(frameParked(0), identity)
	for _, total := range totals {
		g.Splat(total, frameParked(0), simd.Word)
	}
	return totals
}

func (c Columns) run(f *Frame, p *interpreter) {
	for band := range bandsOf(f, f.Rows) {
		sums := f.startSums(band, formula.Identity(c.Op))
		for row := range band.rows {
			totals := sums[row*f.Columns:][:f.Columns]
			for i := range f.Depth {
				foldAll(c.Op, totals, floats(f.A.At, (band.row+row)*f.A.Stride+i*f.B.Stride, len(totals)))
			}
		}
		p.finish(f, band, sums)
	}
}
