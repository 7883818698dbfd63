package graph

import (
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/ir"
)

// Lone returns a node that is part of no graph, as other formats embed them. Of the encoded
// NodeDef, which may be empty, only the attributes count.
func Lone(name, op string, encoded []byte) *Node {
	return &Node{Name: name, Op: op, encoded: encoded, Graph: &Graph{Library: &Library{file: folder.File{Name: "the model"}}}}
}

// Defaults returns the attributes that n's op has a default for.
func (n *Node) Defaults() ir.Attrs {
	attrs := ir.Attrs{}
	for _, definition := range n.Signature().GetAttr() {
		if definition.DefaultValue != nil {
			attrs[definition.Name], _ = convertAttr(definition.DefaultValue, definition) // A default fits its definition.
		}
	}
	return attrs
}
