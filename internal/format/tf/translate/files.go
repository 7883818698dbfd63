package translate

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// fileOps read files at import, and so become constants.
func fileOps() Table {
	return Table{
		"ReadFile":  one(func(n *Node) *ir.Value { return n.Tensor(tensor.Scalar(n.Asset(n.In(0)))) }),
		"RestoreV2": restore,
	}
}

func restore(n *Node) []*ir.Value {
	names, slices := constantStrings(n.In(1)), constantStrings(n.In(2))
	if len(names) != len(n.Outputs) || len(slices) != len(n.Outputs) {
		n.Refuse("it needs a constant name and slice for each tensor")
		return nil
	}
	values := make([]*ir.Value, len(names))
	for i, name := range names {
		switch constant, err := n.Files.Restore(n.In(0), name, slices[i]); {
		case err != nil:
			values[i] = n.Fail(err)
		case constant.Type.DType != n.Outputs[i].DType:
			values[i] = n.Invalid("the checkpoint has %v as %q, not %v", constant.Type, name, n.Outputs[i].DType)
		default:
			values[i] = n.Constant(constant)
		}
	}
	return values
}

func constantStrings(v *ir.Value) []string {
	if v.Constant == nil {
		return nil
	}
	strings, _ := tensor.Values[string](v.Constant.Tensor())
	return strings
}

// Stored returns what the model's files hold for a constant, a variable or a read of one, or nil.
func Stored(v *ir.Value) *ir.Constant {
	if read := v.From(ops.ReadVariable); read != nil {
		v = read.Args[0]
	}
	if variable := v.From(ops.Variable); variable != nil {
		return variable.Attrs.Constant("initial")
	}
	return v.Constant
}

// FileName returns the string that a value always is. TensorFlow 2 keeps an asset's name in a variable.
func FileName(v *ir.Value) (string, error) {
	if constant := Stored(v); constant != nil && constant.Type.Count().Is(1) {
		if names, err := tensor.Values[string](constant.Tensor()); err == nil {
			return names[0], nil
		}
	}
	return "", fault.Unsupported("it opens a file whose name is not fixed, and Skerry reads only a model's own assets; feed the contents instead")
}
