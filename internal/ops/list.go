package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that make and change lists, each of which gives a new list. A shape is that of an item:
// a vector with -1 for a free size, or the scalar -1 for any shape. With the attribute grows, an
// index past the end makes the list longer, up to its limit.
const (
	ListNew      ir.Opcode = "list_new"       // (shape, length, limit) {dtype}: no item is set; a limit of -1 is none.
	ListFromRows ir.Opcode = "list_from_rows" // (x, shape)
	ListSplit    ir.Opcode = "list_split"     // (list, x, lengths) {grows}: item i is the next lengths[i] rows.
	ListSet      ir.Opcode = "list_set"       // (list, index, item) {grows}
	ListScatter  ir.Opcode = "list_scatter"   // (list, indices, x) {grows}: item indices[i] is x[i].
	ListResize   ir.Opcode = "list_resize"    // (list, length)
	ListAdd      ir.Opcode = "list_add"       // (list, list): the sums of their items, of which an unset or missing one is zeros.
)

func listDefs() []Def {
	return []Def{
		{Code: ListNew, Args: 3, ShapeArgs: []int{0, 1}, Infer: inferListNew, Eval: evalListNew, NoGrad: fromDiscrete},
		{Code: ListFromRows, Args: 2, Infer: inferListFromRows, Eval: evalListFromRows, Grad: listFromRowsGrad},
		changingList(ListSplit, 3, wantListSplit, splitIntoList).withGrad(listSplitGrad),
		changingList(ListSet, 3, wantListSet, func(c *Call, l *list) error {
			return l.set(c, IntAt(c.In(1), 0), c.In(2), 0, c.In(2).Shape())
		}).withGrad(listSetGrad),
		changingList(ListScatter, 3, wantListScatter, func(c *Call, l *list) error {
			return l.setRows(c, IntsOf(c.In(1)), c.In(2))
		}).withGrad(listScatterGrad),
		changingList(ListResize, 2,
			func(op *ir.Op) error { return wantInt("the length", op.Args[1]) },
			func(c *Call, l *list) error { return l.resize(IntAt(c.In(1), 0)) }).withGrad(listResizeGrad),
		{Code: ListAdd, Args: 2, Infer: inferListAdd, Eval: evalListAdd, Grad: passGrad},
	}
}

// ItemType returns the type that the shape argument of a list op describes.
func ItemType(dtype tensor.DType, shape *ir.Value) (ir.Type, error) {
	sizes, known, err := listOf("the shape of an item", shape)
	if !known || shape.Type.Rank() == 0 {
		return ir.Unranked(dtype), cmp.Or(err, want(!known || !sizes[0].IsConstant() || sizes[0].Is(-1), "the only shape that is a scalar is -1"))
	}
	belowFree := func(d ir.Dim) bool { return exceeds(ir.Size(-1), d) }
	return ir.Shaped(dtype, asSizes(sizes)...), want(!slices.ContainsFunc(sizes, belowFree), "%v is not a shape", sizes)
}

// wantList checks that op takes a list and then tensors.
func wantList(op *ir.Op) error {
	if t := op.Args[0].Type; t.Kind != ir.List {
		return fault.Invalid("it needs a list, not %v", t)
	}
	return wantTensors(&ir.Op{Args: op.Args[1:]})
}

// wantItem checks that a list can hold tensors of type item.
func wantItem(list, item ir.Type) error {
	if _, ok := list.Merge(item.WithKind(ir.List)); !ok {
		return fault.Invalid("a %v cannot hold %v", list, item)
	}
	return nil
}

// RowOf returns the type of x[i].
func RowOf(x ir.Type) ir.Type {
	if x.Rank() < 1 {
		return withRank(x, -1)
	}
	return x.WithDims(x.Dims[1:]...)
}

// RowsOf returns the type of count tensors of type row, stacked.
func RowsOf(row ir.Type, count ir.Dim) ir.Type {
	if row.Unranked {
		return row
	}
	return row.WithDims(slices.Concat([]ir.Dim{count}, row.Dims)...)
}

func inferListNew(op *ir.Op) ([]ir.Type, error) {
	item, err := ItemType(op.Attrs.DType("dtype"), op.Args[0])
	return []ir.Type{item.WithKind(ir.List)}, cmp.Or(
		wantTensors(op), err, want(item.DType != 0, "it needs a dtype as its attribute"),
		wantInt("the length", op.Args[1]), wantInt("the limit", op.Args[2]),
	)
}

