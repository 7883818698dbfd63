package ops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/example"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

func inferParseSequence(op *ir.Op) ([]ir.Type, error) {
	examples, layouts := op.Args[0].Type, op.Attrs.Texts("layouts")
	var results []ir.Type
	for i, t := range op.Attrs.Types("types") {
		switch {
		case layouts[i] == SparseLayout:
			results = append(results, sparseTypes(t.DType, rankPlus(examples, 2))...)
		case layouts[i] == RaggedLayout:
			results = append(results, anyVector(t.DType), splitsFor(examples), anyVector(tensor.Int64))
		case t.IsStatic():
			steps := withInnerDims(examples.WithDType(t.DType), ir.Unknown)
			results = append(results, withInnerDims(steps, t.Dims...), examples.WithDType(tensor.Int64))
		default:
			return nil, fault.Invalid("a step of a dense feature list must have known sizes, but is %v", t)
		}
	}
	return results, cmp.Or(wantDType("the flags", op.Args[2], tensor.Bool), wantShape("the flags", op.Args[2], ir.Size(len(layouts))))
}

func evalParseSequence(c *Call) error {
	keys, optional, layouts := stringsIn(c, 1), valuesOf[bool](c.In(2)), c.Op.Attrs.Texts("layouts")
	// Two bytes make a step.
	if err := c.reserve(64 * (float64(c.In(0).Len())*float64(len(keys)) + float64(TextBytes(c.In(0))))); err != nil {
		return err
	}
	columns, err := example.FeatureLists(stringsIn(c, 0), keys)
	if err != nil {
		return err
	}
	column := featureColumn{Call: c}
	for i, t := range c.Op.Attrs.Types("types") {
		steps := noRows(len(columns[i]))
		for row, list := range columns[i] {
			if steps = steps.with(len(list)); list == nil && !optional[i] {
				return fault.Invalid("feature list %q of example %d is missing, and the model needs it", keys[i], row)
			}
		}
		column.features, column.of = slices.Concat(columns[i]...), t
		column.place = func(step int) string {
			next, _ := slices.BinarySearch(steps, int64(step+1))
			return fmt.Sprintf("step %d of feature list %q of example %d", step-int(steps[next-1]), keys[i], next-1)
		}
		if err := column.putSequence(layouts[i], steps); err != nil {
			return err
		}
		if column.result += 2; layouts[i] != DenseLayout {
			column.result++
		}
	}
	return nil
}

func (f *featureColumn) putSequence(layout string, steps rowSplits) error {
	switch err := f.wantDType(); {
	case err != nil:
		return err
	case layout == SparseLayout:
		return f.putSparse(steps)
	case layout == RaggedLayout:
		return f.putRagged(steps)
	}
	longest, width := steps.longest(), intmath.Product(f.of.Shape())
	out, err := f.NewOut(f.result, slices.Concat(f.In(0).Shape(), []int{longest}, f.of.Shape())...)
	if err != nil {
		return err
	}
	lengths := valuesOf[int64](f.Out(f.result + 1))
	for row := range steps.count() {
		lengths[row] = int64(steps.length(row))
		for step, feature := range rowOf(f.features, steps, row) {
			if feature.Len != width {
				return f.wrongLength(int(steps[row]) + step)
			}
			feature.Decode(out, (row*longest+step)*width)
		}
	}
	return nil
}
