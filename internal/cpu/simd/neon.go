package simd

import (
	"runtime"

	"golang.org/x/sys/cpu"

	"github.com/skerry-ml/skerry/internal/cpu/asm/arm64"
)

// availableNEON needs no check for NEON itself, which Go requires of arm64.
func availableNEON() []ISA {
	if runtime.GOARCH != "arm64" {
		return nil
	}
	plain := ISA{Name: "neon", Lanes: 4, Vectors: int(neonOther), Dot: DotPairs, NewEmitter: func(tail int) Emitter { return &neon{tail: tail} }}
	if !cpu.ARM64.HasASIMDDP {
		return []ISA{plain}
	}
	dot := plain
	dot.Name, dot.Dot = "neon-dot", DotSignedQuads
	return []ISA{dot, plain}
}

// A kernel's registers keep their numbers, and the trampoline passes the frame in Frame's. These are the emitter's own.
const (
	neonAddress, neonNumber arm64.Reg = 16, 17
	neonOther, neonScratch  Vec       = 30, 31
)

var (
	neonUnary = map[Op]arm64.Instruction{
		Sqrt: arm64.FSQRT, Round: arm64.FRINTN, Floor: arm64.FRINTM, Ceil: arm64.FRINTP,
		ToFloat: arm64.SCVTF, ToInt: arm64.FCVTZS, IsNegative: arm64.CMLT0, ToExponent: arm64.SHL23,
	}
	neonBinary = map[Op]arm64.Instruction{
		Add: arm64.FADD, Sub: arm64.FSUB, Mul: arm64.FMUL, Div: arm64.FDIV, Equal: arm64.FCMEQ,
		And: arm64.AND, Or: arm64.ORR, Xor: arm64.EOR, AddInt: arm64.ADD, SubInt: arm64.SUB, MulInt: arm64.MUL,
		MaxInt: arm64.SMAX, MinInt: arm64.SMIN, EqualInt: arm64.CMEQ, ShiftLeft: arm64.SSHL, DotSignedQuads: arm64.SDOT,
	}
	neonMirrored = map[Op]arm64.Instruction{Less: arm64.FCMGT, LessEqual: arm64.FCMGE, LessInt: arm64.CMGT}
)

// neon emits AArch64's vector instructions.
type neon struct {
	asm  arm64.Assembler
	tail int
}

// register returns a register that holds s: its own, or else spare.
func (n *neon) register(s Scalar, spare arm64.Reg) arm64.Reg {
	switch s := s.(type) {
	case Reg:
		return arm64.Reg(s)
	case Imm:
		n.asm.Set(spare, int32(s))
	case Mem:
		n.access(arm64.LoadReg, uint8(spare), s)
	}
	return spare
}

func (n *neon) Move(dst Reg, src Scalar) {
	if from := n.register(src, arm64.Reg(dst)); from != arm64.Reg(dst) {
		n.asm.AddSmall(arm64.Reg(dst), from, 0)
	}
}

func (n *neon) Add(dst Reg, src Scalar) { n.add(arm64.Reg(dst), arm64.Reg(dst), src) }

func (n *neon) add(dst, x arm64.Reg, y Scalar) {
	if number, ok := y.(Imm); ok && arm64.IsSmall(int(number)) {
		n.asm.AddSmall(dst, x, int(number))
	} else {
		n.asm.Add(dst, x, n.register(y, neonNumber), 1)
	}
}

func (n *neon) Mul(dst Reg, src Scalar) {
	n.asm.Multiply(arm64.Reg(dst), arm64.Reg(dst), n.register(src, neonNumber))
}

func (n *neon) Put(dst Mem, src Reg)      { n.access(arm64.StoreReg, uint8(src), dst) }
func (n *neon) Prefetch(m Mem, level int) { n.access(arm64.Prefetch, uint8(2*(level-1)), m) }
func (n *neon) NewLabel() Label           { return Label(n.asm.NewLabel()) }
func (n *neon) Place(l Label)             { n.asm.Place(arm64.Label(l)) }

