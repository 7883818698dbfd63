package amd64

// An Instruction is a vector instruction in its VEX and EVEX encodings.
type Instruction struct {
	prefix, table, opcode byte
	element               int32 // The bytes of its memory operand, if that is less than a vector.
	wide                  bool  // Its lanes have 64 bits, which EVEX must say.
	evexOnly              bool
}

// Prefixes and opcode tables, as Intel's manual names them.
const (
	none, p66, pF3         = 0, 1, 2
	t0F, t0F38, t0F3A      = 1, 2, 3
	zmmBytes               = 64
	firstEVEXOnlyVec  byte = 16
)

// The instructions, under Intel's names. Operands go in the manual's order of fields: reg, vvvv, r/m.
var (
	VMOVUPS         = Instruction{prefix: none, table: t0F, opcode: 0x10}
	VMOVUPSStore    = Instruction{prefix: none, table: t0F, opcode: 0x11}
	VMOVSSStore     = Instruction{prefix: pF3, table: t0F, opcode: 0x11, element: 4}
	VMASKMOVPS      = Instruction{prefix: p66, table: t0F38, opcode: 0x2c}
	VMASKMOVPSStore = Instruction{prefix: p66, table: t0F38, opcode: 0x2e}
	VBROADCASTSS    = Instruction{prefix: p66, table: t0F38, opcode: 0x18, element: 4}

	VSQRTPS     = Instruction{prefix: none, table: t0F, opcode: 0x51}
	VANDPS      = Instruction{prefix: none, table: t0F, opcode: 0x54}
	VORPS       = Instruction{prefix: none, table: t0F, opcode: 0x56}
	VXORPS      = Instruction{prefix: none, table: t0F, opcode: 0x57}
	VADDPS      = Instruction{prefix: none, table: t0F, opcode: 0x58}
	VMULPS      = Instruction{prefix: none, table: t0F, opcode: 0x59}
	VCVTDQ2PS   = Instruction{prefix: none, table: t0F, opcode: 0x5b}
	VSUBPS      = Instruction{prefix: none, table: t0F, opcode: 0x5c}
	VMINPS      = Instruction{prefix: none, table: t0F, opcode: 0x5d}
	VDIVPS      = Instruction{prefix: none, table: t0F, opcode: 0x5e}
	VMAXPS      = Instruction{prefix: none, table: t0F, opcode: 0x5f}
	VCMPPS      = Instruction{prefix: none, table: t0F, opcode: 0xc2}
	VROUNDPS    = Instruction{prefix: p66, table: t0F3A, opcode: 0x08} // Under EVEX, VRNDSCALEPS.
	VFMADD213PS = Instruction{prefix: p66, table: t0F38, opcode: 0xa8}
	VFMADD231PS = Instruction{prefix: p66, table: t0F38, opcode: 0xb8}

	VPSUBD = Instruction{prefix: p66, table: t0F, opcode: 0xfa}
	VPSLLD = Instruction{prefix: p66, table: t0F, opcode: 0x72} // Its reg field is Vec(6).

	VBLENDVPS = Instruction{prefix: p66, table: t0F3A, opcode: 0x4a} // Its immediate is the mask's number times 16.
	VBLENDMPS = Instruction{prefix: p66, table: t0F38, opcode: 0x65, evexOnly: true}
	VPMOVM2D  = Instruction{prefix: pF3, table: t0F38, opcode: 0x38, evexOnly: true}
	VPMOVD2M  = Instruction{prefix: pF3, table: t0F38, opcode: 0x39, evexOnly: true}

	VUNPCKLPS  = Instruction{prefix: none, table: t0F, opcode: 0x14}
	VUNPCKHPS  = Instruction{prefix: none, table: t0F, opcode: 0x15}
	VUNPCKLPD  = Instruction{prefix: p66, table: t0F, opcode: 0x14, wide: true}
	VUNPCKHPD  = Instruction{prefix: p66, table: t0F, opcode: 0x15, wide: true}
	VPERMILPS  = Instruction{prefix: p66, table: t0F3A, opcode: 0x04}
	VPERM2F128 = Instruction{prefix: p66, table: t0F3A, opcode: 0x06}
	VSHUFF32X4 = Instruction{prefix: p66, table: t0F3A, opcode: 0x23, evexOnly: true}
)

// A Form gives an instruction its width and, under AVX-512, the lanes that it writes.
type Form struct {
	Bytes int  // 16, 32 or 64.
	Mask  Mask // Zero writes every lane.
	Zero  bool // Clear the other lanes, where they would be kept.
}

// Vector encodes in, by VEX where that can express it. An instruction with no vvvv takes Vec(0).
func (a *Assembler) Vector(in Instruction, form Form, reg Operand, vvvv Vec, rm Operand, immediate ...byte) {
	r, v := number(reg), byte(vvvv)
	x, b := extensions(rm)
	length := byte(form.Bytes / 32)
	unit := int32(1)
	switch {
	case in.evexOnly || form.Bytes == zmmBytes || form.Mask != 0 || max(r, v, number(rm)) >= firstEVEXOnlyVec:
		a.emit(0x62,
			^(r>>3&1<<7|x<<6|b<<5|r>>4<<4)&0xf0|in.table,
			bit(in.wide)<<7|^v&15<<3|4|in.prefix,
			bit(form.Zero)<<7|length<<5|^v>>4&1<<3|byte(form.Mask))
		if unit = in.element; unit == 0 {
			unit = int32(form.Bytes)
		}
	case x|b == 0 && in.table == t0F:
		a.emit(0xc5, ^r>>3&1<<7|^v&15<<3|length<<2|in.prefix)
	default:
		a.emit(0xc4, ^(r>>3<<7|x<<6|b<<5)&0xe0|in.table, ^v&15<<3|length<<2|in.prefix)
	}
	a.emit(in.opcode)
	a.address(r, rm, unit)
	a.emit(immediate...)
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
