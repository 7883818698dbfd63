package conformance

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// tolerances is the relative error that an element of each dtype may have; other dtypes have none.
// An element near zero may be the difference of larger terms, so its error is measured against the
// largest element instead, or against 1 if that is less.
var tolerances = map[tensor.DType]float64{
	tensor.Float16:    1e-2,
	tensor.BFloat16:   5e-2,
	tensor.Float32:    1e-4,
	tensor.Complex64:  1e-4,
	tensor.Float64:    1e-9,
	tensor.Complex128: 1e-9,
}

func sameType(got, want *tensor.Tensor) bool {
	return got.Err() == nil && got.DType() == want.DType() && slices.Equal(got.Shape(), want.Shape())
}

// difference says how got differs from want by more than its dtype's tolerance plus slack, or returns "".
func difference(got, want *tensor.Tensor, slack float64) string {
	if !sameType(got, want) {
		return "the dtype or the shape differs"
	}
	tolerance := tolerances[want.DType()]
	if tolerance == 0 && slack == 0 || want.DType() == tensor.String || want.DType() == tensor.Bool {
		if !bytes.Equal(got.Bytes(), want.Bytes()) || !slices.Equal(values[string](got), values[string](want)) {
			return "the values differ"
		}
		return ""
	}

	gots, wants := reals(got), reals(want)
	floor := 1e-6
	for _, w := range wants {
		if isFinite(w) {
			floor = max(floor, min(math.Abs(w), 1))
		}
	}
	for i, w := range wants {
		g := gots[i]
		same := g == w || math.IsNaN(g) && math.IsNaN(w)
		if near := isFinite(w) && math.Abs(g-w) <= slack+tolerance*max(math.Abs(w), floor); !same && !near {
			return fmt.Sprintf("element %d is %v, not %v", i*want.Len()/len(wants), g, w)
		}
	}
	return ""
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func values[T tensor.Element](t *tensor.Tensor) []T {
	elements, _ := tensor.Values[T](t)
	return elements
}

// reals widens the elements of a numeric tensor. A complex one gives two.
func reals(t *tensor.Tensor) []float64 {
	switch t.DType() {
	case tensor.Float16:
		return widen(values[tensor.F16](t), func(h tensor.F16) float64 { return float64(h.Float32()) })
	case tensor.BFloat16:
		return widen(values[tensor.BF16](t), func(h tensor.BF16) float64 { return float64(h.Float32()) })
	case tensor.Float32, tensor.Complex64:
		return widen(values[float32](tensor.FromBytes(tensor.Float32, t.Bytes(), len(t.Bytes())/4)), func(f float32) float64 { return float64(f) })
	case tensor.Float64, tensor.Complex128:
		return values[float64](tensor.FromBytes(tensor.Float64, t.Bytes(), len(t.Bytes())/8))
	}
	return widen(ops.IntsOf(t), func(n int) float64 { return float64(n) })
}

func widen[T any](elements []T, convert func(T) float64) []float64 {
	wide := make([]float64, len(elements))
	for i, element := range elements {
		wide[i] = convert(element)
	}
	return wide
}

func TestDifference(t *testing.T) {
	floats := func(elements ...float32) *tensor.Tensor { return tensor.Of(elements) }
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	for _, c := range []struct {
		got, want *tensor.Tensor
		same      bool
	}{
		{floats(1.00001, nan, inf, 1e-5), floats(1, nan, inf, 0), true},
		{floats(1.001), floats(1), false},
		{floats(1e30, 0.51), floats(1e30, 0.5), false},
		{floats(2e-6), floats(1e-6), false},
		{floats(nan), floats(1), false},
		{floats(1), floats(nan), false},
		{floats(1e38), floats(inf), false},
		{floats(1), tensor.Scalar[float32](1), false},
		{nil, floats(1), false},
		{tensor.Scalar[complex64](1 + 2i), tensor.Scalar[complex64](1 - 2i), false},
		{tensor.Scalar[int64](1<<62 + 1), tensor.Scalar[int64](1 << 62), false},
		{tensor.Scalar("a\x00"), tensor.Scalar("a"), false},
	} {
		if text := difference(c.got, c.want, 0); (text == "") != c.same {
			t.Errorf("%v against %v: %q", c.got, c.want, text)
		}
	}
}
