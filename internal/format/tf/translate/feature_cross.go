package translate

import (
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// crossSeparator joins the values of a cross, unless the op takes another.
const crossSeparator = "_X_"

// crossOps combine the rows of tensors in several layouts: feature crosses and set operations.
func crossOps() Table {
	return Table{
		"RaggedCross":                raggedCross,
		"SparseCross":                func(n *Node) []*ir.Value { return sparseCross(n, crossByAttrs(n, n.Outputs[1].DType)) },
		"SparseCrossHashed":          saltedCross,
		"SparseCrossV2":              func(n *Node) []*ir.Value { return sparseCross(n, crossing{"join", n.Input("sep")}) },
		"DenseToDenseSetOperation":   setOperation(ops.DenseLayout, ops.DenseLayout),
		"DenseToSparseSetOperation":  setOperation(ops.DenseLayout, ops.SparseLayout),
		"SparseToSparseSetOperation": setOperation(ops.SparseLayout, ops.SparseLayout),
		"SetSize":                    one(setSize),
	}
}

// operands are the arguments of an op that takes tensors in several layouts, each with its values first.
type operands struct {
	layouts []string
	parts   []*ir.Value
}

// take adds the tensor whose parts are entry i of the named inputs.
func (o *operands) take(n *Node, layout string, i int, inputs ...string) {
	o.layouts = append(o.layouts, layout)
	for _, name := range inputs {
		if list := n.InputList(name); i < len(list) {
			o.parts = append(o.parts, list[i])
		} else {
			n.Invalid("it has too few inputs as %s", name)
		}
	}
}

// A crossing says how the values of a cross are combined.
type crossing struct {
	combine  string
	settings *ir.Value
}

func crossByAttrs(n *Node, result tensor.DType) crossing {
	if result == tensor.String {
		return crossing{"join", n.Tensor(tensor.Scalar(crossSeparator))}
	}
	return crossing{"hash", n.Tensor(tensor.Of([]int64{n.Attrs.Int64("num_buckets"), n.Attrs.Int64("hash_key")}))}
}

func (c crossing) of(n *Node, columns operands) (values, splits *ir.Value) {
	attrs := ir.Attrs{"combine": c.combine, "layouts": columns.layouts}
	results := n.OpN(2, ops.FeatureCross, attrs, append([]*ir.Value{c.settings}, columns.parts...)...)
	return results[0], results[1]
}

func sparseCross(n *Node, c crossing) []*ir.Value {
	var columns operands
	for i := range n.InputList("indices") {
		columns.take(n, ops.SparseLayout, i, "values", "indices", "shapes")
	}
	for i := range n.InputList("dense_inputs") {
		columns.take(n, ops.DenseLayout, i, "dense_inputs")
	}
	values, splits := c.of(n, columns)
	return n.OpN(3, ops.RaggedToSparse, nil, splits, values)
}

func saltedCross(n *Node) []*ir.Value {
	return sparseCross(n, crossing{"salt", n.Vector(n.Input("num_buckets"), n.Input("strong_hash"), n.Input("salt"))})
}

func raggedCross(n *Node) []*ir.Value {
	var columns operands
	taken := map[rune]int{}
	for _, letter := range n.Attrs.Text("input_order") {
		switch i := taken[letter]; letter {
		case 'R':
			columns.take(n, ops.RaggedLayout, i, "ragged_values", "ragged_row_splits")
		case 'S':
			columns.take(n, ops.SparseLayout, i, "sparse_values", "sparse_indices", "sparse_shape")
		case 'D':
			columns.take(n, ops.DenseLayout, i, "dense_inputs")
		default:
			n.Invalid("the input order has %q, which is none of R, S and D", letter)
		}
		taken[letter]++
	}
	if len(columns.parts) != len(n.Inputs) {
		n.Invalid("the input order %q does not name each input", n.Attrs.Text("input_order"))
	}
	values, splits := crossByAttrs(n, n.Outputs[0].DType).of(n, columns)
	return []*ir.Value{values, n.Cast(splits, n.Outputs[1].DType)}
}

// takeSet adds the set whose inputs begin with a name.
func (o *operands) takeSet(n *Node, layout, name string) {
	if layout == ops.DenseLayout {
		o.take(n, layout, 0, name)
	} else {
		o.take(n, layout, 0, name+"_values", name+"_indices", name+"_shape")
	}
}

func (o *operands) combineSets(n *Node, operation string) []*ir.Value {
	attrs := ir.Attrs{"layouts": o.layouts, "set_operation": operation, "validate_indices": n.Attrs.Bool("validate_indices")}
	return n.OpN(3, ops.SetOperation, attrs, o.parts...)
}

func setOperation(first, second string) Func {
	return func(n *Node) []*ir.Value {
		var sets operands
		sets.takeSet(n, first, "set1")
		sets.takeSet(n, second, "set2")
		return sets.combineSets(n, strings.ToLower(n.Attrs.Text("set_operation")))
	}
}

// A set's union with itself has each of its members once.
func setSize(n *Node) *ir.Value {
	var sets operands
	sets.takeSet(n, ops.SparseLayout, "set")
	sets.takeSet(n, ops.SparseLayout, "set")
	members, outer := sets.combineSets(n, "union")[0], n.Head(n.In(2), n.Ints(-1))
	return summedAt(n, outer, leadingColumns(n, members, n.ShapeOf(outer)), n.Scalar(tensor.Int32, 1))
}
