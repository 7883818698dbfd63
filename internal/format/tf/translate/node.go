package translate

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A Node is a TensorFlow node under translation, with the builder that its ops go to. It has been
// checked against its op's signature: every input and attribute is there, defaults included.
//
// A reference variable arrives as its resource handle where the op takes a reference, as Assign
// does, and as its current value everywhere else. An op that returns a reference returns the handle.
type Node struct {
	*ops.Builder
	Kind string // TensorFlow's name for the op.

	// Attrs has the attributes under TensorFlow's names. A shape or a list of shapes is a []ir.Type
	// with no dtype, a list of types is an unranked []ir.Type, a list of bools is a []int, and a
	// function is its name. Quantized dtypes are the integers that store them.
	Attrs ir.Attrs

	Inputs  []*ir.Value
	Args    []Arg     // The inputs again, as the signature groups them.
	Outputs []ir.Type // Unranked, as the signature gives them. A variant is a list.

	// ResourceName is the model-wide name of the variable, table or random sequence that the node makes.
	ResourceName string
	// Restored is the value that the checkpoint holds for the variable that the node makes, or nil.
	Restored *ir.Constant
	// Files reaches into the model's folder.
	Files Files
}

// An Arg is one named argument of an op: one input, or a list of them.
type Arg struct {
	Name   string
	Values []*ir.Value
}

// Files reads what lies in a model's folder, and nothing outside it.
type Files interface {
	// Read returns the contents of the file that a string scalar names.
	Read(name *ir.Value) ([]byte, error)
	// Restore returns a tensor, or a slice of one, from the checkpoint that a string scalar names.
	Restore(prefix *ir.Value, name, slice string) (*ir.Constant, error)
}

// In returns an input by position.
func (n *Node) In(i int) *ir.Value { return n.Inputs[i] }

// InputList returns the inputs that make up the named argument, or nil if the op has no such argument.
func (n *Node) InputList(name string) []*ir.Value {
	for _, arg := range n.Args {
		if arg.Name == name {
			return arg.Values
		}
	}
	return nil
}

// Input returns the named argument, or nil if this version of the op does not have it.
func (n *Node) Input(name string) *ir.Value {
	if values := n.InputList(name); len(values) > 0 {
		return values[0]
	}
	return nil
}

// Keep returns those of the named attributes that the node has, for an op that calls them the same.
func (n *Node) Keep(names ...string) ir.Attrs {
	if len(names) == 0 {
		return nil
	}
	kept := make(ir.Attrs, len(names))
	for _, name := range names {
		if value, ok := n.Attrs[name]; ok {
			kept[name] = value
		}
	}
	return kept
}

// ShapeAttr returns the tensor type that a shape attribute gives to a dtype. It is unranked if the
// node has no such attribute.
func (n *Node) ShapeAttr(name string, dtype tensor.DType) ir.Type {
	if shapes := n.Attrs.Types(name); len(shapes) == 1 {
		return shapes[0].WithDType(dtype)
	}
	return ir.Unranked(dtype)
}

// Asset returns the contents of the file in the model's folder that name refers to.
func (n *Node) Asset(name *ir.Value) []byte {
	contents, err := n.Files.Read(name)
	if err != nil {
		n.Fail(err)
	}
	return contents
}

// Refuse gives the reason why a valid node cannot be translated. The importer goes on, and reports
// all refusals together.
func (n *Node) Refuse(format string, args ...any) *ir.Value {
	return n.Fail(fault.Unsupported(format, args...))
}

// Invalid reports a node that TensorFlow would reject too.
func (n *Node) Invalid(format string, args ...any) *ir.Value {
	return n.Fail(fault.Invalid(format, args...))
}
