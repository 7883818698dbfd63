package translate

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// noLimit lets a list grow to any length.
const noLimit = -1

var growing = ir.Attrs{"grows": true}

func listOps() Table {
	return Table{
		"EmptyTensorList":      one(func(n *Node) *ir.Value { return newList(n, n.In(0), n.Int(0), n.In(1)) }),
		"TensorListReserve":    one(func(n *Node) *ir.Value { return newList(n, n.In(0), n.In(1), n.Int(noLimit)) }),
		"TensorListFromTensor": direct(ops.ListFromRows),
		"TensorListScatter":    one(scatterIntoNewList),
		"TensorListScatterV2":  one(scatterIntoNewList),
		"TensorListSplit": one(func(n *Node) *ir.Value {
			return n.Op(ops.ListSplit, growing, newList(n, n.In(1), n.Int(0), n.Int(noLimit)), n.In(0), n.In(2))
		}),

		"TensorListSetItem": one(func(n *Node) *ir.Value {
			return setItem(n, ir.Attrs{"grows": n.Attrs.Bool("resize_if_index_out_of_bounds")}, n.In(0), n.In(1), n.In(2))
		}),
		"TensorListPushBack":                one(func(n *Node) *ir.Value { return setItem(n, growing, n.In(0), listLength(n, n.In(0)), n.In(1)) }),
		"TensorListPopBack":                 popBack,
		"TensorListResize":                  direct(ops.ListResize),
		"TensorListScatterIntoExistingList": one(func(n *Node) *ir.Value { return n.Op(ops.ListScatter, growing, n.In(0), n.In(2), n.In(1)) }),

		"TensorListLength":       direct(ops.ListLength),
		"TensorListElementShape": one(func(n *Node) *ir.Value { return n.Cast(n.Op(ops.ListItemShape, nil, n.In(0)), n.Outputs[0].DType) }),
		"TensorListGetItem":      one(func(n *Node) *ir.Value { return readList(n, ops.ListGet, nil, n.In(0), n.In(2), n.In(1))[0] }),
		"TensorListGather":       one(func(n *Node) *ir.Value { return readList(n, ops.ListGather, nil, n.In(0), n.In(2), n.In(1))[0] }),
		"TensorListStack":        stackList,
		"TensorListConcatV2":     func(n *Node) []*ir.Value { return readList(n, ops.ListConcat, nil, n.Inputs...) },
		"TensorListConcat": func(n *Node) []*ir.Value {
			return readList(n, ops.ListConcat, nil, n.In(0), itemShape(n, n.ShapeAttr("element_shape", 0)), n.Ints())
		},
	}
}

// itemDType returns the dtype of the items that the node speaks of. The only variants that a list
// can hold are ragged tensors, which are encoded as strings.
func itemDType(n *Node) tensor.DType {
	return cmp.Or(n.Attrs.DType("element_dtype"), n.Attrs.DType("dtype"), tensor.String)
}

// itemShape spells t's shape as list ops take it.
func itemShape(n *Node, t ir.Type) *ir.Value {
	if t.Unranked {
		return n.Int(-1)
	}
	return n.Ints(t.Sizes(-1)...)
}

func newList(n *Node, shape, length, limit *ir.Value) *ir.Value {
	return n.Op(ops.ListNew, ir.Attrs{"dtype": itemDType(n)}, shape, length, limit)
}

func listLength(n *Node, list *ir.Value) *ir.Value { return n.Op(ops.ListLength, nil, list) }

func setItem(n *Node, attrs ir.Attrs, list, index, item *ir.Value) *ir.Value {
	if item.Type.Kind != ir.Tensor {
		return n.Refuse("a tensor list can hold only tensors, and not a %v", item.Type)
	}
	return n.Op(ops.ListSet, attrs, list, index, item)
}

// readList adds an op that reads the list among args, which must hold the dtype that the node says.
func readList(n *Node, code ir.Opcode, attrs ir.Attrs, args ...*ir.Value) []*ir.Value {
	if t := args[0].Type; t.Kind == ir.List && t.DType != itemDType(n) {
		n.Invalid("a %v is read as a list of %v", t, itemDType(n))
	}
	if code == ops.ListConcat {
		return n.OpN(2, code, attrs, args...)
	}
	return n.OpN(1, code, attrs, args...)
}

func scatterIntoNewList(n *Node) *ir.Value {
	length := n.Int(0)
	if stated := n.Input("num_elements"); stated != nil { // It may be -1.
		length = n.Select(n.Equal(stated, n.ScalarLike(stated, -1)), n.ScalarLike(stated, 0), stated)
	}
	return n.Op(ops.ListScatter, growing, newList(n, n.In(2), length, n.Int(noLimit)), n.In(1), n.In(0))
}

func popBack(n *Node) []*ir.Value {
	last := n.Sub(listLength(n, n.In(0)), n.Scalar(tensor.Int32, 1))
	item := readList(n, ops.ListGet, nil, n.In(0), n.In(1), last)[0]
	return []*ir.Value{n.Op(ops.ListResize, nil, n.In(0), last), item}
}

func stackList(n *Node) []*ir.Value {
	var attrs ir.Attrs
	if length := n.Attrs.Int("num_elements"); length != -1 {
		attrs = ir.Attrs{"length": length}
	}
	return readList(n, ops.ListStack, attrs, n.Inputs...)
}

func constantList(n *Node, stored *graph.List) *ir.Value {
	list := n.Op(ops.ListNew, ir.Attrs{"dtype": stored.Element.DType}, itemShape(n, stored.Element), n.Int(len(stored.Items)), n.Int(noLimit))
	for index, item := range stored.Items {
		if item != nil {
			list = n.Op(ops.ListSet, nil, list, n.Int(index), n.Constant(item))
		}
	}
	return list
}
