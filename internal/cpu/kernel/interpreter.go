package kernel

import (
	"math"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// chunkSize is how many elements each node takes at once: enough to hide the cost of interpreting.
const chunkSize = 64

// An interpreter evaluates a formula in Go. A kernel leaves its accumulators in the output.
type interpreter struct {
	*formula.Formula
	formula.Schedule
	lanes int
}

func newInterpreter(isa simd.ISA, f *formula.Formula) *interpreter {
	return &interpreter{f, f.Schedule(), isa.Lanes}
}

func (p *interpreter) run(f *Frame) {
	if len(f.chunks) < len(p.Nodes) {
		f.chunks = make([][chunkSize]float32, len(p.Nodes))
	}
	width := min(f.columns, chunkSize)
	for ref, node := range p.Nodes {
		if node.Kind == formula.Constant {
			fill(f.chunks[ref][:width], floats(unsafe.Pointer(f.Constants), int(node.Index)*floatSize, 1)[0])
		}
	}
	for row := range f.Rows {
		for _, pass := range p.Passes {
			for _, ref := range pass.Once {
				evaluate(f, pass.Formula, ref, row, 0, 1)
				fill(f.chunks[ref][:width], f.chunks[ref][0])
			}
			p.each(f, pass, row)
		}
	}
}

func (p *interpreter) each(f *Frame, pass formula.Pass, row int) {
	width := min(f.columns, chunkSize)
	for column := 0; column < f.columns; column += width {
		count := min(width, f.columns-column)
		for _, ref := range pass.Each {
			chunk := f.chunks[ref][:count]
			if node := &p.Nodes[ref]; node.Kind == formula.Reduce && column == 0 {
				fill(chunk, formula.Identity(node.Op))
			}
			evaluate(f, pass.Formula, ref, row, column, count)
			if ref == pass.Kept {
				copy(f.Out.row(row, f.columns)[column:], chunk)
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

func evaluate(f *Frame, of *formula.Formula, ref formula.Ref, row, column, count int) {
	node, chunk := &of.Nodes[ref], f.chunks[ref][:count]
	var args [3][]float32
	for i, arg := range node.Args() {
		args[i] = f.chunks[arg][:count]
	}
	switch node.Kind {
	case formula.Accumulator:
		copy(chunk, f.Out.row(row, column+count)[column:])
	case formula.Operand:
		copy(chunk, f.Operands[node.Index].row(row, column+count)[column:])
	case formula.Apply:
		applyAll(node.Op, chunk, args[0], args[1], args[2])
	case formula.Reduce:
		foldAll(node.Op, chunk, args[0])
	case formula.Output:
		copy(f.Out.row(row, column+count)[column:], args[0])
	}
}

func fill(values []float32, value float32) {
	for i := range values {
		values[i] = value
	}
}

// foldAll combines each x into its total by a reduction's op.
func foldAll(op simd.Op, totals, x []float32) {
	switch op {
	case simd.Max:
		each(totals, totals, x, func(a, b float32) float32 { return max(a, b) })
	case simd.Min:
		each(totals, totals, x, func(a, b float32) float32 { return min(a, b) })
	default:
		applyAll(op, totals, totals, x, nil)
	}
}

// each is small enough to be inlined together with f.
func each[T any](out, a, b []T, f func(a, b T) T) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		out[i] = f(a[i], b[i])
	}
}

func bitsOf(values []float32) []uint32 {
	return unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}

func either(condition bool, then, otherwise float32) float32 {
	if condition {
		return then
	}
	return otherwise
}

// applyAll is the meaning of each simd.Op. The arguments that op does not take may be nil.
func applyAll(op simd.Op, out, a, b, c []float32) {
	yes := math.Float32frombits(math.MaxUint32)
	switch op {
	case simd.Sqrt:
		each(out, a, a, func(a, _ float32) float32 { return float32(math.Sqrt(float64(a))) })
	case simd.Round:
		each(out, a, a, func(a, _ float32) float32 { return float32(math.RoundToEven(float64(a))) })
	case simd.Floor:
		each(out, a, a, func(a, _ float32) float32 { return float32(math.Floor(float64(a))) })
	case simd.Ceil:
		each(out, a, a, func(a, _ float32) float32 { return float32(math.Ceil(float64(a))) })
	case simd.ToFloat:
		each(out, a, a, func(a, _ float32) float32 { return float32(int32(math.Float32bits(a))) })
	case simd.ToExponent:
		each(bitsOf(out), bitsOf(a), bitsOf(a), func(a, _ uint32) uint32 { return a << 23 })
	case simd.Add:
		each(out, a, b, func(a, b float32) float32 { return a + b })
	case simd.Sub:
		each(out, a, b, func(a, b float32) float32 { return a - b })
	case simd.Mul:
		each(out, a, b, func(a, b float32) float32 { return a * b })
	case simd.Div:
		each(out, a, b, func(a, b float32) float32 { return a / b })
	case simd.Max:
		each(out, a, b, func(a, b float32) float32 { return either(a > b, a, b) })
	case simd.Min:
		each(out, a, b, func(a, b float32) float32 { return either(a < b, a, b) })
	case simd.And:
		each(bitsOf(out), bitsOf(a), bitsOf(b), func(a, b uint32) uint32 { return a & b })
	case simd.Or:
		each(bitsOf(out), bitsOf(a), bitsOf(b), func(a, b uint32) uint32 { return a | b })
	case simd.Xor:
		each(bitsOf(out), bitsOf(a), bitsOf(b), func(a, b uint32) uint32 { return a ^ b })
	case simd.SubInt:
		each(bitsOf(out), bitsOf(a), bitsOf(b), func(a, b uint32) uint32 { return a - b })
	case simd.Equal:
		each(out, a, b, func(a, b float32) float32 { return either(a == b, yes, 0) })
	case simd.NotEqual:
		each(out, a, b, func(a, b float32) float32 { return either(a != b, yes, 0) })
	case simd.Less:
		each(out, a, b, func(a, b float32) float32 { return either(a < b, yes, 0) })
	case simd.LessEqual:
		each(out, a, b, func(a, b float32) float32 { return either(a <= b, yes, 0) })
	case simd.MulAdd:
		a, b, c = a[:len(out)], b[:len(out)], c[:len(out)]
		for i := range out {
			out[i] = a[i]*b[i] + c[i]
		}
	case simd.Select:
		for i, truth := range bitsOf(a[:len(out)]) {
			out[i] = either(truth != 0, b[i], c[i])
		}
	}
}
