package amd64

import (
	"fmt"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/cpu/asm/asmtest"
)

var regNames = strings.Fields("rax rcx rdx rbx rsp rbp rsi rdi r8 r9 r10 r11 r12 r13 r14 r15")

type listing struct {
	Assembler
	text asmtest.Listing
}

func (l *listing) is(format string, args ...any) { l.text.Add(len(l.code), format, args...) }

func (r Reg) String() string { return regNames[r] }

func (m Mem) String() string {
	if m.Scale != 0 {
		return fmt.Sprintf("[%v+%v*%d%+d]", m.Base, m.Index, m.Scale, m.Offset)
	}
	return fmt.Sprintf("[%v%+d]", m.Base, m.Offset)
}

func places() (places []Mem) {
	for base := RAX; base <= R15; base++ {
		for _, offset := range []int32{0, 4, -64, 127, 128, 508, 512, 8128, 8192, -8192, 1 << 20} {
			places = append(places, Mem{Base: base, Offset: offset})
		}
		for i, index := range []Reg{RCX, R12, R13} {
			places = append(places, Mem{Base: base, Index: index, Scale: 1}, Mem{Base: base, Index: index, Scale: 2 << i, Offset: 64})
		}
	}
	return places
}

func listScalars(l *listing) {
	for _, r := range []Reg{RCX, RDI, R8, R15} {
		for _, operand := range []Operand{RDX, R9, Imm(0), Imm(-128), Imm(128), Imm(-1 << 30), Mem{Base: RDI, Offset: 8}, Mem{Base: R13}} {
			l.Move(r, operand)
			l.is("mov %v, %v", r, operand)
			l.Add(r, operand)
			l.is("add %v, %v", r, operand)
			l.Compare(r, operand)
			l.is("cmp %v, %v", r, operand)
			l.Multiply(r, operand)
			l.is("imul %v, %v", r, operand)
		}
	}
	for _, m := range places() {
		l.Store(m, R10)
		l.is("mov %v, r10", m)
		l.Prefetch(m, 1)
		l.is("prefetcht0 %v", m)
		l.Prefetch(m, 2)
		l.is("prefetcht1 %v", m)
	}
	back, forth := l.NewLabel(), l.NewLabel()
	l.Place(back)
	l.Jump(GreaterEqual, forth)
	l.is("1: {disp32} jge 2f")
	l.Jump(Less, back)
	l.is("{disp32} jl 1b")
	l.Place(forth)
	l.Return()
	l.is("2: vzeroupper; ret")
}

func listVectors(l *listing, form Form, name string, registers []Vec) {
	v := func(n Vec) string { return fmt.Sprint(name, "mm", uint8(n)) }
	ternary := map[string]Instruction{
		"vaddps": VADDPS, "vsubps": VSUBPS, "vmulps": VMULPS, "vdivps": VDIVPS, "vminps": VMINPS, "vmaxps": VMAXPS,
		"vandps": VANDPS, "vorps": VORPS, "vxorps": VXORPS, "vpsubd": VPSUBD, "vfmadd213ps": VFMADD213PS, "vfmadd231ps": VFMADD231PS,
		"vpaddd": VPADDD, "vpmulld": VPMULLD, "vpmuldq": VPMULDQ, "vpmaddwd": VPMADDWD, "vpminsd": VPMINSD, "vpmaxsd": VPMAXSD,
		"vpsllvd": VPSLLVD, "vpsravd": VPSRAVD, "vpackssdw": VPACKSSDW, "vpacksswb": VPACKSSWB, "vpackuswb": VPACKUSWB,
		"vunpcklps": VUNPCKLPS, "vunpckhps": VUNPCKHPS, "vunpcklpd": VUNPCKLPD, "vunpckhpd": VUNPCKHPD,
	}
	loads := map[string]Instruction{
		"vmovups": VMOVUPS, "vbroadcastss": VBROADCASTSS, "vpbroadcastb": VPBROADCASTB, "vpbroadcastw": VPBROADCASTW,
		"vpmovsxbw": VPMOVSXBW, "vpmovsxbd": VPMOVSXBD, "vpmovzxbd": VPMOVZXBD, "vpmovsxwd": VPMOVSXWD, "vcvtph2ps": VCVTPH2PS,
	}
	for _, a := range registers {
		for _, b := range registers {
			for _, c := range registers {
				for mnemonic, in := range ternary {
					l.Vector(in, form, a, b, c)
					l.is("%s %s, %s, %s", mnemonic, v(a), v(b), v(c))
				}
			}
			for mnemonic, in := range map[string]Instruction{"vsqrtps": VSQRTPS, "vcvtdq2ps": VCVTDQ2PS, "vcvttps2dq": VCVTTPS2DQ, "vmovshdup": VMOVSHDUP} {
				l.Vector(in, form, a, 0, b)
				l.is("%s %s, %s", mnemonic, v(a), v(b))
			}
			for mnemonic, direction := range map[string]Vec{"vpslld": Left, "vpsrld": Right, "vpsrad": RightSigned} {
				l.Vector(VPSHIFTD, form, direction, a, b, 23)
				l.is("%s %s, %s, 23", mnemonic, v(a), v(b))
			}
			l.Vector(VPDPBUSD, form, a, b, a)
			l.is("%s vpdpbusd %s, %s, %s", map[string]string{"y": "{vex}"}[name], v(a), v(b), v(a))
			l.Vector(VPERMILPS, form, a, 0, b, 0xb1)
			l.is("vpermilps %s, %s, 0xb1", v(a), v(b))
		}
		for _, m := range places() {
			for mnemonic, in := range loads {
				l.Vector(in, form, a, 0, m)
				l.is("%s %s, %v", mnemonic, v(a), m)
			}
			l.Vector(VMOVUPSStore, form, a, 0, m)
			l.is("vmovups %v, %s", m, v(a))
			for mnemonic, in := range map[string]Instruction{"vpextrb": VPEXTRB, "vpextrw": VPEXTRW, "vpextrd": VPEXTRD} {
				l.Vector(in, Form{Bytes: 16}, a, 0, m, 3)
				l.is("%s %v, xmm%d, 3", mnemonic, m, a)
			}
			l.Vector(VMOVSSStore, Form{Bytes: 16}, a, 0, m)
			l.is("vmovss %v, xmm%d", m, a)
		}
	}
}

