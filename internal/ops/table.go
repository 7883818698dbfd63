package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/packed"
	"github.com/skerry-ml/skerry/internal/table"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that make and read lookup tables. A table's contents are a *table.Table of packed rows.
const (
	// Table is () {name, types, mutable}: a handle. The types are those of one key and one value. A
	// table that is not mutable is filled once. For one that has buckets, see table_buckets.go.
	Table ir.Opcode = "table"
	// TableFind is (handle, keys, default). The default is one value, or one for each key.
	TableFind ir.Opcode = "table_find"
	// TableSize is (handle): the number of keys, as an int64.
	TableSize ir.Opcode = "table_size"
	// TableExport is (handle) {types}: all the keys and their values, which must have those two dtypes.
	TableExport ir.Opcode = "table_export"
)

func tableDefs() []Def {
	return []Def{
		{Code: Table, Infer: inferTable, Eval: evalTable},
		onTable(Def{Code: TableFind, Args: 3, Effect: Reads, Infer: inferTableFind, Eval: evalTableFind}),
		onTable(Def{Code: TableSize, Args: 1, Effect: Reads, Infer: typed(ir.Static(tensor.Int64)), Eval: evalTableSize}),
		onTable(Def{Code: TableExport, Args: 1, Effect: Reads, Infer: inferTableExport, Eval: evalTableExport}),
	}
}

// Table adds the handle of a table whose keys and values have these static types.
func (b *Builder) Table(name string, key, value ir.Type, mutable bool) *ir.Value {
	return b.Op(Table, ir.Attrs{"name": name, "types": []ir.Type{key, value}, "mutable": mutable})
}

// onTable makes an op refuse all but a table and then tensors, so that its own rules need not.
func onTable(def Def) Def {
	def.Infer = checked(def.Infer, func(op *ir.Op) error {
		if op.Args[0].Type.Kind != ir.Resource {
			return fault.Invalid("it needs a table's handle, not %v", op.Args[0].Type)
		}
		return wantTensors(&ir.Op{Args: op.Args[1:]})
	})
	eval := def.Eval
	def.Eval = func(c *Call) error {
		if handle, ok := c.Args[0].(*Handle); !ok || handle.Table == nil {
			return fault.Invalid("it needs a table's handle, not a variable's")
		}
		return eval(c)
	}
	return def
}

// The handle has the type of one value, so that lookups have known shapes wherever it is passed. That
// cannot say how many axes a key takes, so it is unranked if keys are not scalars.
func inferTable(op *ir.Op) ([]ir.Type, error) {
	types := op.Attrs.Types("types")
	if op.Attrs.Text("name") == "" || len(types) != 2 {
		return nil, fault.Invalid("it needs a name and two types as attributes")
	}
	for _, t := range types {
		if !t.IsStatic() || t.DType == 0 || !t.Count().IsConstant() {
			return nil, fault.Invalid("a table's keys and values must have known sizes, not %v", t)
		}
	}
	handle := types[1].WithKind(ir.Resource)
	if types[0].Rank() > 0 {
		handle = withRank(handle, -1)
	}
	return []ir.Type{handle}, cmp.Or(want(!types[0].Count().Is(0), "a key cannot be empty"), wantBuckets(op.Attrs))
}

func evalTable(c *Call) error {
	c.Results[0] = &Handle{Name: c.Op.Attrs.Text("name"), Table: c.Op.Attrs}
	return nil
}

// A tableState is a table as one evaluation finds it.
type tableState struct {
	*Handle
	key, value ir.Type
	contents   *table.Table
	isFilled   bool
	reserved   []string // The packed keys that mark empty and deleted buckets, if it has those.
}

// storedTable is what the state holds. Handles that share a name may disagree about its types.
type storedTable struct {
	contents   *table.Table
	key, value ir.Type
}

// ByteSize returns the memory that the entries take.
func (s *storedTable) ByteSize() int64 { return s.contents.ByteSize() }

func tableOf(c *Call) (tableState, error) {
	handle := c.Args[0].(*Handle)
	types := handle.Table.Types("types")
	t := tableState{Handle: handle, key: types[0], value: types[1], contents: &table.Table{}, reserved: reservedKeys(handle.Table)}
	switch stored := c.State().Load(handle.Name).(type) {
	case nil:
		return t, nil
	case *storedTable:
		if stored.key.Equal(t.key) && stored.value.Equal(t.value) {
			t.contents, t.isFilled = stored.contents, true
			return t, nil
		}
	}
	return t, fault.Invalid("resource %q is not a table from %v to %v", handle.Name, t.key, t.value)
}

