package simd

import "github.com/skerry-ml/skerry/internal/cpu/asm/amd64"

const xmmBytes = 16

var (
	xmm = amd64.Form{Bytes: xmmBytes}

	x86Loads = [...]amd64.Instruction{
		Word: amd64.VMOVUPS, Int8: amd64.VPMOVSXBD, Uint8: amd64.VPMOVZXBD, Int16: amd64.VPMOVSXWD,
		Float16: amd64.VCVTPH2PS, Int8Pair: amd64.VPMOVSXBW,
	}
	x86Stores = [...]amd64.Instruction{Word: amd64.VMOVUPSStore, Int8: amd64.VPMOVDB, Uint8: amd64.VPMOVDB, Int16: amd64.VPMOVDW}

	// By the bytes that they move.
	x86Splats   = [...]amd64.Instruction{1: amd64.VPBROADCASTB, 2: amd64.VPBROADCASTW, 4: amd64.VBROADCASTSS}
	x86Inserts  = [...]amd64.Instruction{1: amd64.VPINSRB, 2: amd64.VPINSRW, 4: amd64.VPINSRD}
	x86Extracts = [...]amd64.Instruction{1: amd64.VPEXTRB, 2: amd64.VPEXTRW, 4: amd64.VPEXTRD}
)

func (x *x86) Load(dst Vec, src Mem, format Format, tail bool) {
	switch size := x.tail * format.Size(); {
	case !tail:
		x.asm.Vector(x86Loads[format], x.form, amd64.Vec(dst), 0, src.x86())
	case x.avx512:
		x.asm.Vector(x86Loads[format], x.under(tailMask, true), amd64.Vec(dst), 0, src.x86())
	case size > xmmBytes:
		x.loadBytes(x.scratch, src.after(xmmBytes), size-xmmBytes)
		x.loadBytes(dst, src, xmmBytes)
		x.op(amd64.VINSERTF128, dst, dst, x.scratch, 1)
	default:
		x.loadBytes(dst, src, size)
		if format != Word {
			x.op(x86Loads[format], dst, 0, dst)
		}
	}
}

func (x *x86) Store(dst Mem, src Vec, format Format, tail bool) {
	size := x.form.Bytes / Word.Size() * format.Size()
	if tail {
		size = x.tail * format.Size()
	}
	switch {
	case !tail && (x.avx512 || format == Word):
		x.asm.Vector(x86Stores[format], x.form, amd64.Vec(src), 0, dst.x86())
	case x.avx512:
		x.asm.Vector(x86Stores[format], x.under(tailMask, false), amd64.Vec(src), 0, dst.x86())
	case format != Word:
		x.storeBytes(dst, x.narrow(src, format), size)
	case size > xmmBytes:
		x.storeBytes(dst, src, xmmBytes)
		x.op(amd64.VEXTRACTF128, src, 0, x.scratch, 1)
		x.storeBytes(dst.after(xmmBytes), x.scratch, size-xmmBytes)
	default:
		x.storeBytes(dst, src, size)
	}
}

// narrow returns a register whose low bytes are v's lanes in a format.
func (x *x86) narrow(v Vec, format Format) Vec {
	packed := amd64.Vec(x.scratch)
	x.op(amd64.VEXTRACTF128, v, 0, x.scratch, 1)
	x.asm.Vector(amd64.VPACKSSDW, xmm, packed, amd64.Vec(v), packed)
	switch format {
	case Int8:
		x.asm.Vector(amd64.VPACKSSWB, xmm, packed, packed, packed)
	case Uint8:
		x.asm.Vector(amd64.VPACKUSWB, xmm, packed, packed, packed)
	}
	return x.scratch
}

// loadBytes reads up to 16 bytes, and zeroes the rest. AVX2 cannot mask bytes, and its masked
// words are slow on AMD's processors.
func (x *x86) loadBytes(dst Vec, src Mem, size int) {
	v, done := amd64.Vec(dst), 0
	switch {
	case size == xmmBytes:
		x.asm.Vector(amd64.VMOVUPS, xmm, v, 0, src.x86())
		return
	case size >= 8:
		x.asm.Vector(amd64.VMOVSD, xmm, v, 0, src.x86())
		done = 8
	case size >= 4:
		x.asm.Vector(amd64.VMOVSS, xmm, v, 0, src.x86())
		done = 4
	default:
		x.op(amd64.VXORPS, dst, dst, dst)
	}
	eachPiece(done, size, func(offset, piece int) {
		x.asm.Vector(x86Inserts[piece], xmm, v, v, src.after(offset).x86(), byte(offset/piece))
	})
}

// storeBytes writes up to 16 bytes.
func (x *x86) storeBytes(dst Mem, src Vec, size int) {
	v := amd64.Vec(src)
	if size == xmmBytes {
		x.asm.Vector(amd64.VMOVUPSStore, xmm, v, 0, dst.x86())
		return
	}
	if size >= 8 {
		x.asm.Vector(amd64.VMOVSDStore, xmm, v, 0, dst.x86())
	}
	eachPiece(size&8, size, func(offset, piece int) {
		x.asm.Vector(x86Extracts[piece], xmm, v, 0, dst.after(offset).x86(), byte(offset/piece))
	})
}

func (x *x86) Splat(dst Vec, src Mem, format Format) {
	x.asm.Vector(x86Splats[format.Size()], x.form, amd64.Vec(dst), 0, src.x86())
	switch excess := 32 - 8*format.Size(); format {
	case Int8, Int16:
		x.shift(amd64.RightSigned, dst, dst, excess)
	case Uint8:
		x.shift(amd64.Right, dst, dst, excess)
	}
}

func (x *x86) StoreFirst(dst Mem, src Vec, format Format) {
	if format == Word {
		x.asm.Vector(amd64.VMOVSSStore, xmm, amd64.Vec(src), 0, dst.x86())
		return
	}
	x.asm.Vector(x86Extracts[format.Size()], xmm, amd64.Vec(src), 0, dst.x86(), 0)
}
