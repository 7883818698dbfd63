// Package translate turns TensorFlow's ops into Skerry's. A file holds one family, as a table from
// TensorFlow's name for an op to a few lines that build its results.
//
// Calls, branches, loops and placeholders are not here: they shape the graph, and package importer
// deals with them itself.
package translate

import (
	"maps"
	"slices"
	"sync"

	"github.com/skerry-ml/skerry/internal/ir"
)

// A Func translates one node, and returns a value for each of its outputs. It may return anything
// once the node's builder has failed.
type Func func(n *Node) []*ir.Value

// A Table holds translations by the name of the TensorFlow op.
type Table map[string]Func

var all = sync.OnceValue(func() Table {
	table := Table{}
	for _, family := range families() {
		maps.Copy(table, family)
	}
	return table
})

// Lookup returns the translation of a TensorFlow op, or nil.
func Lookup(op string) Func { return all()[op] }

// Choose is Lookup for a model that has custom ops, or that will be differentiated.
func Choose(op string, custom Table, forGradients bool) Func {
	switch {
	case custom[op] != nil:
		return custom[op]
	case forGradients && marked()[op] != nil:
		return marked()[op]
	}
	return Lookup(op)
}

// Ops returns the name of every op that has a translation, sorted.
func Ops() []string { return slices.Sorted(maps.Keys(all())) }

// one adapts the translation of an op with one output.
func one(translate func(n *Node) *ir.Value) Func {
	return func(n *Node) []*ir.Value { return []*ir.Value{translate(n)} }
}

// direct translates to a single op that takes the same inputs and the named attributes.
func direct(code ir.Opcode, attrs ...string) Func {
	return func(n *Node) []*ir.Value { return n.OpN(len(n.Outputs), code, n.Keep(attrs...), n.Inputs...) }
}
