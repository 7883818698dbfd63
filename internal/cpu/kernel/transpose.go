package kernel

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// Transpose writes the frame's Rows rows of Out from as many columns of A. Rows is a multiple of a
// vector's lanes, and each row is one vector long. The bits of any four-byte element are kept, and
// the formula is not applied.
type Transpose struct{}

func (Transpose) emit(g *generator) {
	const inputReg simd.Reg = 0
	g.eachRow(g.lanes, func() {
		rows, spare := g.takeN(g.lanes), g.take()
		g.Move(inputReg, rowReg)
		g.Mul(inputReg, simd.Imm(floatSize))
		g.Add(inputReg, frameA.at)
		for _, v := range rows {
			g.Load(v, inputReg.At(0), simd.Word, false)
			g.Add(inputReg, frameA.stride)
		}
		g.pointAtRow(outReg, frameOut)
		for _, v := range g.Transpose(rows, spare) {
			g.Store(outReg.At(0), v, simd.Word, false)
			g.Add(outReg, frameOut.stride)
		}
	})
}

func (Transpose) run(f *Frame, p *interpreter) {
	for column := range p.lanes {
		to, stride := unsafe.Add(f.Out.At, column*floatSize), f.Out.Stride
		for row, x := range intsOf(f.A.row(column, f.Rows)) {
			*at[int32](to, row*stride) = x
		}
	}
}
