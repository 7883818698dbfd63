// Package schema knows the layout of .tflite files: their tables, ops, options and element types.
// Decode checks every offset, index and size, so that its callers need not. Encode is its inverse.
package schema

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A file has this identifier at offset 4, and this version in its root table.
const (
	Identifier = "TFL3"
	Version    = 3
)

// Absent takes the place of a tensor's index for an optional input that is left out.
const Absent = -1

// A Model is a decoded file. Its byte slices point into the file.
type Model struct {
	Version     int
	Description string
	Subgraphs   []Subgraph
	Signatures  []Signature
	Metadata    []Metadata
}

// WrittenBySkerry is the description of a file that Skerry made from another format.
const WrittenBySkerry = "Skerry"

// StatesRanks reports whether the file is new enough for HasRank to mean anything.
func (m *Model) StatesRanks() bool {
	return m.Description == WrittenBySkerry || slices.ContainsFunc(m.Subgraphs, func(g Subgraph) bool {
		return slices.ContainsFunc(g.Tensors, func(t Tensor) bool { return t.HasRank })
	})
}

// A Subgraph lists its operators in the order that they run. They name its tensors by index.
type Subgraph struct {
	Name            string
	Tensors         []Tensor
	Inputs, Outputs []int
	Operators       []Operator
}

// A Tensor is a constant, a variable, or a value that flows between operators.
type Tensor struct {
	Name       string
	Element    ElementType
	Shape      []int // For a value that flows, only what the converter last saw.
	Signature  []int // If there is one, the shape with -1 for each free size.
	HasRank    bool  // It tells a scalar from a tensor of any rank. Older files never set it.
	IsVariable bool
	Data       []byte
	External   *External // Where the data lies, if that is yet to be loaded from another file.
	Quant      *ir.Quantization
	Blocks     *Blocks
	Min, Max   []float32 // The range that a converter saw. No kernel reads it.
	Sparsity   *Sparsity
	Elements   []Subtype // What a list holds.
	Unreadable string    // Why Skerry cannot use it, if so.
}

// A Subtype describes the tensors within a list.
type Subtype struct {
	Shape   []int
	Element ElementType
	HasRank bool
}

// Blocks is a quantization with a scale for each run of Size elements along the last axis.
type Blocks struct {
	Scales, ZeroPoints int // Tensors; the second may be Absent.
	Size               int
}

// Sparsity describes a tensor as a tree with a level for each axis, and one for each axis of a block.
type Sparsity struct {
	Order     []int // The axis of each level. Those of the block follow the tensor's own.
	BlockAxes []int // Which of the tensor's axes each axis of the block subdivides.
	Levels    []Level
}

// A Level is dense, or else keeps Indices[Segments[i]:Segments[i+1]] below entry i of the level above.
type Level struct {
	Compressed        bool
	Size              int // Of a dense level.
	Segments, Indices []int
}

// An Operator is one use of an op.
type Operator struct {
	OpCode
	Inputs, Outputs, Intermediates []int
	OptionTable                    string   // Which of OptionTables the options are.
	Options                        ir.Attrs // Under the schema's names; empty if the file has none.
	CustomOptions                  []byte
}

// An OpCode identifies an op.
type OpCode struct {
	Code    int // An index into Builtins, unless the op is newer than that table.
	Custom  string
	Version int
}

// A Signature gives names to a subgraph and to its inputs and outputs.
type Signature struct {
	Key             string
	Subgraph        int
	Inputs, Outputs []NamedTensor
}

// A NamedTensor is a port of a signature.
type NamedTensor struct {
	Key    string
	Tensor int
}

// Metadata is a named buffer that running the model does not need.
type Metadata struct {
	Name string
	Data []byte
}

// An ElementType is what a tensor holds.
type ElementType struct {
	Name  string
	DType tensor.DType // What Skerry holds it as; zero for a handle, a list, and what Skerry lacks.
	Kind  ir.Kind
	Bits  int // Of an element that is narrower than a byte, where the first is in the low bits.
}

// ElementTypes lists the element types by their codes.
var ElementTypes = []ElementType{
	0:  {Name: "FLOAT32", DType: tensor.Float32},
	1:  {Name: "FLOAT16", DType: tensor.Float16},
	2:  {Name: "INT32", DType: tensor.Int32},
	3:  {Name: "UINT8", DType: tensor.Uint8},
	4:  {Name: "INT64", DType: tensor.Int64},
	5:  {Name: "STRING", DType: tensor.String},
	6:  {Name: "BOOL", DType: tensor.Bool},
	7:  {Name: "INT16", DType: tensor.Int16},
	8:  {Name: "COMPLEX64", DType: tensor.Complex64},
	9:  {Name: "INT8", DType: tensor.Int8},
	10: {Name: "FLOAT64", DType: tensor.Float64},
	11: {Name: "COMPLEX128", DType: tensor.Complex128},
	12: {Name: "UINT64", DType: tensor.Uint64},
	13: {Name: "RESOURCE", Kind: ir.Resource},
	14: {Name: "VARIANT", Kind: ir.List},
	15: {Name: "UINT32", DType: tensor.Uint32},
	16: {Name: "UINT16", DType: tensor.Uint16},
	17: {Name: "INT4", DType: tensor.Int8, Bits: 4},
	18: {Name: "BFLOAT16", DType: tensor.BFloat16},
	19: {Name: "INT2", DType: tensor.Int8, Bits: 2},
	20: {Name: "UINT4", DType: tensor.Uint8, Bits: 4},
	21: {Name: "FLOAT8_E4M3FN"},
	22: {Name: "FLOAT8_E5M2"},
}

// ElementCode returns the code of the element type that stores a dtype, or -1.
func ElementCode(dtype tensor.DType) int {
	return slices.IndexFunc(ElementTypes, func(e ElementType) bool { return e.DType == dtype && dtype != 0 })
}

// The values of the option padding.
const (
	PaddingSame = iota
	PaddingValid
)

// The values of the option fused_activation_function.
const (
	NoActivation = iota
	Relu
	ReluN1To1
	Relu6
	Tanh
	SignBit
)
