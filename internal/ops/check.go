package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

type typeRule = func(op *ir.Op) ([]ir.Type, error)

// checked returns rule with a check before it.
func checked(rule typeRule, check func(*ir.Op) error) typeRule {
	return func(op *ir.Op) ([]ir.Type, error) {
		if err := check(op); err != nil {
			return nil, err
		}
		return rule(op)
	}
}

// want returns an error with the message unless ok.
func want(ok bool, format string, args ...any) error {
	if ok {
		return nil
	}
	return fault.Invalid(format, args...)
}

// wantAtMost checks a number that a file gives against its limit.
func wantAtMost(name string, n, limit int) error {
	if n <= limit {
		return nil
	}
	return fault.Limit("%s may be at most %d, not %d", name, limit, n)
}

func wantTensors(op *ir.Op) error {
	for i, arg := range op.Args {
		if arg.Type.Kind != ir.Tensor {
			return fault.Invalid("argument %d must be a tensor, not %v", i, arg.Type)
		}
	}
	return nil
}

func wantClass(name string, v *ir.Value, c class) error {
	if c.has(v.Type.DType) {
		return nil
	}
	return fault.Invalid("%s must hold %v, not %v", name, c, v.Type.DType)
}

func wantSameDType(values ...*ir.Value) error {
	for _, v := range values[1:] {
		if first := values[0].Type.DType; v.Type.DType != first {
			return fault.Invalid("the operands must have one dtype, not %v and %v", first, v.Type.DType)
		}
	}
	return nil
}

func wantRank(name string, v *ir.Value, rank int) error {
	if v.Type.Unranked || v.Type.Rank() == rank {
		return nil
	}
	return fault.Invalid("%s must have rank %d, but is %v", name, rank, v.Type)
}

func wantMinRank(name string, v *ir.Value, rank int) error {
	if v.Type.Unranked || v.Type.Rank() >= rank {
		return nil
	}
	return fault.Invalid("%s must have rank %d or more, but is %v", name, rank, v.Type)
}

// wantSingle checks that v has one element, whatever its rank.
func wantSingle(name string, v *ir.Value) error {
	if count := v.Type.Count(); count.IsConstant() && !count.Is(1) {
		return fault.Invalid("%s must be a single value, but is %v", name, v.Type)
	}
	return nil
}

// wantInt checks that v is a single integer.
func wantInt(name string, v *ir.Value) error {
	return cmp.Or(wantClass(name, v, integerClass), wantSingle(name, v))
}

// wantInts checks that v lists at most an integer for each axis. A scalar is a list of one.
func wantInts(name string, v *ir.Value) error {
	if count, ok := v.Type.Count().Int(); v.Type.Rank() > 1 || ok && count > limits.Rank {
		return fault.Invalid("%s must be a vector of at most %d integers, but is %v", name, limits.Rank, v.Type)
	}
	return wantClass(name, v, integerClass)
}

// wantSizes checks that none of the sizes is negative.
func wantSizes(name string, sizes ...ir.Dim) error {
	if slices.ContainsFunc(sizes, isNegative) {
		return fault.Invalid("%s %v must not be negative", name, sizes)
	}
	return nil
}

// wantOnePerAxis checks that a list has as many entries as x has axes.
func wantOnePerAxis(name string, list []ir.Dim, x ir.Type) error {
	if x.Unranked || len(list) == x.Rank() {
		return nil
	}
	return fault.Invalid("%s %v must have an entry for each axis of %v", name, list, x)
}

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

// wantCount checks that v is an integer scalar that is not negative.
func wantCount(name string, v *ir.Value) error {
	return cmp.Or(wantClass(name, v, integerClass), wantShape(name, v), wantSizes(name, singleOf(v)))
}

// wantNoOverflow checks sizes that were computed from constants alone, and so must be constants.
func wantNoOverflow(fromConstants bool, dims []ir.Dim) error {
	if fromConstants && slices.Contains(dims, ir.Unknown) {
		return fault.Limit("the result is too large for a tensor")
	}
	return nil
}
