package simd

import (
	"math/bits"

	"github.com/skerry-ml/skerry/internal/cpu/asm/arm64"
)

// What makes lanes of each format's bytes, and the other way round.
var (
	neonWidenings = [...][]arm64.Instruction{
		Int8: {arm64.SXTLx8, arm64.SXTL}, Uint8: {arm64.UXTLx8, arm64.SXTL}, Int16: {arm64.SXTL},
		Float16: {arm64.FCVTL}, Int8Pair: {arm64.SXTLx8},
	}
	neonNarrowings = [...][]arm64.Instruction{Int8: {arm64.XTN, arm64.XTNx8}, Uint8: {arm64.XTN, arm64.XTNx8}, Int16: {arm64.XTN}}
)

// address returns a register that points at m.
func (n *neon) address(m Mem) arm64.Reg {
	base := arm64.Reg(m.base)
	if m.scale != 0 {
		n.asm.Add(neonAddress, base, arm64.Reg(m.index), int(m.scale))
		base = neonAddress
	}
	if m.offset != 0 {
		n.add(neonAddress, base, Imm(m.offset))
		base = neonAddress
	}
	return base
}

func (n *neon) access(access arm64.Access, register uint8, m Mem) {
	offset := 0
	if access.Reaches(m.offset) {
		offset = m.offset
	}
	n.asm.Access(access, register, n.address(m.after(-offset)), offset)
}

// pieces returns the bytes that a vector takes in memory, and the most of them that one access can move.
func (n *neon) pieces(format Format, tail bool) (size, first int) {
	if size = 4 * format.Size(); tail {
		size = n.tail * format.Size()
	}
	return size, 1 << (bits.Len(uint(size)) - 1)
}

func (n *neon) Load(dst Vec, src Mem, format Format, tail bool) {
	size, first := n.pieces(format, tail)
	n.access(arm64.LoadVec(first), uint8(dst), src)
	eachPiece(first, size, func(offset, piece int) { n.asm.LoadLane(arm64.Vec(dst), offset, piece, n.address(src.after(offset))) })
	n.widen(dst, format)
}

func (n *neon) widen(v Vec, format Format) {
	for _, in := range neonWidenings[format] {
		n.op(in, v, v, 0)
	}
}

func (n *neon) Store(dst Mem, src Vec, format Format, tail bool) {
	for _, in := range neonNarrowings[format] {
		n.op(in, neonScratch, src, 0)
		src = neonScratch
	}
	size, first := n.pieces(format, tail)
	n.access(arm64.StoreVec(first), uint8(src), dst)
	eachPiece(first, size, func(offset, piece int) { n.asm.StoreLane(arm64.Vec(src), offset, piece, n.address(dst.after(offset))) })
}

func (n *neon) Splat(dst Vec, src Mem, format Format) {
	n.asm.Splat(arm64.Vec(dst), format.Size(), n.address(src))
	n.widen(dst, format)
}

func (n *neon) StoreFirst(dst Mem, src Vec, format Format) {
	n.access(arm64.StoreVec(format.Size()), uint8(src), dst)
}
