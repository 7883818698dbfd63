package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// rowSplits divides values into rows of any lengths: row i runs from splits[i] up to splits[i+1].
type rowSplits []int64

func (s rowSplits) count() int         { return len(s) - 1 }
func (s rowSplits) total() int         { return int(s[len(s)-1]) }
func (s rowSplits) length(row int) int { return int(s[row+1] - s[row]) }

func (s rowSplits) longest() (length int) {
	for row := range s.count() {
		length = max(length, s.length(row))
	}
	return length
}

// with returns s with one more row.
func (s rowSplits) with(length int) rowSplits { return append(s, s[len(s)-1]+int64(length)) }

// noRows returns empty splits that have room for some rows.
func noRows(room int) rowSplits { return make(rowSplits, 1, room+1) }

// newRowSplits returns empty rows. Their count comes from data, so they count against the run's limit.
func (c *Call) newRowSplits(count int) (rowSplits, error) {
	if count < 0 {
		return nil, fault.Invalid("there cannot be %d rows", count)
	}
	t, err := c.Allocate(tensor.Int64, max(count, count+1))
	if err != nil {
		return nil, err
	}
	return valuesOf[int64](t), nil
}

// evenRows returns count rows of one length.
func (c *Call) evenRows(count, length int) (rowSplits, error) {
	splits, err := c.newRowSplits(count)
	for row := range splits {
		splits[row] = int64(row * length)
	}
	return splits, err
}

// rowsNamed returns the rows that the first column of ids puts values in.
func (c *Call) rowsNamed(count int, ids coordinates) (rowSplits, error) {
	splits, err := c.newRowSplits(count)
	if err != nil {
		return nil, err
	}
	next := 0
	for row := range count {
		for next < ids.count && ids.row(next)[0] == int64(row) {
			next++
		}
		splits[row+1] = int64(next)
	}
	if next < ids.count {
		return nil, fault.Invalid("value %d is in row %d, but the rows must be in order and below %d", next, ids.row(next)[0], count)
	}
	return splits, nil
}

func rowOf[T any](values []T, splits rowSplits, row int) []T {
	return values[splits[row]:splits[row+1]]
}

// wantRowSplits checks the type of each argument that holds row splits.
func wantRowSplits(levels ...*ir.Value) error {
	for _, v := range levels {
		err := cmp.Or(wantSameDType(levels[0], v), wantSplitsDType(v.Type.DType), wantRank("the row splits", v, 1),
			want(!v.Type.Dim(0).Is(0), "the row splits must not be empty"))
		if err != nil {
			return err
		}
	}
	return nil
}

func wantSplitsDType(dtype tensor.DType) error {
	return want(dtype == tensor.Int32 || dtype == tensor.Int64, "row splits are int32 or int64, not %v", dtype)
}

// rowSplitsOf returns the splits that t holds, which must divide this many values.
func rowSplitsOf(t *tensor.Tensor, values int) (rowSplits, error) {
	splits := rowSplits(Int64sOf(t))
	if len(splits) == 0 || splits[0] != 0 || splits.total() != values || !slices.IsSorted(splits) {
		return nil, fault.Invalid("the row splits must rise from 0 to %d, the number of values, but are %v", values, t)
	}
	return splits, nil
}

// putSplits sets a result to the splits.
func putSplits(c *Call, i int, splits rowSplits) error {
	out, err := c.shapedOut(i, len(splits))
	if err != nil {
		return err
	}
	if out.DType() == tensor.Int32 && int(int32(splits.total())) != splits.total() {
		return fault.Invalid("%d values are too many for row splits of int32", splits.total())
	}
	narrow(out, []int64(splits))
	return nil
}

// sparseTypes returns the types of a sparse tensor: its indices, its values and its dense shape.
func sparseTypes(dtype tensor.DType, rank ir.Dim) []ir.Type {
	return []ir.Type{ir.Shaped(tensor.Int64, ir.Unknown, rank), anyVector(dtype), ir.Shaped(tensor.Int64, rank)}
}

// putCoordinates sets the indices and the dense shape of the sparse tensor that begins at a result,
// to those of values in nested rows. The first level has one row, which is the outermost axis.
func putCoordinates(c *Call, first int, levels ...rowSplits) error {
	rank, shape := len(levels), make([]int64, len(levels))
	mapInto(shape, levels, func(level rowSplits) int64 { return int64(level.longest()) })
	putVector(c, first+2, shape)
	indices, err := c.shapedOut(first, levels[rank-1].total(), rank)
	if err != nil {
		return err
	}
	coordinates, rows := valuesOf[int64](indices), make([]int, rank)
	for value := range levels[rank-1].total() {
		item := int64(value)
		for axis, level := range slices.Backward(levels) {
			for level[rows[axis]+1] <= item {
				rows[axis]++
			}
			coordinates[value*rank+axis], item = item-level[rows[axis]], int64(rows[axis])
		}
	}
	return nil
}

// oneRow returns the splits that put all of count values in one row.
func oneRow(count int) rowSplits { return rowSplits{0, int64(count)} }

// splitsFor returns the type of the splits that have a row for each element of t.
func splitsFor(t ir.Type) ir.Type { return ir.Shaped(tensor.Int64, t.Count().Add(ir.Size(1))) }
