package cpu

import (
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// panels cuts a matrix into strips as wide as a kernel's tile. Packed, each is contiguous and padded
// to whole vectors, and a lane holds the weights of as many rows as one product takes.
type panels struct {
	terms, total    int // The matrix's rows and columns.
	width, count    int
	lanes           int
	run             int // The rows are in runs, each padded to whole words.
	words, runWords int
	product         simd.Op
	format          simd.Format

	isPacked bool
	isFresh  bool // The run has just packed them, so they are in the cache.
	source   view // The matrices as they are read, unless they are constant.
}

func newPanels(isa simd.ISA, terms, columns, run int, product simd.Op, format simd.Format) panels {
	p := panels{terms: terms, total: columns, lanes: isa.Lanes, run: run, product: product, format: format, isPacked: true}
	vectors := intmath.CeilDiv(columns, isa.Lanes)
	p.width = intmath.CeilDiv(vectors, intmath.CeilDiv(vectors, kernel.WidestTile(isa))) * isa.Lanes
	p.count = intmath.CeilDiv(columns, p.width)
	p.runWords = intmath.CeilDiv(run, p.perWord())
	p.words = terms / run * p.runWords
	return p
}

// floatPanels returns those of a float32 matrix whose rows are one run.
func (d *device) floatPanels(terms, columns int) panels {
	return newPanels(d.kernels.ISA, terms, columns, terms, simd.MulAdd, simd.Word)
}

func (p *panels) perWord() int {
	switch p.product {
	case simd.MulAdd:
		return 1
	case simd.DotPairs:
		return 2
	}
	return 4
}

func (p *panels) columnsOf(panel int) int { return min(p.width, p.total-panel*p.width) }
func (p *panels) matrixBytes() int        { return p.words * p.rowBytes(p.total) }

func (p *panels) rowBytes(columns int) int {
	return (columns + p.lanes - 1) &^ (p.lanes - 1) * p.format.Size()
}

// panelAt returns the place of a panel of the matrix at b, and the bytes from each of its rows to the next.
func (p *panels) panelAt(b unsafe.Pointer, panel int) (at unsafe.Pointer, stride int) {
	if !p.isPacked {
		return unsafe.Add(b, panel*p.width*floatSize), p.source.stride(2)
	}
	return unsafe.Add(b, panel*p.words*p.rowBytes(p.width)), p.rowBytes(p.columnsOf(panel))
}

// eachRow visits, panel by panel, each row of a matrix: where it lies in source, where its words lie
// in packed, and which part of each word it is.
func (p *panels) eachRow(packed []byte, source view, visit func(words []byte, part, offset, columns int)) {
	outer, perWord := source.rank()-2, p.perWord()
	for matrix := range intmath.Product(source.shape[:outer]) {
		for panel := range p.count {
			columns, offset := p.columnsOf(panel), source.offsetOf(matrix, outer)+panel*p.width*source.stride(1)
			for range p.terms / p.run {
				for row := range p.run {
					visit(packed[row/perWord*p.rowBytes(columns):], row%perWord, offset, columns)
					offset += source.stride(2)
				}
				packed = packed[p.runWords*p.rowBytes(columns):]
			}
		}
	}
}

// packed returns matrices of this outer shape that fill packs from source. Every plan that has c shares them.
func (l *lowering) packed(c, source *ir.Constant, key any, p panels, outer []int, fill func(packed []byte, from *tensor.Tensor)) rightSide {
	shape := append(slices.Clone(outer), p.matrixBytes())
	all := denseView(l.derivedBuffer(c, source, key, intmath.Product(shape), fill), 1, shape)
	return rightSide{panels: p, matrices: all.drop(all.rank() - 1), memory: all}
}

func (l *lowering) packedFloats(c *ir.Constant, layout rightLayout) rightSide {
	source := layout.matrices(viewOf(nil, c.Type))
	p := newPanels(l.kernels.ISA, source.dim(2), source.dim(1), layout.run, simd.MulAdd, simd.Word)
	layout.run = 0 // It makes no difference to floats.
	unscaled, scales := c, []float32(nil)
	if !layout.transposed {
		unscaled, scales = unfolded(c)
	}
	return l.packed(c, unscaled, layout, p, source.shape[:source.rank()-2], func(packed []byte, from *tensor.Tensor) {
		bytes := from.Bytes()
		p.eachRow(packed, source, func(words []byte, _, offset, columns int) {
			if scales == nil {
				copyStrided[[floatSize]byte](unsafe.Pointer(&words[0]), unsafe.Pointer(&bytes[offset]), floatSize, source.stride(1), columns)
			} else {
				scale(elementsOf[float32](words)[:columns], elementsOf[float32](bytes[offset:]), scales[offset/floatSize%len(scales):])
			}
		})
	})
}

// unfolded returns the weights that c was made from by scaling each column, and the scales, or else
// c and nil. Scaling them as they are packed spares loading a pass over the weights, and a copy.
func unfolded(c *ir.Constant) (weights *ir.Constant, scales []float32) {
	if c.Recipe == nil || c.Recipe.Code != ops.Mul {
		return c, nil
	}
	x, factors, columns := c.Recipe.Args[0], c.Recipe.Args[1], c.Type.Dim(-1)
	if !x.Type.SameShape(c.Type) || factors.Type.Rank() == 0 || factors.Type.Count() != columns || factors.Type.Dim(-1) != columns {
		return c, nil
	}
	return x.Constant, elementsOf[float32](factors.Constant.Tensor().Bytes())
}

func scale(out, values, scales []float32) {
	values, scales = values[:len(out)], scales[:len(out)]
	for i := range out {
		out[i] = values[i] * scales[i]
	}
}

// packedIntegers packs constant bytes less their zero point, which makes some too wide for a byte.
func (l *lowering) packedIntegers(weights *ir.Value, layout rightLayout, product simd.Op) rightSide {
	source, format, fitsByte := layout.matrices(viewOf(nil, weights.Type)), simd.Word, centersInByte(weights)
	if product == simd.DotPairs && fitsByte {
		format = simd.Int8Pair
	} else if product == simd.MulAdd {
		format = simd.Int8
	}
	p := newPanels(l.kernels.ISA, source.dim(2), source.dim(1), layout.run, product, format)
	key := [3]any{layout, product, zeroPointOf(weights)}
	return l.packed(weights.Constant, weights.Constant, key, p, source.shape[:source.rank()-2], func(packed []byte, from *tensor.Tensor) {
		if fitsByte {
			packCentered[int8](&p, packed, from, source, zeroPointOf(weights))
		} else {
			packCentered[int16](&p, packed, from, source, zeroPointOf(weights))
		}
	})
}

func packCentered[T int8 | int16](p *panels, packed []byte, from *tensor.Tensor, source view, zeroPoint int) {
	bytes, centered, perWord, stride := from.Bytes(), centering(from.DType(), zeroPoint), p.perWord(), source.stride(1)
	p.eachRow(packed, source, func(words []byte, part, offset, columns int) {
		weights := elementsOf[T](words)[part:]
		for column := range columns {
			weights[column*perWord] = T(centered[bytes[offset+column*stride]])
		}
	})
}
