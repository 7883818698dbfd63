package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/tensor"
)

// A sparse tensor is three values: int64 indices with a row of coordinates for each element, a
// vector of those elements, and the dense shape. Most ops on one are built from gathers and scatters.
const (
	// SparseToDense is (indices, shape, values, default) {validate_indices}. The indices may also be a
	// vector or a scalar, and the values a scalar. Valid indices rise in row-major order.
	SparseToDense ir.Opcode = "sparse_to_dense"
	// SparseReshape is (indices, shape, new shape), and gives the new indices and the new shape, in
	// which a size of -1 is resolved.
	SparseReshape ir.Opcode = "sparse_reshape"
	// SparseReorder is (indices, values, shape), and gives the indices and the values in row-major order.
	SparseReorder ir.Opcode = "sparse_reorder"
	// FillEmptyRows is (indices, values, shape, default). It sorts by row, and puts the default first in
	// each empty row. It gives indices, values, which rows were empty, and where each element went.
	FillEmptyRows ir.Opcode = "fill_empty_rows"
)

func sparseDefs() []Def {
	return onTensors(
		Def{Code: SparseToDense, Args: 4, ShapeArgs: []int{1}, Infer: inferSparseToDense, Eval: evalSparseToDense, Grad: movedGrad},
		Def{Code: SparseReshape, Args: 3, Infer: inferSparseReshape, Eval: evalSparseReshape, NoGrad: discrete},
		Def{Code: SparseReorder, Args: 3, Infer: inferSparseReorder, Eval: evalSparseReorder, Grad: movedGrad},
		Def{Code: FillEmptyRows, Args: 4, Infer: inferFillEmptyRows, Eval: evalFillEmptyRows, Grad: movedGrad},
	)
}

// indicesType checks the indices and the shape of a sparse tensor, and returns all that is known of the former.
func indicesType(indices, shape *ir.Value) (ir.Type, error) {
	t, ok := ir.Shaped(tensor.Int64, ir.Unknown, shape.Type.Dim(0)).Merge(indices.Type)
	return t, cmp.Or(wantDType("the dense shape", shape, tensor.Int64), wantRank("the dense shape", shape, 1),
		want(ok, "the indices must be an int64 matrix with a column for each size of the shape %v, but are %v", shape.Type, indices.Type))
}

// sparseType is indicesType for the three parts of a sparse tensor.
func sparseType(parts []*ir.Value) (ir.Type, error) {
	t, err := indicesType(parts[0], parts[2])
	return t, cmp.Or(err, wantShape("the values", parts[1], t.Dim(0)))
}

// coordinates are the rows of a matrix of indices.
type coordinates struct {
	all         []int64
	count, rank int
}

func coordinatesOf(t *tensor.Tensor) coordinates {
	shape := append(slices.Clip(t.Shape()), 1, 1) // A vector is one column, and a scalar one element.
	return coordinates{Int64sOf(t), shape[0], shape[1]}
}

func (x coordinates) row(i int) []int64 { return x.all[i*x.rank:][:x.rank] }

// position returns where a row lies in a dense tensor.
func (x coordinates) position(i int, shape []int64) (position int64, err error) {
	for axis, index := range x.row(i) {
		if index < 0 || index >= shape[axis] {
			return 0, fault.Invalid("index %v is out of range for the shape %v", x.row(i), shape)
		}
		position = position*shape[axis] + index
	}
	return position, nil
}

// setPosition sets a row to the coordinates of a position in a dense tensor that has some elements.
func (x coordinates) setPosition(i int, position int64, shape []int64) {
	for axis := len(shape) - 1; axis > 0; axis-- {
		x.row(i)[axis], position = position%shape[axis], position/shape[axis]
	}
	if len(shape) > 0 {
		x.row(i)[0] = position
	}
}

func (x coordinates) wantRising() error {
	for i := 1; i < x.count; i++ {
		if slices.Compare(x.row(i-1), x.row(i)) >= 0 {
			return fault.Invalid("index %v follows %v, but the indices must rise in row-major order", x.row(i), x.row(i-1))
		}
	}
	return nil
}

// denseCount returns the number of elements of a dense shape.
func denseCount(shape []int64) (int64, error) {
	count := int64(1)
	for _, size := range shape {
		if size < 0 || size > 0 && count > math.MaxInt64/size {
			return 0, fault.Invalid("the dense shape %v has a negative size, or too many elements", shape)
		}
		count *= size
	}
	return count, nil
}

func inferSparseToDense(op *ir.Op) ([]ir.Type, error) {
	indices, shape, values, fallback := op.Args[0], op.Args[1], op.Args[2], op.Args[3]
	sizes, known, err := listOf("the shape", shape)
	if !indices.Type.Unranked {
		dims := append(slices.Clip(indices.Type.Dims), ir.Size(1), ir.Size(1))
		err = cmp.Or(err, want(indices.Type.Rank() <= 2, "the indices must have at most two axes, but are %v", indices.Type),
			wantShape("the shape", shape, dims[1]))
		if values.Type.Rank() > 0 {
			err = cmp.Or(err, wantShape("the values", values, dims[0]))
		}
	}
	err = cmp.Or(err, wantClass("the indices", indices, integerClass), wantSizes("the shape", sizes...),
		wantSameDType(values, fallback), wantShape("the default", fallback))
	if !known {
		return []ir.Type{withRank(fallback.Type, -1)}, err
	}
	return []ir.Type{fallback.Type.WithDims(asSizes(sizes)...)}, err
}

