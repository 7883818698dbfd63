package stablehlo

import (
	"math/bits"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func sliceRules() rules {
	return rules{ops.Slice: single(box), ops.StridedSlice: single(stridedSlice), ops.UpdateSlice: single(updateSlice), ops.PutRow: single(putRow)}
}

// element returns one of x's integers, as an int64 scalar.
func (b *builder) element(x value, i int) value {
	return b.convert(b.reshape(b.part(b.reshape(x, x.count()), 0, i, 1)), tensor.Int64)
}

func (b *builder) offsets(starts []int) []value {
	return mapped(starts, func(start int) value { return b.scalar(tensor.Int64, float64(start)) })
}

func (b *builder) sliceAt(x value, starts []value, sizes []int) value {
	return b.op("dynamic_slice", x.shaped(sizes...), append([]value{x}, starts...), array("slice_sizes", sizes))
}

func (b *builder) updateAt(x, update value, starts []value) value {
	return b.op("dynamic_update_slice", x.typ, append([]value{x, update}, starts...))
}

func box(n node) value {
	x, sizes := n.in(0), n.out().shape
	if starts, steps, _, ok := ops.SliceGeometry(n.Op); ok {
		return n.slice(x, starts, steps, sizes)
	}
	starts := mapped(intmath.Series(0, x.rank()), func(axis int) value { return n.element(n.in(1), axis) })
	for axis, start := range starts {
		n.check(n.below(start, x.shape[axis]-sizes[axis]+1), "the slice of size %v does not lie within %v", sizes, x.shape)
	}
	return n.sliceAt(x, starts, sizes)
}

// A cut is what a Python index takes along each axis.
type cut struct {
	starts, steps, sizes []int         // The steps are positive.
	reversed             []int         // The axes that the index walks backwards.
	indices              map[int]value // For the axes whose one index only a run knows.
	shape                []int         // Of the result, whose axes of size 1 differ.
}

// cut plans with 0 in the place of each unknown index.
func (n node) cut() cut {
	begin, unknown := n.knownBounds(1, "begin_mask")
	end, _ := n.knownBounds(2, "end_mask")
	n.ints(3)
	probe := &ir.Op{Code: ops.StridedSlice, Attrs: n.Attrs, Args: []*ir.Value{n.Args[0], begin, end, n.Args[3]}}
	probe.AddResult(ir.Unstated)
	starts, steps, sizes, ok := ops.SliceGeometry(probe)
	if !ok || ops.Infer(probe) != nil {
		n.refuse("its bounds do not fit its input")
	}
	c := cut{starts: starts, steps: steps, sizes: sizes, indices: map[int]value{}, shape: probe.Result().Type.Shape()}
	for axis, step := range steps {
		if step < 0 {
			starts[axis], c.reversed = starts[axis]+(sizes[axis]-1)*step, append(c.reversed, axis)
		}
		if steps[axis] = max(step, -step); sizes[axis] == 1 {
			steps[axis] = 1
		}
	}
	for _, entry := range unknown {
		axis := n.axisOfEntry(entry, len(begin.Elements))
		index, size := n.element(n.in(1), entry), n.in(0).shape[axis]
		index = n.choose(n.compare("LT", index, n.like(index, 0)), n.apply("add", index, n.like(index, float64(size))), index)
		n.checkIndices(index, size)
		c.indices[axis] = index
	}
	return c
}

func (n node) hasBit(mask string, entry int) bool { return n.Attrs.Int(mask)>>entry&1 != 0 }

// knownBounds returns a list of bounds with zeros for what is unknown, and which of those are single indices.
func (n node) knownBounds(arg int, openMask string) (known *ir.Value, unknown []int) {
	t := n.typeOf(n.Args[arg])
	elements, ok := ops.ElementsOf(n.Args[arg])
	if !ok {
		elements = slices.Repeat([]ir.Dim{ir.Unknown}, t.count())
	}
	known = &ir.Value{Type: n.Args[arg].Type, Elements: append([]ir.Dim{}, elements...)}
	for entry, element := range elements {
		switch {
		case element.IsConstant():
			continue
		case n.hasBit("ellipsis_mask", entry) || n.hasBit("new_axis_mask", entry):
		case n.hasBit("shrink_axis_mask", entry):
			unknown = append(unknown, entry)
		case !n.hasBit(openMask, entry):
			n.refuse("the size of its slice depends on data")
		}
		known.Elements[entry] = ir.Size(0)
	}
	return known, unknown
}

// axisOfEntry counts from the end after an ellipsis.
func (n node) axisOfEntry(entry, entries int) int {
	added := uint(n.Attrs.Int("new_axis_mask")) & (1<<entries - 1)
	if n.Attrs.Int("ellipsis_mask")&(1<<entry-1) != 0 {
		return n.in(0).rank() - (entries - entry - bits.OnesCount(added>>entry))
	}
	return entry - bits.OnesCount(added&(1<<entry-1))
}

// bounds returns the corner and the sizes of the smallest box around c.
func (b *builder) bounds(c cut) (corner []value, sizes []int) {
	corner = b.offsets(c.starts)
	for axis, size := range c.sizes {
		if index, ok := c.indices[axis]; ok {
			corner[axis] = index
		}
		sizes = append(sizes, (size-1)*c.steps[axis]+1)
	}
	return corner, sizes
}

func stridedSlice(n node) value {
	x, c := n.in(0), n.cut()
	if len(c.indices) > 0 {
		corner, sizes := n.bounds(c)
		x, c.starts = n.sliceAt(x, corner, sizes), repeat(0, x.rank())
	}
	return n.reshape(n.reverse(n.slice(x, c.starts, c.steps, c.sizes), c.reversed...), c.shape...)
}

func updateSlice(n node) value {
	x, update, c := n.in(0), n.in(4), n.cut()
	for update.rank() > len(c.shape) && update.shape[0] == 1 {
		update = n.reshape(update, update.shape[1:]...)
	}
	if intmath.Product(c.shape) == 0 || !broadcastsTo(update.shape, c.shape) {
		n.refuse("its slice is empty, or its value does not fit")
	}
	update = n.reverse(n.reshape(n.broadcast(update, c.shape), c.sizes...), c.reversed...)
	corner, sizes := n.bounds(c)
	if !slices.Equal(sizes, c.sizes) { // What the steps pass over stays.
		origin := repeat(0, x.rank())
		isNew := n.place(n.filled(update.of(tensor.Bool), 1), n.scalar(tensor.Bool, 0), sizes, origin, c.steps)
		update = n.choose(isNew, n.place(update, n.like(x, 0), sizes, origin, c.steps), n.sliceAt(x, corner, sizes))
	}
	return n.updateAt(x, update, corner)
}

func broadcastsTo(shape, target []int) bool { return slices.Equal(commonShape(target, shape), target) }

func putRow(n node) value {
	x := n.in(0)
	corner := n.offsets(repeat(0, x.rank()))
	corner[0] = n.convert(n.reshape(n.indices(1, x.shape[0])), tensor.Int64)
	return n.updateAt(x, n.reshape(n.in(2), with(x.shape, 0, 1)...), corner)
}
