package graph

import (
	"maps"

	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
)

// An Operator is one use of an op.
type Operator struct {
	Kind          string    // A name from schema.Builtins, as in "CONV_2D".
	Custom        string    // The op's name, if Kind is schema.Custom.
	Inputs        []*Tensor // Nil stands for an optional input that is left out.
	Outputs       []*Tensor
	Intermediates []*Tensor
	// Options has the fields that schema.OptionTables lists for the kind: each a bool, an int, a
	// float64, a string, a tensor.DType, an []int or a []float64.
	Options       ir.Attrs
	CustomOptions []byte
	Version       int // What a file stated. Write raises it to the lowest that serves.
}

// NewOperator returns a builtin. The options that are not given take their defaults.
func NewOperator(kind string, options ir.Attrs, inputs []*Tensor, outputs ...*Tensor) *Operator {
	complete := schema.DefaultOptions(kind)
	if complete == nil {
		complete = options
	}
	maps.Copy(complete, options)
	return &Operator{Kind: kind, Options: complete, Inputs: inputs, Outputs: outputs}
}

// Name returns the name of a builtin or of a custom op.
func (op *Operator) Name() string {
	if op.Kind == schema.Custom {
		return op.Custom
	}
	return op.Kind
}

// Input returns an input, or nil if it is left out.
func (op *Operator) Input(i int) *Tensor {
	if i < len(op.Inputs) {
		return op.Inputs[i]
	}
	return nil
}

// Callees returns the indices of the subgraphs that op runs, in the order of their options' names.
func (op *Operator) Callees() []int { return schema.Callees(op.Options) }
