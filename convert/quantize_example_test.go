package convert_test

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/convert"
	"github.com/skerry-ml/skerry/tensor"
)

func ExampleQuantize() {
	folder, err := os.MkdirTemp("", "quantized")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(folder)

	samples := func(yield func(skerry.Tensors, error) bool) {
		random, x := rand.New(rand.NewPCG(1, 2)), make([]float32, 32)
		for range 100 {
			for i := range x {
				x[i] = 2*random.Float32() - 1
			}
			if !yield(skerry.Tensors{"x": tensor.Of(x, 1, 32)}, nil) {
				return
			}
		}
	}
	report, err := convert.File(context.Background(), "testdata/lopsided/model", filepath.Join(folder, "small.tflite"),
		convert.Quantize(convert.Int8), convert.Calibration(convert.Samples(samples)), convert.MaxError(0.05))
	if err != nil {
		fmt.Println(err)
		return
	}
	worst, _ := report.RelativeError()
	fmt.Println(worst <= 0.05)
	// Output: true
}

// written converts a model to a .tflite file, which it does not keep.
func written(model string, options ...convert.Option) (*convert.Report, error) {
	folder, err := os.MkdirTemp("", "quantized")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	return convert.File(context.Background(), model, filepath.Join(folder, "small.tflite"), options...)
}

func ExampleWeightBits() {
	report, err := written("../internal/demo/model", convert.Quantize(convert.Weights), convert.WeightBits(4), convert.PerTensor())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Size() < 16<<10) // The weights were 43 KiB.
	// Output: true
}

func ExampleSampleFiles() {
	report, err := written("../internal/demo/model",
		convert.Quantize(convert.Int8), convert.IOType(tensor.Uint8), convert.AllowFloat(),
		convert.Calibration(convert.SampleFiles("../testdata/digits/images.npz")), convert.PercentileRanges(99.99),
		convert.Normalization([]float64{0}, []float64{255}), // For the file's metadata, and for a folder of images.
	)
	if err != nil {
		log.Fatal(err)
	}
	worst, _ := report.RelativeError()
	fmt.Println(worst < 0.1)
	// Output: true
}

func ExampleSequences() {
	// The counter adds up its inputs, and starts anew with each sequence.
	one, two := skerry.Tensors{"x": tensor.Scalar[float32](1)}, skerry.Tensors{"x": tensor.Scalar[float32](2)}
	sequences := func(yield func([]skerry.Tensors, error) bool) {
		_ = yield([]skerry.Tensors{one, two, two}, nil) && yield([]skerry.Tensors{two, one}, nil)
	}
	report, err := written("../testdata/counter",
		convert.Quantize(convert.Int16), convert.MinMaxRanges(), convert.CalibrationOf("serving_default", convert.Sequences(sequences)))
	if err != nil {
		log.Fatal(err)
	}
	worst, _ := report.RelativeError()
	fmt.Println(worst < 0.01)
	// Output: true
}
