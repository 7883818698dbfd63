package kernel

import (
	"unsafe"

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
	for band := range bandsOf(f, f.Rows) {
		sums := f.startSums(band, formula.Identity(w.Op))
		for row := range band.rows {
			pixel, meetings := sums[row*f.Columns:][:f.Columns], w.meetings(f, band.row+row)
			if w.Starts {
				copy(pixel, f.Start.row(0, len(pixel)))
			}
			if w.Op == simd.MulAdd {
				addWeighted(pixel, f.A.At, f.B.At, meetings)
				continue
			}
			for _, m := range meetings {
				foldAll(w.Op, pixel, floats(f.A.At, m.Input, len(pixel)))
			}
		}
		p.finish(f, band, sums)
	}
}

// meetings lists the input pixels that an output pixel's window meets, each with its weights.
func (w Window) meetings(f *Frame, row int) []Tap {
	meetings, end := f.meetings[:0], w.Span()-w.After
	for _, tap := range f.taps() {
		for i := range w.Size {
			if position := row*w.Stride + i*w.Dilation; position >= w.Before && (w.After == 0 || position < end) {
				meetings = append(meetings, Tap{f.Origin + tap.Input + (position-w.Before)*w.PixelBytes, tap.Weights + i*w.WeightBytes})
			}
		}
	}
	f.meetings = meetings
	return meetings
}

// addWeighted keeps the sums of eight channels in registers.
func addWeighted(sums []float32, inputs, weights unsafe.Pointer, meetings []Tap) {
	channel := 0
	for ; channel+8 <= len(sums); channel += 8 {
		tile, offset := (*[2]quad)(unsafe.Pointer(&sums[channel])), channel*floatSize
		l, r := tile[0], tile[1]
		for _, m := range meetings {
			x, w := at[[2]quad](inputs, m.Input+offset), at[[2]quad](weights, m.Weights+offset)
			l, r = l.plusEach(&x[0], &w[0]), r.plusEach(&x[1], &w[1])
		}
		tile[0], tile[1] = l, r
	}
	for ; channel < len(sums); channel++ {
		sum, offset := sums[channel], channel*floatSize
		for _, m := range meetings {
			sum += *at[float32](inputs, m.Input+offset) * *at[float32](weights, m.Weights+offset)
		}
		sums[channel] = sum
	}
}
