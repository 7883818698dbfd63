package ops

import (
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/tensor"
)

// valuesOf returns the elements of a tensor whose dtype the type rule has checked.
func valuesOf[T tensor.Element](t *tensor.Tensor) []T {
	values, _ := tensor.Values[T](t)
	return values
}

// IntAt returns element i of an integer tensor as an index or a size: the nearest int.
func IntAt(t *tensor.Tensor, i int) int { return platform.Int(int64At(t, i)) }

func int64At(t *tensor.Tensor, i int) int64 {
	switch t.DType() {
	case tensor.Int8:
		return int64(valuesOf[int8](t)[i])
	case tensor.Int16:
		return int64(valuesOf[int16](t)[i])
	case tensor.Int32:
		return int64(valuesOf[int32](t)[i])
	case tensor.Uint8:
		return int64(valuesOf[uint8](t)[i])
	case tensor.Uint16:
		return int64(valuesOf[uint16](t)[i])
	case tensor.Uint32:
		return int64(valuesOf[uint32](t)[i])
	case tensor.Uint64:
		return int64(valuesOf[uint64](t)[i])
	default:
		return valuesOf[int64](t)[i]
	}
}

// IntsOf returns IntAt of every element.
func IntsOf(t *tensor.Tensor) []int {
	ints := make([]int, t.Len())
	for i := range ints {
		ints[i] = IntAt(t, i)
	}
	return ints
}

// FloatsOf returns a copy of the elements of a tensor of bools or real numbers.
func FloatsOf(t *tensor.Tensor) []float64 { return widen[float64](t) }

func lastOf[T any](items []T) T { return items[len(items)-1] }
