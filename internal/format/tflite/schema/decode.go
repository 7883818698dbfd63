package schema

import (
	"fmt"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
)

// The slots of each table's fields.
const (
	modelVersion, modelOpCodes, modelSubgraphs, modelDescription, modelBuffers, modelMetadata, modelSignatures = 0, 1, 2, 3, 4, 6, 7

	opCodeByte, opCodeCustom, opCodeVersion, opCodeWide = 0, 1, 2, 3

	bufferData, bufferOffset, bufferSize = 0, 1, 2

	subgraphTensors, subgraphInputs, subgraphOutputs, subgraphOperators, subgraphName = 0, 1, 2, 3, 4

	tensorShape, tensorType, tensorBuffer, tensorName, tensorQuant, tensorIsVariable     = 0, 1, 2, 3, 4, 5
	tensorSparsity, tensorSignature, tensorHasRank, tensorSubtypes, tensorExternalBuffer = 6, 7, 8, 9, 10

	subtypeShape, subtypeType, subtypeHasRank = 0, 1, 2

	quantMin, quantMax, quantScales, quantZeroPoints, quantDetails, quantAxis = 0, 1, 2, 3, 4, 6

	blocksScales, blocksZeroPoints, blocksSize = 0, 1, 2

	sparsityOrder, sparsityBlockAxes, sparsityLevels = 0, 1, 2

	levelFormat, levelSize, levelSegments, levelIndices = 0, 1, 2, 4

	operatorOpCode, operatorInputs, operatorOutputs, operatorOptions, operatorCustomOptions = 0, 1, 2, 3, 5
	operatorIntermediates, operatorCustomOffset, operatorCustomSize, operatorOptions2       = 8, 9, 10, 11

	signatureInputs, signatureOutputs, signatureKey, signatureSubgraph = 0, 1, 2, 4

	entryName, entryIndex = 0, 1 // Of metadata, and of a signature's ports.
)

// blockwiseDetails is the tag of Blocks among the kinds of quantization.
const blockwiseDetails = 2

// The tags of the kinds of vector that hold a sparse level's indices.
const int32Indices, uint16Indices, uint8Indices = 1, 2, 3

// Is reports whether data says that it is a .tflite file.
func Is(data []byte) bool { return len(data) >= 8 && string(data[4:8]) == Identifier }

// A decoder holds the lists that other tables index into.
type decoder struct {
	*reader
	buffers  [][]byte
	opCodes  []OpCode
	external map[int]*External
}

// Decode reads a file. An error means that it is damaged.
func Decode(data []byte) (*Model, error) {
	d := &decoder{reader: newReader(data)}
	root := d.tableAt(0)
	d.buffers = tables(root, modelBuffers, func(t table) []byte { return payload(t, bufferData, bufferOffset, bufferSize) })
	d.opCodes = tables(root, modelOpCodes, decodeOpCode)
	d.external = d.externals(root)
	m := &Model{
		Version:     root.int32(modelVersion),
		Description: root.text(modelDescription),
		Subgraphs:   tables(root, modelSubgraphs, d.subgraph),
		Metadata: tables(root, modelMetadata, func(t table) Metadata {
			return Metadata{t.text(entryName), entry(d, "buffer", d.buffers, t.int32(entryIndex))}
		}),
	}
	m.Signatures = tables(root, modelSignatures, func(t table) Signature { return d.signature(t, m.Subgraphs) })
	if len(m.Subgraphs) == 0 {
		d.fail("it has no subgraph")
	}
	return m, d.err
}

// entry returns list[i], which must exist.
func entry[T any](d *decoder, kind string, list []T, i int) (none T) {
	if i < 0 || i >= len(list) {
		d.fail("it refers to %s %d, but has %d", kind, i, len(list))
		return none
	}
	return list[i]
}

// payload returns bytes that lie either in a vector or after the flatbuffer.
func payload(t table, inline, offset, size int) []byte {
	if at := t.int64(offset); at != 0 && at != 1 { // One is what the writer reserves the field with.
		return t.span(at, t.int64(size))
	}
	return t.bytes(inline)
}

func decodeOpCode(t table) OpCode {
	code := max(t.int8(opCodeByte), t.int32(opCodeWide))
	if code < 0 {
		t.fail("it has the op code %d", code)
	}
	return OpCode{code, t.text(opCodeCustom), int(t.integer(opCodeVersion, 4, 1))}
}

func (d *decoder) subgraph(t table) Subgraph {
	g := Subgraph{Name: t.text(subgraphName), Tensors: tables(t, subgraphTensors, d.tensor)}
	indices := func(t table, slot int, optional bool) []int {
		list := integers[int32](t, slot)
		for _, i := range list {
			if i != Absent || !optional {
				entry(d, "tensor", g.Tensors, i)
			}
		}
		return list
	}
	g.Inputs, g.Outputs = indices(t, subgraphInputs, false), indices(t, subgraphOutputs, false)
	g.Operators = tables(t, subgraphOperators, func(t table) Operator {
		op := Operator{
			OpCode: entry(d, "op code", d.opCodes, t.int32(operatorOpCode)),
			Inputs: indices(t, operatorInputs, true), Outputs: indices(t, operatorOutputs, false),
			Intermediates: indices(t, operatorIntermediates, false),
			CustomOptions: payload(t, operatorCustomOptions, operatorCustomOffset, operatorCustomSize),
		}
		for union, slot := range []int{operatorOptions, operatorOptions2} {
			if tag := int(uint8(t.int8(slot))); 0 < tag && tag < len(OptionTables[union]) {
				layout := OptionTables[union][tag]
				op.OptionTable, op.Options = layout.Name, decodeOptions(t.table(slot+1), layout)
			}
		}
		return op
	})
	for _, tensor := range g.Tensors {
		if blocks := tensor.Blocks; blocks != nil {
			entry(d, "tensor", g.Tensors, blocks.Scales)
			entry(d, "tensor", g.Tensors, max(blocks.ZeroPoints, 0))
		}
	}
	return g
}

