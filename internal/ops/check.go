package ops

import (
	"cmp"
	"slices"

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

func isNegative(d ir.Dim) bool {
	n, ok := d.Int()
	return ok && n < 0
}

// exceeds reports whether both are constants and d is the greater.
func exceeds(d, limit ir.Dim) bool {
	n, _ := d.Int()
	most, _ := limit.Int()
	return d.IsConstant() && limit.IsConstant() && n > most
}

func minus(d, e ir.Dim) ir.Dim { return d.Add(e.Mul(ir.Size(-1))) }

// resolveAxis counts a negative axis from the end.
func resolveAxis(axis, rank int) (int, error) {
	if axis < -rank || axis >= rank {
		return 0, fault.Invalid("axis %d is out of range for rank %d", axis, rank)
	}
	if axis < 0 {
		axis += rank
	}
	return axis, nil
}

// unknownAxis is what knownAxis gives while the axis or the rank is unknown.
const unknownAxis = -1

// knownAxis resolves the axis that v holds among those of x.
func knownAxis(v *ir.Value, x ir.Type) (int, error) {
	if err := wantInt("the axis", v); err != nil {
		return 0, err
	}
	axis, ok := KnownInt(v)
	if !ok || x.Unranked {
		return unknownAxis, nil
	}
	return resolveAxis(axis, x.Rank())
}

// actualAxis resolves an axis of x that the type rule has checked with knownAxis.
func actualAxis(axis, x *tensor.Tensor) int {
	return (IntAt(axis, 0) + len(x.Shape())) % len(x.Shape())
}

// axisSet marks which of rank axes are listed. None may be listed twice.
func axisSet(axes []int, rank int) ([]bool, error) {
	listed := make([]bool, rank)
	for _, axis := range axes {
		axis, err := resolveAxis(axis, rank)
		if err != nil {
			return nil, err
		}
		if listed[axis] {
			return nil, fault.Invalid("the axes %v name axis %d twice", axes, axis)
		}
		listed[axis] = true
	}
	return listed, nil
}

// withRank returns t with rank unknown sizes, or with any shape if rank is negative.
func withRank(t ir.Type, rank int) ir.Type {
	if rank < 0 {
		t.Dims, t.Unranked = nil, true
		return t
	}
	return t.WithDims(slices.Repeat([]ir.Dim{ir.Unknown}, rank)...)
}

// ranked returns t, with rank unknown sizes if its own rank is unknown.
func ranked(t ir.Type, rank int) ir.Type {
	if t.Unranked {
		return withRank(t, rank)
	}
	return t
}

// withAxis returns t with one axis replaced by any number of others.
func withAxis(t ir.Type, axis int, dims ...ir.Dim) ir.Type {
	return t.WithDims(slices.Concat(t.Dims[:axis], dims, t.Dims[axis+1:])...)
}
