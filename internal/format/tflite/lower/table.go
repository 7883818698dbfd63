package lower

import (
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// LiteRT's tables are filled once, and map only between strings and int64. Any other from strings
// finds a row of a constant there. One from integers is searched in the order of its keys.

const frozenTablesOnly = "LiteRT's tables cannot change once they are filled, nor be chosen while the model runs"

// A lookupTable is what the initializer has put in a table.
type lookupTable struct {
	id           int
	keys, values *tensor.Tensor
	isStored     bool // As a table of LiteRT's.
}

func (n *node) lookupTable() *lookupTable {
	handle := n.args[0].From(ops.Table)
	if handle == nil || n.resources.written[handle.Attrs.Text("name")] {
		n.refuse(frozenTablesOnly)
		return nil
	}
	name, types := handle.Attrs.Text("name"), handle.Attrs.Types("types")
	if types[0].Rank() > 0 || handle.Attrs.Constant("empty_key") != nil {
		n.refuse("LiteRT has no dense tables, and none whose keys are vectors")
		return nil
	}
	if n.tables[name] == nil {
		b := &ops.Builder{Region: &ir.Region{}, Source: handle.Source}
		b.Region.Results = b.OpN(2, ops.TableExport, ir.Attrs{"types": types}, b.Op(ops.Table, handle.Attrs))
		entries, err := ops.Interpret(n.ctx, &ir.Module{Funcs: []*ir.Func{{Body: b.Region}}}, n.resources, nil)
		if err != nil {
			n.Fail(err)
			return nil
		}
		n.tables[name] = &lookupTable{id: len(n.tables), keys: entries[0].(*tensor.Tensor), values: entries[1].(*tensor.Tensor)}
	}
	return n.tables[name]
}

func tableSize(n *node) *ir.Value {
	t := n.lookupTable()
	if t == nil {
		return nil
	}
	return n.Int(t.keys.Len())
}

func findInTable(n *node) *ir.Value {
	t, keys, fallback := n.lookupTable(), n.args[1], n.args[2]
	if t == nil {
		return nil
	}
	count, item := t.keys.Len(), t.values.Shape()[1:]
	if !fallback.Type.SameShape(ir.Static(0, item...)) {
		return n.refuse("LiteRT takes one default for all keys")
	}
	var rows *ir.Value
	switch from, to := t.keys.DType(), t.values.DType(); {
	case count == 0:
		return n.Broadcast(fallback, n.Vector(n.ShapeOf(keys), n.Ints(item...)))
	case len(item) == 0 && (from == tensor.String && to == tensor.Int64 || from == tensor.Int64 && to == tensor.String):
		return n.findInHashTable(t, t.values, keys, fallback)
	case from == tensor.String:
		rows = n.findInHashTable(t, integers(ir.Static(tensor.Int64, count), intmath.Series(0, count)), keys, n.Int(count))
	default:
		rows = n.findByOrder(n.Tensor(t.keys), keys)
	}
	return n.Gather(n.Concat(0, n.Tensor(t.values), n.ExpandDims(fallback, 0)), rows, 0)
}

func (n *node) findInHashTable(t *lookupTable, values *tensor.Tensor, keys, fallback *ir.Value) *ir.Value {
	options := ir.Attrs{"table_id": t.id, "key_dtype": t.keys.DType(), "value_dtype": values.DType()}
	handle := n.builtin("HASHTABLE", options, n.args[0].Type)
	if !t.isStored {
		n.initially("HASHTABLE_IMPORT", handle.Def, t.keys, values)
	}
	t.isStored, n.usesResources = true, true
	return n.builtin("HASHTABLE_FIND", nil, keys.Type.WithDType(values.DType()), handle, keys, n.Flatten(fallback))
}

// findByOrder returns where each of the wanted lies among the keys, or else their number.
func (n *node) findByOrder(keys, wanted *ir.Value) *ir.Value {
	count := n.index(n.SizeOf(keys, 0))
	sorted := n.OpN(2, ops.TopK, ir.Attrs{"dtype": tensor.Int32, "smallest": true}, keys, count, n.Int(0))
	place := n.Op(ops.SearchSorted, ir.Attrs{"dtype": tensor.Int32}, n.ExpandDims(sorted[0], 0), n.Reshape(wanted, n.Ints(1, -1)))
	place = n.Minimum(n.Reshape(place, n.ShapeOf(wanted)), n.Sub(count, n.ScalarLike(count, 1)))
	return n.Select(n.Equal(n.Gather(sorted[0], place, 0), wanted), n.Gather(sorted[1], place, 0), count)
}
