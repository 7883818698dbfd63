package arm64

// An Instruction is a vector instruction with its arrangements, and no registers yet.
type Instruction uint32

// The instructions, under Arm's names. Their results have four lanes unless the name says otherwise.
const (
	FADD  Instruction = 0x4e20d400
	FSUB  Instruction = 0x4ea0d400
	FMUL  Instruction = 0x6e20dc00
	FDIV  Instruction = 0x6e20fc00
	FMLA  Instruction = 0x4e20cc00
	FCMEQ Instruction = 0x4e20e400
	FCMGE Instruction = 0x6e20e400
	FCMGT Instruction = 0x6ea0e400

	AND Instruction = 0x4e201c00
	ORR Instruction = 0x4ea01c00
	EOR Instruction = 0x6e201c00
	BSL Instruction = 0x6e601c00

	ADD    Instruction = 0x4ea08400
	SUB    Instruction = 0x6ea08400
	MUL    Instruction = 0x4ea09c00
	ADDP   Instruction = 0x4ea0bc00
	SMAX   Instruction = 0x4ea06400
	SMIN   Instruction = 0x4ea06c00
	CMEQ   Instruction = 0x6ea08c00
	CMGT   Instruction = 0x4ea03400
	SSHL   Instruction = 0x4ea04400
	SDOT   Instruction = 0x4e809400
	SMULL  Instruction = 0x0e60c000
	SMULL2 Instruction = 0x4e60c000

	SMULLx2  Instruction = 0x0ea0c000
	SMULL2x2 Instruction = 0x4ea0c000

	UZP2   Instruction = 0x4e805800
	TRN1   Instruction = 0x4e802800
	TRN2   Instruction = 0x4e806800
	TRN1x2 Instruction = 0x4ec02800
	TRN2x2 Instruction = 0x4ec06800
	EXT8   Instruction = 0x6e004000 // From the eighth byte on.
)

// The instructions with one source.
const (
	FSQRT  Instruction = 0x6ea1f800
	FRINTN Instruction = 0x4e218800
	FRINTM Instruction = 0x4e219800
	FRINTP Instruction = 0x4ea18800
	SCVTF  Instruction = 0x4e21d800
	FCVTZS Instruction = 0x4ea1b800
	FCVTL  Instruction = 0x0e217800
	NOT    Instruction = 0x6e205800
	NEG    Instruction = 0x6ea0b800
	CMLT0  Instruction = 0x4ea0a800
	SHL23  Instruction = 0x4f375400
	REV64  Instruction = 0x4ea00800
	SXTL   Instruction = 0x0f10a400
	SXTLx8 Instruction = 0x0f08a400
	UXTLx8 Instruction = 0x2f08a400
	XTN    Instruction = 0x0e612800
	XTNx8  Instruction = 0x0e212800
)

// INS copies one lane to the same place in the destination.
func INS(lane int) Instruction { return 0x6e040400 | Instruction(lane<<19|lane<<13) }

// Vector encodes in. An instruction with one source takes Vec(0) as its second.
func (a *Assembler) Vector(in Instruction, dst, x, y Vec) {
	a.emit(uint32(in), uint8(dst), uint8(x), uint8(y))
}
