package arm64

import (
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/cpu/asm/asmtest"
)

type listing struct {
	Assembler
	text asmtest.Listing
}

func (l *listing) is(format string, args ...any) { l.text.Add(4*len(l.code), format, args...) }

func listScalars(l *listing) {
	for n, text := range map[int32]string{
		0: "movz x9, 0", 65535: "movz x9, 65535", -2: "movn x9, 1",
		0x12345678: "movz x9, 0x5678; movk x9, 0x1234, lsl 16", -1 << 23: "movn x9, 0xffff; movk x9, 0xff80, lsl 16",
	} {
		l.Set(9, n)
		l.is("%s", text)
	}
	l.Add(16, 3, 12, 8)
	l.is("add x16, x3, x12, lsl 3")
	l.AddSmall(1, 17, 4095)
	l.is("add x1, x17, 4095")
	l.AddSmall(1, 17, -7)
	l.is("sub x1, x17, 7")
	l.Multiply(4, 5, 17)
	l.is("mul x4, x5, x17")
	l.Compare(13, 17)
	l.is("cmp x13, x17")
	back, forth := l.NewLabel(), l.NewLabel()
	l.Place(back)
	l.Jump(GreaterEqual, forth)
	l.is("1: b.ge 2f")
	l.Jump(Less, back)
	l.is("b.lt 1b")
	l.Place(forth)
	l.Return()
	l.is("2: ret")
}

func listAccesses(l *listing) {
	for text, access := range map[string]Access{"ldr x2": LoadReg, "str x2": StoreReg, "prfm pldl2keep": Prefetch} {
		l.Access(access, 2, 13, 32760)
		l.is("%s, [x13, 32760]", text)
	}
	for name, size := range map[string]int{"b": 1, "h": 2, "s": 4, "d": 8, "q": 16} {
		l.Access(LoadVec(size), 29, 16, 48)
		l.is("ldr %s29, [x16, 48]", name)
		l.Access(StoreVec(size), 29, 16, 48)
		l.is("str %s29, [x16, 48]", name)
		for offset := 0; offset < 16 && size <= 4; offset += size {
			l.LoadLane(21, offset, size, 16)
			l.is("ld1 {v21.%s}[%d], [x16]", name, offset/size)
			l.StoreLane(21, offset, size, 16)
			l.is("st1 {v21.%s}[%d], [x16]", name, offset/size)
		}
		if size <= 4 {
			l.Splat(21, size, 5)
			l.is("ld1r {v21.%d%s}, [x5]", 16/size, name)
		}
	}
}

func listVectors(l *listing) {
	list := func(form string, y Vec, instructions map[string]Instruction) {
		for mnemonic, in := range instructions {
			l.Vector(in, 17, 30, y)
			l.is("%s %s", mnemonic, strings.NewReplacer("D", "v17", "X", "v30", "Y", "v9").Replace(form))
		}
	}
	list("D.4s, X.4s, Y.4s", 9, map[string]Instruction{
		"fadd": FADD, "fsub": FSUB, "fmul": FMUL, "fdiv": FDIV, "fmla": FMLA, "fcmeq": FCMEQ, "fcmge": FCMGE, "fcmgt": FCMGT,
		"add": ADD, "sub": SUB, "mul": MUL, "addp": ADDP, "smax": SMAX, "smin": SMIN, "cmeq": CMEQ, "cmgt": CMGT, "sshl": SSHL,
		"uzp2": UZP2, "trn1": TRN1, "trn2": TRN2,
	})
	list("D.16b, X.16b, Y.16b", 9, map[string]Instruction{"and": AND, "orr": ORR, "eor": EOR, "bsl": BSL})
	list("D.2d, X.2d, Y.2d", 9, map[string]Instruction{"trn1": TRN1x2, "trn2": TRN2x2})
	list("D.4s, X.4s", 0, map[string]Instruction{
		"fsqrt": FSQRT, "frintn": FRINTN, "frintm": FRINTM, "frintp": FRINTP, "scvtf": SCVTF, "fcvtzs": FCVTZS, "neg": NEG, "rev64": REV64,
	})
	list("", 9, map[string]Instruction{
		"sdot v17.4s, v30.16b, v9.16b": SDOT, "ext v17.16b, v30.16b, v9.16b, 8": EXT8,
		"smull v17.4s, v30.4h, v9.4h": SMULL, "smull2 v17.4s, v30.8h, v9.8h": SMULL2,
		"smull v17.2d, v30.2s, v9.2s": SMULLx2, "smull2 v17.2d, v30.4s, v9.4s": SMULL2x2,
	})
	list("D.4s, X.4h", 0, map[string]Instruction{"fcvtl": FCVTL, "sxtl": SXTL})
	list("D.8h, X.8b", 0, map[string]Instruction{"sxtl": SXTLx8, "uxtl": UXTLx8})
	list("", 0, map[string]Instruction{
		"not v17.16b, v30.16b": NOT, "cmlt v17.4s, v30.4s, 0": CMLT0, "shl v17.4s, v30.4s, 23": SHL23,
		"xtn v17.4h, v30.4s": XTN, "xtn v17.8b, v30.8h": XTNx8, "ins v17.s[1], v30.s[1]": INS(1), "ins v17.s[2], v30.s[2]": INS(2),
	})
}

func TestEncodingsAreGNUAssemblers(t *testing.T) {
	var l listing
	listScalars(&l)
	listAccesses(&l)
	listVectors(&l)
	l.text.Check(t, "aarch64-linux-gnu", ".arch armv8.2-a+dotprod", l.Finish())
}
