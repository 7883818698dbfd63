package amd64

// An Instruction is a vector instruction in its VEX and EVEX encodings.
type Instruction struct {
	prefix, table, opcode byte
	element               int32 // The bytes of its memory operand, if that is less than a vector.
	narrowing             int32 // Or else the logarithm of the factor by which it is less.
	wide                  bool  // Its lanes have 64 bits, which EVEX must say.
	evexOnly              bool
}

// Prefixes and opcode tables, as Intel's manual names them.
const (
	none, p66, pF3, pF2      = 0, 1, 2, 3
	t0F, t0F38, t0F3A        = 1, 2, 3
	zmmBytes                 = 64
	firstEVEXOnlyVec    byte = 16
)

// The instructions, under Intel's names. Operands go in the manual's order of fields: reg, vvvv, r/m.
var (
	VMOVUPS      = Instruction{prefix: none, table: t0F, opcode: 0x10}
	VMOVUPSStore = Instruction{prefix: none, table: t0F, opcode: 0x11}
	VMOVSSStore  = Instruction{prefix: pF3, table: t0F, opcode: 0x11, element: 4}
	VMOVSS       = Instruction{prefix: pF3, table: t0F, opcode: 0x10, element: 4}
	VMOVSD       = Instruction{prefix: pF2, table: t0F, opcode: 0x10, element: 8, wide: true}
	VMOVSDStore  = Instruction{prefix: pF2, table: t0F, opcode: 0x11, element: 8, wide: true}
	VPBROADCASTB = Instruction{prefix: p66, table: t0F38, opcode: 0x78, element: 1}
	VPBROADCASTW = Instruction{prefix: p66, table: t0F38, opcode: 0x79, element: 2}
	KMOVW        = Instruction{prefix: none, table: t0F, opcode: 0x92}
	VBROADCASTSS = Instruction{prefix: p66, table: t0F38, opcode: 0x18, element: 4}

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

	VCVTTPS2DQ = Instruction{prefix: pF3, table: t0F, opcode: 0x5b}
	VPADDD     = Instruction{prefix: p66, table: t0F, opcode: 0xfe}
	VPSUBD     = Instruction{prefix: p66, table: t0F, opcode: 0xfa}
	VPMULLD    = Instruction{prefix: p66, table: t0F38, opcode: 0x40}
	VPMULDQ    = Instruction{prefix: p66, table: t0F38, opcode: 0x28, wide: true}
	VPMADDWD   = Instruction{prefix: p66, table: t0F, opcode: 0xf5}
	VPDPBUSD   = Instruction{prefix: p66, table: t0F38, opcode: 0x50}
	VPMINSD    = Instruction{prefix: p66, table: t0F38, opcode: 0x39}
	VPMAXSD    = Instruction{prefix: p66, table: t0F38, opcode: 0x3d}
	VPCMPEQD   = Instruction{prefix: p66, table: t0F, opcode: 0x76}
	VPCMPGTD   = Instruction{prefix: p66, table: t0F, opcode: 0x66}
	VPSLLVD    = Instruction{prefix: p66, table: t0F38, opcode: 0x47}
	VPSRAVD    = Instruction{prefix: p66, table: t0F38, opcode: 0x46}
	// VPSHIFTD shifts by an immediate. Its reg field is Left, Right or RightSigned.
	VPSHIFTD = Instruction{prefix: p66, table: t0F, opcode: 0x72}

	VPMOVSXBW = Instruction{prefix: p66, table: t0F38, opcode: 0x20, narrowing: 1}
	VPMOVSXBD = Instruction{prefix: p66, table: t0F38, opcode: 0x21, narrowing: 2}
	VPMOVZXBD = Instruction{prefix: p66, table: t0F38, opcode: 0x31, narrowing: 2}
	VPMOVSXWD = Instruction{prefix: p66, table: t0F38, opcode: 0x23, narrowing: 1}
	VCVTPH2PS = Instruction{prefix: p66, table: t0F38, opcode: 0x13, narrowing: 1}
	VPMOVDB   = Instruction{prefix: pF3, table: t0F38, opcode: 0x31, narrowing: 2, evexOnly: true}
	VPMOVDW   = Instruction{prefix: pF3, table: t0F38, opcode: 0x33, narrowing: 1, evexOnly: true}
	VPACKSSDW = Instruction{prefix: p66, table: t0F, opcode: 0x6b}
	VPACKSSWB = Instruction{prefix: p66, table: t0F, opcode: 0x63}
	VPACKUSWB = Instruction{prefix: p66, table: t0F, opcode: 0x67}

	VPINSRB      = Instruction{prefix: p66, table: t0F3A, opcode: 0x20, element: 1}
	VPINSRW      = Instruction{prefix: p66, table: t0F, opcode: 0xc4, element: 2}
	VPINSRD      = Instruction{prefix: p66, table: t0F3A, opcode: 0x22, element: 4}
	VPEXTRB      = Instruction{prefix: p66, table: t0F3A, opcode: 0x14, element: 1}
	VPEXTRW      = Instruction{prefix: p66, table: t0F3A, opcode: 0x15, element: 2}
	VPEXTRD      = Instruction{prefix: p66, table: t0F3A, opcode: 0x16, element: 4}
	VINSERTF128  = Instruction{prefix: p66, table: t0F3A, opcode: 0x18, element: 16}
	VEXTRACTF128 = Instruction{prefix: p66, table: t0F3A, opcode: 0x19, element: 16}

	VBLENDVPS = Instruction{prefix: p66, table: t0F3A, opcode: 0x4a} // Its immediate is the mask's number times 16.
	VBLENDPS  = Instruction{prefix: p66, table: t0F3A, opcode: 0x0c}
	VBLENDMPS = Instruction{prefix: p66, table: t0F38, opcode: 0x65, evexOnly: true}
	VPMOVM2D  = Instruction{prefix: pF3, table: t0F38, opcode: 0x38, evexOnly: true}
	VPMOVD2M  = Instruction{prefix: pF3, table: t0F38, opcode: 0x39, evexOnly: true}

	VUNPCKLPS  = Instruction{prefix: none, table: t0F, opcode: 0x14}
	VUNPCKHPS  = Instruction{prefix: none, table: t0F, opcode: 0x15}
	VUNPCKLPD  = Instruction{prefix: p66, table: t0F, opcode: 0x14, wide: true}
	VUNPCKHPD  = Instruction{prefix: p66, table: t0F, opcode: 0x15, wide: true}
	VMOVSHDUP  = Instruction{prefix: pF3, table: t0F, opcode: 0x16}
	VPERMILPS  = Instruction{prefix: p66, table: t0F3A, opcode: 0x04}
	VPERM2F128 = Instruction{prefix: p66, table: t0F3A, opcode: 0x06}
	VSHUFF32X4 = Instruction{prefix: p66, table: t0F3A, opcode: 0x23, evexOnly: true}
)

// The directions of VPSHIFTD.
const (
	Right       Vec = 2
	RightSigned Vec = 4
	Left        Vec = 6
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
			unit = int32(form.Bytes) >> in.narrowing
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
