package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that read lists. An item that was never set reads as zeros, whose shape the argument
// shape helps to settle.
const (
	ListLength    ir.Opcode = "list_length"     // (list), as an int32.
	ListItemShape ir.Opcode = "list_item_shape" // (list): the shape that it was made with, in int64.
	ListGet       ir.Opcode = "list_get"        // (list, shape, index)
	ListGather    ir.Opcode = "list_gather"     // (list, shape, indices)
	ListStack     ir.Opcode = "list_stack"      // (list, shape) {length}: all the items; length may be absent.
	// ListConcat (list, shape, lengths) joins the items along their first axis, and gives their
	// lengths too. The argument has those of unset items, if the shape does not.
	ListConcat ir.Opcode = "list_concat"
)

func listReadDefs() []Def {
	return []Def{
		{Code: ListLength, Args: 1, NoGrad: discrete, Infer: checked(typed(ir.Static(tensor.Int32)), wantList), Eval: func(c *Call) error {
			setInts(c.Out(0), []int{c.Args[0].(list).length})
			return nil
		}},
		{Code: ListItemShape, Args: 1, Infer: checked(inferListItemShape, wantList), Eval: evalListItemShape, Shares: true, NoGrad: discrete},
		readingList(ListGet, 3, inferListGet, evalListGet).withGrad(listGetGrad),
		readingList(ListGather, 3, inferListGather, func(c *Call, l list, item ir.Type) error {
			return stackItems(c, l, item, IntsOf(c.In(2)))
		}).withGrad(listGatherGrad),
		readingList(ListStack, 2, inferListStack, evalListStack).withGrad(listStackGrad),
		readingList(ListConcat, 3, inferListConcat, evalListConcat).withGrad(listConcatGrad),
	}
}

func inferListItemShape(op *ir.Op) ([]ir.Type, error) {
	if rank := op.Args[0].Type.Rank(); rank >= 0 {
		return one(ir.Static(tensor.Int64, rank))
	}
	return one(ir.Unranked(tensor.Int64))
}

func evalListItemShape(c *Call) error {
	item := c.Args[0].(list).item
	if c.Results[0] = tensor.Scalar[int64](-1); !item.Unranked {
		c.Results[0] = intTensor(ir.Static(tensor.Int64, item.Rank()), item.Sizes(-1))
	}
	return nil
}

// readingList defines an op on (list, shape, ...) by what it does with the type of an item.
func readingList(code ir.Opcode, args int, infer func(*ir.Op, ir.Type) ([]ir.Type, error), eval func(*Call, list, ir.Type) error) Def {
	return Def{
		Code: code, Args: args, ShapeArgs: []int{1}, Shares: true,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			held := op.Args[0].Type.WithKind(ir.Tensor)
			stated, err := ItemType(held.DType, op.Args[1])
			item, ok := held.Merge(stated)
			if err := cmp.Or(wantList(op), err, want(ok, "the items of a %v are not %v", op.Args[0].Type, stated)); err != nil {
				return nil, err
			}
			return infer(op, item)
		},
		Eval: func(c *Call) error {
			l := c.Args[0].(list)
			stated, _ := ItemType(l.item.DType, c.Op.Args[1])
			return eval(c, l, stated)
		},
	}
}

func inferListGet(op *ir.Op, item ir.Type) ([]ir.Type, error) {
	return []ir.Type{item}, wantInt("the index", op.Args[2])
}

func evalListGet(c *Call, l list, stated ir.Type) error {
	index := IntAt(c.In(2), 0)
	if err := l.checkIndex(index); err != nil {
		return err
	}
	if item := l.root.at(index); item != nil {
		c.Results[0] = item
		return want(stated.Admits(item), "the item is not %v", stated)
	}
	shape, err := l.uniformShape(stated)
	if err == nil {
		c.Results[0], err = c.Allocate(l.item.DType, shape...)
	}
	return err
}

func inferListGather(op *ir.Op, item ir.Type) ([]ir.Type, error) {
	return []ir.Type{RowsOf(item, op.Args[2].Type.Count())}, wantClass("the indices", op.Args[2], integerClass)
}