func evalListNew(c *Call) error {
	l := list{item: c.Op.Result().Type.WithKind(ir.Tensor), limit: IntAt(c.In(2), 0)}
	err := l.resize(IntAt(c.In(1), 0))
	c.Results[0] = l
	return err
}

func inferListFromRows(op *ir.Op) ([]ir.Type, error) {
	x := op.Args[0]
	item, err := ItemType(x.Type.DType, op.Args[1])
	t := item.WithKind(ir.List)
	return []ir.Type{t}, cmp.Or(wantTensors(op), err, wantMinRank("the rows", x, 1), wantItem(t, RowOf(x.Type)))
}

func evalListFromRows(c *Call) error {
	l := list{item: c.Op.Result().Type.WithKind(ir.Tensor), limit: -1}
	if err := cmp.Or(l.resize(c.In(0).Shape()[0]), c.reserve(8*float64(c.In(0).Shape()[0]))); err != nil {
		return err
	}
	err := l.setRows(c, intmath.Series(0, l.length), c.In(0))
	c.Results[0] = l
	return err
}

func (l *list) setRows(c *Call, indices []int, x *tensor.Tensor) error {
	shape := x.Shape()[1:]
	for row, index := range indices {
		if err := l.set(c, index, x, row*intmath.Product(shape), shape); err != nil {
			return err
		}
	}
	return nil
}

// changingList defines an op whose result is its first argument after change.
func changingList(code ir.Opcode, args int, check func(*ir.Op) error, change func(*Call, *list) error) Def {
	return Def{
		Code: code, Args: args,
		Infer: func(op *ir.Op) ([]ir.Type, error) { return []ir.Type{op.Args[0].Type}, cmp.Or(wantList(op), check(op)) },
		Eval: func(c *Call) error {
			l := c.Args[0].(list)
			err := change(c, &l)
			c.Results[0] = l
			return err
		},
	}
}

func wantListSet(op *ir.Op) error {
	return cmp.Or(wantInt("the index", op.Args[1]), wantItem(op.Args[0].Type, op.Args[2].Type))
}

func wantListScatter(op *ir.Op) error {
	indices, x := op.Args[1], op.Args[2]
	return cmp.Or(
		wantClass("the indices", indices, integerClass), wantMinRank("the rows", x, 1),
		wantShape("the indices", indices, x.Type.Dim(0)), wantItem(op.Args[0].Type, RowOf(x.Type)),
	)
}

func wantListSplit(op *ir.Op) error {
	x, lengths := op.Args[1], op.Args[2]
	return cmp.Or(
		wantClass("the lengths", lengths, integerClass), wantRank("the lengths", lengths, 1),
		wantMinRank("the rows", x, 1), wantItem(op.Args[0].Type, RowsOf(RowOf(x.Type), ir.Unknown)),
	)
}

func splitIntoList(c *Call, l *list) error {
	x, lengths := c.In(1), IntsOf(c.In(2))
	rows, row := x.Shape()[0], x.Shape()[1:]
	mismatch := func() error { return fault.Invalid("%d rows cannot be split into parts of %v", rows, lengths) }
	start := 0
	for index, length := range lengths {
		if length < 0 || length > rows-start {
			return mismatch()
		}
		if err := l.set(c, index, x, start*intmath.Product(row), append([]int{length}, row...)); err != nil {
			return err
		}
		start += length
	}
	if start != rows {
		return mismatch()
	}
	return nil
}

func inferListAdd(op *ir.Op) ([]ir.Type, error) {
	a, b := op.Args[0].Type, op.Args[1].Type
	t, ok := a.Join(b)
	return []ir.Type{t}, want(ok && t.Kind == ir.List, "it needs two lists of one dtype, not %v and %v", a, b)
}

func evalListAdd(c *Call) error {
	sum, other := c.Args[0].(list), c.Args[1].(list)
	sum.item, _ = sum.item.Join(other.item)
	sum.length = max(sum.length, other.length)
	for index := range other.length {
		x, y := sum.root.at(index), other.root.at(index)
		if x != nil && y != nil {
			results, err := Evaluate(c.Runtime, &ir.Op{Code: Add, Args: []*ir.Value{{}, {}}, Results: []*ir.Value{{}}}, []Datum{x, y})
			if err != nil {
				return err
			}
			y = results[0].(*tensor.Tensor)
		}
		sum.replace(index, cmp.Or(y, x))
		if err := c.tick(1); err != nil {
			return err
		}
	}
	c.Results[0] = sum
	return nil
}
