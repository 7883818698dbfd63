package simd

import (
	"runtime"

	"golang.org/x/sys/cpu"

	"github.com/skerry-ml/skerry/internal/cpu/asm/amd64"
)

// availableX86 checks every feature that the emitter uses, since an illegal instruction is fatal.
// F16C is older than AVX2, and no processor has one without the other.
func availableX86() []ISA {
	has := &cpu.X86
	if runtime.GOARCH != "amd64" || !has.HasAVX || !has.HasAVX2 || !has.HasFMA {
		return nil
	}
	avx2 := x86ISA("avx2", 8, 16, has.HasAVXVNNI)
	if !has.HasAVX512F || !has.HasAVX512DQ || !has.HasAVX512VL || !has.HasAVX512BW {
		return []ISA{avx2}
	}
	return []ISA{x86ISA("avx512", 16, 32, has.HasAVX512VNNI), avx2}
}

func x86ISA(name string, lanes, registers int, hasVNNI bool) ISA {
	isa := ISA{Name: name, Lanes: lanes, Vectors: registers - 1, Dot: DotPairs}
	if hasVNNI {
		isa.Name, isa.Dot = name+"-vnni", DotQuads
	}
	isa.NewEmitter = func(tail int) Emitter { return newX86(lanes, Vec(isa.Vectors), tail) }
	return isa
}

const (
	tailMask  amd64.Mask = 1
	spareMask amd64.Mask = 2
	evenMask  amd64.Mask = 3

	evenLanes = 0x5555
)

// x86Regs leaves RSP and RBP to Go's runtime. The trampoline passes the frame in RDI.
var x86Regs = [Regs + 1]amd64.Reg{
	amd64.RAX, amd64.RCX, amd64.RDX, amd64.RBX, amd64.RSI, amd64.R8, amd64.R9,
	amd64.R10, amd64.R11, amd64.R14, amd64.R15, amd64.R12, amd64.R13, Frame: amd64.RDI,
}

var (
	x86Binary = map[Op]amd64.Instruction{
		Add: amd64.VADDPS, Sub: amd64.VSUBPS, Mul: amd64.VMULPS, Div: amd64.VDIVPS,
		Max: amd64.VMAXPS, Min: amd64.VMINPS, And: amd64.VANDPS, Or: amd64.VORPS, Xor: amd64.VXORPS,
		AddInt: amd64.VPADDD, SubInt: amd64.VPSUBD, MulInt: amd64.VPMULLD, MaxInt: amd64.VPMAXSD, MinInt: amd64.VPMINSD,
		ShiftLeft: amd64.VPSLLVD, ShiftRight: amd64.VPSRAVD, DotQuads: amd64.VPDPBUSD,
	}
	x86Unary      = map[Op]amd64.Instruction{Sqrt: amd64.VSQRTPS, ToFloat: amd64.VCVTDQ2PS, ToInt: amd64.VCVTTPS2DQ}
	x86Predicates = map[Op]byte{Equal: 0x00, NotEqual: 0x04, Less: 0x11, LessEqual: 0x12}
	x86Roundings  = map[Op]byte{Round: 0x08, Floor: 0x09, Ceil: 0x0a}
)

// x86 emits AVX2 with FMA, or AVX-512.
type x86 struct {
	asm     amd64.Assembler
	form    amd64.Form
	avx512  bool
	scratch Vec // No kernel knows of it.
	tail    int
}

func newX86(lanes int, scratch Vec, tail int) *x86 {
	x := &x86{form: amd64.Form{Bytes: lanes * Word.Size()}, avx512: lanes == 16, scratch: scratch, tail: tail}
	if x.avx512 {
		x.setMask(tailMask, 1<<tail-1)
		x.setMask(evenMask, evenLanes)
	}
	return x
}

func (x *x86) setMask(mask amd64.Mask, bits int) {
	x.asm.Move(amd64.RAX, amd64.Imm(bits))
	x.asm.Vector(amd64.KMOVW, xmm, mask, 0, amd64.RAX)
}