func (t tableState) isMutable() bool { return t.Table.Bool("mutable") }

func (t tableState) wantFilled() error {
	return want(t.isFilled || t.isMutable(), "table %q is not initialized; the model must run its initializer when it loads", t.Name)
}

// keyRows checks that keys holds keys, and returns them with the shape that they are arranged in.
func (t tableState) keyRows(keys *tensor.Tensor) (*packed.Rows, []int, error) {
	outer := len(keys.Shape()) - t.key.Rank()
	if keys.DType() != t.key.DType || outer < 0 || !slices.Equal(keys.Shape()[outer:], t.key.Shape()) {
		return nil, nil, fault.Invalid("a key of table %q is %v, and so the keys cannot be %v", t.Name, t.key, ir.TypeOf(keys))
	}
	return packed.RowsOf(keys, intmath.Product(t.key.Shape())), keys.Shape()[:outer], nil
}

func (t tableState) valueRows(values *tensor.Tensor) *packed.Rows {
	return packed.RowsOf(values, intmath.Product(t.value.Shape()))
}

// valuesFor returns the type of the values of keys that are arranged in a shape.
func (t tableState) valuesFor(shape []int) ir.Type {
	return ir.Static(t.value.DType, slices.Concat(shape, t.value.Shape())...)
}

func inferTableFind(op *ir.Op) ([]ir.Type, error) {
	value, t := op.Args[0].Type, op.Args[1].Type.WithDType(op.Args[2].Type.DType)
	if value.Unranked {
		return one(withRank(t, -1))
	}
	return one(withInnerDims(t, value.Dims...))
}

func evalTableFind(c *Call) error {
	t, err := tableOf(c)
	if err = cmp.Or(err, t.wantFilled()); err != nil {
		return err
	}
	keys, shape, err := t.keyRows(c.In(1))
	if err != nil {
		return err
	}
	fallback, all := c.In(2), t.valuesFor(shape)
	if !t.value.Admits(fallback) && !all.Admits(fallback) {
		return fault.Invalid("the default must be %v or %v, not %v", t.value, all, ir.TypeOf(fallback))
	}
	out, err := c.shapedOut(0, all.Shape()...)
	if err != nil {
		return err
	}
	if !all.Admits(out) {
		return fault.Invalid("the values are %v, but the model expects %v", all, ir.TypeOf(out))
	}
	values, width := t.valueRows(out), intmath.Product(t.value.Shape())
	if fallback.Len() > width && (!t.isMutable() || t.hasBuckets()) { // These tables take just the first.
		repeatInto(out, 0, intmath.Product(shape), fallback, 0, width)
	} else {
		fillWith(out, fallback)
	}
	for row := range intmath.Product(shape) {
		key := keys.Pack(row)
		if value, found := t.contents.Find(key); found {
			values.Unpack(row, value)
		} else if slices.Contains(t.reserved, key) {
			return t.reservedKeyError()
		}
	}
	return nil
}

func evalTableSize(c *Call) error {
	t, err := tableOf(c)
	valuesOf[int64](c.Out(0))[0] = int64(t.contents.Len())
	return err
}

func inferTableExport(op *ir.Op) ([]ir.Type, error) {
	types := op.Attrs.Types("types")
	if len(types) != 2 {
		return nil, fault.Invalid("it needs two types as its attribute")
	}
	return []ir.Type{ir.Unranked(types[0].DType), ir.Unranked(types[1].DType)}, nil
}

func evalTableExport(c *Call) error {
	t, err := tableOf(c)
	types := c.Op.Attrs.Types("types")
	err = cmp.Or(err, t.wantFilled(), want(types[0].DType == t.key.DType && types[1].DType == t.value.DType,
		"table %q maps %v to %v, not %v to %v", t.Name, t.key.DType, t.value.DType, types[0].DType, types[1].DType))
	if err != nil {
		return err
	}
	if t.hasBuckets() {
		return t.exportBuckets(c)
	}
	keys, keysErr := c.NewOut(0, append([]int{t.contents.Len()}, t.key.Shape()...)...)
	values, err := c.NewOut(1, t.valuesFor([]int{t.contents.Len()}).Shape()...)
	if err = cmp.Or(keysErr, err); err != nil {
		return err
	}
	keyRows, valueRows, row := packed.RowsOf(keys, intmath.Product(t.key.Shape())), t.valueRows(values), 0
	for key, value := range t.contents.All() {
		keyRows.Unpack(row, key)
		valueRows.Unpack(row, value)
		row++
	}
	return nil
}
