// Package arm64 encodes the AArch64 instructions that Skerry's kernels use.
package arm64

import (
	"encoding/binary"
	"math/bits"
)

type (
	// Reg is a 64-bit general register.
	Reg uint8
	// Vec is a vector register.
	Vec uint8
	// A Label names a place in the code.
	Label int
	// A Condition is the outcome of a signed comparison.
	Condition uint8
)

// The conditions.
const (
	GreaterEqual Condition = 0xa
	Less         Condition = 0xb
)

// An Assembler collects the instructions of one function.
type Assembler struct {
	code   []uint32
	labels []int
	jumps  map[int]Label
}

// Finish returns the code, with its jumps resolved.
func (a *Assembler) Finish() (code []byte) {
	for at, to := range a.jumps {
		distance := a.labels[to] - at
		if distance < -1<<18 || distance >= 1<<18 {
			panic("a jump does not fit in 19 bits")
		}
		a.code[at] |= uint32(distance) & (1<<19 - 1) << 5
	}
	for _, word := range a.code {
		code = binary.LittleEndian.AppendUint32(code, word)
	}
	return code
}

// emit adds an instruction with its register fields, of which it may leave some as zeros.
func (a *Assembler) emit(opcode uint32, d, n, m uint8) {
	a.code = append(a.code, opcode|uint32(m)<<16|uint32(n)<<5|uint32(d))
}

// NewLabel returns a label that Place must later put somewhere.
func (a *Assembler) NewLabel() Label {
	a.labels = append(a.labels, 0)
	return Label(len(a.labels) - 1)
}

// Place makes l name the next instruction.
func (a *Assembler) Place(l Label) { a.labels[l] = len(a.code) }

// Jump goes to l, which must lie within a MiB, if the last comparison had the outcome c.
func (a *Assembler) Jump(c Condition, l Label) {
	if a.jumps == nil {
		a.jumps = map[int]Label{}
	}
	a.jumps[len(a.code)] = l
	a.emit(0x54000000, uint8(c), 0, 0)
}

// Return returns.
func (a *Assembler) Return() { a.emit(0xd65f03c0, 0, 0, 0) }

// Set sets dst to a number.
func (a *Assembler) Set(dst Reg, n int32) {
	low, high := uint32(uint16(n)), uint32(n)>>16
	if n < 0 {
		a.emit(0x92800000|(low^0xffff)<<5, uint8(dst), 0, 0)
	} else {
		a.emit(0xd2800000|low<<5, uint8(dst), 0, 0)
	}
	if high != uint32(uint16(n>>31)) {
		a.emit(0xf2a00000|high<<5, uint8(dst), 0, 0)
	}
}

// Add sets dst to x + y×scale, for a scale that is a power of two.
func (a *Assembler) Add(dst, x, y Reg, scale int) {
	a.emit(0x8b000000|log2(scale)<<10, uint8(dst), uint8(x), uint8(y))
}

// IsSmall reports whether AddSmall takes n.
func IsSmall(n int) bool { return -1<<12 < n && n < 1<<12 }

// AddSmall sets dst to x + n.
func (a *Assembler) AddSmall(dst, x Reg, n int) {
	if n < 0 {
		a.emit(0xd1000000|uint32(-n)<<10, uint8(dst), uint8(x), 0)
	} else {
		a.emit(0x91000000|uint32(n)<<10, uint8(dst), uint8(x), 0)
	}
}

// Multiply sets dst to x×y.
func (a *Assembler) Multiply(dst, x, y Reg) { a.emit(0x9b007c00, uint8(dst), uint8(x), uint8(y)) }

// Compare compares x with y, for Jump.
func (a *Assembler) Compare(x, y Reg) { a.emit(0xeb00001f, 0, uint8(x), uint8(y)) }

// An Access moves so many bytes between a register and memory.
type Access struct {
	opcode uint32
	Size   int
}

// The accesses of general registers. For Prefetch, the register is twice the cache's level, from 0.
var (
	LoadReg  = Access{0xf9400000, 8}
	StoreReg = Access{0xf9000000, 8}
	Prefetch = Access{0xf9800000, 8}
)

// StoreVec writes the low 1, 2, 4, 8 or 16 bytes of a vector register.
func StoreVec(size int) Access {
	return Access{0x3d000000 | log2(size)&3<<30 | log2(size)>>2<<23, size}
}

// LoadVec reads as many, and zeroes the rest.
func LoadVec(size int) Access { return Access{StoreVec(size).opcode | 1<<22, size} }

// Reaches reports whether the instruction has room for an offset.
func (c Access) Reaches(offset int) bool {
	return offset >= 0 && offset%c.Size == 0 && offset/c.Size < 1<<12
}

// Access encodes c.
func (a *Assembler) Access(c Access, register uint8, base Reg, offset int) {
	a.emit(c.opcode|uint32(offset/c.Size)<<10, register, uint8(base), 0)
}

// LoadLane reads the 1, 2 or 4 bytes of v that start at offset, and keeps the others.
func (a *Assembler) LoadLane(v Vec, offset, size int, at Reg) { a.lane(1<<22, v, offset, size, at) }

// StoreLane writes them.
func (a *Assembler) StoreLane(v Vec, offset, size int, at Reg) { a.lane(0, v, offset, size, at) }

func (a *Assembler) lane(direction uint32, v Vec, offset, size int, at Reg) {
	a.emit(0x0d000000|direction|uint32(offset)>>3<<30|log2(size)<<14|uint32(offset)&7<<10, uint8(v), uint8(at), 0)
}

// Splat reads 1, 2 or 4 bytes into every part of v.
func (a *Assembler) Splat(v Vec, size int, at Reg) {
	a.emit(0x4d40c000|log2(size)<<10, uint8(v), uint8(at), 0)
}

func log2(n int) uint32 { return uint32(bits.TrailingZeros(uint(n))) }