func evalSparseToDense(c *Call) error {
	indices, shape, values, out := coordinatesOf(c.In(0)), Int64sOf(c.In(1)), c.In(2), c.Out(0)
	fillWith(out, c.In(3))
	for i := range indices.count {
		position, err := indices.position(i, shape)
		if err != nil {
			return err
		}
		copyRun(out, int(position), values, min(i, values.Len()-1), 1)
		if err := c.tick(1); err != nil { // Indices with no columns can have any number of rows.
			return err
		}
	}
	if c.Op.Attrs.Bool("validate_indices") {
		return indices.wantRising()
	}
	return nil
}

func inferSparseReshape(op *ir.Op) ([]ir.Type, error) {
	indices, err := indicesType(op.Args[0], op.Args[1])
	rank := op.Args[2].Type.Dim(0)
	return []ir.Type{indices.WithDims(indices.Dim(0), rank), ir.Shaped(tensor.Int64, rank)}, cmp.Or(
		err, wantDType("the new shape", op.Args[2], tensor.Int64), wantRank("the new shape", op.Args[2], 1))
}

// resolveSparseShape replaces a size of -1, and reports whether the shape then has count elements.
func resolveSparseShape(shape []int64, count int64) bool {
	free := slices.Index(shape, -1)
	if free >= 0 {
		shape[free] = 1
	}
	given, err := denseCount(shape)
	if err != nil || free < 0 || given == 0 {
		return err == nil && free < 0 && given == count
	}
	shape[free] = count / given
	return count%given == 0
}

func evalSparseReshape(c *Call) error {
	from, to := coordinatesOf(c.In(0)), coordinatesOf(c.Out(0))
	shape, resolved := valuesOf[int64](c.In(1)), valuesOf[int64](c.Out(1))
	copyAll(c.Out(1), c.In(2))
	count, err := denseCount(shape)
	if err != nil || !resolveSparseShape(resolved, count) || count == 0 && from.count > 0 {
		return fault.Invalid("%d elements in the shape %v cannot take the shape %v", from.count, shape, valuesOf[int64](c.In(2)))
	}
	for i := range from.count {
		position := int64(0)
		for axis, index := range from.row(i) { // As in TensorFlow, an index is not checked here.
			position = position*shape[axis] + index
		}
		to.setPosition(i, position, resolved)
		if err := c.tick(1); err != nil {
			return err
		}
	}
	return nil
}

func inferSparseReorder(op *ir.Op) ([]ir.Type, error) {
	indices, err := sparseType(op.Args)
	return []ir.Type{indices, op.Args[1].Type.WithDims(indices.Dim(0))}, err
}

func evalSparseReorder(c *Call) error {
	from, to := coordinatesOf(c.In(0)), coordinatesOf(c.Out(0))
	order := intmath.Series(0, from.count)
	if err := sortFunc(c, order, func(i, j int) int { return cmp.Or(slices.Compare(from.row(i), from.row(j)), i-j) }); err != nil {
		return err
	}
	for i, source := range order {
		copy(to.row(i), from.row(source))
		copyRun(c.Out(1), i, c.In(1), source, 1)
	}
	return nil
}

func inferFillEmptyRows(op *ir.Op) ([]ir.Type, error) {
	indices, err := sparseType(op.Args)
	values, fallback := op.Args[1], op.Args[3]
	err = cmp.Or(err, want(!indices.Dim(1).Is(0), "the sparse tensor must have rows"),
		wantSameDType(values, fallback), wantShape("the default", fallback))
	filled := indices.WithDims(ir.Unknown, indices.Dim(1))
	return []ir.Type{filled, anyVector(values.Type.DType), anyVector(tensor.Bool), indices.WithDims(indices.Dim(0))}, err
}

func evalFillEmptyRows(c *Call) error {
	from, rows := coordinatesOf(c.In(0)), IntAt(c.In(2), 0)
	empty, err := c.NewOut(2, rows)
	if err != nil {
		return err
	}
	starts, err := c.newRowSplits(rows)
	if err != nil {
		return err
	}
	for i := range from.count {
		row := platform.Int(from.row(i)[0])
		if row < 0 || row >= rows {
			return outOfRange(row, rows)
		}
		starts[row+1]++
	}
	isEmpty := valuesOf[bool](empty)
	for row := range rows {
		isEmpty[row] = starts[row+1] == 0
		starts[row+1] = starts[row] + max(starts[row+1], 1)
	}
	return putFilledRows(c, from, starts)
}

func putFilledRows(c *Call, from coordinates, next rowSplits) error {
	indices, indicesErr := c.NewOut(0, next.total(), from.rank)
	values, err := c.NewOut(1, next.total())
	if err = cmp.Or(indicesErr, err); err != nil {
		return err
	}
	to, places := coordinatesOf(indices), valuesOf[int64](c.Out(3))
	fillWith(values, c.In(3))
	for row := range next.count() {
		to.row(int(next[row]))[0] = int64(row)
	}
	for i := range from.count {
		row := from.row(i)
		places[i] = next[row[0]]
		next[row[0]]++
		copy(to.row(int(places[i])), row)
		copyRun(values, int(places[i]), c.In(1), i, 1)
	}
	return nil
}
