package diff

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// RoundingError is the most relative error that rounding explains between models that quantize nothing.
const RoundingError = 1e-3

// A Deviation sums how far one output is from what it should be, over any number of samples.
type Deviation struct {
	errorNorm, valueNorm float64 // Their squares could leave the range of a float64.
}

// Add counts one sample. An infinity or a NaN counts as nothing where both have it. A string counts
// as 1, and as an error of 1 where it differs.
func (d *Deviation) Add(want, got *tensor.Tensor) {
	switch {
	case !slices.Equal(want.Shape(), got.Shape()) || (want.DType() == tensor.String) != (got.DType() == tensor.String):
		d.errorNorm = math.Inf(1)
	case want.DType() == tensor.String:
		d.addStrings(want, got)
	default:
		d.addNumbers(realsOf(want), realsOf(got))
	}
}

func (d *Deviation) addStrings(want, got *tensor.Tensor) {
	wanted, _ := tensor.Values[string](want)
	texts, _ := tensor.Values[string](got)
	unequal := 0.0
	for i, text := range texts {
		if text != wanted[i] {
			unequal++
		}
	}
	d.addNorms(math.Sqrt(unequal), math.Sqrt(float64(len(texts))))
}

func (d *Deviation) addNumbers(want, got []float64) {
	errors, values := make([]float64, len(want)), make([]float64, len(want))
	for i, w := range want {
		switch g := got[i]; {
		case isFinite(w) && isFinite(g):
			errors[i], values[i] = g-w, w
		case !isSame(w, g):
			d.errorNorm = math.Inf(1)
		}
	}
	d.addNorms(floats.Norm(errors, 2), floats.Norm(values, 2))
}

func (d *Deviation) addNorms(ofErrors, ofValues float64) {
	d.errorNorm, d.valueNorm = math.Hypot(d.errorNorm, ofErrors), math.Hypot(d.valueNorm, ofValues)
}

func isFinite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }

func isSame(x, y float64) bool { return x == y || math.IsNaN(x) && math.IsNaN(y) }

// Relative returns the L2 norm of the error over that of the right values. Where those are all
// zero, it returns the norm of the error.
func (d *Deviation) Relative() float64 {
	return d.errorNorm / cmp.Or(d.valueNorm, 1)
}

// realsOf returns the elements of a numeric tensor, with two for each that is complex.
func realsOf(t *tensor.Tensor) []float64 {
	switch t.DType() {
	case tensor.Complex64:
		t = tensor.FromBytes(tensor.Float32, t.Bytes(), 2*t.Len())
	case tensor.Complex128:
		t = tensor.FromBytes(tensor.Float64, t.Bytes(), 2*t.Len())
	}
	return ops.FloatsOf(t)
}