func (m Mem) x86() amd64.Mem {
	return amd64.Mem{Base: x86Regs[m.base], Index: x86Regs[m.index], Scale: m.scale, Offset: int32(m.offset)}
}

func x86Operand(s Scalar) amd64.Operand {
	switch s := s.(type) {
	case Reg:
		return x86Regs[s]
	case Imm:
		return amd64.Imm(s)
	}
	return s.(Mem).x86()
}

func (x *x86) Move(dst Reg, src Scalar)  { x.asm.Move(x86Regs[dst], x86Operand(src)) }
func (x *x86) Add(dst Reg, src Scalar)   { x.asm.Add(x86Regs[dst], x86Operand(src)) }
func (x *x86) Mul(dst Reg, src Scalar)   { x.asm.Multiply(x86Regs[dst], x86Operand(src)) }
func (x *x86) Put(dst Mem, src Reg)      { x.asm.Store(dst.x86(), x86Regs[src]) }
func (x *x86) Prefetch(m Mem, level int) { x.asm.Prefetch(m.x86(), level) }
func (x *x86) NewLabel() Label           { return Label(x.asm.NewLabel()) }
func (x *x86) Place(l Label)             { x.asm.Place(amd64.Label(l)) }

func (x *x86) JumpIfLess(a Reg, b Scalar, to Label) {
	x.asm.Compare(x86Regs[a], x86Operand(b))
	x.asm.Jump(amd64.Less, amd64.Label(to))
}

func (x *x86) JumpUnlessLess(a Reg, b Scalar, to Label) {
	x.asm.Compare(x86Regs[a], x86Operand(b))
	x.asm.Jump(amd64.GreaterEqual, amd64.Label(to))
}

func (x *x86) Finish() []byte {
	x.asm.Return()
	return x.asm.Finish()
}

// op emits an instruction on whole registers.
func (x *x86) op(in amd64.Instruction, dst, a, b Vec, immediate ...byte) {
	x.asm.Vector(in, x.form, amd64.Vec(dst), amd64.Vec(a), amd64.Vec(b), immediate...)
}

func (x *x86) under(mask amd64.Mask, zero bool) amd64.Form {
	return amd64.Form{Bytes: x.form.Bytes, Mask: mask, Zero: zero}
}

func (x *x86) shift(direction amd64.Vec, dst, src Vec, bits int) {
	x.op(amd64.VPSHIFTD, Vec(direction), dst, src, byte(bits))
}

func (x *x86) Apply(op Op, dst Vec, args ...Vec) {
	switch op {
	case Sqrt, ToFloat, ToInt:
		x.op(x86Unary[op], dst, 0, args[0])
	case Round, Floor, Ceil:
		x.op(amd64.VROUNDPS, dst, 0, args[0], x86Roundings[op])
	case IsNegative:
		x.shift(amd64.RightSigned, dst, args[0], 31)
	case ToExponent:
		x.shift(amd64.Left, dst, args[0], 23)
	case Equal, NotEqual, Less, LessEqual:
		x.compare(amd64.VCMPPS, dst, args[0], args[1], x86Predicates[op])
	case EqualInt:
		x.compare(amd64.VPCMPEQD, dst, args[0], args[1])
	case LessInt:
		x.compare(amd64.VPCMPGTD, dst, args[1], args[0])
	case MulHigh:
		x.mulHigh(dst, args[0], args[1], args[2])
	case MulAdd:
		x.mulAdd(dst, args[0], args[1], args[2])
	case DotPairs:
		x.op(amd64.VPMADDWD, x.scratch, args[0], args[1])
		x.op(amd64.VPADDD, dst, dst, x.scratch)
	case Select:
		x.choose(dst, args[0], args[1], args[2])
	default:
		x.op(x86Binary[op], dst, args[0], args[1])
	}
}

func (x *x86) compare(in amd64.Instruction, dst, a, b Vec, predicate ...byte) {
	if !x.avx512 {
		x.op(in, dst, a, b, predicate...)
		return
	}
	x.asm.Vector(in, x.form, spareMask, amd64.Vec(a), amd64.Vec(b), predicate...)
	x.asm.Vector(amd64.VPMOVM2D, x.form, amd64.Vec(dst), 0, spareMask)
}

