package diff

import (
	"math"
	"testing"

	"github.com/skerry-ml/skerry/tensor"
)

func TestDeviation(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, c := range []struct {
		want, got *tensor.Tensor
		relative  float64
	}{
		{tensor.Of([]float32{3, 4}), tensor.Of([]float32{3, 5}), 0.2},
		{tensor.Of([]float64{nan, inf, 2}), tensor.Of([]float64{nan, inf, 3}), 0.5},
		{tensor.Of([]float64{1}), tensor.Of([]float64{nan}), inf},
		{tensor.Of([]int32{0, 0}), tensor.Of([]int64{0, 2}), 2},
		{tensor.Of([]complex64{3 + 4i}), tensor.Of([]complex64{3 + 3i}), 0.2},
		{tensor.Of([]string{"a", "b", "c", "d"}), tensor.Of([]string{"a", "b", "c", ""}), 0.5},
		{tensor.Of([]bool{true}), tensor.Of([]bool{true, true}), inf},
	} {
		var d Deviation
		if d.Add(c.want, c.got); d.Relative() != c.relative {
			t.Errorf("%v and %v: got %v, want %v", c.want, c.got, d.Relative(), c.relative)
		}
	}
}
