package builtin

import (
	"fmt"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

func controlOps() Table {
	return Table{
		"ASSIGN_VARIABLE":     always(assignVariable),
		"CALL_ONCE":           always(func(*Node) []*ir.Value { return nil }), // The model's initializer does it.
		"HASHTABLE":           always(hashTable),
		"HASHTABLE_FIND":      always(one(findInTable)),
		"HASHTABLE_IMPORT":    always(fillTable),
		"HASHTABLE_SIZE":      always(one(func(n *Node) *ir.Value { return n.Flatten(n.tf("LookupTableSizeV2", nil, n.All()...)) })),
		"IF":                  always(branch),
		"READ_VARIABLE":       always(one(func(n *Node) *ir.Value { return n.ReadVariable(n.In(0), n.Out().DType) })),
		"STABLEHLO_CASE":      always(chooseCase),
		"STABLEHLO_COMPOSITE": always(func(n *Node) []*ir.Value { return n.call("decomposition_subgraph_index", n.All()) }),
		"VAR_HANDLE":          always(one(func(n *Node) *ir.Value { return n.Variable(resourceName(n.Options, n.Source), n.ReadAs(), nil) })),
		"WHILE":               always(loop),
	}
}

// call inlines the subgraph that an option names.
func (n *Node) call(option string, args []*ir.Value) []*ir.Value {
	return n.Inline(n.Builder, n.Options.Int(option), args)
}

// branchRegion returns a region that runs a subgraph on the inputs after the first.
func branchRegion(n *Node, subgraph int) *ir.Region {
	return n.nested(nil, func(n *Node, _ []*ir.Value) []*ir.Value {
		return n.relabelled(n.Inline(n.Builder, subgraph, n.All()[min(1, len(n.Inputs)):]), n.Outputs)
	})
}

// relabelled gives tensors the quantization of types, on which all the paths of a branch or a loop must agree.
func (n *Node) relabelled(values []*ir.Value, types []ir.Type) []*ir.Value {
	for i := range min(len(values), len(types)) {
		values[i] = n.Relabel(values[i], types[i].Quant)
	}
	return values
}

func branch(n *Node) []*ir.Value {
	return n.If(n.In(0), branchRegion(n, n.Options.Int("then_subgraph_index")), branchRegion(n, n.Options.Int("else_subgraph_index")))
}

func chooseCase(n *Node) []*ir.Value {
	var branches []*ir.Region
	for _, subgraph := range n.Options.Ints("branch_subgraph_indices") {
		branches = append(branches, branchRegion(n, subgraph))
	}
	return n.Case(n.In(0), branches...)
}

func loop(n *Node) []*ir.Value {
	initial := n.All()
	// A trip may change any size, whatever the file states. Inference finds those that stay.
	types, stated := ir.Types(initial), n.InputTypes(n.Options.Int("body_subgraph_index"))
	for i, t := range types {
		switch {
		case t.Kind == ir.Resource:
		case t.Kind == ir.Tensor && !t.Unranked && i < len(stated) && stated[i].Rank() == t.Rank():
			types[i].Dims = ir.OfRank(t.DType, t.Rank()).Dims
		default:
			types[i].Dims, types[i].Unranked = nil, true
		}
	}
	condition := n.nested(types, func(n *Node, values []*ir.Value) []*ir.Value { return n.call("cond_subgraph_index", values) })
	body := n.nested(types, func(n *Node, values []*ir.Value) []*ir.Value {
		return n.relabelled(n.call("body_subgraph_index", values), types)
	})
	return n.While(initial, condition, body)
}

func assignVariable(n *Node) []*ir.Value {
	n.AssignVariable(n.In(0), n.Relabel(n.In(1), nil))
	return nil
}

func hashTable(n *Node) []*ir.Value {
	return n.TensorFlow("HashTableV2", ir.Attrs{
		"shared_name": fmt.Sprint("table:", n.Options.Int("table_id")),
		"key_dtype":   n.Options.DType("key_dtype"), "value_dtype": n.Options.DType("value_dtype"),
	})
}

// fillTable keeps the first value of a key that comes twice, which TensorFlow would refuse.
func fillTable(n *Node) []*ir.Value {
	return n.OpN(0, ops.TableImport, ir.Attrs{"keep_first": true}, n.All()...)
}

func findInTable(n *Node) *ir.Value {
	return n.tf("LookupTableFindV2", nil, n.In(0), n.In(1), n.scalar(2))
}
