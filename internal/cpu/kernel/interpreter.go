package kernel

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// chunkSize is how many elements each node takes at once: enough to hide the cost of interpreting.
const chunkSize = 64

// An interpreter evaluates a formula in Go.
type interpreter struct {
	*formula.Formula
	formula.Schedule
	lanes int
}

func newInterpreter(isa simd.ISA, f *formula.Formula) *interpreter {
	return &interpreter{f, f.Schedule(), isa.Lanes}
}

// begin must come before a call's first finish.
func (p *interpreter) begin(f *Frame) {
	if len(f.chunks) < len(p.Nodes) {
		f.chunks = make([][chunkSize]float32, len(p.Nodes))
	}
	for ref, node := range p.Nodes {
		if node.Kind == formula.Constant {
			fill(f.chunks[ref][:min(f.Columns, chunkSize)], floats(unsafe.Pointer(f.Constants), int(node.Index)*floatSize, 1)[0])
		}
	}
}

// finish passes a row's accumulators, if it has any, through the formula and stores the results.
func (p *interpreter) finish(f *Frame, row int, accumulators []float32) {
	if p.Kept != formula.None {
		accumulators = f.Out.row(row, f.Columns)
	}
	for _, pass := range p.Passes {
		for _, ref := range pass.Once {
			evaluate(f, &pass.Nodes[ref], f.chunks[ref][:1], row, 0)
			fill(f.chunks[ref][:min(f.Columns, chunkSize)], f.chunks[ref][0])
		}
		p.each(f, pass, row, accumulators)
	}
}

func (p *interpreter) each(f *Frame, pass formula.Pass, row int, accumulators []float32) {
	width := min(f.Columns, chunkSize)
	for column := 0; column < f.Columns; column += width {
		for _, ref := range pass.Each {
			node, chunk := &pass.Nodes[ref], f.chunks[ref][:min(width, f.Columns-column)]
			if node.Kind == formula.Accumulator {
				copy(chunk, accumulators[column:])
			} else if node.Kind == formula.Reduce && column == 0 {
				fill(chunk, formula.Identity(node.Op))
			}
			evaluate(f, node, chunk, row, column)
			if ref == pass.Kept {
				copy(accumulators[column:], chunk)
			}
		}
	}
	for _, ref := range pass.Each {
		if node, totals := &p.Nodes[ref], f.chunks[ref][:width]; node.Kind == formula.Reduce {
			for i := 1; i < width; i++ {
				foldAll(node.Op, totals[:1], totals[i:])
			}
			fill(totals, totals[0])
		}
	}
}

func evaluate(f *Frame, node *formula.Node, chunk []float32, row, column int) {
	var args [3][]float32
	for i, arg := range node.Args() {
		args[i] = f.chunks[arg][:len(chunk)]
	}
	place := func(m Matrix) unsafe.Pointer { return unsafe.Add(m.At, row*m.Stride+column*node.Format.Size()) }
	switch node.Kind {
	case formula.Operand:
		loadAll(chunk, place(f.Operands[node.Index]), node.Format)
	case formula.Apply:
		applyAll(node.Op, chunk, args[0], args[1], args[2])
	case formula.Reduce:
		foldAll(node.Op, chunk, args[0])
	case formula.Output:
		storeAll(place(f.Out), args[0], node.Format)
	}
}
