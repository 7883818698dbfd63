package convert

import (
	"errors"
	"iter"
	"math"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/tensor"
)

func each[T any](items ...T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

func scalars(values ...float32) (samples []skerry.Tensors) {
	for _, x := range values {
		samples = append(samples, skerry.Tensors{"x": tensor.Scalar(x)})
	}
	return samples
}

// greatestOf returns the most that an int8 tensor can hold.
func greatestOf(t *graph.Tensor) float64 {
	return float64(t.Quant.Scales[0]) * float64(127-t.Quant.ZeroPoints[0])
}

const doubler = `func @main(%x "x": float32[...]) {
	%y = add %x, %x
	return "y" %y
}`

func TestStateIsKeptWithinASequenceAndResetBetweenThem(t *testing.T) {
	for want, data := range map[float64]Dataset{
		10: Samples(each(scalars(1, 2, 3, 4)...)),
		7:  Sequences(each(scalars(1, 2), scalars(3, 4))),
	} {
		path, report := converted(t, counterModel, "out.tflite", Quantize(Int8), Calibration(data), MinMaxRanges(), IOType(tensor.Int8))
		if got := greatestOf(graphAt(path).Subgraphs[0].Outputs[0]); math.Abs(got-want) > 1e-3 {
			t.Errorf("the total reaches %v, want %v", got, want)
		}
		if worst, _ := report.RelativeError(); worst > 0.02 || len(tensorsOf(path, graph.Float32)) > 0 {
			t.Errorf("the error is %v, or floats are left", worst)
		}
	}
}

func TestEachSignatureHasItsOwnData(t *testing.T) {
	first := CalibrationOf("serving_default", Samples(each(scalars(1, 2)...)))
	converted(t, counterModel, "out.tflite", Quantize(Int8), first) // The other takes no inputs.
	wantRefusal(t, skerry.ErrInvalidInput, `"serving_default" has no calibration data`, counterModel, scratchFile(t),
		Quantize(Int8), CalibrationOf("read", Samples(each(skerry.Tensors{}))))
}

func TestABudgetHoldsSamplesOutOfCalibration(t *testing.T) {
	model, options := textModel(t, doubler), []Option{Quantize(Int8), MinMaxRanges(), IOType(tensor.Int8), MaxError(0.5)}
	path, report := converted(t, model, "out.tflite", append(options, Calibration(Samples(each(scalars(1, 5, 4, 2)...))))...)
	worst, _ := report.RelativeError()
	if got := greatestOf(graphAt(path).Subgraphs[0].Inputs[0]); math.Abs(got-4) > 1e-3 || math.Abs(worst-0.2) > 1e-3 {
		t.Errorf("the input reaches %v with the error %v, but 5 should be held out, and clipped to 4", got, worst)
	}
	wantRefusal(t, skerry.ErrInvalidInput, "at least two samples", model, scratchFile(t), append(options, Calibration(Samples(each(scalars(1)...))))...)
}

func TestMethodsTreatAnOutlierDifferently(t *testing.T) {
	values := make([]float32, 1<<20)
	for i := range values {
		values[i] = float32(i%1000) / 1000
	}
	values[1] = 100
	model, data := textModel(t, doubler), Calibration(Samples(each(skerry.Tensors{"x": tensor.Of(values)})))
	// Clipping this outlier and the next, and rounding the rest, costs 2 (100 − c)² + 2²⁰ (c/255)² / 12, which is least at 59.8.
	for want, method := range map[float64]Option{100: MinMaxRanges(), 1: PercentileRanges(99.99), 59.8: nil} {
		path, _ := converted(t, model, "out.tflite", Quantize(Int8), data, method, IOType(tensor.Int8))
		if got := greatestOf(graphAt(path).Subgraphs[0].Inputs[0]); math.Abs(got/want-1) > 0.05 {
			t.Errorf("the range ends at %v, want %v", got, want)
		}
	}
}

func TestAnIteratorIsReadOnceAndMayReuseItsTensors(t *testing.T) {
	readings, x := 0, []float32{0}
	data := Samples(func(yield func(skerry.Tensors, error) bool) {
		for readings++; x[0] < 100 && yield(skerry.Tensors{"x": tensor.Of(x)}, nil); {
			x[0]++
		}
		x[0] = 1e6
	})
	var bar strings.Builder
	_, report := converted(t, textModel(t, doubler), "out.tflite", Quantize(Int8), Calibration(data), ProgressBars(&bar))
	if worst, _ := report.RelativeError(); readings != 1 || worst > 0.02 || !strings.Contains(bar.String(), "calibrating") {
		t.Errorf("%d readings gave the error %v and the bar %q", readings, worst, bar.String())
	}
}

func TestBadDataFailsEveryConversion(t *testing.T) {
	model, broken := textModel(t, doubler), errors.New("the disk is gone")
	for _, mode := range []Option{nil, Quantize(Weights), Quantize(Int8)} {
		nan := Calibration(Samples(each(scalars(1, float32(math.NaN()))...)))
		wantRefusal(t, skerry.ErrInvalidInput, `sample 1: input "x" holds NaN`, model, scratchFile(t), mode, nan)
		failing := Calibration(Samples(func(yield func(skerry.Tensors, error) bool) { yield(nil, broken) }))
		wantRefusal(t, broken, "sample 0", model, scratchFile(t), mode, failing)
	}
}
