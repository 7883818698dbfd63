package kernel

import "github.com/skerry-ml/skerry/internal/cpu/simd"

// ScratchBytes is the working memory that a kernel may need: a vector for each point of a tile.
const ScratchBytes = maxPoints * maxPoints * maxLanes * floatSize

// A Tiling is Winograd's method along one axis: it finds Outputs results of a filter with Taps taps
// from only Points products.
type Tiling struct {
	Taps, Outputs int

	at         []float64 // Where the polynomials are evaluated, besides infinity.
	from, back transform
}

// A transform is linear. Its sums may use its inputs and, numbered after those, its shared sums.
type transform struct{ shared, results []sum }

type sum []term

type term struct {
	factor float32
	of     int
}

const (
	maxPoints = 6

	// These points round about three times less than the usual 1 and 2, for the same work.
	near, far   = 0.625, 1.5
	near2, far2 = near * near, far * far
)

// The tilings.
var (
	// OneTap is for an axis along which the filter has no extent.
	OneTap = &Tiling{Taps: 1, Outputs: 1, from: transform{results: []sum{{{1, 0}}}}, back: transform{results: []sum{{{1, 0}}}}}

	TwoOutputs = &Tiling{
		Taps: 3, Outputs: 2, at: []float64{0, 1, -1},
		from: transform{results: []sum{{{1, 2}, {-1, 0}}, {{1, 2}, {1, 1}}, {{1, 2}, {-1, 1}}, {{1, 3}, {-1, 1}}}},
		back: transform{results: []sum{{{1, 0}, {1, 1}, {1, 2}}, {{1, 3}, {1, 1}, {-1, 2}}}},
	}

	FourOutputs = &Tiling{
		Taps: 3, Outputs: 4, at: []float64{0, near, -near, far, -far},
		from: transform{
			shared: []sum{{{1, 4}, {-far2, 2}}, {{1, 3}, {-far2, 1}}, {{1, 4}, {-near2, 2}}, {{1, 3}, {-near2, 1}}},
			results: []sum{
				{{1, 4}, {-near2 - far2, 2}, {near2 * far2, 0}},
				{{1, 6}, {near, 7}}, {{1, 6}, {-near, 7}}, {{1, 8}, {far, 9}}, {{1, 8}, {-far, 9}},
				{{1, 5}, {-near2 - far2, 3}, {near2 * far2, 1}},
			},
		},
		back: transform{
			shared: []sum{{{1, 1}, {1, 2}}, {{1, 1}, {-1, 2}}, {{1, 3}, {1, 4}}, {{1, 3}, {-1, 4}}},
			results: []sum{
				{{1, 0}, {1, 6}, {1, 8}}, {{near, 7}, {far, 9}}, {{near2, 6}, {far2, 8}}, {{1, 5}, {near * near2, 7}, {far * far2, 9}},
			},
		},
	}
)

// Points returns how many inputs a tile has, which is also how many products.
func (t *Tiling) Points() int { return t.Outputs + t.Taps - 1 }

// FilterFactor returns how much of a filter's tap goes into the weight of a point.
func (t *Tiling) FilterFactor(point, tap int) float64 {
	if point == len(t.at) {
		return either(tap == t.Taps-1, 1.0, 0)
	}
	x, factor := t.at[point], 1.0
	for range tap {
		factor *= x
	}
	for _, other := range t.at {
		if other != x {
			factor /= x - other
		}
	}
	return factor
}

// A Span is the positions of a tile, along one axis, that exist.
type Span struct{ From, To int }

func (s Span) has(i int) bool { return s.From <= i && i < s.To }

// ToPoints transforms the frame's Rows tiles along a line of an image, whose columns are channels.
// The first pixel that is not padding lies at A, whose stride leads to the next line. Each tile has
// a row of Out, and its points lie B's stride apart. The formula is not applied.
type ToPoints struct {
	Down, Across  *Tiling
	Lines, Pixels Span
	PixelBytes    int
}

