package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Reverse is (x, axes): x with the order along each of the axes turned round.
const Reverse ir.Opcode = "reverse"

// rearrangeDefs holds the ops whose result is a view of their first argument that a list decides.
func rearrangeDefs() []Def {
	reverse := viewing(Reverse, "the axes", inferReverse, reverseView)
	reverse.ShapeArgs, reverse.Total = nil, false
	return onTensors(
		viewing(Transpose, "the permutation", inferTranspose, transposeView).withGrad(transposeGrad).withShard(shardTranspose),
		viewing(Broadcast, "the shape", inferBroadcast, broadcastView).withGrad(broadcastGrad).withShard(shardBroadcast),
		viewing(Tile, "the multiples", inferTile, tileView).withGrad(tileGrad),
		reverse.withGrad(undoGrad),
	)
}

func viewing(code ir.Opcode, listName string, infer func(ir.Type, []ir.Dim) (ir.Type, error), see func(view, []int) view) Def {
	return Def{
		Code: code, Args: 2, ShapeArgs: []int{1}, Total: true, Follow: followMoved(isFirst),
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			x := op.Args[0].Type
			list, known, err := listOf(listName, op.Args[1])
			if !known {
				return []ir.Type{viewedByAnyList(code, x)}, err
			}
			t, err := infer(x, list)
			return []ir.Type{t}, err
		},
		Eval: func(c *Call) error {
			list := IntsOf(c.In(1))
			if _, err := infer(ir.TypeOf(c.In(0)), ir.Sizes(list...)); err != nil {
				return err // A result can be static while the list is unknown.
			}
			see(viewOf(c.In(0)), list).writeTo(c.Out(0))
			return nil
		},
	}
}

func viewedByAnyList(code ir.Opcode, x ir.Type) ir.Type {
	switch code {
	case Reverse:
		return x
	case Broadcast:
		return withRank(x, -1)
	}
	return withRank(x, x.Rank())
}

func inferTranspose(x ir.Type, permutation []ir.Dim) (ir.Type, error) {
	order, known := ir.Ints(permutation)
	err := wantOnePerAxis("the permutation", permutation, x)
	if err != nil || !known {
		return withRank(x, len(permutation)), err
	}
	if _, err := axisSet(order, len(order)); err != nil {
		return x, fault.Invalid("%v is not a permutation: %w", order, err)
	}
	return x.WithDims(intmath.Pick(ranked(x, len(order)).Dims, fromTheStart(order))...), nil
}

// fromTheStart resolves the negative axes of a permutation.
func fromTheStart(order []int) []int {
	mapInto(order, order, func(axis int) int { return (axis + len(order)) % len(order) })
	return order
}

func transposeView(v view, order []int) view { return v.transpose(fromTheStart(order)) }

func inferBroadcast(x ir.Type, shape []ir.Dim) (ir.Type, error) {
	fits := x.Rank() <= len(shape)
	for back := 1; fits && back <= x.Rank(); back++ {
		if d := x.Dim(-back); !d.Is(1) {
			_, fits = d.Merge(shape[len(shape)-back])
		}
	}
	return x.WithDims(asSizes(shape)...), cmp.Or(wantSizes("the shape", shape...), want(fits, "%v cannot be broadcast to %v", x, shape))
}

func broadcastView(v view, shape []int) view { return v.broadcast(shape) }

func inferTile(x ir.Type, multiples []ir.Dim) (ir.Type, error) {
	if err := cmp.Or(wantOnePerAxis("the multiples", multiples, x), wantSizes("the multiples", multiples...)); err != nil {
		return x, err
	}
	dims := asSizes(multiples)
	for axis := range dims {
		dims[axis] = dims[axis].Mul(x.Dim(axis))
	}
	_, listed := ir.Ints(multiples)
	return x.WithDims(dims...), wantNoOverflow(listed && x.IsStatic(), dims)
}

// tileView puts an axis of repeats before each axis.
func tileView(v view, multiples []int) view {
	tiled := view{of: v.of}
	for axis, multiple := range multiples {
		tiled.shape = append(tiled.shape, multiple, v.shape[axis])
		tiled.strides = append(tiled.strides, 0, v.strides[axis])
	}
	return tiled
}

func inferReverse(x ir.Type, list []ir.Dim) (ir.Type, error) {
	axes, known := ir.Ints(list)
	if !known || x.Rank() <= 0 {
		return x, nil
	}
	_, err := axisSet(axes, x.Rank())
	return x, err
}

func reverseView(v view, axes []int) view {
	reversed, _ := axisSet(axes, len(v.shape))
	for axis, size := range v.shape {
		if reversed[axis] {
			v = v.slice(axis, size-1, -1, size)
		}
	}
	return v
}

// transposed returns a copy of t with its axes in another order.
func transposed(t *tensor.Tensor, order []int) *tensor.Tensor {
	v := viewOf(t).transpose(order)
	result := tensor.Zeros(t.DType(), v.shape...)
	v.writeTo(result)
	return result
}
