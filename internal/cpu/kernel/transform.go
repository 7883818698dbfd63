package kernel

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

const scratchReg = firstOperandReg

// A transformer emits the two passes over a tile, which waits in the scratch memory between them.
type transformer struct {
	*generator
	factors []float32 // They lie among the frame's uniforms.
}

func newTransformer(g *generator, transforms ...transform) transformer {
	t := transformer{generator: g}
	for _, transform := range transforms {
		for _, term := range slices.Concat(slices.Concat(transform.shared, transform.results)...) {
			if !slices.Contains(t.factors, term.factor) {
				t.factors = append(t.factors, term.factor)
				g.putConstant(t.placeOf(term.factor), term.factor)
			}
		}
	}
	return t
}

func (t transformer) placeOf(factor float32) simd.Mem {
	return frameUniform(formula.Ref(slices.Index(t.factors, factor)))
}

func (t transformer) waiting(line, pixel int) simd.Mem {
	return scratchReg.At((line*maxPoints + pixel) * t.vectorBytes)
}

// down transforms each column of a tile, whose vectors load gives.
func (t transformer) down(by transform, lines, pixels int, load func(v simd.Vec, line, pixel int)) {
	t.Move(scratchReg, frameScratch)
	for pixel := range pixels {
		inputs := t.takeN(lines)
		for line, v := range inputs {
			load(v, line, pixel)
		}
		t.apply(by, inputs, func(line int, v simd.Vec) {
			t.Store(t.waiting(line, pixel), v, simd.Word, false)
			t.release(v)
		})
	}
}

// across transforms one line of what down left, and hands over each result's register.
func (t transformer) across(by transform, line, pixels int, use func(pixel int, v simd.Vec)) {
	t.Move(scratchReg, frameScratch)
	inputs := t.takeN(pixels)
	for pixel, v := range inputs {
		t.Load(v, t.waiting(line, pixel), simd.Word, false)
	}
	t.apply(by, inputs, use)
}

func (t transformer) apply(by transform, values []simd.Vec, use func(i int, v simd.Vec)) {
	for _, s := range by.shared {
		values = append(values, t.add(s, values))
	}
	for i, s := range by.results {
		use(i, t.add(s, values))
	}
	t.release(values...)
}

func (t transformer) add(s sum, values []simd.Vec) simd.Vec {
	result, factor := t.take(), t.take()
	defer t.release(factor)
	total := values[s[0].of]
	if s[0].factor != 1 || len(s) == 1 {
		t.Splat(factor, t.placeOf(s[0].factor), simd.Word)
		t.Apply(simd.Mul, result, total, factor)
		total = result
	}
	for _, term := range s[1:] {
		switch x := values[term.of]; term.factor {
		case 1:
			t.Apply(simd.Add, result, total, x)
		case -1:
			t.Apply(simd.Sub, result, total, x)
		default:
			holder := either(total == result, factor, result) // A multiply-add overwrites one of its arguments.
			t.Splat(holder, t.placeOf(term.factor), simd.Word)
			t.Apply(simd.MulAdd, result, holder, x, total)
		}
		total = result
	}
	return result
}

// A square is some channels of each pixel of a tile, for the kernels in Go.
type square [maxPoints][maxPoints][]float32

// channelsAtOnce keeps what a square holds between its two passes in the first-level cache.
const channelsAtOnce = 64

var paddingChannels [channelsAtOnce]float32

// transform reads so many lines and pixels of from, and writes those of to that are not nil.
func (f *Frame) transform(to, from *square, down, across transform, lines, pixels int) {
	f.points = resized(f.points, (maxPoints+1)*maxPoints*channelsAtOnce)
	place := func(line, pixel int) []float32 {
		return f.points[(line*maxPoints+pixel)*channelsAtOnce:][:len(to[0][0])]
	}
	var between square
	var values [2 * maxPoints][]float32
	apply := func(t transform, count int, result func(i int) []float32) {
		for i, s := range t.shared {
			values[count+i] = place(maxPoints, i)
			s.of(values[count+i], &values)
		}
		for i, s := range t.results {
			s.of(result(i), &values)
		}
	}
	for pixel := range pixels {
		for line := range lines {
			values[line] = from[line][pixel]
		}
		apply(down, lines, func(line int) []float32 {
			between[line][pixel] = place(line, pixel)
			return between[line][pixel]
		})
	}
	for line := range down.results {
		copy(values[:], between[line][:pixels])
		apply(across, pixels, func(pixel int) []float32 { return to[line][pixel] })
	}
}

func (s sum) of(out []float32, values *[2 * maxPoints][]float32) {
	x, a := values[s[0].of][:len(out)], s[0].factor
	if len(s) == 1 {
		each(out, x, x, func(x, _ float32) float32 { return a * x })
	}
	for _, term := range s[1:] {
		b := term.factor
		each(out, x, values[term.of], func(x, y float32) float32 { return a*x + b*y })
		x, a = out, 1
	}
}