func (d *decoder) tensor(t table) Tensor {
	x := Tensor{
		Name: t.text(tensorName), Element: elementType(t.int8(tensorType)),
		Shape: integers[int32](t, tensorShape), Signature: integers[int32](t, tensorSignature),
		HasRank: t.bool(tensorHasRank), IsVariable: t.bool(tensorIsVariable),
	}
	if buffer := t.int32(tensorBuffer); buffer != 0 {
		x.Data = entry(d, "buffer", d.buffers, buffer)
	}
	if id := t.int32(tensorExternalBuffer); id != 0 {
		if x.External = d.external[id]; x.External == nil {
			d.fail("tensor %q refers to external buffer %d, which it lacks", x.Name, uint32(id))
		}
	}
	if t.field(tensorSparsity) != 0 {
		x.Sparsity = decodeSparsity(t.table(tensorSparsity))
	}
	x.Elements = tables(t, tensorSubtypes, func(t table) Subtype {
		return Subtype{integers[int32](t, subtypeShape), elementType(t.int8(subtypeType)), t.bool(subtypeHasRank)}
	})
	quant := t.table(tensorQuant)
	x.Min, x.Max = quant.floats(quantMin), quant.floats(quantMax)
	switch details := quant.table(quantDetails + 1); {
	case x.Element.DType == 0 && x.Element.Kind == ir.Tensor:
		x.Unreadable = "holds " + x.Element.Name
	case x.External != nil && x.External.IsPacked:
		x.Unreadable = "has its data packed for an accelerator"
	case quant.int8(quantDetails) == blockwiseDetails:
		x.Blocks = &Blocks{details.int32(blocksScales), max(details.int32(blocksZeroPoints), Absent), details.int32(blocksSize)}
	case quant.int8(quantDetails) != 0:
		x.Unreadable = "has a kind of quantization that Skerry does not know"
	case x.Element.DType.IsInteger():
		x.Quant = decodeQuantization(quant, x)
	}
	return x
}

func elementType(code int) ElementType {
	if code < 0 || code >= len(ElementTypes) {
		return ElementType{Name: fmt.Sprintf("elements of type %d", code)}
	}
	return ElementTypes[code]
}

func decodeQuantization(t table, x Tensor) *ir.Quantization {
	q := &ir.Quantization{Scales: t.floats(quantScales), ZeroPoints: integers[int64](t, quantZeroPoints)}
	if len(q.Scales) == 0 {
		return nil
	}
	if len(q.ZeroPoints) == 1 {
		q.ZeroPoints = slices.Repeat(q.ZeroPoints, len(q.Scales))
	}
	if len(q.Scales) > 1 && len(x.Shape) > 1 { // Old files give a bias the axis of its filter.
		q.Axis = t.int32(quantAxis)
	}
	switch {
	case len(q.ZeroPoints) != len(q.Scales):
		t.fail("tensor %q has %d scales and %d zero points", x.Name, len(q.Scales), len(q.ZeroPoints))
	case len(q.Scales) > 1 && (q.Axis < 0 || q.Axis >= len(x.Shape) || x.Shape[q.Axis] != len(q.Scales)):
		t.fail("tensor %q has %d scales along axis %d of the shape %v", x.Name, len(q.Scales), q.Axis, x.Shape)
	case slices.ContainsFunc(q.ZeroPoints, func(z int) bool { return z != int(int32(z)) }),
		slices.ContainsFunc(q.Scales, func(s float32) bool { return !(s >= 0 && s <= math.MaxFloat32) }):
		t.fail("tensor %q has a scale or a zero point that is out of range", x.Name)
	}
	return q
}

func decodeSparsity(t table) *Sparsity {
	indices := func(t table, slot int) []int {
		switch values := t.table(slot + 1); t.int8(slot) {
		case int32Indices:
			return integers[int32](values, 0)
		case uint16Indices:
			return integers[uint16](values, 0)
		default:
			return integers[uint8](values, 0)
		}
	}
	return &Sparsity{
		Order: integers[int32](t, sparsityOrder), BlockAxes: integers[int32](t, sparsityBlockAxes),
		Levels: tables(t, sparsityLevels, func(t table) Level {
			return Level{t.bool(levelFormat), t.int32(levelSize), indices(t, levelSegments), indices(t, levelIndices)}
		}),
	}
}

func (d *decoder) signature(t table, subgraphs []Subgraph) Signature {
	s := Signature{Key: t.text(signatureKey), Subgraph: t.int32(signatureSubgraph)}
	tensors := entry(d, "subgraph", subgraphs, s.Subgraph).Tensors
	port := func(t table) NamedTensor {
		entry(d, "tensor", tensors, t.int32(entryIndex))
		return NamedTensor{t.text(entryName), t.int32(entryIndex)}
	}
	s.Inputs, s.Outputs = tables(t, signatureInputs, port), tables(t, signatureOutputs, port)
	return s
}
