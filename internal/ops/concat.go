package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

func concatDefs() []Def {
	return onTensors(
		Def{
			Code: Concat, Args: Variadic, ShapeArgs: []int{0}, Total: true, Infer: inferConcat, Eval: evalConcat, Grad: concatGrad,
			Follow: followMoved(func(arg int) bool { return arg > 0 }), Shard: shardAcrossAxis,
		},
		Def{
			Code: Split, Args: Variadic, ShapeArgs: []int{0, 2}, Total: true, Infer: inferSplit, Eval: evalSplit, Grad: splitGrad,
			Follow: followMoved(func(arg int) bool { return arg == 1 }), Shard: shardAcrossAxis,
		},
	)
}

func inferConcat(op *ir.Op) ([]ir.Type, error) {
	if len(op.Args) < 2 {
		return nil, fault.Invalid("it takes an axis and at least one tensor")
	}
	parts := op.Args[1:]
	t := parts[max(0, slices.IndexFunc(parts, func(v *ir.Value) bool { return !v.Type.Unranked }))].Type
	axis, err := knownAxis(op.Args[0], t)
	if err := cmp.Or(err, wantSameDType(parts...)); err != nil || axis == unknownAxis {
		return []ir.Type{withRank(t, t.Rank())}, err
	}
	t, total := withAxis(t, axis, ir.Unknown), ir.Size(0)
	for _, part := range parts {
		merged, ok := t.Merge(part.Type)
		if !ok {
			return nil, fault.Invalid("the tensors %v must have one shape, apart from axis %d", ir.Types(parts), axis)
		}
		t, total = withAxis(merged, axis, ir.Unknown), total.Add(part.Type.Dim(axis))
	}
	known := !slices.ContainsFunc(parts, func(v *ir.Value) bool { return !v.Type.Dim(axis).IsConstant() })
	return []ir.Type{withAxis(t, axis, total)}, wantNoOverflow(known, []ir.Dim{total})
}

func evalConcat(c *Call) error {
	out := c.Out(0)
	axis, err := resolveAxis(IntAt(c.In(0), 0), len(out.Shape()))
	if err != nil || out.Len() == 0 {
		return err
	}
	outer, to := intmath.Product(out.Shape()[:axis]), 0
	for row := range outer {
		for i := 1; i < len(c.Args); i++ {
			count := c.In(i).Len() / outer
			copyRun(out, to, c.In(i), row*count, count)
			to += count
		}
		if err := c.tick(len(c.Args)); err != nil { // Any number of the parts may be empty.
			return err
		}
	}
	return nil
}

func inferSplit(op *ir.Op) ([]ir.Type, error) {
	count := op.Attrs.Int("count")
	if err := cmp.Or(
		want(len(op.Args) == 2 || len(op.Args) == 3, "it takes an axis, a tensor and perhaps sizes"),
		wantPositive("the count of parts", ir.Size(count)), wantAtMost("the count of parts", count, limits.Operands),
	); err != nil {
		return nil, err
	}
	x := op.Args[1].Type
	axis, err := knownAxis(op.Args[0], x)
	if err != nil || axis == unknownAxis {
		return slices.Repeat([]ir.Type{withRank(x, x.Rank())}, count), err
	}
	var sizes []ir.Dim
	if len(op.Args) == 3 {
		sizes, err = listedParts(x.Dim(axis), count, op.Args[2])
	} else {
		sizes, err = equalParts(x.Dim(axis), count)
	}
	types := make([]ir.Type, count)
	mapInto(types, sizes, func(size ir.Dim) ir.Type { return withAxis(x, axis, size) })
	return types, err
}

func equalParts(total ir.Dim, count int) ([]ir.Dim, error) {
	size := total.Div(ir.Size(count))
	return slices.Repeat([]ir.Dim{size}, count),
		want(size.IsConstant() || !total.IsConstant(), "an axis of size %v cannot be split into %d equal parts", total, count)
}

// listedParts resolves the sizes of the parts, of which one may be -1 to take the rest.
func listedParts(total ir.Dim, count int, list *ir.Value) ([]ir.Dim, error) {
	few := want(!exceeds(list.Type.Count(), ir.Size(count)), "the sizes %v are more than the %d parts", list.Type, count)
	if err := cmp.Or(wantClass("the sizes", list, integerClass), few); err != nil {
		return nil, err
	}
	listed, known := ElementsOf(list)
	if !known {
		return slices.Repeat([]ir.Dim{ir.Unknown}, count), nil
	}
	sizes, rest := slices.Clone(listed), total
	open := slices.Index(sizes, ir.Size(-1))
	for i, size := range sizes {
		if i != open {
			rest = minus(rest, size)
		}
	}
	if open >= 0 {
		sizes[open], rest = rest, ir.Size(0)
	}
	_, addsUp := rest.Merge(ir.Size(0))
	_, allListed := ir.Ints(listed)
	overflows := allListed && total.IsConstant() && (rest == ir.Unknown || slices.Contains(sizes, ir.Unknown))
	return asSizes(sizes), want(len(sizes) == count && addsUp && !overflows && !slices.ContainsFunc(sizes, isNegative),
		"an axis of size %v cannot be split into %d parts of sizes %v", total, count, listed)
}

func evalSplit(c *Call) error {
	x := c.In(1)
	axis, err := resolveAxis(IntAt(c.In(0), 0), len(x.Shape()))
	if err != nil || x.Len() == 0 {
		return err
	}
	outer, from := intmath.Product(x.Shape()[:axis]), 0
	for row := range outer {
		for i := range c.Results {
			count := c.Out(i).Len() / outer
			copyRun(c.Out(i), row*count, x, from, count)
			from += count
		}
		if err := c.tick(len(c.Results)); err != nil {
			return err
		}
	}
	return nil
}
