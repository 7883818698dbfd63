package ops

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// What inference knows of the elements of integer tensors.

// ElementsOf returns what is known of each element of an integer tensor, in row-major order. It
// returns false if not even their number is known, or if they are too many to follow or to list.
func ElementsOf(v *ir.Value) ([]ir.Dim, bool) {
	switch {
	case v.Constant != nil && v.Type.DType.IsInteger() && !exceeds(v.Type.Count(), ir.Size(limits.Operands)):
		return ir.Sizes(IntsOf(v.Constant.Tensor())...), true
	case v.Elements != nil:
		return v.Elements, true
	case followable(v.Type):
		count, _ := v.Type.Count().Int()
		return slices.Repeat([]ir.Dim{ir.Unknown}, count), true
	}
	return nil, false
}

// KnownInts returns the elements of an integer tensor if all of them are known.
func KnownInts(v *ir.Value) ([]int, bool) {
	elements, ok := ElementsOf(v)
	if !ok {
		return nil, false
	}
	return ir.Ints(elements)
}

// KnownInt returns the element of an integer tensor that has just one, if it is known.
func KnownInt(v *ir.Value) (int, bool) {
	if ints, ok := KnownInts(v); ok && len(ints) == 1 {
		return ints[0], true
	}
	return 0, false
}

// singleOf returns what is known of an integer tensor with one element.
func singleOf(v *ir.Value) ir.Dim {
	if elements, ok := ElementsOf(v); ok && len(elements) == 1 {
		return elements[0]
	}
	return ir.Unknown
}

// elementsOrUnknown returns what is known of the elements of an integer tensor that has count of them.
func elementsOrUnknown(v *ir.Value, count int) []ir.Dim {
	if elements, ok := ElementsOf(v); ok && len(elements) == count {
		return elements
	}
	return slices.Repeat([]ir.Dim{ir.Unknown}, count)
}

// listOf returns what is known of a list of sizes or axes, which is nothing if even its length is unknown.
func listOf(name string, v *ir.Value) (list []ir.Dim, known bool, err error) {
	if err := wantInts(name, v); err != nil {
		return nil, false, err
	}
	list, known = ElementsOf(v)
	return slices.Clone(list), known, nil
}
