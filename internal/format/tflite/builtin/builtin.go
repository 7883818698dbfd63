// Package builtin turns LiteRT's ops into Skerry's. A file holds one family, as a table from the
// op's name to its translation. Where TensorFlow has the same op, its translation does the work.
package builtin

import (
	"maps"
	"slices"
	"sync"

	"github.com/skerry-ml/skerry/internal/ir"
)

// A Func translates one operator, and returns a value for each of its outputs. It may return
// anything once the node's builder has failed.
type Func func(n *Node) []*ir.Value

// A Translation has a Func for operators with no quantized input, and perhaps one for the others.
type Translation struct{ Plain, Quantized Func }

// A Table holds translations by the name of the builtin or the custom op.
type Table map[string]Translation

var all = sync.OnceValue(func() Table {
	table := Table{}
	for _, family := range families() {
		maps.Copy(table, family)
	}
	return table
})

// Lookup returns the translation of an op, if it has one.
func Lookup(op string) (Translation, bool) {
	translation, ok := all()[op]
	return translation, ok
}

// Apply translates n.
func (t Translation) Apply(n *Node) []*ir.Value {
	switch {
	case !slices.ContainsFunc(n.Inputs, isQuantized):
		return t.Plain(n)
	case t.Quantized == nil:
		n.Refuse("LiteRT does not run it on quantized tensors either")
		return nil
	}
	return t.Quantized(n)
}

// plain is the translation of an op that takes nothing quantized.
func plain(f Func) Translation { return Translation{Plain: f} }

// always is the translation of an op that treats quantized tensors as their stored integers, or
// that tells them apart itself.
func always(f Func) Translation { return Translation{f, f} }

// either is the translation of an op with one output, in its two forms.
func either(plain, quantized func(n *Node) *ir.Value) Translation {
	return Translation{one(plain), one(quantized)}
}

// one adapts the translation of an op with one output.
func one(translate func(n *Node) *ir.Value) Func {
	return func(n *Node) []*ir.Value { return []*ir.Value{translate(n)} }
}

// direct translates to a single op that takes the same inputs.
func direct(code ir.Opcode) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value { return n.Op(code, nil, n.All()...) }
}