// StatedLength returns the length that a ListStack requires of its list, which may be Unknown.
func StatedLength(op *ir.Op) ir.Dim {
	if length, stated := op.Attrs["length"].(int); stated {
		return ir.Size(length)
	}
	return ir.Unknown
}

func inferListStack(op *ir.Op, item ir.Type) ([]ir.Type, error) {
	return []ir.Type{RowsOf(item, StatedLength(op))}, wantSizes("the length", StatedLength(op))
}

func evalListStack(c *Call, l list, stated ir.Type) error {
	if length, known := StatedLength(c.Op).Int(); known && length != l.length {
		return fault.Invalid("the list must have %d items, but has %d", length, l.length)
	}
	if err := c.reserve(8 * float64(l.length)); err != nil {
		return err
	}
	return stackItems(c, l, stated, intmath.Series(0, l.length))
}

func stackItems(c *Call, l list, t ir.Type, indices []int) error {
	for _, index := range indices {
		if err := l.checkIndex(index); err != nil {
			return err
		}
		if item := l.root.at(index); item != nil {
			if !t.Admits(item) {
				return fault.Invalid("the items must all be %v to be stacked, but item %d is %v", t, index, ir.TypeOf(item))
			}
			t = ir.TypeOf(item)
		}
	}
	shape, err := l.uniformShape(t)
	if err != nil {
		return err
	}
	out, err := c.Allocate(l.item.DType, append([]int{len(indices)}, shape...)...)
	if err != nil {
		return err
	}
	for row, index := range indices {
		if item := l.root.at(index); item != nil {
			copyRun(out, row*item.Len(), item, 0, item.Len())
		}
	}
	c.Results[0] = out
	return nil
}

func inferListConcat(op *ir.Op, item ir.Type) ([]ir.Type, error) {
	return []ir.Type{RowsOf(RowOf(item), ir.Unknown), ir.OfRank(tensor.Int64, 1)},
		cmp.Or(want(item.Rank() != 0, "scalars cannot be concatenated"), wantClass("the lengths", op.Args[2], integerClass))
}

func evalListConcat(c *Call, l list, stated ir.Type) error {
	if err := c.reserve(40 * float64(l.length)); err != nil {
		return err
	}
	row, lengths, err := concatenatedParts(l, stated, IntsOf(c.In(2)))
	if err != nil {
		return err
	}
	total := ir.Size(0)
	for _, length := range lengths {
		total = total.Add(ir.Size(length))
	}
	t := RowsOf(row, total)
	if !t.IsStatic() {
		return fault.Invalid("the items of the list do not tell the shape of their concatenation, which is %v", t)
	}
	out, err := c.Allocate(t.DType, t.Shape()...)
	if err != nil {
		return err
	}
	at := 0
	for index, length := range lengths {
		if item := l.root.at(index); item != nil {
			copyRun(out, at, item, 0, item.Len())
		}
		at += length * intmath.Product(row.Shape())
	}
	c.Results[0], c.Results[1] = out, intTensor(ir.Static(tensor.Int64, l.length), lengths)
	return nil
}

// concatenatedParts returns the type of a row of any item, and how many rows each has.
func concatenatedParts(l list, stated ir.Type, fallback []int) (row ir.Type, lengths []int, err error) {
	row, ok := RowOf(l.item).Merge(RowOf(stated))
	for index := range l.length {
		length, known := l.item.Dim(0).Int()
		if item := l.root.at(index); item != nil {
			if row, ok = row.Merge(RowOf(ir.TypeOf(item))); !ok || len(item.Shape()) == 0 {
				return row, nil, fault.Invalid("item %d is %v, which cannot be concatenated with the others", index, ir.TypeOf(item))
			}
			length = item.Shape()[0]
		} else if !known {
			if index >= len(fallback) || fallback[index] < 0 {
				return row, nil, fault.Invalid("item %d is not set, and nothing tells its length", index)
			}
			length = fallback[index]
		}
		lengths = append(lengths, length)
	}
	return row, lengths, want(ok, "the items of a list of %v are not %v", l.item, stated)
}
