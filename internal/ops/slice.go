package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
)

// UpdateSlice is (x, begin, end, strides, value) with the masks of StridedSlice: x with that slice
// replaced by value, which is broadcast to it.
const UpdateSlice ir.Opcode = "update_slice"

func sliceDefs() []Def {
	return onTensors(slicing(Slice, 3).withGrad(sliceGrad), slicing(StridedSlice, 4).withGrad(stridedSliceGrad), updateSliceDef())
}

// A cut is what a slice takes along one axis of its input.
type cut struct{ start, step, size ir.Dim }

// A slicePlan is a cut for each axis of the input, and the sizes of the result, which may have
// other axes of size 1.
type slicePlan struct {
	cuts []cut
	dims []ir.Dim
}

// SliceGeometry returns where a slice or a strided slice starts along each axis of its input, how
// it steps, and how many entries it takes. The input must be static and the other arguments known.
func SliceGeometry(op *ir.Op) (starts, steps, sizes []int, ok bool) {
	plan, err := knownSlice(op)
	if err != nil || plan == nil || !op.Args[0].Type.IsStatic() {
		return nil, nil, nil, false
	}
	for _, cut := range plan.cuts {
		ints, ok := ir.Ints([]ir.Dim{cut.start, cut.step, cut.size})
		if !ok {
			return nil, nil, nil, false
		}
		starts, steps, sizes = append(starts, ints[0]), append(steps, ints[1]), append(sizes, ints[2])
	}
	return starts, steps, sizes, true
}

func slicing(code ir.Opcode, args int) Def {
	return Def{
		Code: code, Args: args, ShapeArgs: intmath.Series(1, args-1), Total: true, Follow: followMoved(isFirst), Shard: shardSlice,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			plan, err := knownSlice(op)
			if plan == nil {
				return []ir.Type{withRank(op.Args[0].Type, -1)}, err
			}
			return one(op.Args[0].Type.WithDims(plan.dims...))
		},
		Eval: func(c *Call) error {
			plan, err := actualSlice(c)
			if err == nil {
				plan.apply(viewOf(c.In(0))).writeTo(c.Out(0))
			}
			return err
		},
	}
}

func updateSliceDef() Def {
	return Def{
		Code: UpdateSlice, Args: 5, Grad: updateSliceGrad,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			_, err := knownSlice(op)
			return []ir.Type{op.Args[0].Type}, cmp.Or(err, wantSameDType(op.Args[0], op.Args[4]))
		},
		Eval: func(c *Call) error {
			plan, err := actualSlice(c)
			if err != nil {
				return err
			}
			value := c.In(4)
			for len(value.Shape()) > len(plan.dims) && value.Shape()[0] == 1 {
				value = value.Reshape(value.Shape()[1:]...)
			}
			t, err := inferBroadcast(ir.TypeOf(value), plan.dims)
			if err != nil {
				return err
			}
			spread, err := c.Allocate(t.DType, t.Shape()...)
			if err != nil {
				return err
			}
			viewOf(value).broadcast(t.Shape()).writeTo(spread)
			copyAll(c.Out(0), c.In(0))
			target := plan.apply(viewOf(c.Out(0)))
			target.set(viewOf(spread.Reshape(target.shape...)))
			return nil
		},
	}
}

// sliceLists names the lists of integers that follow the input among an op's arguments.
func sliceLists(op *ir.Op) []string {
	if op.Code == Slice {
		return []string{"begin", "size"}
	}
	return []string{"begin", "end", "strides"}
}

// knownSlice plans with what inference knows. It returns nil if that leaves the rank unknown.
func knownSlice(op *ir.Op) (*slicePlan, error) {
	names, length := sliceLists(op), -1
	if op.Code == Slice {
		length = op.Args[0].Type.Rank()
	}
	lists := make([][]ir.Dim, len(names))
	for i, name := range names {
		list, known, err := listOf(name, op.Args[1+i])
		if err != nil {
			return nil, err
		}
		if known {
			lists[i], length = append([]ir.Dim{}, list...), len(list)
		}
	}
	if length < 0 {
		return nil, nil
	}
	for i, list := range lists {
		if list == nil {
			lists[i] = slices.Repeat([]ir.Dim{ir.Unknown}, length)
		}
	}
	return planSlice(op, op.Args[0].Type, lists)
}

// actualSlice plans with the values of a run: a result can be static while its start is unknown.
func actualSlice(c *Call) (*slicePlan, error) {
	lists := make([][]ir.Dim, len(sliceLists(c.Op)))
	for i := range lists {
		lists[i] = ir.Sizes(IntsOf(c.In(1 + i))...)
	}
	return planSlice(c.Op, ir.TypeOf(c.In(0)), lists)
}

func planSlice(op *ir.Op, x ir.Type, lists [][]ir.Dim) (*slicePlan, error) {
	if slices.ContainsFunc(lists, func(list []ir.Dim) bool { return len(list) != len(lists[0]) }) {
		return nil, fault.Invalid("%v must have one length, but are %v", sliceLists(op), lists)
	}
	if op.Code == Slice {
		return planBox(ranked(x, len(lists[0])), lists[0], lists[1])
	}
	if x.Unranked {
		return nil, nil
	}
	return planStrided(x, op.Attrs, lists[0], lists[1], lists[2])
}

