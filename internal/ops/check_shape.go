package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// More shared checks, for ops whose arguments have a fixed dtype or shape.

func wantDType(name string, v *ir.Value, dtype tensor.DType) error {
	return want(v.Type.DType == dtype, "%s must hold %v, not %v", name, dtype, v.Type.DType)
}

// wantShape checks that v can have these sizes. With none it must be a scalar.
func wantShape(name string, v *ir.Value, sizes ...ir.Dim) error {
	wanted := ir.Shaped(v.Type.DType, sizes...)
	if _, ok := v.Type.Merge(wanted); !ok {
		return fault.Invalid("%s must be %v, not %v", name, wanted, v.Type)
	}
	return nil
}

func wantFloat32s(name string, v *ir.Value, sizes ...ir.Dim) error {
	return cmp.Or(wantDType(name, v, tensor.Float32), wantShape(name, v, sizes...))
}

func wantPositive(name string, sizes ...ir.Dim) error {
	for _, size := range sizes {
		if exceeds(ir.Size(1), size) {
			return fault.Invalid("%s must be positive, but is %v", name, sizes)
		}
	}
	return nil
}

// wantChoice checks that a text attribute is one of a few.
func wantChoice(op *ir.Op, name string, choices ...string) error {
	if choice := op.Attrs.Text(name); !slices.Contains(choices, choice) {
		return fault.Invalid("the %s must be one of %s, not %q", name, strings.Join(choices, ", "), choice)
	}
	return nil
}

// elementsOrUnknown returns what is known of the elements of an integer tensor that has count of them.
func elementsOrUnknown(v *ir.Value, count int) []ir.Dim {
	if elements, ok := ElementsOf(v); ok && len(elements) == count {
		return elements
	}
	return slices.Repeat([]ir.Dim{ir.Unknown}, count)
}

// unlessEmpty skips an evaluation whose first result has no elements, but may have long axes.
func unlessEmpty(eval func(*Call) error) func(*Call) error {
	return func(c *Call) error {
		if c.Out(0).Len() == 0 {
			return nil
		}
		return eval(c)
	}
}
