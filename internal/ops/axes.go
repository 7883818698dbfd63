package ops

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Axes, which count from the end if they are negative.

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
