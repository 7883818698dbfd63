package kernel

import "github.com/skerry-ml/skerry/internal/cpu/simd"

// Peak does nothing but multiply and add, as fast as a core can: PeakVectors vectors for each of the frame's Rows.
type Peak struct{}

// PeakVectors is enough independent sums to fill every pipeline.
const PeakVectors = 12

func (Peak) emit(g *generator) {
	vectors := g.zeros(PeakVectors + 1)
	g.eachRow(1, func() {
		for _, sum := range vectors[1:] {
			g.Apply(simd.MulAdd, sum, vectors[0], vectors[0], sum)
		}
	})
}

func (Peak) run(f *Frame, p *interpreter) {
	upper, lower := make([]float32, PeakVectors*p.lanes/2), make([]float32, PeakVectors*p.lanes/2)
	addRows(upper, lower, f.Scratch, f.Scratch, block{Matrix{At: f.Scratch}, f.Rows, floatSize})
}