func (n *neon) JumpIfLess(a Reg, b Scalar, to Label)     { n.jump(arm64.Less, a, b, to) }
func (n *neon) JumpUnlessLess(a Reg, b Scalar, to Label) { n.jump(arm64.GreaterEqual, a, b, to) }

func (n *neon) jump(c arm64.Condition, a Reg, b Scalar, to Label) {
	n.asm.Compare(arm64.Reg(a), n.register(b, neonNumber))
	n.asm.Jump(c, arm64.Label(to))
}

func (n *neon) Finish() []byte {
	n.asm.Return()
	return n.asm.Finish()
}

func (n *neon) op(in arm64.Instruction, dst, a, b Vec) {
	n.asm.Vector(in, arm64.Vec(dst), arm64.Vec(a), arm64.Vec(b))
}

func (n *neon) copy(dst, src Vec) {
	if dst != src {
		n.op(arm64.ORR, dst, src, src)
	}
}

func (n *neon) Apply(op Op, dst Vec, args ...Vec) {
	if in, ok := neonUnary[op]; ok {
		n.op(in, dst, args[0], 0)
		return
	}
	switch a, b := args[0], args[1]; op {
	case Less, LessEqual, LessInt:
		n.op(neonMirrored[op], dst, b, a)
	case NotEqual:
		n.op(arm64.FCMEQ, dst, a, b)
		n.op(arm64.NOT, dst, dst, 0)
	case Max: // FMAX would let a NaN in a win.
		n.op(arm64.FCMGT, neonScratch, a, b)
		n.choose(dst, neonScratch, a, b)
	case Min:
		n.op(arm64.FCMGT, neonScratch, b, a)
		n.choose(dst, neonScratch, a, b)
	case Select:
		n.choose(dst, a, b, args[2])
	case ShiftRight:
		n.op(arm64.NEG, neonScratch, b, 0)
		n.op(arm64.SSHL, dst, a, neonScratch)
	case MulHigh:
		n.op(arm64.SMULLx2, neonScratch, a, b)
		n.op(arm64.SMULL2x2, dst, a, b)
		n.op(arm64.UZP2, dst, neonScratch, dst)
	case DotPairs:
		n.op(arm64.SMULL, neonScratch, a, b)
		n.op(arm64.SMULL2, neonOther, a, b)
		n.op(arm64.ADDP, neonScratch, neonScratch, neonOther)
		n.op(arm64.ADD, dst, dst, neonScratch)
	case MulAdd:
		n.overwriting(arm64.FMLA, dst, args[2], a, b)
	default:
		n.op(neonBinary[op], dst, a, b)
	}
}

func (n *neon) choose(dst, truths, then, otherwise Vec) {
	n.overwriting(arm64.BSL, dst, truths, then, otherwise)
}

// overwriting emits an instruction whose destination is also its first source.
func (n *neon) overwriting(in arm64.Instruction, dst, first, a, b Vec) {
	work := dst
	if dst != first && (dst == a || dst == b) {
		work = neonScratch
	}
	n.copy(work, first)
	n.op(in, work, a, b)
	n.copy(dst, work)
}

func (n *neon) BlendTail(dst, inside, outside Vec) {
	n.copy(neonScratch, outside)
	for lane := range n.tail {
		n.op(arm64.INS(lane), neonScratch, inside, 0)
	}
	n.copy(dst, neonScratch)
}

func (n *neon) Swap(dst, src Vec, distance int) {
	if distance == 1 {
		n.op(arm64.REV64, dst, src, 0)
	} else {
		n.op(arm64.EXT8, dst, src, src)
	}
}

func (n *neon) Transpose(rows []Vec, spare Vec) []Vec {
	return inRounds(rows, spare, func(distance int, low, a, b Vec) {
		first, second := arm64.TRN1, arm64.TRN2
		if distance == 2 {
			first, second = arm64.TRN1x2, arm64.TRN2x2
		}
		n.op(first, low, a, b)
		n.op(second, b, a, b)
	})
}
