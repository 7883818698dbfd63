package cpu

import (
	"time"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/platform"
)

// A Peak is the most that one core does in a nanosecond.
type Peak struct {
	Flops float64 `json:"gflops"`
	Bytes float64 `json:"gbytes_per_second"` // From memory that no cache holds.
}

// MeasurePeak takes about a quarter of a second.
func MeasurePeak() Peak {
	const trips, rowBytes, pieces, pieceRows = 10_000, 4096, 1024, 64
	library := kernel.NewLibrary(simd.Available()[0])
	defer library.Close()
	memory := aligned(pieces * pieceRows * rowBytes)
	for i := 0; i < len(memory); i += rowBytes { // Pages that were never written are all one page.
		memory[i+3] = 1
	}

	frame := &kernel.Frame{Rows: trips, Scratch: unsafe.Pointer(&memory[floatSize])}
	arithmetic := library.Kernel(kernel.Peak{}, unchanged, 0)
	computing := quickest(1000, func() { arithmetic.Run(frame) })

	var b formula.Builder
	f := b.Finish(b.Reduce(simd.Add, b.Operand(0, simd.Word)), formula.PerRow, simd.Word)
	sum := library.Kernel(kernel.Rows{}, f, 0)
	frame.Rows, frame.Columns, frame.Constants, frame.Out.At = pieceRows, rowBytes/floatSize, &f.Constants[0], unsafe.Pointer(new(float32))
	reading := quickest(3, func() {
		for piece := range pieces {
			frame.Operands[0] = kernel.Matrix{At: unsafe.Pointer(&memory[piece*pieceRows*rowBytes]), Stride: rowBytes}
			sum.Run(frame)
		}
	})
	return Peak{float64(2*trips*kernel.PeakVectors*library.Lanes) / computing, pieces * pieceRows * rowBytes / reading}
}

// quickest returns the nanoseconds of the best of some tries.
func quickest(tries int, try func()) float64 {
	best := time.Hour
	for range tries {
		start := platform.Now()
		try()
		best = min(best, platform.Since(start))
	}
	return float64(max(best, 1))
}
