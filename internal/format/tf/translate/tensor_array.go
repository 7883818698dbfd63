package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// tensorArrayOps are TensorFlow 1's lists. Each op takes a handle, and a "flow" that orders it after
// the writes before it. Here the flow is the list itself, and the handle is not looked at.
func tensorArrayOps() Table {
	return Table{
		"TensorArrayV3":      newTensorArray,
		"TensorArrayCloseV3": forward,
		"TensorArraySizeV3":  one(func(n *Node) *ir.Value { return listLength(n, flow(n)) }),

		"TensorArrayWriteV3":   one(func(n *Node) *ir.Value { return setItem(n, growing, flow(n), n.In(1), n.In(2)) }),
		"TensorArrayScatterV3": one(func(n *Node) *ir.Value { return n.Op(ops.ListScatter, growing, flow(n), n.In(1), n.In(2)) }),
		"TensorArraySplitV3":   one(func(n *Node) *ir.Value { return n.Op(ops.ListSplit, growing, flow(n), n.In(1), n.In(2)) }),

		"TensorArrayReadV3": func(n *Node) []*ir.Value { return readList(n, ops.ListGet, nil, flow(n), n.Int(-1), n.In(1)) },
		"TensorArrayGatherV3": func(n *Node) []*ir.Value {
			return readList(n, ops.ListGather, nil, flow(n), itemShape(n, n.ShapeAttr("element_shape", 0)), n.In(1))
		},
		"TensorArrayConcatV3": func(n *Node) []*ir.Value {
			item := ops.RowsOf(n.ShapeAttr("element_shape_except0", 0), ir.Unknown)
			return readList(n, ops.ListConcat, nil, flow(n), itemShape(n, item), n.Ints())
		},
	}
}

func newTensorArray(n *Node) []*ir.Value {
	limit := n.In(0)
	if n.Attrs.Bool("dynamic_size") {
		limit = n.Int(noLimit)
	}
	list := newList(n, itemShape(n, n.ShapeAttr("element_shape", 0)), n.In(0), limit)
	return []*ir.Value{list, list}
}

func flow(n *Node) *ir.Value {
	list := n.Input("flow_in")
	if list.Type.Kind != ir.List {
		return n.Refuse("its flow does not come from the ops that made and wrote the TensorArray")
	}
	return list
}
