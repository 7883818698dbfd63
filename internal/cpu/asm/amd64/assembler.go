// Package amd64 encodes the x86-64 instructions that Skerry's kernels use.
package amd64

import (
	"encoding/binary"
	"math/bits"
)

// An Operand is a Reg, a Vec, a Mask, a Mem or an Imm.
type Operand interface{ operand() }

type (
	// Reg is a 64-bit general register.
	Reg uint8
	// Vec is a vector register; the instruction's Form gives its width.
	Vec uint8
	// Mask is one of AVX-512's mask registers.
	Mask uint8
	// Imm is a constant.
	Imm int32
)

// Mem is the memory at Base + Index×Scale + Offset.
type Mem struct {
	Base, Index Reg
	Scale       uint8 // 1, 2, 4 or 8, or 0 for no Index.
	Offset      int32
}

func (Reg) operand()  {}
func (Vec) operand()  {}
func (Mask) operand() {}
func (Imm) operand()  {}
func (Mem) operand()  {}

// The general registers.
const (
	RAX Reg = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
)

// A Condition is the outcome of a signed comparison.
type Condition uint8

// The conditions.
const (
	Less         Condition = 0xc
	GreaterEqual Condition = 0xd
)

// A Label names a place in the code.
type Label int

// An Assembler collects the instructions of one function.
type Assembler struct {
	code   []byte
	labels []int
	jumps  []jump
}

type jump struct {
	end int // Its distance is the four bytes before this.
	to  Label
}

// Finish returns the code, with its jumps resolved.
func (a *Assembler) Finish() []byte {
	for _, j := range a.jumps {
		binary.LittleEndian.PutUint32(a.code[j.end-4:], uint32(a.labels[j.to]-j.end))
	}
	return a.code
}

// NewLabel returns a label that Place must later put somewhere.
func (a *Assembler) NewLabel() Label {
	a.labels = append(a.labels, 0)
	return Label(len(a.labels) - 1)
}

// Place makes l name the next instruction.
func (a *Assembler) Place(l Label) { a.labels[l] = len(a.code) }

// Jump goes to l if the last comparison had the outcome c.
func (a *Assembler) Jump(c Condition, l Label) {
	a.emit(0x0f, 0x80|byte(c), 0, 0, 0, 0)
	a.jumps = append(a.jumps, jump{len(a.code), l})
}

// Return clears the upper halves of the vector registers, as Go's SSE code expects, and returns.
func (a *Assembler) Return() { a.emit(0xc5, 0xf8, 0x77, 0xc3) }

// Move sets dst to src.
func (a *Assembler) Move(dst Reg, src Operand) {
	switch src := src.(type) {
	case Imm:
		a.scalar(0, dst, 0xc7)
		a.int32(int32(src))
	case Reg:
		a.Store(dst, src)
	default:
		a.scalar(dst, src, 0x8b)
	}
}

// Store sets dst, a Mem or a Reg, to src.
func (a *Assembler) Store(dst Operand, src Reg) { a.scalar(src, dst, 0x89) }

// Add adds src to dst.
func (a *Assembler) Add(dst Reg, src Operand) { a.arithmetic(0, dst, src) }

// Compare compares x with y, for Jump.
func (a *Assembler) Compare(x Reg, y Operand) { a.arithmetic(7, x, y) }

// Multiply multiplies dst by src.
func (a *Assembler) Multiply(dst Reg, src Operand) {
	if factor, ok := src.(Imm); ok {
		a.withImmediate(0x69, dst, dst, factor)
		return
	}
	a.scalar(dst, src, 0x0f, 0xaf)
}

// Prefetch asks for the line at m in the cache of level 1 or 2. It never faults.
func (a *Assembler) Prefetch(m Mem, level int) {
	if x, b := extensions(m); x|b != 0 {
		a.emit(0x40 | x<<1 | b)
	}
	a.emit(0x0f, 0x18)
	a.address(byte(level), m, 1)
}

// arithmetic encodes one of the eight operations that share a pattern of opcodes.
func (a *Assembler) arithmetic(operation byte, dst Reg, src Operand) {
	switch src := src.(type) {
	case Imm:
		a.withImmediate(0x81, Reg(operation), dst, src)
	case Reg:
		a.scalar(src, dst, operation<<3|1)
	default:
		a.scalar(dst, src, operation<<3|3)
	}
}

func (a *Assembler) withImmediate(opcode byte, reg, rm Reg, value Imm) {
	if value == Imm(int8(value)) {
		a.scalar(reg, rm, opcode|2)
		a.emit(byte(value))
		return
	}
	a.scalar(reg, rm, opcode)
	a.int32(int32(value))
}

func (a *Assembler) scalar(reg Reg, rm Operand, opcode ...byte) {
	x, b := extensions(rm)
	a.emit(0x48 | byte(reg)>>3<<2 | x<<1 | b)
	a.emit(opcode...)
	a.address(byte(reg), rm, 1)
}

// address writes the ModRM byte and what follows it. A one-byte offset counts in units.
func (a *Assembler) address(reg byte, rm Operand, unit int32) {
	reg = reg & 7 << 3
	m, ok := rm.(Mem)
	if !ok {
		a.emit(0xc0 | reg | number(rm)&7)
		return
	}
	base, short := byte(m.Base)&7, m.Offset/unit
	mode := byte(0x80)
	switch {
	case m.Offset == 0 && base != byte(RBP):
		mode = 0
	case m.Offset%unit == 0 && short == int32(int8(short)):
		mode = 0x40
	}
	switch {
	case m.Scale != 0:
		a.emit(mode|reg|4, byte(bits.TrailingZeros8(m.Scale))<<6|byte(m.Index)&7<<3|base)
	case base == byte(RSP):
		a.emit(mode|reg|4, 0x24)
	default:
		a.emit(mode | reg | base)
	}
	switch mode {
	case 0x40:
		a.emit(byte(short))
	case 0x80:
		a.int32(m.Offset)
	}
}

// extensions returns the X and B bits of a prefix: the high bits of rm's register numbers.
func extensions(rm Operand) (x, b byte) {
	m, ok := rm.(Mem)
	if !ok {
		return number(rm) >> 4, number(rm) >> 3 & 1
	}
	if m.Scale != 0 {
		x = byte(m.Index) >> 3
	}
	return x, byte(m.Base) >> 3
}

func number(register Operand) byte {
	switch r := register.(type) {
	case Reg:
		return byte(r)
	case Vec:
		return byte(r)
	case Mask:
		return byte(r)
	}
	return 0
}

func (a *Assembler) emit(bytes ...byte) { a.code = append(a.code, bytes...) }

func (a *Assembler) int32(n int32) { a.code = binary.LittleEndian.AppendUint32(a.code, uint32(n)) }
