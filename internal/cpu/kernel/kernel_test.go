package kernel

import (
	"testing"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

func TestKernelsPastTheMostCodeRunInGo(t *testing.T) {
	l := NewLibrary(simd.Available()[0])
	defer l.Close()
	if l.NewEmitter == nil {
		t.Skip("no code is generated here")
	}
	l.codeBytes = mostCode - 1
	for op, want := range map[simd.Op]float32{simd.Add: 6, simd.Mul: 9} {
		var b formula.Builder
		x, got, hasRoom := float32(3), float32(0), l.Warnings() == nil
		k := l.Kernel(Rows{}, b.Finish(b.Apply(op, b.Operand(0, simd.Word), b.Operand(1, simd.Word)), formula.PerElement, simd.Word), 1)
		in := Matrix{At: unsafe.Pointer(&x)}
		k.Run(&Frame{Out: Matrix{At: unsafe.Pointer(&got)}, Operands: [formula.MaxOperands]Matrix{in, in}, Rows: 1, Columns: 1})
		if got != want || (k.code != nil) != hasRoom || l.Warnings() == nil {
			t.Errorf("got %v, not %v, with the code %v and the warnings %q", got, want, k.code, l.Warnings())
		}
	}
}