func (k ToPoints) emit(g *generator) {
	const firstLineReg = scratchReg + 1
	t := newTransformer(g, k.Down.from, k.Across.from)
	g.eachRow(1, func() {
		g.Move(firstLineReg, rowReg)
		g.Mul(firstLineReg, simd.Imm(k.Across.Outputs*k.PixelBytes))
		g.Add(firstLineReg, frameA.at)
		for line := firstLineReg + 1; int(line-firstLineReg) < k.Lines.To-k.Lines.From; line++ {
			g.Move(line, line-1)
			g.Add(line, frameA.stride)
		}
		g.eachColumn(1, func(_ int, tail bool) {
			t.down(k.Down.from, k.Down.Points(), k.Across.Points(), func(v simd.Vec, line, pixel int) {
				if k.Lines.has(line) && k.Pixels.has(pixel) {
					g.Load(v, atColumn(firstLineReg+simd.Reg(line-k.Lines.From), (pixel-k.Pixels.From)*k.PixelBytes), simd.Word, tail)
				} else {
					g.Apply(simd.Xor, v, v, v)
				}
			})
			g.pointAtRow(outReg, frameOut)
			for line := range k.Down.Points() {
				t.across(k.Across.from, line, k.Across.Points(), func(_ int, v simd.Vec) {
					g.Store(atColumn(outReg, 0), v, simd.Word, tail)
					g.Add(outReg, frameB.stride)
					g.release(v)
				})
			}
		})
	})
}

func (k ToPoints) run(f *Frame, _ *interpreter) {
	lines, pixels := k.Down.Points(), k.Across.Points()
	var inputs, points square
	for tile := range f.Rows {
		for first := 0; first < f.Columns; first += channelsAtOnce {
			channels := min(channelsAtOnce, f.Columns-first)
			for line := range lines {
				for pixel := range pixels {
					inputs[line][pixel] = paddingChannels[:]
					if k.Lines.has(line) && k.Pixels.has(pixel) {
						offset := (line-k.Lines.From)*f.A.Stride + (tile*k.Across.Outputs+pixel-k.Pixels.From)*k.PixelBytes
						inputs[line][pixel] = floats(f.A.At, offset+first*floatSize, channels)
					}
					points[line][pixel] = floats(f.Out.At, tile*f.Out.Stride+(line*pixels+pixel)*f.B.Stride+first*floatSize, channels)
				}
			}
			f.transform(&points, &inputs, k.Down.from, k.Across.from, lines, pixels)
		}
	}
}

// FromPoints turns tiles of products, which lie in A as ToPoints leaves them in Out, into the first
// Lines by Pixels results of each. The formula's rows are pixels. The frame's Rows are those of one
// line, and Depth of them lead to the next line.
type FromPoints struct {
	Down, Across  *Tiling
	Lines, Pixels int
}

func (k FromPoints) emit(g *generator) {
	const pointReg = outReg
	t, tileAt, firstRow := newTransformer(g, k.Down.back, k.Across.back), frameTap, frameFirstRow
	g.Move(pointReg, frameA.at)
	g.Put(tileAt, pointReg)
	g.eachRow(k.Pixels, func() {
		g.Put(firstRow, rowReg)
		g.eachColumn(1, func(_ int, tail bool) {
			t.down(k.Down.back, k.Down.Points(), k.Across.Points(), func(v simd.Vec, line, pixel int) {
				g.Move(pointReg, frameB.stride)
				g.Mul(pointReg, simd.Imm(line*k.Across.Points()+pixel))
				g.Add(pointReg, tileAt)
				g.Load(v, atColumn(pointReg, 0), simd.Word, tail)
			})
			for line := range k.Lines {
				var results []simd.Vec
				t.across(k.Across.back, line, k.Across.Points(), func(_ int, v simd.Vec) { results = append(results, v) })
				g.release(results[k.Pixels:]...)
				g.finish(tile{accumulators: results[:k.Pixels], vectors: 1, tail: tail, atColumn: true})
				g.Add(rowReg, frameDepth)
			}
			g.Move(rowReg, firstRow)
		})
		g.Move(pointReg, tileAt)
		g.Add(pointReg, frameA.stride)
		g.Put(tileAt, pointReg)
	})
}

func (k FromPoints) run(f *Frame, p *interpreter) {
	lines, pixels := k.Down.Points(), k.Across.Points()
	f.sums = resized(f.sums, k.Lines*k.Pixels*f.Columns)
	var points, results square
	for tile := range f.Rows / k.Pixels {
		for first := 0; first < f.Columns; first += channelsAtOnce {
			channels := min(channelsAtOnce, f.Columns-first)
			for line := range lines {
				for pixel := range pixels {
					points[line][pixel] = floats(f.A.At, tile*f.A.Stride+(line*pixels+pixel)*f.B.Stride+first*floatSize, channels)
					if line < k.Lines && pixel < k.Pixels {
						results[line][pixel] = f.sums[(line*k.Pixels+pixel)*f.Columns+first:][:channels]
					}
				}
			}
			f.transform(&results, &points, k.Down.back, k.Across.back, lines, pixels)
		}
		for line := range k.Lines {
			for b := range bandsOf(f, k.Pixels) {
				p.finish(f, band{line*f.Depth + tile*k.Pixels + b.row, b.rows}, f.sums[(line*k.Pixels+b.row)*f.Columns:])
			}
		}
	}
}
