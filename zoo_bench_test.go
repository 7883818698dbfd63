package skerry_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

// reportRatio runs two tasks by turns, so that a machine's changing speed affects both alike, and
// reports the median of the second's time over the first's.
func reportRatio(b *testing.B, unit string, first, second func()) {
	elapsed := func(task func()) float64 {
		start := time.Now()
		task()
		return float64(time.Since(start))
	}
	first()
	second()
	var ratios []float64
	for b.Loop() {
		base := elapsed(first)
		ratios = append(ratios, elapsed(second)/base)
	}
	slices.Sort(ratios)
	b.ReportMetric(ratios[len(ratios)/2], unit)
}

// runs returns a task that runs a model so many times.
func runs(model *skerry.Model, inputs skerry.Tensors, count int) func() {
	return func() {
		for range count {
			must(model.Run(context.Background(), inputs))
		}
	}
}

func eachZooModel(b *testing.B, bench func(b *testing.B, name string, x *tensor.Tensor)) {
	for _, name := range zooModels {
		b.Run(name, func(b *testing.B) { bench(b, name, readNPZ(zooFile(b, name, "inputs.npz"))["x"]) })
	}
}

// repeatsFor returns how many runs of a zoo model take some tens of milliseconds.
func repeatsFor(name string) int {
	return max(1, map[string]int{"ranker": 64, "lstm": 4, "mobilenet-v2": 3, "efficientnet-b0": 2}[name])
}

func BenchmarkZooBatch(b *testing.B) {
	const batch = 32
	eachZooModel(b, func(b *testing.B, name string, x *tensor.Tensor) {
		samples := func(count int) skerry.Tensors {
			sample := x.Bytes()[:len(x.Bytes())/x.Shape()[0]]
			return skerry.Tensors{"x": tensor.FromBytes(x.DType(), slices.Repeat(sample, count), append([]int{count}, x.Shape()[1:]...)...)}
		}
		model := openPath(b, zooFile(b, name, "model"), skerry.Threads(1))
		reportRatio(b, "batch32/batch1", runs(model, samples(1), batch), runs(model, samples(batch), 1))
	})
}

func BenchmarkZooCallers(b *testing.B) {
	eachZooModel(b, func(b *testing.B, name string, x *tensor.Tensor) {
		model := openPath(b, zooFile(b, name, "model"))
		from := func(callers int) func() {
			return func() {
				var group sync.WaitGroup
				for range callers {
					group.Go(runs(model, skerry.Tensors{"x": x}, 8*repeatsFor(name)/callers))
				}
				group.Wait()
			}
		}
		reportRatio(b, "8callers/2callers", from(2), from(8))
	})
}

func BenchmarkZooFromTFLite(b *testing.B) {
	eachZooModel(b, func(b *testing.B, name string, x *tensor.Tensor) {
		from := func(file string) func() {
			return runs(openPath(b, zooFile(b, name, file), skerry.Threads(1)), skerry.Tensors{"x": x}, repeatsFor(name))
		}
		reportRatio(b, "tflite/savedmodel", from("model"), from("peer.tflite"))
	})
}

func BenchmarkZooNewLength(b *testing.B) {
	signature := must(openPath(b, zooFile(b, "encoder", "model")).Signature(b.Context(), "serving_default"))
	prepare := func(length int) {
		if err := signature.Prepare(b.Context(), map[string][]int{"x": {1, length}}); err != nil {
			b.Fatal(err)
		}
	}
	prepare(1)
	for i := 0; b.Loop(); i++ {
		prepare(2 + i%510)
	}
}
