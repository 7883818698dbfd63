package builtin

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// asListWrite recognizes the parts list[:i], row, list[i+1:], which is how the converter spells a
// write to a tensor list. As a concatenation it would have a size that depends on i, and would copy
// the whole list in each trip of a loop.
func asListWrite(parts []*ir.Value, axis int) (list, index *ir.Value, ok bool) {
	if len(parts) != 3 || axis != 0 || !parts[1].Type.Dim(0).Is(1) {
		return nil, nil, false
	}
	head, tail := parts[0].From(ops.Slice), parts[2].From(ops.Slice)
	if head == nil || tail == nil || head.Args[0] != tail.Args[0] || !isAll(head.Args[1], 0) || !isAll(tail.Args[2], -1) {
		return nil, nil, false
	}
	index, next := firstBefore(head.Args[2], -1), firstBefore(tail.Args[1], 0)
	if index == nil || next == nil {
		return nil, nil, false
	}
	sum := next.From(ops.Add)
	return head.Args[0], index, sum != nil && unshaped(sum.Args[0]) == index && isAll(sum.Args[1], 1)
}

// isAll reports whether every element of v is known to be value.
func isAll(v *ir.Value, value int) bool {
	elements, known := ops.KnownInts(v)
	return known && !slices.ContainsFunc(elements, func(element int) bool { return element != value })
}

// firstBefore returns the first element of a vector that is that element followed by copies of rest, or nil.
func firstBefore(vector *ir.Value, rest int) *ir.Value {
	if joined := vector.From(ops.Concat); joined != nil && len(joined.Args) == 3 && isAll(joined.Args[2], rest) {
		vector = joined.Args[1]
	}
	if !vector.Type.Count().Is(1) {
		return nil
	}
	return unshaped(vector)
}

// unshaped returns the value that v only gives another shape.
func unshaped(v *ir.Value) *ir.Value {
	for v.From(ops.Reshape, ops.ExpandDims, ops.Squeeze) != nil {
		v = v.Def.Args[0]
	}
	return v
}
