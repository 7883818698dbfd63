package kernel

import (
	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// Window slides a window along a line of pixels, on each channel by itself: depthwise convolution
// and pooling. The frame's Rows are output pixels and its columns are channels. Each of the Taps is
// a line of the window. Its first pixel that is not padding lies at A + tap.Input, and its weights,
// a row of channels for each of Size pixels, at B + tap.Weights.
type Window struct {
	Op                     simd.Op // MulAdd, or a reduction's op for a pool, which has no weights.
	Size, Stride, Dilation int
	PixelBytes             int  // From one input pixel to the next.
	WeightBytes            int  // From one pixel's weights to the next's.
	Starts                 bool // Every pixel's sums start from the first row of Start.

	Pixels        int // The output pixels of a tile, which must divide Rows.
	Before, After int // How much of the tile's input is padding. If any is, Rows must be Pixels.
}

// WindowTile returns the most pixels that a tile can have.
func WindowTile(isa simd.ISA) int { return (isa.Vectors + 1) / 2 }

// Span returns how many input pixels a tile covers, padding included.
func (w Window) Span() int { return (w.Pixels-1)*w.Stride + (w.Size-1)*w.Dilation + 1 }

func (w Window) emit(g *generator) {
	const tileReg, inputReg, weightsReg, tapReg simd.Reg = 0, 1, 2, 3
	g.prepareTaps()
	g.eachRow(w.Pixels, func() {
		g.eachColumn(1, func(_ int, tail bool) {
			accumulators := w.start(g, tail)
			g.Move(tileReg, rowReg)
			g.Mul(tileReg, simd.Imm(w.Stride*w.PixelBytes))
			g.Add(tileReg, frameA.at)
			g.Add(tileReg, frameOrigin)
			g.eachTap(tapReg, func(input, weights simd.Mem) {
				g.Move(inputReg, input)
				g.Add(inputReg, tileReg)
				if w.Op == simd.MulAdd {
					g.Move(weightsReg, weights)
					g.Add(weightsReg, frameB.at)
				}
				for first := 0; first < w.Size; {
					first += w.slide(g, accumulators, first, inputReg, weightsReg, tail)
				}
			})
			g.finish(tile{accumulators: accumulators, vectors: 1, tail: tail, atColumn: true})
		})
	})
}

func (w Window) start(g *generator, tail bool) []simd.Vec {
	if !w.Starts {
		return g.startTotals(w.Op, w.Pixels)
	}
	sums := g.takeN(w.Pixels)
	g.Move(constantsReg, frameStart.at)
	for _, sum := range sums {
		g.Load(sum, atColumn(constantsReg, 0), simd.Word, tail)
	}
	return sums
}

// slide applies the window's pixels from first on, as many as there are registers for weights, and
// returns how many that is. It loads each input once, for all the outputs that it reaches.
func (w Window) slide(g *generator, accumulators []simd.Vec, first int, input, weights simd.Reg, tail bool) int {
	x := g.take()
	defer g.release(x)
	count := w.Size - first
	var factors []simd.Vec
	if w.Op == simd.MulAdd {
		count = min(count, len(g.free))
		factors = g.takeN(count)
		defer g.release(factors...)
		for i, factor := range factors {
			g.Load(factor, atColumn(weights, (first+i)*w.WeightBytes), simd.Word, tail)
		}
	}
	for position := w.Before; position < w.Span()-w.After; position++ {
		loaded := false
		for pixel, total := range accumulators {
			distance := position - pixel*w.Stride - first*w.Dilation
			if distance < 0 || distance%w.Dilation != 0 || distance/w.Dilation >= count {
				continue
			}
			if !loaded {
				g.Load(x, atColumn(input, (position-w.Before)*w.PixelBytes), simd.Word, tail)
				loaded = true
			}
			if factors != nil {
				g.Apply(simd.MulAdd, total, x, factors[distance/w.Dilation], total)
			} else {
				g.fold(w.Op, total, x)
			}
		}
	}
	return count
}

func (w Window) run(f *Frame, p *interpreter) {
	p.begin(f)
	for row := range f.Rows {
		out := f.startSums(formula.Identity(w.Op))
		if w.Starts {
			copy(out, f.Start.row(0, len(out)))
		}
		for _, tap := range f.taps() {
			for i := range w.Size {
				position := row*w.Stride + i*w.Dilation
				if position < w.Before || w.After > 0 && position >= w.Span()-w.After {
					continue
				}
				x := floats(f.A.At, f.Origin+tap.Input+(position-w.Before)*w.PixelBytes, len(out))
				if w.Op == simd.MulAdd {
					applyAll(simd.MulAdd, out, x, floats(f.B.At, tap.Weights+i*w.WeightBytes, len(out)), out)
				} else {
					foldAll(w.Op, out, x)
				}
			}
		}
		p.finish(f, row, out)
	}
}
