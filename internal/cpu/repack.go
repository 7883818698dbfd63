package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// rightSideOf returns matrices that are computed in each run, as weights in training are, for a
// product of so many rows each. It packs them if it must copy them anyway, or if their panels would
// be read often from lines that lie far apart.
func (l *lowering) rightSideOf(b view, rows int) rightSide {
	const manyRows = 32
	p := l.floatPanels(b.dim(2), b.dim(1))
	if p.count > 1 && (!b.hasDenseRows() || rows >= manyRows && p.matrixBytes() > l.cacheBytes/8) {
		return l.repack(b, p)
	}
	b = l.withDenseRows(b)
	p.isPacked, p.source = false, b
	return rightSide{panels: p, matrices: b.drop(b.rank() - 1).drop(b.rank() - 2), memory: b}
}

func (l *lowering) repack(b view, p panels) rightSide {
	last, outer := b.rank()-1, b.shape[:b.rank()-2]
	all := l.allocate(floatSize, append(slices.Clone(outer), p.matrixBytes()/floatSize)...)
	place := func(first, panels, width int) view {
		return all.slice(last-1, first*p.terms, 1, panels*p.terms*width).split(append(slices.Clone(outer), panels, p.terms, width)...)
	}
	whole := p.total / p.width
	l.copy(place(0, whole, p.width), b.slice(last, 0, 1, p.width).insert(last-1, whole, p.width*b.stride(1)))
	if rest := p.total % p.width; rest > 0 {
		padded := place(whole*p.width, 1, p.rowBytes(rest)/floatSize).drop(last - 1)
		l.copy(padded.slice(last, 0, 1, rest), b.slice(last, whole*p.width, 1, rest))
		margin := padded.slice(last, rest, 1, padded.dim(1)-rest) // What the arena holds could be slow to multiply.
		l.copy(margin, l.view(constantValue(tensor.Scalar[float32](0))).broadcast(margin.shape))
	}
	p.isFresh, p.source = p.matrixBytes() <= l.cacheBytes/2, all.insert(last-1, 1, 0)
	return rightSide{panels: p, matrices: all.drop(last - 1), memory: all}
}

// A packing is a value as the right side of products.
type packing struct {
	value      *ir.Value
	transposed bool
}

// packAhead packs what a loop multiplies by in every trip, unless that is constant.
func (l *lowering) packAhead(loop *ir.Op) {
	captured := loop.Operands()[len(loop.Args):]
	for op := range loop.Regions[1].Walk() {
		if op.Code != ops.MatMul || roleOf(op) != anchoring || op.Args[1].Constant != nil || !slices.Contains(captured, op.Args[1]) {
			continue
		}
		key := packing{op.Args[1], op.Attrs.Bool("transpose_b")}
		if _, ok := l.packedAhead[key]; !ok {
			b := rightLayout{transposed: key.transposed}.matrices(l.view(key.value))
			packed := l.repack(b, l.floatPanels(b.dim(2), b.dim(1)))
			packed.isFresh = false
			l.packedAhead[key] = packed
		}
	}
}
