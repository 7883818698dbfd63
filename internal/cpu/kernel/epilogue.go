package kernel

import (
	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// maxWidth is the most vectors that are worth evaluating side by side.
const maxWidth = 8

// A tile is the accumulators of some rows, starting at the one that rowReg counts.
type tile struct {
	accumulators []simd.Vec // Row by row.
	vectors      int        // In each row.
	tail         bool       // The last vector of each row is a tail.
	atColumn     bool       // It starts at columnReg, and not at the first column.
}

// A cursor is a register that steps through the rows of an operand or of the output.
type cursor struct {
	simd.Reg
	matrixFields
	layout formula.Layout
	row    int
}

// finish passes a tile through the formula, stores it and releases its registers.
func (g *generator) finish(t tile) {
	cursors := g.startCursors()
	first, parked := 0, len(t.accumulators) // The vectors being evaluated start at first.
	locate := func(ref formula.Ref, i int) (place simd.Mem, tail bool) {
		c, row, vector := cursors[ref], (first+i)/t.vectors, (first+i)%t.vectors
		for ; c.row < row && c.layout != formula.PerColumn; c.row++ {
			g.Add(c.Reg, c.stride)
		}
		if c.layout == formula.PerRow {
			return c.At(0), false
		}
		size := g.formula.Nodes[ref].Format.Size()
		if place = c.At(vector * g.lanes * size); t.atColumn {
			place = place.Plus(columnReg, size)
		}
		return place, t.tail && vector == t.vectors-1
	}
	e := evaluation{generator: g, formula: g.formula, order: g.formula.All(), inMemory: g.formula.IsConstant}
	e.load = func(ref formula.Ref, i int) (v simd.Vec, ok bool) {
		switch node := &g.formula.Nodes[ref]; {
		case node.Kind == formula.Accumulator && first+i < parked:
			v = t.accumulators[first+i]
		case node.Kind == formula.Accumulator:
			v = g.take()
			g.Load(v, frameParked(first+i), simd.Word, false)
		case node.Kind == formula.Operand:
			v = g.take()
			if place, tail := locate(ref, i); node.Layout == formula.PerRow {
				g.Splat(v, place, node.Format)
			} else {
				g.Load(v, place, node.Format, tail)
			}
		default:
			return 0, false
		}
		return v, true
	}
	e.use = func(ref formula.Ref, vectors []simd.Vec) {
		if node := &g.formula.Nodes[ref]; node.Kind == formula.Output {
			for i, v := range vectors {
				place, tail := locate(ref, i)
				g.Store(place, v, node.Format, tail)
			}
		}
	}

	each, shared := e.needs()
	fits := func(width int) bool { // Accumulators that are not parked have their registers already.
		return width*each+shared-min(width, max(parked-first, 0)) <= len(g.free)
	}
	for !fits(1) {
		parked--
		g.Store(frameParked(parked), t.accumulators[parked], simd.Word, false)
		g.release(t.accumulators[parked])
	}
	for first < len(t.accumulators) {
		width := min(maxWidth, len(t.accumulators)-first)
		for !fits(width) {
			width--
		}
		e.emit(width)
		first += width
	}
}

// startCursors points a register at the row that rowReg counts, for each Operand node and the Output.
func (g *generator) startCursors() map[formula.Ref]*cursor {
	cursors := map[formula.Ref]*cursor{}
	for ref, node := range g.formula.Nodes {
		c := &cursor{Reg: outReg, matrixFields: frameOut, layout: node.Layout}
		if node.Kind == formula.Operand {
			c.Reg, c.matrixFields = firstOperandReg+simd.Reg(node.Index), frameOperand(node.Index)
		} else if node.Kind != formula.Output {
			continue
		}
		if c.layout == formula.PerColumn {
			g.Move(c.Reg, c.at)
		} else {
			g.pointAtRow(c.Reg, c.matrixFields)
		}
		cursors[formula.Ref(ref)] = c
	}
	if len(g.formula.Constants) > 0 {
		g.Move(constantsReg, frameConstants)
	}
	return cursors
}

// prefetchTile asks for the lines that finish will read and write for a tile of this size.
func (g *generator) prefetchTile(rows, vectors int) {
	for _, node := range g.formula.Nodes {
		matrix := frameOut
		if node.Kind == formula.Operand {
			matrix = frameOperand(node.Index)
		}
		if node.Kind != formula.Operand && node.Kind != formula.Output || node.Layout != formula.PerElement {
			continue
		}
		g.pointAtRow(outReg, matrix)
		for range rows {
			for offset := 0; offset < vectors*g.lanes*node.Format.Size(); offset += lineBytes {
				g.Prefetch(outReg.At(offset), 1)
			}
			g.Add(outReg, matrix.stride)
		}
	}
}