func planBox(x ir.Type, begin, size []ir.Dim) (*slicePlan, error) {
	if err := wantOnePerAxis("begin", begin, x); err != nil {
		return nil, err
	}
	plan := &slicePlan{}
	for axis, d := range x.Dims {
		start, count, rest := begin[axis], size[axis], minus(d, begin[axis])
		if count.Is(-1) {
			count = rest
		}
		if isNegative(start) || isNegative(count) || exceeds(count, rest) {
			return nil, fault.Invalid("the slice of size %v at %v does not lie within %v", size, begin, x)
		}
		plan.take(cut{start, ir.Size(1), count})
	}
	plan.dims = asSizes(plan.dims)
	return plan, nil
}

// take adds a cut that keeps its axis.
func (p *slicePlan) take(c cut) { p.cuts, p.dims = append(p.cuts, c), append(p.dims, c.size) }

// apply cuts a view by a plan that is all constants.
func (p *slicePlan) apply(v view) view {
	for axis, cut := range p.cuts {
		start, _ := cut.start.Int()
		step, _ := cut.step.Int()
		size, _ := cut.size.Int()
		v = v.slice(axis, start, step, size)
	}
	return v
}

// planStrided reads the entries of a Python index: ranges, single indices, new axes and an ellipsis.
func planStrided(x ir.Type, masks ir.Attrs, begin, end, strides []ir.Dim) (*slicePlan, error) {
	has := func(mask string, entry int) bool { return masks.Int(mask)>>entry&1 != 0 && entry < 32 }
	consumed, ellipses := 0, 0
	for entry := range begin {
		if has("ellipsis_mask", entry) {
			ellipses++
		} else if !has("new_axis_mask", entry) {
			consumed++
		}
	}
	if err := cmp.Or(
		want(ellipses <= 1, "an index can have only one ellipsis"),
		want(consumed <= x.Rank(), "%d indices are too many for %v", consumed, x),
	); err != nil {
		return nil, err
	}
	plan := &slicePlan{}
	takeWhole := func(axes int) {
		for range axes {
			plan.take(cut{ir.Size(0), ir.Size(1), x.Dim(len(plan.cuts))})
		}
	}
	for entry, step := range strides {
		switch d := x.Dim(len(plan.cuts)); {
		case has("ellipsis_mask", entry):
			takeWhole(x.Rank() - consumed)
		case has("new_axis_mask", entry):
			plan.dims = append(plan.dims, ir.Size(1))
		case step.Is(0):
			return nil, fault.Invalid("the strides %v must not hold a zero", strides)
		case has("shrink_axis_mask", entry):
			single, err := cutIndex(d, begin[entry], step)
			if err != nil {
				return nil, fault.Invalid("axis %d of %v: %w", len(plan.cuts), x, err)
			}
			plan.cuts = append(plan.cuts, single)
		default:
			plan.take(cutRange(d, bound{begin[entry], has("begin_mask", entry)}, bound{end[entry], has("end_mask", entry)}, step))
		}
	}
	takeWhole(x.Rank() - len(plan.cuts))
	return plan, nil
}

func cutIndex(d, index, step ir.Dim) (cut, error) {
	start := index
	if isNegative(index) {
		start = index.Add(d)
	}
	outside := isNegative(start) || exceeds(start, d.Add(ir.Size(-1)))
	return cut{start, ir.Size(1), ir.Size(1)}, cmp.Or(
		want(!isNegative(step), "a single index cannot have the stride %v", step),
		want(!outside, "index %v is out of range", index),
	)
}

// A bound is one end of a range. An open one goes as far as the axis does.
type bound struct {
	at   ir.Dim
	open bool
}

// clamp returns where b lies within [low, high] on an axis of that size, or fallback if it is open.
func (b bound) clamp(size, low, high, fallback int) (int, bool) {
	at, known := b.at.Int()
	if b.open {
		return fallback, true
	}
	if at < 0 {
		at += size
	}
	return min(max(at, low), high), known
}

func cutRange(d ir.Dim, begin, end bound, stride ir.Dim) cut {
	size, sizeKnown := d.Int()
	step, stepKnown := stride.Int()
	switch {
	case stride.Is(1) && (begin.open || begin.at.Is(0)) && (end.open || end.at.Same(d)):
		return cut{ir.Size(0), stride, d}
	case stride.Is(-1) && begin.open && end.open:
		return cut{d.Add(stride), stride, d}
	case !sizeKnown || !stepKnown:
		return cut{ir.Unknown, stride, ir.Unknown}
	}
	low, high, first, last := 0, size, 0, size
	if step < 0 {
		low, high, first, last = -1, size-1, size-1, -1
	}
	start, startKnown := begin.clamp(size, low, high, first)
	stop, stopKnown := end.clamp(size, low, high, last)
	switch distance := stop - start; {
	case !startKnown || !stopKnown:
		return cut{ir.Unknown, stride, ir.Unknown}
	case distance == 0 || (distance < 0) != (step < 0):
		return cut{ir.Size(0), ir.Size(1), ir.Size(0)}
	default:
		return cut{ir.Size(start), stride, ir.Size((distance-cmp.Compare(step, 0))/step + 1)}
	}
}
