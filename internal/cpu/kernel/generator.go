package kernel

import (
	"math"
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// Evaluating a formula takes the general registers up to rowReg. A kernel may use those in between.
const (
	constantsReg simd.Reg = iota
	outReg
	firstOperandReg
	rowReg    = firstOperandReg + formula.MaxOperands
	columnReg = rowReg + 1
	spareReg  = columnReg + 1
)

// A generator writes one kernel, and keeps track of the vector registers that are free.
type generator struct {
	simd.Emitter
	formula     *formula.Formula
	lanes       int
	vectorBytes int
	tail        int
	free        []simd.Vec
}

func newGenerator(isa simd.ISA, f *formula.Formula, tail int) *generator {
	g := &generator{Emitter: isa.NewEmitter(tail), tail: tail, formula: f, lanes: isa.Lanes, vectorBytes: isa.Lanes * floatSize}
	for v := range isa.Vectors {
		g.free = append(g.free, simd.Vec(v))
	}
	return g
}

// take returns the register that was released last.
func (g *generator) take() simd.Vec {
	v := g.free[len(g.free)-1]
	g.free = g.free[:len(g.free)-1]
	return v
}

func (g *generator) takeN(count int) []simd.Vec {
	vs := make([]simd.Vec, count)
	for i := range vs {
		vs[i] = g.take()
	}
	return vs
}

func (g *generator) release(vs ...simd.Vec) { g.free = append(g.free, vs...) }

func (g *generator) zeros(count int) []simd.Vec {
	vs := g.takeN(count)
	for _, v := range vs {
		g.Apply(simd.Xor, v, v, v)
	}
	return vs
}

// repeat emits body, and runs it again for as long as adding step leaves i below end.
func (g *generator) repeat(i simd.Reg, step int, end simd.Scalar, body func()) {
	top := g.NewLabel()
	g.Place(top)
	body()
	g.Add(i, simd.Imm(step))
	g.JumpIfLess(i, end, top)
}

// ifLess emits body, to run only if i is below end.
func (g *generator) ifLess(i simd.Reg, end simd.Scalar, body func()) {
	skip := g.NewLabel()
	g.JumpUnlessLess(i, end, skip)
	body()
	g.Place(skip)
}

// eachRow emits a loop in which rowReg goes over the frame's rows, of which there must be some.
func (g *generator) eachRow(step int, body func()) {
	g.Move(rowReg, simd.Imm(0))
	g.repeat(rowReg, step, frameRows, body)
}

// eachColumn emits loops in which columnReg goes along a row: width vectors at a time, then single
// vectors, and then the tail.
func (g *generator) eachColumn(width int, body func(vectors int, tail bool)) {
	g.Move(columnReg, simd.Imm(0))
	for _, vectors := range slices.Compact([]int{width, 1}) {
		last := vectors*g.lanes - 1 // The test is of the last column that the body would take.
		g.Add(columnReg, simd.Imm(last))
		g.ifLess(columnReg, frameColumns, func() {
			g.repeat(columnReg, vectors*g.lanes+last, frameColumns, func() {
				g.Add(columnReg, simd.Imm(-last))
				body(vectors, false)
			})
		})
		g.Add(columnReg, simd.Imm(-last))
	}
	if g.tail > 0 {
		g.ifLess(columnReg, frameColumns, func() { body(1, true) })
	}
}

// atColumn returns the place of a float32 that lies offset bytes after row, in the column that columnReg counts.
func atColumn(row simd.Reg, offset int) simd.Mem { return row.At(offset).Plus(columnReg, floatSize) }

// prepareTaps must come before eachTap, outside any loop.
func (g *generator) prepareTaps() {
	g.Move(rowReg, frameTapCount)
	g.Mul(rowReg, simd.Imm(unsafe.Sizeof(Tap{})))
	g.Add(rowReg, frameTaps)
	g.Put(frameTapsEnd, rowReg)
}

// eachTap emits a loop over the frame's taps. The body starts with tap pointing at one, and may
// change that register.
func (g *generator) eachTap(tap simd.Reg, body func(input, weights simd.Mem)) {
	g.Move(tap, frameTaps)
	g.ifLess(tap, frameTapsEnd, func() {
		g.repeat(tap, int(unsafe.Sizeof(Tap{})), frameTapsEnd, func() {
			g.Put(frameTap, tap)
			body(tap.At(0), tap.At(intSize))
			g.Move(tap, frameTap)
		})
	})
}

// putConstant writes a number to the frame, by way of constantsReg.
func (g *generator) putConstant(place simd.Mem, value float32) {
	g.Move(constantsReg, simd.Imm(math.Float32bits(value)))
	g.Put(place, constantsReg)
}

// pointAtRow sets dst to the address of the row that rowReg counts.
func (g *generator) pointAtRow(dst simd.Reg, m matrixFields) {
	g.Move(dst, m.stride)
	g.Mul(dst, rowReg)
	g.Add(dst, m.at)
}

// fold combines x into total by a reduction's op.
func (g *generator) fold(op simd.Op, total, x simd.Vec) {
	g.Apply(op, total, x, total)
	if op == simd.Max || op == simd.Min { // A NaN in total has won, but not one in x.
		isNaN := g.take()
		g.Apply(simd.NotEqual, isNaN, x, x)
		g.Apply(simd.Or, total, total, isNaN)
		g.release(isNaN)
	}
}
