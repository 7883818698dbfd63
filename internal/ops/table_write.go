package ops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/packed"
	"github.com/skerry-ml/skerry/internal/table"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that change lookup tables. Each stores new contents and leaves the old ones whole.
const (
	// TableImport is (handle, keys, values), and replaces all the entries. A table that is not mutable
	// needs some, and one value for each key. Once filled it ignores an import of as many keys and
	// refuses any other, as in TensorFlow. With the attribute keep_first it refuses nothing, as in LiteRT.
	TableImport ir.Opcode = "table_import"
	// TableInsert is (handle, keys, values). The last value of a key counts.
	TableInsert ir.Opcode = "table_insert"
	// TableRemove is (handle, keys).
	TableRemove ir.Opcode = "table_remove"
	// TableReadText is (handle, a file's contents) {file, key_index, value_index, delimiter, vocab_size,
	// offset}. It fills a table that is not mutable with an entry for each line, unless that is filled.
	TableReadText ir.Opcode = "table_read_text"
)

func tableWriteDefs() []Def {
	noResults := func(*ir.Op) ([]ir.Type, error) { return nil, nil }
	wantContents := func(op *ir.Op) error { return wantString("the file", op.Args[1]) }
	return []Def{
		tableWrite(TableImport, 3, noResults, importEntries),
		tableWrite(TableInsert, 3, noResults, insertEntries),
		tableWrite(TableRemove, 2, noResults, removeEntries),
		tableWrite(TableReadText, 2, checked(noResults, wantContents), readEntries),
	}
}

func tableWrite(code ir.Opcode, args int, infer typeRule, write func(*Call, tableState) (*table.Table, error)) Def {
	return onTable(Def{Code: code, Args: args, Effect: Writes, Infer: infer, Eval: func(c *Call) error {
		t, err := tableOf(c)
		if err != nil {
			return err
		}
		for arg := 1; arg < args; arg++ { // The entries are copied, into a buffer that grows.
			if err := c.reserveText(arg, 4); err != nil {
				return err
			}
		}
		contents, err := write(c, t)
		if err != nil {
			return err
		}
		return c.State().Store(t.Name, &storedTable{contents, t.key, t.value})
	}})
}

// batchOf pairs keys with values, from the last pair to the first if backward. It leaves reserved keys out.
func (t tableState) batchOf(keys, values *tensor.Tensor, backward bool) (batch *table.Batch, skipped bool, err error) {
	keyRows, shape, err := t.keyRows(keys)
	if err != nil {
		return nil, false, err
	}
	if all := t.valuesFor(shape); !all.Admits(values) {
		return nil, false, fault.Invalid("the keys %v need the values %v, not %v", ir.TypeOf(keys), all, ir.TypeOf(values))
	}
	batch, valueRows, count := &table.Batch{}, t.valueRows(values), intmath.Product(shape)
	batch.Grow(count, keyRows.Bytes()+valueRows.Bytes())
	for row := range count {
		if backward {
			row = count - 1 - row
		}
		if key := keyRows.Pack(row); slices.Contains(t.reserved, key) {
			skipped = true
		} else {
			batch.Set(key, valueRows.Pack(row))
		}
	}
	return batch, skipped, nil
}

func importEntries(c *Call, t tableState) (*table.Table, error) {
	keys, values, keepFirst := c.In(1), c.In(2), c.Op.Attrs.Bool("keep_first")
	switch {
	case t.isMutable():
	case t.isFilled:
		return t.contents, want(keepFirst || keys.Len() == t.contents.Len(), "table %q is initialized already, with other entries", t.Name)
	case keys.Len() == 0 && !keepFirst:
		return nil, fault.Invalid("table %q cannot be initialized with no entries", t.Name)
	}
	if t.hasBuckets() {
		keys, values = entriesInBuckets(keys, t.key), entriesInBuckets(values, t.value)
	}
	batch, _, err := t.batchOf(keys, values, keepFirst)
	if err != nil {
		return nil, err
	}
	contents, ambiguous := batch.Build()
	if len(ambiguous) > 0 && !t.isMutable() && !keepFirst {
		return nil, fault.Invalid("table %q gets different values for the key %v", t.Name, t.keyTensor(ambiguous[0]))
	}
	return contents, nil
}

func (t tableState) keyTensor(row string) *tensor.Tensor {
	key := tensor.Zeros(t.key.DType, t.key.Shape()...)
	packed.RowsOf(key, key.Len()).Unpack(0, row)
	return key
}

func (t tableState) wantMutable() error {
	return want(t.isMutable(), "table %q is not mutable", t.Name)
}

func insertEntries(c *Call, t tableState) (*table.Table, error) {
	batch, skipped, err := t.batchOf(c.In(1), c.In(2), false)
	if err = cmp.Or(t.wantMutable(), err); err != nil {
		return nil, err
	}
	if skipped {
		return nil, t.reservedKeyError()
	}
	return t.contents.With(batch), nil
}

func removeEntries(c *Call, t tableState) (*table.Table, error) {
	keys, shape, err := t.keyRows(c.In(1))
	if err = cmp.Or(t.wantMutable(), err); err != nil {
		return nil, err
	}
	batch := &table.Batch{}
	for row := range intmath.Product(shape) {
		key := keys.Pack(row)
		if slices.Contains(t.reserved, key) {
			return nil, t.reservedKeyError()
		}
		batch.Remove(key)
	}
	return t.contents.With(batch), nil
}

func readEntries(c *Call, t tableState) (*table.Table, error) {
	if t.isMutable() || t.key.Rank()+t.value.Rank() > 0 {
		return nil, fault.Invalid("table %q is mutable or holds more than scalars, so a file cannot fill it", t.Name)
	}
	if t.isFilled {
		return t.contents, nil
	}
	attrs, file := c.Op.Attrs, stringsIn(c, 1)[0]
	if err := c.reserve(64 * float64(strings.Count(file, "\n"))); err != nil {
		return nil, err
	}
	subject := fmt.Sprintf("the vocabulary %q", attrs.Text("file"))
	if oddity := table.Oddity(file); oddity != "" {
		subject += " (" + oddity + ")"
		c.warn(fmt.Sprintf("the vocabulary %q is read as TensorFlow reads it, but %s", attrs.Text("file"), oddity))
	}
	batch, err := table.Vocabulary{
		Key:       table.Field{Column: attrs.Int("key_index"), DType: t.key.DType},
		Value:     table.Field{Column: attrs.Int("value_index"), DType: t.value.DType},
		Delimiter: attrs.Text("delimiter"), Lines: attrs.Int("vocab_size"), Offset: attrs.Int("offset"),
	}.Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", subject, err)
	}
	contents, ambiguous := batch.Build()
	if len(ambiguous) > 0 {
		return nil, fault.Corrupt("%s has the key %v more than once; TensorFlow refuses that too", subject, t.keyTensor(ambiguous[0]))
	}
	return contents, nil
}
