package kernel

import (
	"math/bits"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// This file is MatMul in Go.

// depthBlock is how many rows of B stay in the first-level cache while a band's rows of A pass.
const depthBlock = 256

// A block is a part of the depth: so many rows of B, and as many words of each row of A, step apart.
type block struct {
	b           Matrix
	depth, step int
}

func (m MatMul) run(f *Frame, p *interpreter) {
	taps, step := []Tap{{}}, either(m.Across, f.DepthStep, floatSize)
	if m.Gathered {
		taps = f.taps()
	}
	for band := range bandsOf(f, f.Rows) {
		sums := f.startSums(band, 0)
		if m.Starts {
			loadPatch(sums, f.Start, patch{band, 0, f.Columns}, simd.Word)
		}
		for i, tap := range taps {
			for first := 0; first < f.Depth; first += depthBlock {
				b := Matrix{unsafe.Add(f.B.At, (i*f.Depth+first)*f.B.Stride), f.B.Stride}
				m.addBlock(f, sums, band, tap.Input+first*step, block{b, min(depthBlock, f.Depth-first), step})
			}
		}
		p.finish(f, band, sums)
	}
}

// addBlock adds the products of a block, which starts offset bytes into A's rows, two rows at a time.
func (m MatMul) addBlock(f *Frame, sums []float32, band band, offset int, k block) {
	if m.Product == simd.MulAdd && m.Weights != simd.Word {
		k.b = f.widen(k, m.Weights)
	}
	rowAt := func(row int) unsafe.Pointer {
		if m.Gathered {
			return unsafe.Add(f.A.At, f.Origin+offset+*at[int](unsafe.Pointer(f.RowOffsets), (band.row+row)*intSize))
		}
		return unsafe.Add(f.A.At, offset+(band.row+row)*f.A.Stride)
	}
	together := either(m.Product == simd.MulAdd, 2, rowsInInt)
	for row := 0; row < band.rows; row += together {
		last := min(row+together, band.rows) - 1
		upper, lower := sums[row*f.Columns:][:f.Columns], sums[last*f.Columns:][:f.Columns]
		switch {
		case m.Product != simd.MulAdd:
			m.addIntegers(intsOf(upper), intsOf(lower), rowAt(row), rowAt(last), k)
		case last == row:
			addRow(upper, rowAt(row), k)
		default:
			addRows(upper, lower, rowAt(row), rowAt(last), k)
		}
	}
}

// widen returns a block's weights as float32s.
func (f *Frame) widen(k block, format simd.Format) Matrix {
	f.widened = resized(f.widened, k.depth*f.Columns)
	loadPatch(f.widened, k.b, patch{band{0, k.depth}, 0, f.Columns}, format)
	if format == simd.Int8 {
		convert(f.widened, intsOf(f.widened))
	}
	return Matrix{unsafe.Pointer(&f.widened[0]), f.Columns * floatSize}
}

// A quad is four columns. As a struct it stays in registers, which an array would not.
type quad struct{ a, b, c, d float32 }

func (s quad) plus(x float32, w *quad) quad {
	return quad{s.a + x*w.a, s.b + x*w.b, s.c + x*w.c, s.d + x*w.d}
}

func (s quad) plusEach(x, w *quad) quad {
	return quad{s.a + x.a*w.a, s.b + x.b*w.b, s.c + x.c*w.c, s.d + x.d*w.d}
}

// unrolled returns how much of the depth can go four words at a time. Go spills a few registers on
// each trip of a loop with so many sums, and in WebAssembly the trip itself is dear.
func (k block) unrolled() int { return either(k.step == floatSize, k.depth&^3, 0) }

// addRows has tiles of 2×4 sums, which is as many as leave room on most processors.
func addRows(upper, lower []float32, x, y unsafe.Pointer, k block) {
	column, stride, unrolled := 0, k.b.Stride, k.unrolled()
	for ; column+4 <= len(upper); column += 4 {
		b, top, bottom := unsafe.Add(k.b.At, column*floatSize), unsafe.Pointer(&upper[column]), unsafe.Pointer(&lower[column])
		u, l := *(*quad)(top), *(*quad)(bottom)
		for i, j := 0, 0; i < unrolled*floatSize; i, j = i+4*floatSize, j+4*stride {
			p, q, w := at[quad](x, i), at[quad](y, i), at[quad](b, j)
			u, l, w = u.plus(p.a, w), l.plus(q.a, w), at[quad](unsafe.Pointer(w), stride)
			u, l, w = u.plus(p.b, w), l.plus(q.b, w), at[quad](unsafe.Pointer(w), stride)
			u, l, w = u.plus(p.c, w), l.plus(q.c, w), at[quad](unsafe.Pointer(w), stride)
			u, l = u.plus(p.d, w), l.plus(q.d, w)
		}
		for i := unrolled; i < k.depth; i++ {
			w := at[quad](b, i*stride)
			u, l = u.plus(*at[float32](x, i*k.step), w), l.plus(*at[float32](y, i*k.step), w)
		}
		*(*quad)(top), *(*quad)(bottom) = u, l
	}
	addColumns(upper, column, x, k)
	addColumns(lower, column, y, k)
}

// addRow has tiles of 1×8.
func addRow(sums []float32, x unsafe.Pointer, k block) {
	column, stride, unrolled := 0, k.b.Stride, k.unrolled()
	for ; column+8 <= len(sums); column += 8 {
		b, tile := unsafe.Add(k.b.At, column*floatSize), (*[2]quad)(unsafe.Pointer(&sums[column]))
		l, r := tile[0], tile[1]
		for i, j := 0, 0; i < unrolled*floatSize; i, j = i+4*floatSize, j+4*stride {
			p, w := at[quad](x, i), at[[2]quad](b, j)
			l, r, w = l.plus(p.a, &w[0]), r.plus(p.a, &w[1]), at[[2]quad](unsafe.Pointer(w), stride)
			l, r, w = l.plus(p.b, &w[0]), r.plus(p.b, &w[1]), at[[2]quad](unsafe.Pointer(w), stride)
			l, r, w = l.plus(p.c, &w[0]), r.plus(p.c, &w[1]), at[[2]quad](unsafe.Pointer(w), stride)
			l, r = l.plus(p.d, &w[0]), r.plus(p.d, &w[1])
		}
		for i := unrolled; i < k.depth; i++ {
			p, w := *at[float32](x, i*k.step), at[[2]quad](b, i*stride)
			l, r = l.plus(p, &w[0]), r.plus(p, &w[1])
		}
		tile[0], tile[1] = l, r
	}
	addColumns(sums, column, x, k)
}

// addColumns does the columns that a tile leaves over.
func addColumns(sums []float32, first int, x unsafe.Pointer, k block) {
	for column := first; column < len(sums); column++ {
		sum := sums[column]
		for i := range k.depth {
			sum += *at[float32](x, i*k.step) * *at[float32](k.b.At, i*k.b.Stride+column*floatSize)
		}
		sums[column] = sum
	}
}

// Where an int has 64 bits, each half holds the sum of one row, and one multiplication serves both.
// The factors come from bytes, so a block's sum fits its half.
const (
	rowsInInt = bits.UintSize / 32
	upperHalf = 1 << 32 % (1 << bits.UintSize)
)

// addIntegers adds to two rows, or to one if both are the same.
func (m MatMul) addIntegers(upper, lower []int32, x, y unsafe.Pointer, k block) {
	var room [widestPanel]int
	totals := room[:len(upper)]
	switch {
	case m.Product == simd.DotQuads:
		addQuads[uint8](totals, x, y, k)
	case m.Product == simd.DotSignedQuads:
		addQuads[int8](totals, x, y, k)
	case m.Weights == simd.Int8Pair:
		addPairs[int8](totals, x, y, k)
	default:
		addPairs[int16](totals, x, y, k)
	}
	lower = lower[:len(totals)]
	for i, total := range totals {
		first := upper[i] + int32(total)
		lower[i] += int32((int64(total) - int64(int32(total))) >> 32)
		upper[i] = first
	}
}

func addQuads[A int8 | uint8](totals []int, x, y unsafe.Pointer, k block) {
	for word := range k.depth {
		p, q, b := at[[4]A](x, word*floatSize), at[[4]A](y, word*floatSize), unsafe.Add(k.b.At, word*k.b.Stride)
		a0, a1 := int(p[0])+int(q[0])*upperHalf, int(p[1])+int(q[1])*upperHalf
		a2, a3 := int(p[2])+int(q[2])*upperHalf, int(p[3])+int(q[3])*upperHalf
		for i := range totals {
			w := (*[4]int8)(unsafe.Add(b, 4*i))
			totals[i] += a0*int(w[0]) + a1*int(w[1]) + a2*int(w[2]) + a3*int(w[3])
		}
	}
}

func addPairs[B int8 | int16](totals []int, x, y unsafe.Pointer, k block) {
	for word := range k.depth {
		p, q, b := at[[2]int16](x, word*floatSize), at[[2]int16](y, word*floatSize), unsafe.Add(k.b.At, word*k.b.Stride)
		a0, a1 := int(p[0])+int(q[0])*upperHalf, int(p[1])+int(q[1])*upperHalf
		for i := range totals {
			w := (*[2]B)(unsafe.Add(b, i*int(unsafe.Sizeof([2]B{}))))
			totals[i] += a0*int(w[0]) + a1*int(w[1])
		}
	}
}