func listSpecials(l *listing) {
	ymm, zmm, m := Form{Bytes: 32}, Form{Bytes: 64}, Mem{Base: R9, Offset: 128}
	xmm := Form{Bytes: 16}
	for mnemonic, in := range map[string]Instruction{"vpinsrb": VPINSRB, "vpinsrw": VPINSRW, "vpinsrd": VPINSRD} {
		l.Vector(in, xmm, Vec(9), 3, m, 2)
		l.is("%s xmm9, xmm3, %v, 2", mnemonic, m)
	}
	for mnemonic, in := range map[string]Instruction{"vpmovdb": VPMOVDB, "vpmovdw": VPMOVDW} {
		l.Vector(in, Form{Bytes: 64, Mask: 1}, Vec(20), 0, m)
		l.is("%s %v{k1}, zmm20", mnemonic, m)
	}
	for mnemonic, in := range map[string]Instruction{"vpcmpeqd": VPCMPEQD, "vpcmpgtd": VPCMPGTD} {
		l.Vector(in, zmm, Mask(2), 19, Vec(28))
		l.is("%s k2, zmm19, zmm28", mnemonic)
		l.Vector(in, ymm, Vec(2), 9, Vec(8))
		l.is("%s ymm2, ymm9, ymm8", mnemonic)
	}
	l.Vector(VMOVSS, xmm, Vec(9), 0, m)
	l.is("vmovss xmm9, %v", m)
	l.Vector(VMOVSD, xmm, Vec(9), 0, m)
	l.is("vmovsd xmm9, %v", m)
	l.Vector(VMOVSDStore, xmm, Vec(9), 0, m)
	l.is("vmovsd %v, xmm9", m)
	l.Vector(VINSERTF128, ymm, Vec(9), 3, m, 0)
	l.is("vinsertf128 ymm9, ymm3, %v, 0", m)
	l.Vector(VEXTRACTF128, ymm, Vec(9), 0, Vec(15), 1)
	l.is("vextractf128 xmm15, ymm9, 1")
	l.Vector(VBLENDPS, ymm, Vec(1), 9, Vec(3), 0x55)
	l.is("vblendps ymm1, ymm9, ymm3, 0x55")
	l.Vector(KMOVW, xmm, Mask(3), 0, RAX)
	l.is("kmovw k3, eax")
	l.Vector(VBLENDVPS, ymm, Vec(1), 9, Vec(3), 12<<4)
	l.is("vblendvps ymm1, ymm9, ymm3, ymm12")
	l.Vector(VPERM2F128, ymm, Vec(1), 9, Vec(13), 0x31)
	l.is("vperm2f128 ymm1, ymm9, ymm13, 0x31")
	l.Vector(VCMPPS, ymm, Vec(1), 9, Vec(13), 0x11)
	l.is("vcmpps ymm1, ymm9, ymm13, 0x11")
	l.Vector(VROUNDPS, ymm, Vec(1), 0, Vec(13), 9)
	l.is("vroundps ymm1, ymm13, 9")
	l.Vector(VROUNDPS, zmm, Vec(17), 0, Vec(13), 9)
	l.is("vrndscaleps zmm17, zmm13, 9")
	l.Vector(VMOVUPS, Form{Bytes: 64, Mask: 1, Zero: true}, Vec(20), 0, m)
	l.is("vmovups zmm20{k1}{z}, %v", m)
	l.Vector(VMOVUPSStore, Form{Bytes: 64, Mask: 1}, Vec(20), 0, m)
	l.is("vmovups %v{k1}, zmm20", m)
	l.Vector(VBLENDMPS, Form{Bytes: 64, Mask: 2}, Vec(20), 4, Vec(31))
	l.is("vblendmps zmm20{k2}, zmm4, zmm31")
	l.Vector(VCMPPS, zmm, Mask(2), 19, Vec(28), 4)
	l.is("vcmpps k2, zmm19, zmm28, 4")
	l.Vector(VPMOVM2D, zmm, Vec(25), 0, Mask(2))
	l.is("vpmovm2d zmm25, k2")
	l.Vector(VPMOVD2M, zmm, Mask(1), 0, Vec(25))
	l.is("vpmovd2m k1, zmm25")
	l.Vector(VSHUFF32X4, zmm, Vec(25), 3, Vec(18), 0x88)
	l.is("vshuff32x4 zmm25, zmm3, zmm18, 0x88")
}

func TestEncodingsAreGNUAssemblers(t *testing.T) {
	var l listing
	listScalars(&l)
	listVectors(&l, Form{Bytes: 32}, "y", []Vec{1, 7, 8, 15})
	listVectors(&l, Form{Bytes: 64}, "z", []Vec{2, 9, 16, 31})
	listSpecials(&l)

	l.text.Check(t, "x86_64-linux-gnu", ".intel_syntax noprefix", l.Finish())
}
