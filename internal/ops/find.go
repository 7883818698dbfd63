package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops whose results are as long as the data makes them.
const (
	// Where is (x): the coordinates of each element that is true or not zero, as rows of int64.
	Where ir.Opcode = "where"
	// Unique is (x, axis) {dtype}: the different slices along an axis in order of first appearance,
	// the position of each slice of x among them, and how often each appears. No NaN equals another.
	Unique ir.Opcode = "unique"
)

func findDefs() []Def {
	return onTensors(
		Def{Code: Where, Args: 1, NoGrad: discrete, Infer: inferWhere, Eval: kernels{
			bools: where[bool], signed: where[int64], unsigned: where[uint64], floats: where[float64], complexes: where[complex128],
		}.by(0)},
		Def{Code: Unique, Args: 2, ShapeArgs: []int{1}, Infer: checked(inferUnique, wantIndexDType), Eval: kernels{
			bools: unique[bool], signed: unique[int64], unsigned: unique[uint64],
			floats: unique[float64], complexes: unique[complex128], strings: unique[string],
		}.by(0)},
	)
}

// Where returns a row of coordinates for each element of x that is true or not zero.
func (b *Builder) Where(x *ir.Value) *ir.Value { return b.Op(Where, nil, x) }

// Unique returns the different slices of x along an axis, where each slice is among them, and their counts.
func (b *Builder) Unique(x, axis *ir.Value, dtype tensor.DType) (different, positions, counts *ir.Value) {
	results := b.OpN(3, Unique, ir.Attrs{"dtype": dtype}, x, axis)
	return results[0], results[1], results[2]
}

func inferWhere(op *ir.Op) ([]ir.Type, error) {
	x, t := op.Args[0], ir.OfRank(tensor.Int64, 2)
	if !x.Type.Unranked {
		t.Dims[1] = ir.Size(x.Type.Rank())
	}
	return []ir.Type{t}, wantClass("the condition", x, boolClass|numberClass)
}

func where[W wide](c *Call) error {
	var none W
	elements, shape, count := widen[W](c.In(0)), c.In(0).Shape(), 0
	for _, element := range elements {
		if element != none {
			count++
		}
	}
	out, err := c.NewOut(0, count, len(shape))
	if err != nil {
		return err
	}
	rows := valuesOf[int64](out)
	for i, element := range elements {
		if element == none {
			continue
		}
		for axis, size := range slices.Backward(shape) {
			rows[axis], i = int64(i%size), i/size
		}
		rows = rows[len(shape):]
	}
	return nil
}

func inferUnique(op *ir.Op) ([]ir.Type, error) {
	x, vector := op.Args[0].Type, ir.OfRank(op.Attrs.DType("dtype"), 1)
	axis, err := knownAxis(op.Args[1], x)
	if err = cmp.Or(wantMinRank("the input", op.Args[0], 1), err); err != nil || axis == unknownAxis {
		return []ir.Type{withRank(x, x.Rank()), vector, vector}, err
	}
	return []ir.Type{withAxis(x, axis, ir.Unknown), vector.WithDims(x.Dim(axis)), vector}, nil
}

func unique[W wide](c *Call) error {
	x, axis := c.In(0), actualAxis(c.In(1), c.In(0))
	positions := kindsOfSlices[W](c, x, axis)
	if err := c.Context().Err(); err != nil {
		return err
	}
	var firsts, counts []int
	for i, position := range positions {
		if position == len(firsts) {
			firsts, counts = append(firsts, i), append(counts, 0)
		}
		counts[position]++
	}
	shape := slices.Clone(x.Shape())
	shape[axis] = len(firsts)
	different, err := c.NewOut(0, shape...)
	if err != nil {
		return err
	}
	outer, size, inner := around(x.Shape(), axis)
	for row := range min(outer, x.Len()) {
		for position, first := range firsts {
			copyRun(different, (row*len(firsts)+position)*inner, x, (row*size+first)*inner, inner)
		}
	}
	if _, err := c.NewOut(2, len(counts)); err != nil {
		return err
	}
	setInts(c.Out(1), positions)
	setInts(c.Out(2), counts)
	return nil
}

// kindsOfSlices numbers the slices along an axis in order of first appearance. It begins with all
// of one kind, and lets each of their elements in turn tell more of them apart.
func kindsOfSlices[W wide](c *Call, x *tensor.Tensor, axis int) []int {
	type refinement struct {
		kind    int
		element W
	}
	_, size, inner := around(x.Shape(), axis)
	elements, kinds, refined := widen[W](x), make([]int, size), map[refinement]int{}
	for block := 0; block < len(elements); block += size * inner {
		for column := range inner {
			clear(refined)
			for i, kind := range kinds {
				if c.tick(1) != nil {
					return nil
				}
				key, seen := refinement{kind, elements[block+i*inner+column]}, false
				if kinds[i], seen = refined[key]; !seen {
					kinds[i] = len(refined)
					refined[key] = kinds[i]
				}
			}
		}
	}
	return kinds
}