// mulHigh multiplies the odd lanes and the even ones apart, since products have 64 bits.
func (x *x86) mulHigh(dst, a, b, odd Vec) {
	even := x.scratch
	x.op(amd64.VMOVSHDUP, odd, 0, a)
	x.op(amd64.VMOVSHDUP, even, 0, b)
	x.op(amd64.VPMULDQ, odd, odd, even)
	x.op(amd64.VPMULDQ, even, a, b)
	if x.avx512 {
		x.op(amd64.VMOVUPS, dst, 0, odd)
		x.asm.Vector(amd64.VMOVSHDUP, x.under(evenMask, false), amd64.Vec(dst), 0, amd64.Vec(even))
		return
	}
	x.op(amd64.VMOVSHDUP, even, 0, even)
	x.op(amd64.VBLENDPS, dst, odd, even, evenLanes&0xff)
}

func (x *x86) mulAdd(dst, a, b, c Vec) {
	switch dst {
	case c:
		x.op(amd64.VFMADD231PS, dst, a, b)
	case a:
		x.op(amd64.VFMADD213PS, dst, b, c)
	case b:
		x.op(amd64.VFMADD213PS, dst, a, c)
	default:
		x.op(amd64.VMOVUPS, dst, 0, c)
		x.op(amd64.VFMADD231PS, dst, a, b)
	}
}

func (x *x86) choose(dst, truths, then, otherwise Vec) {
	if !x.avx512 {
		x.op(amd64.VBLENDVPS, dst, otherwise, then, byte(truths)<<4)
		return
	}
	x.asm.Vector(amd64.VPMOVD2M, x.form, spareMask, 0, amd64.Vec(truths))
	x.blend(spareMask, dst, then, otherwise)
}

func (x *x86) blend(mask amd64.Mask, dst, then, otherwise Vec) {
	x.asm.Vector(amd64.VBLENDMPS, x.under(mask, false), amd64.Vec(dst), amd64.Vec(otherwise), amd64.Vec(then))
}

func (x *x86) BlendTail(dst, inside, outside Vec) {
	if x.avx512 {
		x.blend(tailMask, dst, inside, outside)
	} else {
		x.op(amd64.VBLENDPS, dst, outside, inside, 1<<x.tail-1)
	}
}

func (x *x86) Swap(dst, src Vec, distance int) {
	const neighbours, pairs = 0b10_11_00_01, 0b01_00_11_10
	switch {
	case distance == 1:
		x.op(amd64.VPERMILPS, dst, 0, src, neighbours)
	case distance == 2:
		x.op(amd64.VPERMILPS, dst, 0, src, pairs)
	case !x.avx512:
		x.op(amd64.VPERM2F128, dst, src, src, 0x01)
	case distance == 4:
		x.op(amd64.VSHUFF32X4, dst, src, src, neighbours)
	default:
		x.op(amd64.VSHUFF32X4, dst, src, src, pairs)
	}
}

func (x *x86) Transpose(rows []Vec, spare Vec) []Vec {
	v := inRounds(rows, spare, x.interleave)
	for i := 0; i < len(v); i += 4 { // Unpacking leaves each four in the order 0, 2, 1, 3.
		v[i+1], v[i+2] = v[i+2], v[i+1]
	}
	return v
}

func (x *x86) interleave(distance int, low, a, b Vec) {
	switch {
	case distance == 1:
		x.op(amd64.VUNPCKLPS, low, a, b)
		x.op(amd64.VUNPCKHPS, b, a, b)
	case distance == 2:
		x.op(amd64.VUNPCKLPD, low, a, b)
		x.op(amd64.VUNPCKHPD, b, a, b)
	case x.avx512:
		x.op(amd64.VSHUFF32X4, low, a, b, 0b10_00_10_00)
		x.op(amd64.VSHUFF32X4, b, a, b, 0b11_01_11_01)
	default:
		x.op(amd64.VPERM2F128, low, a, b, 0x20)
		x.op(amd64.VPERM2F128, b, a, b, 0x31)
	}
}
