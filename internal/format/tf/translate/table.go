package translate

import (
	"maps"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// Each table op has two names. The first takes its table as a reference, and V2 as a resource.
func tableOps() Table {
	table := Table{
		"MutableDenseHashTableV2": one(denseTable),
		"LookupTableRemoveV2":     direct(ops.TableRemove),
	}
	for name, translation := range (Table{
		"HashTable":                   newTable(false),
		"InitializeTable":             direct(ops.TableImport),
		"InitializeTableFromTextFile": readVocabulary,
		"LookupTableExport":           exportTable,
		"LookupTableFind":             direct(ops.TableFind),
		"LookupTableImport":           direct(ops.TableImport),
		"LookupTableInsert":           direct(ops.TableInsert),
		"LookupTableSize":             direct(ops.TableSize),
		"MutableHashTable":            newTable(true),
		"MutableHashTableOfTensors":   newTable(true),
	}) {
		table[name], table[name+"V2"] = translation, translation
	}
	return table
}

func tableValueType(n *Node) ir.Type {
	if _, hasShape := n.Attrs["value_shape"]; hasShape {
		return n.ShapeAttr("value_shape", n.Attrs.DType("value_dtype"))
	}
	return ir.Static(n.Attrs.DType("value_dtype"))
}

func newTable(mutable bool) Func {
	return one(func(n *Node) *ir.Value {
		return n.Table(n.ResourceName, ir.Static(n.Attrs.DType("key_dtype")), tableValueType(n), mutable)
	})
}

func denseTable(n *Node) *ir.Value {
	empty, deleted := n.In(0).Constant, n.In(1).Constant
	if empty == nil || deleted == nil {
		return n.Refuse("its empty key and its deleted key must be constants")
	}
	attrs := ir.Attrs{
		"name": n.ResourceName, "types": []ir.Type{empty.Type, tableValueType(n)}, "mutable": true, "empty_key": empty, "deleted_key": deleted,
	}
	maps.Copy(attrs, n.Keep("initial_num_buckets", "max_load_factor"))
	return n.Op(ops.Table, attrs)
}

func exportTable(n *Node) []*ir.Value {
	return n.OpN(2, ops.TableExport, ir.Attrs{"types": n.Outputs}, n.In(0))
}

func readVocabulary(n *Node) []*ir.Value {
	contents := n.Tensor(tensor.Scalar(n.Asset(n.In(1))))
	name, _ := FileName(n.In(1))
	attrs := keepAnd(n, "file", name, "key_index", "value_index", "delimiter", "vocab_size", "offset")
	return n.OpN(0, ops.TableReadText, attrs, n.In(0), contents)
}
