package kernel

import "github.com/skerry-ml/skerry/internal/cpu/simd"

// MatMul multiplies the frame's Rows rows of A, each Depth words long, by Depth rows of B, which is
// one panel: as many columns as Vectors hold. A word is a float32, or the integers of a dot product.
type MatMul struct {
	Height  int // The rows of a tile, which must divide Rows.
	Vectors int // The width of a tile.
	Unroll  int // It must divide Depth.

	Product simd.Op     // MulAdd, or a dot product.
	Weights simd.Format // B's. For MulAdd, integers become float32s.
	Packed  bool        // B's rows are whole vectors, one after another.
	Starts  bool        // The sums start from Start, and not from zero.
	Across  bool        // A is transposed: the words of a row lie DepthStep apart. It needs MulAdd.

	// Prefetches take instructions, so each kind is asked for apart.
	Large   bool // B does not stay in the first-level cache.
	Streams bool // Each step of Depth asks for the line at Prefetch, which advances by PrefetchStep.
	Cold    bool // The rows that the formula reads and writes are not in the cache.

	// Gathered makes it a convolution. Row i of A is then the Depth words at RowOffsets[i] +
	// tap.Input for each of the Taps in turn, and B has Depth rows for each.
	Gathered bool
}

// TallestTile is the most rows that a tile can have, since each takes a general register.
const TallestTile = 8

// widestPanel is the most columns that a panel has on any instruction set.
const widestPanel = 4 * maxLanes

// WidestTile returns the most vectors in a panel.
func WidestTile(isa simd.ISA) int { return (isa.Vectors - 1) / 7 }

// TileHeight returns the most rows that a tile of so many vectors can have.
func TileHeight(isa simd.ISA, vectors int) int {
	return min(TallestTile, (isa.Vectors-1-vectors)/vectors)
}

const lineBytes, prefetchDistance = 64, 768

const (
	depthReg    simd.Reg = 8
	panelReg    simd.Reg = 9
	depthEndReg          = columnReg
	prefetchReg          = spareReg
)

func (m MatMul) emit(g *generator) {
	if m.Gathered {
		g.prepareTaps()
	}
	g.Move(prefetchReg, framePrefetch)
	g.eachRow(m.Height, func() {
		if m.Cold {
			g.prefetchTile(m.Height, m.Vectors)
		}
		accumulators := m.start(g)
		m.pointAtRows(g)
		g.Move(panelReg, frameB.at)
		if m.Gathered {
			g.eachTap(depthReg, func(input, _ simd.Mem) { m.multiply(g, accumulators, input) })
		} else {
			m.multiply(g, accumulators, simd.Imm(0))
		}
		g.finish(tile{accumulators: accumulators, vectors: m.Vectors, tail: g.tail > 0})
	})
}

func (m MatMul) isTail(g *generator, vector int) bool { return g.tail > 0 && vector == m.Vectors-1 }

func (m MatMul) start(g *generator) []simd.Vec {
	if !m.Starts {
		return g.zeros(m.Height * m.Vectors)
	}
	sums := g.takeN(m.Height * m.Vectors)
	g.pointAtRow(panelReg, frameStart)
	for i, sum := range sums {
		vector := i % m.Vectors
		if vector == 0 && i > 0 {
			g.Add(panelReg, frameStart.stride)
		}
		g.Load(sum, panelReg.At(vector*g.vectorBytes), simd.Word, m.isTail(g, vector))
	}
	return sums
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
	origin, offsets := panelReg, depthReg
	g.Move(origin, frameA.at)
	g.Add(origin, frameOrigin)
	g.Move(offsets, frameRowOffsets)
	for row := range simd.Reg(m.Height) {
		g.Move(row, offsets.At(int(row)*intSize).Plus(rowReg, intSize))
		g.Add(row, origin)
	}
}

func (m MatMul) multiply(g *generator, accumulators []simd.Vec, start simd.Scalar) {
	b, a := g.takeN(m.Vectors), g.take()
	g.Move(depthReg, start)
	g.Move(depthEndReg, frameDepth)
	wordStep := floatSize // As far as it is fixed in the code.
	if m.Across {
		wordStep = 0
		g.Mul(depthEndReg, frameDepthStep)
	} else {
		g.Mul(depthEndReg, simd.Imm(floatSize))
	}
	g.Add(depthEndReg, depthReg)
	g.repeat(depthReg, m.Unroll*wordStep, depthEndReg, func() {
		for step := range m.Unroll {
			m.loadWeights(g, b, step)
			for row := range m.Height {
				g.Splat(a, simd.Reg(row).At(step*wordStep).Plus(depthReg, 1), simd.Word)
				for j, v := range b {
					sum := accumulators[row*m.Vectors+j]
					g.Apply(m.Product, sum, a, v, sum)
				}
			}
			if m.Across {
				g.Add(depthReg, frameDepthStep)
			}
			if m.Streams {
				g.Prefetch(prefetchReg.At(0), 2)
				g.Add(prefetchReg, framePrefetchStep)
			}
		}
	})
	g.release(append(b, a)...)
}

// loadWeights loads the row of B for one step of an unrolled loop, and moves panelReg on as needed.
func (m MatMul) loadWeights(g *generator, b []simd.Vec, step int) {
	size, offset := g.lanes*m.Weights.Size(), 0
	if m.Packed {
		offset = step * len(b) * size
	}
	for j, v := range b {
		g.Load(v, panelReg.At(offset+j*size), m.Weights, !m.Packed && m.isTail(g, j))
		if m.Large && j*size%lineBytes == 0 {
			g.Prefetch(panelReg.At(offset+j*size+prefetchDistance), 1)
		}
		if m.Product == simd.MulAdd && m.Weights == simd.Int8 {
			g.Apply(simd.ToFloat, v, v)
		}
	}
	if !m.Packed {
		g.Add(panelReg, frameB.stride)
	} else if step == m.Unroll-1 {
		g.Add(panelReg, simd.Imm(m.Unroll*len(b)*size))
	}
}
