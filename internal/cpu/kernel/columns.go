package kernel

import (
	"math"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// Columns reduces along an axis that is not the last. Each of the frame's Rows folds Depth rows
// into one: the first is its row of A, and the others follow at steps of B's stride.
type Columns struct{ Op simd.Op }

func (c Columns) emit(g *generator) {
	const inputReg, countReg simd.Reg = 0, 1
	g.setTail()
	g.eachRow(1, func() {
		g.eachColumn(4, func(vectors int, tail bool) {
			accumulators, x := g.startTotals(c.Op, vectors), g.take()
			g.pointAtRow(inputReg, frameA)
			g.Add(inputReg, columnReg)
			g.Move(countReg, simd.Imm(0))
			g.repeat(countReg, 1, frameDepth, func() {
				for i, total := range accumulators {
					g.Load(x, inputReg.At(i*g.vectorBytes), tail)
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
	g.Move(constantsReg, simd.Imm(math.Float32bits(identity)))
	g.Put(frameParked(0), constantsReg)
	for _, total := range totals {
		g.Splat(total, frameParked(0))
	}
	return totals
}

func (c Columns) run(f *Frame, p *interpreter) {
	for row := range f.Rows {
		out := f.Out.row(row, f.columns)
		fill(out, formula.Identity(c.Op))
		for i := range f.Depth {
			foldAll(c.Op, out, floats(f.A.At, row*f.A.Stride+i*f.B.Stride, len(out)))
		}
	}
	p.run(f)
}
