package ops

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A Budget counts memory against a limit.
type Budget interface {
	Reserve(bytes int64) error
	Release(bytes int64)
}

// smallScratch is the scratch memory that an evaluation may take without asking, so that small ops stay quick.
const smallScratch = 64 << 10

// evaluate runs def's evaluation with its scratch memory reserved.
func (c *Call) evaluate(def *Def, scratch float64) error {
	defer c.releaseScratch()
	if err := c.reserve(scratch); err != nil {
		return err
	}
	return def.Eval(c)
}

// reserve counts bytes that the evaluation is about to take from Go's heap, until it ends. They are
// a float, so that no estimate overflows.
func (c *Call) reserve(bytes float64) error {
	if c.unreserved += bytes; c.unreserved < smallScratch {
		return nil
	}
	size := int64(min(c.unreserved, 1<<62))
	c.unreserved = 0
	budget := c.Budget()
	if budget == nil {
		return nil
	}
	err := budget.Reserve(size)
	if err == nil {
		c.reserved += size
	}
	return err
}

func (c *Call) releaseScratch() {
	if c.reserved > 0 {
		c.Budget().Release(c.reserved)
	}
	c.reserved, c.unreserved = 0, 0
}

// TextBytes returns the total length of t's strings, which is 0 for any other dtype.
func TextBytes(t *tensor.Tensor) (size int64) {
	if t.DType() == tensor.String {
		for _, s := range valuesOf[string](t) {
			size += int64(len(s))
		}
	}
	return size
}

// reserveText reserves so many bytes for each byte of an argument's strings.
func (c *Call) reserveText(arg int, factor float64) error {
	return c.reserve(factor * float64(TextBytes(c.In(arg))))
}

// ScratchOf estimates, from its types, the bytes that evaluating op takes besides its results. What
// grows with the contents of its arguments, such as text, the evaluation reserves itself.
func ScratchOf(op *ir.Op) float64 {
	if rule := scratchRules[op.Code]; rule != nil {
		return rule(op)
	}
	if defs[op.Code].Elementwise || slices.Contains(streaming, op.Code) || slices.Contains(Marks, op.Code) {
		return 0
	}
	return usualScratch(op)
}

// streaming lists the ops that go through their tensors a few elements at a time, or only pass them on.
var streaming = []ir.Opcode{
	Reshape, ExpandDims, Squeeze, EnsureShape, ShapeOf, Bitcast, Transpose, Broadcast, Tile, Reverse, Roll, Concat, Split, Slice,
	StridedSlice, Pad, Gather, GatherND, PutRow, Diagonals, SetDiagonals, Require, Annotate, Custom, Fail, Random, RandomWords,
	Quantize, Dequantize, Requantize, Relabel, Tabulated, QuantizedAdd, QuantizedSub, QuantizedMul, RoundToInt8,
	ReadVariable, AssignVariable, ListGet, ListSet, ListStack, TableFind, HashBucket, StringLength, DecodeRaw,
}

// usualScratch suits an evaluation that transposes and widens its arguments, and sums its results in a wide type.
func usualScratch(op *ir.Op) float64 { return 2 * (wideBytes(op.Args...) + wideBytes(op.Results...)) }

var scratchRules = map[ir.Opcode]func(*ir.Op) float64{
	ReduceSum: wideResults, ReduceProd: wideResults, ReduceMean: wideResults, ReduceMax: wideResults, ReduceMin: wideResults, Range: wideResults,
	Softmax: wideRow, LogSoftmax: wideRow,
	Scatter: func(op *ir.Op) float64 { return wideBytes(op.Args[2]) },

	Unique: usualTimes(8), SetOperation: usualTimes(12), SegmentJoin: usualTimes(4), RaggedGather: usualTimes(2),

	FFT: perLength(640), RFFT: perLength(1280), IRFFT: perLength(640), // A length that is no power of two is padded to one.
	Resize: perLength(160), QuantizedResize: perLength(32), CropAndResize: perLength(64),
	Conv: perTap, QuantizedConv: perTap, MaxPool: perTap, AvgPool: perTap, QuantizedAvgPool: perTap, MaxPoolIndex: perTap,
	MaxUnpool: perTap, Patches: perTap, Dilate: perTap,

	Spectrogram: func(op *ir.Op) float64 { return usualScratch(op) + 128*float64(op.Attrs.Int("window")) },
	CTCDecode: func(op *ir.Op) float64 { // Each frame adds a beam of paths.
		return usualScratch(op) + 128*float64(op.Attrs.Int("width"))*countIn(op.Args[0].Type.Dim(0), op.Args[0].Type.Dim(1))
	},
}

func wideResults(op *ir.Op) float64 { return wideBytes(op.Results...) }
func wideRow(op *ir.Op) float64 {
	return min(8*countIn(op.Args[0].Type.Dim(-1)), wideBytes(op.Args[0]))
}

func usualTimes(factor float64) func(*ir.Op) float64 {
	return func(op *ir.Op) float64 { return factor * usualScratch(op) }
}

// perLength adds tables of so many bytes for each position along each axis of the result.
func perLength(bytes float64) func(*ir.Op) float64 {
	return func(op *ir.Op) float64 {
		length := 0.0
		for _, d := range op.Result().Type.Dims {
			length += countIn(d)
		}
		return usualScratch(op) + bytes*min(length, countIn(op.Result().Type.Dims...))
	}
}

func perTap(op *ir.Op) float64 { return usualScratch(op) + tapBytes(op) }

// tapBytes returns the size of the lists of the pixels under a window.
func tapBytes(op *ir.Op) float64 {
	return 96 * min(countIn(windowSize(op)...), countIn(op.Args[0].Type.Dims...))
}

// wideBytes returns the size of the static tensors among values in their widest types.
func wideBytes(values ...*ir.Value) (bytes float64) {
	for _, v := range values {
		size := 8.0
		if v.Type.DType.IsComplex() || v.Type.DType == tensor.String {
			size = 16
		}
		if v.Type.IsStatic() {
			bytes += size * countIn(v.Type.Dims...)
		}
	}
	return bytes
}

// countIn multiplies sizes, of which an unknown one counts as 1.
func countIn(dims ...ir.Dim) float64 {
	count := 1.0
	for _, d := range dims {
		if size, known := d.Int(); known {
			count *= float64(size)
		}
	}
	return count
}
