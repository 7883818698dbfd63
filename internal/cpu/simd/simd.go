// Package simd is the vector machine that kernels are written for, once, and the instruction sets
// that stand behind it.
package simd

import "slices"

// An ISA is an instruction set, as far as a kernel's shape depends on it.
type ISA struct {
	Name    string
	Lanes   int // The float32s in a vector.
	Vectors int // How many Vecs a kernel may use.

	Dot Op // Its best product of small integers: DotPairs, DotQuads or DotSignedQuads.

	// NewEmitter starts a kernel whose tails have so many lanes. It is nil for Portable.
	NewEmitter func(tail int) Emitter
}

// Portable stands for kernels written in Go, which run anywhere. Its sizes only shape their calls.
var Portable = ISA{Name: "portable", Lanes: 4, Vectors: 32, Dot: DotQuads}

// Available lists the instruction sets that this machine has, the best first and Portable last.
func Available() []ISA { return slices.Concat(availableX86(), availableNEON(), []ISA{Portable}) }

// Regs is how many general registers a kernel may use, besides Frame.
const Regs = 13

// Frame is the register that points at a kernel's arguments.
const Frame Reg = Regs

// A Scalar is a Reg, an Imm or a Mem that holds an int or an address.
type Scalar interface{ scalar() }

type (
	// Reg is a general register, numbered from 0.
	Reg uint8
	// Vec is a vector register, numbered from 0.
	Vec uint8
	// Imm is a constant.
	Imm int32
	// Label names a place in the code.
	Label int
)

// Mem is a place in memory.
type Mem struct {
	base, index Reg
	scale       uint8 // Of the index, or 0 if there is none.
	offset      int
}

func (Reg) scalar() {}
func (Imm) scalar() {}
func (Mem) scalar() {}

// At returns the place offset bytes after where r points. The offset must fit in 32 bits.
func (r Reg) At(offset int) Mem { return Mem{base: r}.after(offset) }

// Plus returns the place index elements after m. Their size is 1, 2, 4 or 8.
func (m Mem) Plus(index Reg, size int) Mem {
	m.index, m.scale = index, uint8(size)
	return m
}

func (m Mem) after(bytes int) Mem {
	if m.offset += bytes; m.offset != int(int32(m.offset)) { // The code would reach some other place.
		panic("an offset does not fit in 32 bits")
	}
	return m
}

// A Format is how memory holds the 32 bits of a lane.
type Format uint8

// The formats. Only the first four can be stored or splatted, and a lane that is stored must be in range.
const (
	Word Format = iota // As they are.
	Int8
	Uint8
	Int16
	Float16
	Int8Pair // Two int8s, for a lane of two int16s.
)

// Size returns the bytes that a lane takes in memory.
func (f Format) Size() int { return [...]int{4, 1, 1, 2, 2, 2}[f] }

// An Op works on each lane by itself. A lane holds a float32, an int32, or a truth: all ones or all zeros.
type Op uint8

// The ops, by their number of arguments.
const (
	Sqrt  Op = iota
	Round    // Ties go to even.
	Floor
	Ceil
	ToFloat    // From an int32.
	ToInt      // From a float32 that is in range, toward zero.
	IsNegative // Whether the top bit is set.
	ToExponent // Shifts the low bits up to where a float32 has its exponent.

	Add
	Sub
	Mul
	Div
	Max // If either is a NaN, the second.
	Min
	And
	Or
	Xor
	Equal
	NotEqual
	Less
	LessEqual

	AddInt
	SubInt
	MulInt
	MaxInt
	MinInt
	EqualInt
	LessInt
	ShiftLeft  // By 0 to 31 bits.
	ShiftRight // Likewise, keeping the sign.
	MulHigh    // The upper half of the product. An Emitter takes a third register too, which it may change.

	MulAdd         // a×b + c
	DotPairs       // c plus the products of a's two int16s and b's. An Emitter's destination must be c.
	DotQuads       // Likewise, of a's four uint8s and b's four int8s.
	DotSignedQuads // Likewise, of four int8s each.
	Select         // b where a is true, and otherwise c.
)

// An Emitter writes one kernel. Any destination may also be a source.
type Emitter interface {
	Move(dst Reg, src Scalar)
	Add(dst Reg, src Scalar)
	Mul(dst Reg, src Scalar)
	Put(dst Mem, src Reg)

	NewLabel() Label
	Place(Label)
	JumpIfLess(a Reg, b Scalar, to Label)
	JumpUnlessLess(a Reg, b Scalar, to Label)

	// Load reads a vector. A tail reads only its own lanes, and zeroes the others.
	Load(dst Vec, src Mem, format Format, tail bool)
	// Store writes a vector. A tail writes only its own lanes.
	Store(dst Mem, src Vec, format Format, tail bool)
	// Splat reads one element into every lane.
	Splat(dst Vec, src Mem, format Format)
	// StoreFirst writes the first lane.
	StoreFirst(dst Mem, src Vec, format Format)
	// Prefetch asks for a line that will be read later, in the cache of level 1 or 2. It never faults.
	Prefetch(line Mem, level int)

	// Apply applies op to each lane.
	Apply(op Op, dst Vec, args ...Vec)
	// BlendTail takes the tail's lanes from inside, and the others from outside.
	BlendTail(dst, inside, outside Vec)
	// Swap exchanges lanes that are a distance apart, which is a power of two.
	Swap(dst, src Vec, distance int)
	// Transpose takes as many rows as there are lanes, and returns the registers, from among
	// them and spare, that hold the columns.
	Transpose(rows []Vec, spare Vec) []Vec

	// Finish ends the kernel and returns its machine code.
	Finish() []byte
}
