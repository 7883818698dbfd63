package kernel

import (
	"iter"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// chunkSize is how many elements each node takes at once: enough to hide the cost of interpreting.
const chunkSize = 256

// An interpreter evaluates a formula in Go.
type interpreter struct {
	*formula.Formula
	formula.Schedule
	lanes int
}

func newInterpreter(isa simd.ISA, f *formula.Formula) *interpreter {
	return &interpreter{f, f.Schedule(), isa.Lanes}
}

// A workspace is the part of a Frame that only the kernels in Go use.
type workspace struct {
	chunks [][chunkSize]float32 // One for each node.
	values [][]float32          // Where each node's are: in its chunk, or where they were found.
	spread struct {             // What the chunks of the constants hold.
		by    *interpreter
		from  *float32
		count int
	}
	sums, widened, points []float32
	meetings              []Tap
}

// A band is one row, or as many short ones as a chunk holds.
type band struct{ row, rows int }

// A patch is the part of a band that is in the chunks.
type patch struct {
	band
	column, columns int
}

func (p patch) size() int { return p.rows * p.columns }

// bandsOf cuts the first so many of f's rows into bands.
func bandsOf(f *Frame, rows int) iter.Seq[band] {
	return func(yield func(band) bool) {
		height := max(1, chunkSize/f.Columns)
		for row := 0; row < rows; row += height {
			if !yield(band{row, min(height, rows-row)}) {
				return
			}
		}
	}
}

// finish passes a band's accumulators, if it has any, through the formula and stores the results.
func (p *interpreter) finish(f *Frame, b band, accumulators []float32) {
	first := patch{b, 0, min(f.Columns, chunkSize)}
	p.spreadConstants(f, first.size())
	for i := range p.Passes {
		pass := &p.Passes[i]
		for _, ref := range pass.Once {
			f.evaluate(ref, &pass.Nodes[ref], first, nil)
		}
		for at := first; at.column < f.Columns; at.column += first.columns {
			at.columns = min(first.columns, f.Columns-at.column)
			kept := false
			for _, ref := range pass.Each {
				f.evaluate(ref, &pass.Nodes[ref], at, accumulators)
				kept = kept || ref == pass.Kept
			}
			if kept {
				storePatch(f.Out, at, f.values[pass.Kept], simd.Word)
			}
		}
		for _, ref := range pass.Each {
			if node := &pass.Nodes[ref]; node.Kind == formula.Reduce {
				for row := range b.rows {
					foldAcross(node.Op, f.chunks[ref][row*first.columns:][:first.columns])
				}
			}
		}
	}
}

func (p *interpreter) spreadConstants(f *Frame, count int) {
	if f.spread.by == p && f.spread.from == f.Constants && f.spread.count >= count {
		return
	}
	f.spread.by, f.spread.from, f.spread.count = p, f.Constants, count
	f.chunks, f.values = resized(f.chunks, len(p.Nodes)), resized(f.values, len(p.Nodes))
	for ref, node := range p.Nodes {
		if node.Kind == formula.Constant {
			f.values[ref] = f.chunks[ref][:count]
			fill(f.values[ref], *at[float32](unsafe.Pointer(f.Constants), int(node.Index)*floatSize))
		}
	}
}

func (f *Frame) evaluate(ref formula.Ref, node *formula.Node, p patch, accumulators []float32) {
	chunk := f.chunks[ref][:p.size()]
	var args [3][]float32
	for i, arg := range node.Args() {
		args[i] = f.values[arg][:len(chunk)]
	}
	switch {
	case node.Kind == formula.Apply:
		applyAll(node.Op, chunk, args[0], args[1], args[2])
	case node.Kind == formula.Accumulator && accumulators != nil:
		chunk = accumulators[p.column:]
	case node.Kind == formula.Accumulator: // An earlier pass has kept it.
		loadPatch(chunk, f.Out, p, simd.Word)
	case node.Kind == formula.Operand:
		chunk = operand(chunk, f.Operands[node.Index], p, node)
	case node.Kind == formula.Reduce && p.column == 0:
		copy(chunk, args[0])
	case node.Kind == formula.Reduce:
		foldAll(node.Op, chunk, args[0])
		return // The last patch may be shorter than the totals.
	case node.Layout == formula.PerRow:
		for row := range p.rows {
			storeAll(unsafe.Add(f.Out.At, (p.row+row)*f.Out.Stride), args[0][row*p.columns:][:1], node.Format)
		}
	default:
		storePatch(f.Out, p, args[0], node.Format)
	}
	f.values[ref] = chunk
}

// operand returns a patch of m as lanes: where it lies if it can, and otherwise in chunk.
func operand(chunk []float32, m Matrix, p patch, node *formula.Node) []float32 {
	switch {
	case node.Layout == formula.PerRow:
		for row := range p.rows {
			lanes := chunk[row*p.columns:][:p.columns]
			loadAll(lanes[:1], unsafe.Add(m.At, (p.row+row)*m.Stride), node.Format)
			fill(lanes, lanes[0])
		}
	case node.Format == simd.Word && (p.rows == 1 || m.Stride == p.columns*floatSize):
		return floats(m.At, p.row*m.Stride+p.column*floatSize, len(chunk))
	default:
		loadPatch(chunk, m, p, node.Format)
	}
	return chunk
}

// runsOf returns where a patch of m starts, and how many elements lie side by side.
func runsOf(m Matrix, p patch, format simd.Format) (first unsafe.Pointer, run int) {
	first = unsafe.Add(m.At, p.row*m.Stride+p.column*format.Size())
	return first, either(m.Stride == p.columns*format.Size(), p.size(), p.columns)
}

func loadPatch(chunk []float32, m Matrix, p patch, format simd.Format) {
	first, run := runsOf(m, p, format)
	for done, offset := 0, 0; done < p.size(); done, offset = done+run, offset+m.Stride {
		loadAll(chunk[done:done+run], unsafe.Add(first, offset), format)
	}
}

func storePatch(m Matrix, p patch, chunk []float32, format simd.Format) {
	first, run := runsOf(m, p, format)
	for done, offset := 0, 0; done < p.size(); done, offset = done+run, offset+m.Stride {
		storeAll(unsafe.Add(first, offset), chunk[done:done+run], format)
	}
}

// foldAcross gives each of a row's totals that of them all. It folds by halves, which rounds least.
func foldAcross(op simd.Op, totals []float32) {
	for left := len(totals); left > 1; left -= left / 2 {
		foldAll(op, totals[:left/2], totals[left-left/2:left])
	}
	total := []float32{formula.Identity(op)} // A sum of negative zeros is a positive one.
	foldAll(op, total, totals)
	fill(totals, total[0])
}
