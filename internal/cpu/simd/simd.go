// Package simd is the vector machine that kernels are written for, once, and the instruction sets
// that stand behind it.
package simd

// An ISA is an instruction set, as far as a kernel's shape depends on it.
type ISA struct {
	Name    string
	Lanes   int // The float32s in a vector.
	Vectors int // How many Vecs a kernel may use.

	// NewEmitter starts a kernel. It is nil for Portable.
	NewEmitter func() Emitter
}

// Portable stands for kernels written in Go, which run anywhere.
var Portable = ISA{Name: "portable", Lanes: 4, Vectors: 15}

// Available lists the instruction sets that this machine has, the best first and Portable last.
func Available() []ISA { return append(availableX86(), Portable) }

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
	indexed     bool
	offset      int
}

func (Reg) scalar() {}
func (Imm) scalar() {}
func (Mem) scalar() {}

// At returns the place offset bytes after where r points. The offset must fit in 32 bits.
func (r Reg) At(offset int) Mem { return Mem{base: r, offset: offset} }

// Plus returns the place index bytes after m.
func (m Mem) Plus(index Reg) Mem {
	m.index, m.indexed = index, true
	return m
}

// An Op works on each lane by itself. A lane holds a float32, an int32, or a truth: all ones or all zeros.
type Op uint8

// The ops, by their number of arguments.
const (
	Sqrt  Op = iota
	Round    // Ties go to even.
	Floor
	Ceil
	ToFloat    // From an int32.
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
	SubInt
	Equal
	NotEqual
	Less
	LessEqual

	MulAdd // a×b + c
	Select // b where a is true, and otherwise c.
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

	// SetTail chooses the lanes that a tail has, by a vector of truths. It may change spare.
	SetTail(truths Mem, spare Vec)
	// Load reads a vector. A tail reads only its own lanes, and zeroes the others.
	Load(dst Vec, src Mem, tail bool)
	// Store writes a vector. A tail writes only its own lanes.
	Store(dst Mem, src Vec, tail bool)
	// Splat reads one element into every lane.
	Splat(dst Vec, src Mem)
	// StoreFirst writes the first lane.
	StoreFirst(dst Mem, src Vec)
	// Prefetch asks for a line that will be read later. It never faults.
	Prefetch(Mem)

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
