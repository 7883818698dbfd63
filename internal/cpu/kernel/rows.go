package kernel

import (
	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// Rows is its formula alone, row after row: elementwise chains, reductions along the last axis,
// softmax and normalizations.
type Rows struct{}

func (Rows) run(f *Frame, p *interpreter) {
	for band := range bandsOf(f, f.Rows) {
		p.finish(f, band, nil)
	}
}

// slotReg says which of the rows in hand the current one is.
const slotReg = spareReg

// Each pass goes over several rows before the next begins. A row's passes wait for one another, but
// the processor can overlap those of different rows.
func (Rows) emit(g *generator) {
	schedule := g.formula.Schedule()
	g.eachRow(0, func() {
		g.Put(frameFirstRow, rowReg)
		g.Add(rowReg, simd.Imm(rowsAtOnce))
		enough := g.NewLabel()
		g.JumpIfLess(rowReg, frameRows, enough)
		g.Move(rowReg, frameRows)
		g.Place(enough)
		g.Put(frameRowsEnd, rowReg)
		for _, pass := range schedule.Passes {
			g.Move(rowReg, frameFirstRow)
			g.Move(slotReg, simd.Imm(0))
			g.repeat(rowReg, 1, frameRowsEnd, func() {
				r := rowPasses{generator: g, uniform: schedule.Uniform, cursors: g.startCursors()}
				for _, ref := range pass.Once {
					r.once(ref)
				}
				if len(pass.Each) > 0 {
					r.each(pass)
				}
				g.Add(slotReg, simd.Imm(1))
			})
		}
	})
}

// rowPasses emits the work on one row. Uniform nodes wait in the frame, so they take no registers.
type rowPasses struct {
	*generator
	uniform []bool
	cursors map[formula.Ref]*cursor
}

func (r rowPasses) once(ref formula.Ref) {
	node := &r.formula.Nodes[ref]
	args := r.takeN(len(node.Args()) + 1) // One is a spare.
	defer r.release(args...)
	for i, arg := range node.Args() {
		r.Splat(args[i], r.home(arg), simd.Word)
	}
	destination, format := r.home(ref), simd.Word
	switch node.Kind {
	case formula.Operand:
		r.Splat(args[0], r.cursors[ref].At(0), node.Format)
	case formula.Apply:
		r.Apply(node.Op, args[0], args...)
	default:
		destination, format = outReg.At(0), node.Format
	}
	r.StoreFirst(destination, args[0], format)
}

func (r rowPasses) each(pass formula.Pass) {
	totals := make([]simd.Vec, len(r.formula.Nodes))
	var reductions []formula.Ref
	for _, ref := range pass.Each {
		if node := &r.formula.Nodes[ref]; node.Kind == formula.Reduce {
			totals[ref], reductions = r.take(), append(reductions, ref)
			r.Splat(totals[ref], r.home(node.Args()[1]), simd.Word)
		}
	}
	e := evaluation{generator: r.generator, formula: pass.Formula, order: pass.Each}
	e.inMemory = func(ref formula.Ref) bool { return r.uniform[ref] }
	each, shared := e.needs()
	width := 4
	for width > 1 && width*each+shared > len(r.free) {
		width /= 2
	}
	r.eachColumn(width, func(vectors int, tail bool) {
		place := func(base simd.Reg, i int, format simd.Format) simd.Mem {
			return base.At(i*r.lanes*format.Size()).Plus(columnReg, format.Size())
		}
		e.load = func(ref formula.Ref, i int) (simd.Vec, bool) {
			base, format := outReg, pass.Nodes[ref].Format
			if kind := pass.Nodes[ref].Kind; kind == formula.Operand {
				base = r.cursors[ref].Reg
			} else if kind != formula.Accumulator {
				return 0, false
			}
			v := r.take()
			r.Load(v, place(base, i, format), format, tail)
			return v, true
		}
		e.use = func(ref formula.Ref, vectors []simd.Vec) {
			switch node := &r.formula.Nodes[ref]; {
			case node.Kind == formula.Reduce:
				r.accumulate(node, totals[ref], vectors, tail)
			case node.Kind == formula.Output || ref == pass.Kept:
				for i, v := range vectors {
					r.Store(place(outReg, i, node.Format), v, node.Format, tail)
				}
			}
		}
		e.emit(vectors)
	})
	for _, ref := range reductions {
		r.gatherLanes(&r.formula.Nodes[ref], totals[ref])
		r.StoreFirst(r.home(ref), totals[ref], simd.Word)
		r.release(totals[ref])
	}
}

// accumulate folds vectors into total through a subtotal, which shortens the chain of dependent ops.
func (r rowPasses) accumulate(node *formula.Node, total simd.Vec, vectors []simd.Vec, tail bool) {
	if len(vectors) == 1 && !tail {
		r.foldBy(node, total, vectors[0])
		return
	}
	subtotal := r.take()
	defer r.release(subtotal)
	if tail {
		r.Splat(subtotal, r.home(node.Args()[1]), simd.Word)
		r.BlendTail(subtotal, vectors[0], subtotal)
	} else {
		r.Apply(simd.Or, subtotal, vectors[0], vectors[0])
	}
	for _, v := range vectors[1:] {
		r.foldBy(node, subtotal, v)
	}
	r.foldBy(node, total, subtotal)
}

// gatherLanes folds all of total's lanes into each of them.
func (r rowPasses) gatherLanes(node *formula.Node, total simd.Vec) {
	other := r.take()
	defer r.release(other)
	for distance := r.lanes / 2; distance > 0; distance /= 2 {
		r.Swap(other, total, distance)
		r.foldBy(node, total, other)
	}
}

func (r rowPasses) foldBy(node *formula.Node, total, x simd.Vec) {
	if node.MayDropNaN {
		r.Apply(node.Op, total, x, total)
	} else {
		r.fold(node.Op, total, x)
	}
}
