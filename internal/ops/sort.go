package ops

import (
	"cmp"
	"math"
	"sort"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that give positions in an order. The attribute dtype is that of the positions.
const (
	// ArgMax and ArgMin are (x, axis) {dtype}. Of equal elements the first wins, and a NaN never does.
	ArgMax ir.Opcode = "arg_max"
	ArgMin ir.Opcode = "arg_min"
	// TopK is (x, k, axis) {dtype, smallest}: the k greatest or smallest elements along an axis in
	// that order, and their positions. Equal elements keep their order, and NaNs come last.
	TopK ir.Opcode = "top_k"
	// SearchSorted is (rows[n,m], values[n,k]) {dtype, right}: where each value would go into its
	// sorted row, to the left or the right of its equals.
	SearchSorted ir.Opcode = "search_sorted"
)

func sortDefs() []Def {
	return onTensors(
		argExtremeDef(ArgMax), argExtremeDef(ArgMin),
		Def{
			Code: TopK, Args: 3, ShapeArgs: []int{1, 2}, Total: true, Infer: checked(inferTopK, wantOrdered), Grad: topKGrad,
			Eval: unlessEmpty(kernels{bools: topK[uint64], signed: topK[int64], unsigned: topK[uint64], floats: topK[float64]}.by(0)),
		},
		Def{
			Code: SearchSorted, Args: 2, Total: true, NoGrad: discrete, Infer: checked(inferSearchSorted, wantOrdered),
			Eval: kernels{bools: searchSorted[uint64], signed: searchSorted[int64], unsigned: searchSorted[uint64], floats: searchSorted[float64]}.by(0),
		},
	)
}

// TopK returns the k greatest elements along the last axis, and their positions.
func (b *Builder) TopK(x, k *ir.Value, dtype tensor.DType) (values, positions *ir.Value) {
	results := b.OpN(2, TopK, ir.Attrs{"dtype": dtype}, x, k, b.Int(-1))
	return results[0], results[1]
}

// Bucketize returns how many of a vector's sorted boundaries each element of x reaches, as int32.
func (b *Builder) Bucketize(x, boundaries *ir.Value) *ir.Value {
	attrs := ir.Attrs{"dtype": tensor.Int32, "right": true}
	return b.Reshape(b.Op(SearchSorted, attrs, b.ExpandDims(boundaries, 0), b.Reshape(x, b.Ints(1, -1))), b.ShapeOf(x))
}

func wantOrdered(op *ir.Op) error {
	return cmp.Or(wantClass("the input", op.Args[0], boolClass|realClass), wantMinRank("the input", op.Args[0], 1), wantIndexDType(op))
}

func wantIndexDType(op *ir.Op) error {
	return want(op.Attrs.DType("dtype").IsInteger(), "positions cannot have the dtype %v", op.Attrs.DType("dtype"))
}

func argExtremeDef(code ir.Opcode) Def {
	return Def{
		Code: code, Args: 2, ShapeArgs: []int{1}, Total: true, NoGrad: discrete, Shard: shardKept, Infer: checked(inferArgExtreme, wantOrdered),
		Eval: unlessEmpty(kernels{
			bools: argExtreme[uint64], signed: argExtreme[int64], unsigned: argExtreme[uint64], floats: argExtreme[float64],
		}.by(0)),
	}
}

func inferArgExtreme(op *ir.Op) ([]ir.Type, error) {
	x := op.Args[0].Type.WithDType(op.Attrs.DType("dtype"))
	axis, err := knownAxis(op.Args[1], x)
	if err != nil || axis == unknownAxis {
		return []ir.Type{withRank(x, x.Rank()-1)}, err
	}
	return []ir.Type{withAxis(x, axis)}, want(!x.Dim(axis).Is(0), "axis %d of %v has no element to choose", axis, op.Args[0].Type)
}

func argExtreme[W wideReal](c *Call) error {
	x, greatest := c.In(0), c.Op.Code == ArgMax
	outer, size, inner := around(x.Shape(), actualAxis(c.In(1), x))
	worst, highest := extremes[W](x.DType())
	if !greatest {
		worst = highest
	}
	block, positions := make([]W, size*inner), make([]int64, inner)
	for row := range outer {
		load(block, x, row*len(block))
		for column := range positions {
			best, position := worst, 0
			for i := range size {
				if element := block[i*inner+column]; greatest && element > best || !greatest && element < best {
					best, position = element, i
				}
			}
			positions[column] = int64(position)
		}
		store(c.Out(0), row*inner, positions)
		if err := c.tick(len(block)); err != nil {
			return err
		}
	}
	return nil
}

func inferTopK(op *ir.Op) ([]ir.Type, error) {
	t, k := op.Args[0].Type, singleOf(op.Args[1])
	axis, err := knownAxis(op.Args[2], t)
	if err := cmp.Or(err, wantInt("k", op.Args[1]), wantSizes("k", k)); err != nil {
		return nil, err
	}
	if axis == unknownAxis {
		t = withRank(t, t.Rank())
	} else {
		err = want(!exceeds(k, t.Dim(axis)), "k is %v, but axis %d of %v has fewer elements", k, axis, t)
		t = withAxis(t, axis, asSize(k))
	}
	return []ir.Type{t, t.WithDType(op.Attrs.DType("dtype"))}, err
}

// A candidate is an element with its position.
type candidate[W wideReal] struct {
	value    W
	position int
}

func topK[W wideReal](c *Call) error {
	x, k, smallest := c.In(0), IntAt(c.In(1), 0), c.Op.Attrs.Bool("smallest")
	outer, size, inner := around(x.Shape(), actualAxis(c.In(2), x))
	block, values, positions := make([]W, size*inner), make([]W, k*inner), make([]int64, k*inner)
	best := podium[W]{make([]candidate[W], k), smallest}
	for row := range outer {
		load(block, x, row*len(block))
		for column := range inner {
			if err := best.choose(c, block[column:], inner); err != nil {
				return err
			}
			for rank, winner := range best.places {
				values[rank*inner+column], positions[rank*inner+column] = winner.value, int64(winner.position)
			}
		}
		store(c.Out(0), row*len(values), values)
		store(c.Out(1), row*len(values), positions)
		if err := c.tick(len(block)); err != nil {
			return err
		}
	}
	return nil
}

// A podium is a heap of the best candidates so far, with the worst of them on top. Most elements
// fall to one comparison with that one.
type podium[W wideReal] struct {
	places   []candidate[W]
	smallest bool
}

// beats puts NaNs last, and equal values in their order.
func (p *podium[W]) beats(a, b candidate[W]) bool {
	if a.value < b.value || a.value > b.value {
		return a.value < b.value == p.smallest
	}
	if aIsNaN, bIsNaN := math.IsNaN(float64(a.value)), math.IsNaN(float64(b.value)); aIsNaN != bIsNaN {
		return bIsNaN
	}
	return a.position < b.position
}

// sink puts next at a place of the heap's first count, or as far below as it belongs.
func (p *podium[W]) sink(next candidate[W], at, count int) {
	for child := 2*at + 1; child < count; at, child = child, 2*child+1 {
		if child+1 < count && p.beats(p.places[child], p.places[child+1]) {
			child++
		}
		if !p.beats(next, p.places[child]) {
			break
		}
		p.places[at] = p.places[child]
	}
	p.places[at] = next
}

// choose fills the places, in order, with the best of the elements that lie stride apart.
func (p *podium[W]) choose(c *Call, elements []W, stride int) (err error) {
	k := len(p.places)
	for i := k - 1; i >= 0 && err == nil; i-- {
		p.sink(candidate[W]{elements[i*stride], i}, i, k)
		err = c.tick(1)
	}
	for i := k; k > 0 && i*stride < len(elements) && err == nil; i++ {
		if next := (candidate[W]{elements[i*stride], i}); p.beats(next, p.places[0]) {
			p.sink(next, 0, k)
			err = c.tick(1)
		}
	}
	for count := k - 1; count > 0 && err == nil; count-- {
		last := p.places[count]
		p.places[count] = p.places[0]
		p.sink(last, 0, count)
		err = c.tick(1)
	}
	return err
}

func inferSearchSorted(op *ir.Op) ([]ir.Type, error) {
	rows, values := op.Args[0], op.Args[1]
	return []ir.Type{ranked(values.Type, 2).WithDType(op.Attrs.DType("dtype"))}, cmp.Or(
		wantSameDType(rows, values), wantRank("the sorted rows", rows, 2), wantShape("the values", values, rows.Type.Dim(0), ir.Unknown))
}

func searchSorted[W wideReal](c *Call) error {
	rows, values, right := widen[W](c.In(0)), widen[W](c.In(1)), c.Op.Attrs.Bool("right")
	length, perRow, positions := c.In(0).Shape()[1], c.In(1).Shape()[1], make([]int64, len(values))
	for i, value := range values {
		row := rows[i/perRow*length:]
		if err := c.tick(1); err != nil {
			return err
		}
		positions[i] = int64(sort.Search(length, func(j int) bool {
			if right {
				return value < row[j]
			}
			goesAfter := row[j] < value // A NaN goes after nothing.
			return !goesAfter
		}))
	}
	narrow(c.Out(0), positions)
	return nil
}
