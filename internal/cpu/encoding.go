package cpu

import (
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// laneFormats has the dtypes that a formula can work on.
var laneFormats = map[tensor.DType]simd.Format{
	tensor.Float32: simd.Word, tensor.Int32: simd.Word, tensor.Int16: simd.Int16,
	tensor.Int8: simd.Int8, tensor.Uint8: simd.Uint8, tensor.Bool: simd.Uint8,
}

func fitsLane(v *ir.Value) bool {
	_, ok := laneFormats[v.Type.DType]
	return ok
}

// An encoding is how memory holds a value's elements. Each kernel wants quantized integers in its
// own way, and the kernel before it can write them so at almost no cost.
type encoding struct {
	format  simd.Format
	offset  int  // It is added to each integer.
	asFloat bool // Sums of small integers are exact in float32, whose arithmetic is the quickest.
}

func plainEncoding(v *ir.Value) encoding { return encoding{format: laneFormats[v.Type.DType]} }

// centeredFloats is v less its zero point, so that padding is zeros.
func centeredFloats(v *ir.Value) encoding {
	if v.Type.DType == tensor.Float32 {
		return encoding{}
	}
	return encoding{offset: -zeroPointOf(v), asFloat: true}
}

func zeroPointOf(v *ir.Value) int {
	if v.Type.Quant == nil {
		return 0
	}
	return v.Type.Quant.ZeroPoints[0]
}

func (e encoding) decode(b *formula.Builder, x formula.Ref, dtype tensor.DType) formula.Ref {
	switch {
	case dtype == tensor.Bool:
		return b.Apply(simd.LessInt, b.Int(0), x)
	case dtype == tensor.Float32:
		return x
	case e.asFloat:
		x = b.Apply(simd.ToInt, x)
	}
	return b.Offset(x, -e.offset)
}

func (e encoding) encode(b *formula.Builder, x formula.Ref, dtype tensor.DType) formula.Ref {
	switch {
	case dtype == tensor.Bool:
		return b.Apply(simd.And, x, b.Int(1))
	case dtype == tensor.Float32:
		return x
	case e.asFloat:
		return b.Apply(simd.ToFloat, b.Offset(x, e.offset))
	}
	return b.Offset(x, e.offset)
}

type encodedView struct {
	view
	encoding
}

// encodingOf returns how v is held now.
func (l *lowering) encodingOf(v *ir.Value) encoding {
	if e, ok := l.encoded[v]; ok {
		return e.encoding
	}
	return plainEncoding(v)
}

// bestEncoding returns how v had best be written.
func (l *lowering) bestEncoding(v *ir.Value) encoding {
	for _, user := range l.users[v] {
		if g := l.groups[user]; g != nil && g.anchor == user && user.Args[0] == v {
			return l.inputEncoding(user)
		}
	}
	return plainEncoding(v)
}

// inputEncoding returns how an anchor's kernel reads its first argument.
func (l *lowering) inputEncoding(anchor *ir.Op) encoding {
	x := anchor.Args[0]
	switch product := l.productOf(anchor); {
	case anchor.Code == ops.QuantizedAvgPool:
		return encoding{asFloat: true}
	case product == simd.DotPairs:
		return encoding{format: simd.Int16, offset: -zeroPointOf(x)}
	case product == simd.DotQuads && x.Type.DType == tensor.Int8:
		return encoding{format: simd.Uint8, offset: 128}
	case product == simd.DotSignedQuads && x.Type.DType == tensor.Uint8:
		return encoding{format: simd.Int8, offset: -128}
	case product != simd.MulAdd:
		return plainEncoding(x)
	}
	return centeredFloats(x)
}

// input returns an anchor's first argument as its kernel reads it.
func (l *lowering) input(anchor *ir.Op) view {
	return l.viewAs(anchor.Args[0], l.inputEncoding(anchor))
}

// viewAs returns v in an encoding, and converts it only if it must.
func (l *lowering) viewAs(v *ir.Value, want encoding) view {
	from, isEncoded := l.encoded[v]
	switch {
	case isEncoded && from.encoding == want:
		return from.view
	case want == plainEncoding(v):
		return l.view(v)
	case want.asFloat && v.Constant != nil:
		return l.constantFloats(v.Constant, want.offset)
	case !isEncoded:
		from = encodedView{l.view(v), plainEncoding(v)}
	}
	out, ok := l.converted[conversion{v, want}]
	if !ok {
		out = l.allocate(want.format.Size(), v.Type.Shape()...)
		l.convert(encodedView{out, want}, from, v.Type.DType)
		l.converted[conversion{v, want}] = out
	}
	return out
}

type conversion struct {
	value *ir.Value
	to    encoding
}

func (l *lowering) convert(to, from encodedView, dtype tensor.DType) {
	var b formula.Builder
	f := b.Finish(to.encode(&b, from.decode(&b, b.Operand(0, from.format), dtype), dtype), formula.PerElement, to.format)
	views := mergeAxes(to.rank(), to.view, from.view)
	if !views[1].hasDenseRows() {
		views = mergeAxes(to.rank(), to.view, l.clone(from.view))
	}
	l.addRows("convert", newOutput(f, views...))
}

func (l *lowering) constantFloats(c *ir.Constant, offset int) view {
	shape := c.Type.Shape()
	floats := l.derivedBuffer(c, c, offset, intmath.Product(shape)*floatSize, func(derived []byte, from *tensor.Tensor) {
		for i := range from.Len() {
			elementsOf[float32](derived)[i] = float32(ops.IntAt(from, i) + offset)
		}
	})
	return denseView(floats, floatSize, slices.Clip(shape))
}

func elementsOf[T any](bytes []byte) []T {
	var element T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(bytes))), len(bytes)/int(unsafe.Sizeof(element)))
}
