package kernel

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// MatMul multiplies the frame's Rows rows of A, each Depth long, by Depth rows of B, which is one
// panel: as many columns as Vectors hold. Each step of Depth also asks for the line at Prefetch,
// which advances by PrefetchStep, so that the next panel arrives while this one is in use.
type MatMul struct {
	Height  int  // The rows of a tile, which must divide Rows.
	Vectors int  // The width of a tile.
	Tail    bool // The last of the vectors is not whole.
	Unroll  int  // It must divide Depth.

	// Gathered makes it a convolution. Row i of A is then the Depth elements at RowOffsets[i] +
	// tap.Input for each of the Taps in turn, and B has Depth rows for each.
	Gathered bool
}

// MatMulTile returns the most vectors in a panel, and the tallest tile for each number of them.
func MatMulTile(isa simd.ISA) (vectors int, height func(vectors int) int) {
	const tallest = 8 // Each row takes a general register.
	return (isa.Vectors - 1) / 7, func(vectors int) int { return min(tallest, (isa.Vectors-1-vectors)/vectors) }
}

const (
	depthReg    simd.Reg = 8
	panelReg    simd.Reg = 9
	depthEndReg          = columnReg
	prefetchReg          = spareReg
)

func (m MatMul) emit(g *generator) {
	if m.Tail {
		g.setTail()
	}
	if m.Gathered {
		g.prepareTaps()
	}
	g.Move(prefetchReg, framePrefetch)
	g.eachRow(m.Height, func() {
		m.pointAtRows(g)
		accumulators := g.zeros(m.Height * m.Vectors)
		g.Move(panelReg, frameB.at)
		if m.Gathered {
			g.eachTap(depthReg, func(input, _ simd.Mem) { m.multiply(g, accumulators, input) })
		} else {
			m.multiply(g, accumulators, simd.Imm(0))
		}
		g.finish(tile{accumulators: accumulators, vectors: m.Vectors, tail: m.Tail})
	})
}

// pointAtRows points the first Height registers at the tile's rows of A.
func (m MatMul) pointAtRows(g *generator) {
	if !m.Gathered {
		g.pointAtRow(0, frameA)
		for row := simd.Reg(1); int(row) < m.Height; row++ {
			g.Move(row, row-1)
			g.Add(row, frameA.stride)
		}
		return
	}
	offsets := depthReg
	g.Move(offsets, rowReg)
	g.Mul(offsets, simd.Imm(intSize))
	g.Add(offsets, frameRowOffsets)
	for row := range simd.Reg(m.Height) {
		g.Move(row, offsets.At(int(row)*intSize))
		g.Add(row, frameA.at)
	}
}

func (m MatMul) multiply(g *generator, accumulators []simd.Vec, start simd.Scalar) {
	b, a := g.takeN(m.Vectors), g.take()
	g.Move(depthReg, start)
	g.Move(depthEndReg, frameDepth)
	g.Mul(depthEndReg, simd.Imm(floatSize))
	g.Add(depthEndReg, depthReg)
	g.repeat(depthReg, m.Unroll*floatSize, depthEndReg, func() {
		for step := range m.Unroll {
			for j, v := range b {
				g.Load(v, panelReg.At(j*g.vectorBytes), m.Tail && j == m.Vectors-1)
			}
			g.Add(panelReg, frameB.stride)
			for row := range m.Height {
				g.Splat(a, simd.Reg(row).At(step*floatSize).Plus(depthReg))
				for j, v := range b {
					sum := accumulators[row*m.Vectors+j]
					g.Apply(simd.MulAdd, sum, a, v, sum)
				}
			}
			g.Prefetch(prefetchReg.At(0))
			g.Add(prefetchReg, framePrefetchStep)
		}
	})
	g.release(append(b, a)...)
}

func (m MatMul) run(f *Frame, p *interpreter) {
	taps := []Tap{{}}
	if m.Gathered {
		taps = f.taps()
	}
	for row := range f.Rows {
		offset := row * f.A.Stride
		if m.Gathered {
			offset = unsafe.Slice(f.RowOffsets, f.Rows)[row]
		}
		out := f.Out.row(row, f.columns)
		clear(out)
		for i, tap := range taps {
			addProduct(out, floats(f.A.At, offset+tap.Input, f.Depth), Matrix{unsafe.Add(f.B.At, i*f.Depth*f.B.Stride), f.B.Stride})
		}
	}
	p.run(f)
}

// addProduct adds a times b to out, eight columns at a time so that the sums stay in registers.
func addProduct(out, a []float32, b Matrix) {
	column := 0
	for ; column+8 <= len(out); column += 8 {
		o := (*[8]float32)(out[column:])
		s0, s1, s2, s3, s4, s5, s6, s7 := o[0], o[1], o[2], o[3], o[4], o[5], o[6], o[7]
		for k, x := range a {
			w := (*[8]float32)(unsafe.Add(b.At, k*b.Stride+column*floatSize))
			s0, s1, s2, s3 = s0+x*w[0], s1+x*w[1], s2+x*w[2], s3+x*w[3]
			s4, s5, s6, s7 = s4+x*w[4], s5+x*w[5], s6+x*w[6], s7+x*w[7]
		}
		*o = [8]float32{s0, s1, s2, s3, s4, s5, s6, s7}
	}
	for ; column < len(out); column++ {
		for k, x := range a {
			out[column] += x * b.row(k, len(out))[column]
		}
	}
}
