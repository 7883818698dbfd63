package export

import (
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func sparseRules() rules {
	return rules{
		ops.SparseToDense: direct("SparseToDense", "validate_indices"),
		ops.SparseReshape: direct("SparseReshape"),
		ops.SparseReorder: direct("SparseReorder"),
		ops.FillEmptyRows: direct("SparseFillEmptyRows"),
		ops.SetOperation:  setOperation,
		ops.FeatureCross:  featureCross,
	}
}

func setOperation(w *writer) []*ir.Value {
	var kinds []string
	var inputs []*ir.Value
	for _, layout := range w.attrs.Texts("layouts") {
		if parts := w.args[len(inputs):]; layout == ops.DenseLayout {
			kinds, inputs = append(kinds, "Dense"), append(inputs, parts[0])
		} else {
			kinds, inputs = append(kinds, "Sparse"), append(inputs, parts[1], parts[0], parts[2])
		}
	}
	return w.tfN(strings.Join(kinds, "To")+"SetOperation", w.keep(nil, "set_operation", "validate_indices"), inputs...)
}

// columns are the parts of what is crossed, sorted by kind as TensorFlow's ops take them.
type columns struct {
	order                         string // A letter for the layout of each.
	raggedValues, splits          []*ir.Value
	indices, sparseValues, shapes []*ir.Value
	dense                         []*ir.Value
}

func columnsOf(w *writer) (c columns) {
	parts := w.args[1:]
	for _, layout := range w.attrs.Texts("layouts") {
		switch c.order += strings.ToUpper(layout[:1]); layout {
		case ops.DenseLayout:
			c.dense, parts = append(c.dense, parts[0]), parts[1:]
		case ops.RaggedLayout:
			c.raggedValues, c.splits, parts = append(c.raggedValues, parts[0]), append(c.splits, w.Cast(parts[1], tensor.Int64)), parts[2:]
		default:
			c.sparseValues, c.indices, c.shapes = append(c.sparseValues, parts[0]), append(c.indices, parts[1]), append(c.shapes, parts[2])
			parts = parts[3:]
		}
	}
	return c
}

// raggedSeparator is the only one that RaggedCross joins with.
const raggedSeparator = "_X_"

func featureCross(w *writer) []*ir.Value {
	c, settings, combine := columnsOf(w), w.args[0], w.attrs.Text("combine")
	switch sparseFirst := len(c.splits) == 0 && !strings.Contains(c.order, "DS"); {
	case combine == "hash" && contentsOf(settings) != nil:
		hashing := ops.Int64sOf(contentsOf(settings).Tensor())
		return raggedCross(w, c, hashing[0], hashing[1])
	case combine == "salt" && sparseFirst:
		return sparseCross(w, "SparseCrossHashed", c, w.At(settings, 0), w.At(settings, 1), w.Tail(settings, w.Ints(2)))
	case combine == "join" && sparseFirst:
		return sparseCross(w, "SparseCrossV2", c, settings)
	case combine == "join" && settings.Constant != nil && isText(settings.Constant.Tensor(), raggedSeparator):
		return raggedCross(w, c, 0, 0)
	}
	w.refuse("TensorFlow cannot %s columns of the layouts %v with these settings", combine, w.attrs.Texts("layouts"))
	return nil
}

func isText(t *tensor.Tensor, text string) bool {
	texts, _ := tensor.Values[string](t)
	return slices.Equal(texts, []string{text})
}

func raggedCross(w *writer, c columns, buckets, key int64) []*ir.Value {
	return w.tfN("RaggedCross", ir.Attrs{
		"input_order": c.order, "hashed_output": w.result().DType != tensor.String, "num_buckets": ir.IntAttr(buckets), "hash_key": ir.IntAttr(key),
		"ragged_values_types": ir.Types(c.raggedValues), "ragged_splits_types": ir.Types(c.splits),
		"Nsparse": len(c.indices), "sparse_values_types": ir.Types(c.sparseValues),
		"out_values_type": w.result().DType, "out_row_splits_type": tensor.Int64,
	}, slices.Concat(c.raggedValues, c.splits, c.indices, c.sparseValues, c.shapes, c.dense)...)
}

// sparseCross gives the values and the row splits of a node's sparse matrix.
func sparseCross(w *writer, op string, c columns, settings ...*ir.Value) []*ir.Value {
	attrs := ir.Attrs{"N": len(c.indices), "sparse_types": ir.Types(c.sparseValues)}
	crossed := w.tfN(op, attrs, slices.Concat(c.indices, c.sparseValues, c.shapes, c.dense, settings)...)
	lengths := w.Op(ops.Bincount, nil, w.Gather(w.nth(crossed, 0), w.Int(0), 1), w.At(w.nth(crossed, 2), 0), w.Ints())
	return []*ir.Value{w.nth(crossed, 1), w.Vector(w.Int(0), w.Cumulative(ops.CumSum, lengths, w.Int(0), false, false))}
}
