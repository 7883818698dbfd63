package kernel

import (
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

const (
	floatSize  = 4
	intSize    = int(unsafe.Sizeof(0))
	maxLanes   = 16
	maxParked  = 24
	rowsAtOnce = 8
)

// A Matrix is rows of elements, each of them contiguous.
type Matrix struct {
	At     unsafe.Pointer
	Stride int
}

// A Tap is one part of a window: how far its inputs and its weights lie from the first.
type Tap struct{ Input, Weights int }

// A Frame holds a kernel's arguments, and its working memory. One thread uses it at a time.
type Frame struct {
	// Every kernel computes Rows by Columns elements and passes them through its formula.
	Out       Matrix
	Operands  [formula.MaxOperands]Matrix
	Constants *float32
	Rows      int
	Columns   int

	// Each Spec says which of these it reads.
	A, B         Matrix
	Origin       int            // It is added to RowOffsets and to the inputs of Taps.
	Start        Matrix         // What sums start from.
	Scratch      unsafe.Pointer // ScratchBytes that start on a cache line.
	Depth        int
	DepthStep    int
	RowOffsets   *int
	Taps         *Tap
	TapCount     int
	Prefetch     uintptr
	PrefetchStep int

	// Addresses that advance are kept as integers, since they may end up past their buffers.
	tap, tapsEnd      uintptr
	firstRow, rowsEnd int
	uniforms          [formula.MaxNodes][rowsAtOnce]float32
	parked            [maxParked][maxLanes]float32

	workspace
}

// Where generated code finds the fields.
var (
	frame Frame

	frameOut          = matrixAt(unsafe.Offsetof(frame.Out))
	frameConstants    = field(unsafe.Offsetof(frame.Constants))
	frameRows         = field(unsafe.Offsetof(frame.Rows))
	frameColumns      = field(unsafe.Offsetof(frame.Columns))
	frameOrigin       = field(unsafe.Offsetof(frame.Origin))
	frameStart        = matrixAt(unsafe.Offsetof(frame.Start))
	frameScratch      = field(unsafe.Offsetof(frame.Scratch))
	frameA            = matrixAt(unsafe.Offsetof(frame.A))
	frameB            = matrixAt(unsafe.Offsetof(frame.B))
	frameDepth        = field(unsafe.Offsetof(frame.Depth))
	frameDepthStep    = field(unsafe.Offsetof(frame.DepthStep))
	frameRowOffsets   = field(unsafe.Offsetof(frame.RowOffsets))
	frameTaps         = field(unsafe.Offsetof(frame.Taps))
	frameTapCount     = field(unsafe.Offsetof(frame.TapCount))
	framePrefetch     = field(unsafe.Offsetof(frame.Prefetch))
	framePrefetchStep = field(unsafe.Offsetof(frame.PrefetchStep))
	frameTap          = field(unsafe.Offsetof(frame.tap))
	frameFirstRow     = field(unsafe.Offsetof(frame.firstRow))
	frameRowsEnd      = field(unsafe.Offsetof(frame.rowsEnd))
	frameTapsEnd      = field(unsafe.Offsetof(frame.tapsEnd))
)

type matrixFields struct{ at, stride simd.Mem }

func field(offset uintptr) simd.Mem { return simd.Frame.At(int(offset)) }

func matrixAt(offset uintptr) matrixFields {
	return matrixFields{field(offset), field(offset + unsafe.Offsetof(Matrix{}.Stride))}
}

func frameOperand(i uint8) matrixFields {
	return matrixAt(unsafe.Offsetof(frame.Operands) + uintptr(i)*unsafe.Sizeof(Matrix{}))
}

func frameUniform(ref formula.Ref) simd.Mem {
	return field(unsafe.Offsetof(frame.uniforms) + uintptr(ref)*rowsAtOnce*floatSize)
}

func frameParked(i int) simd.Mem {
	return field(unsafe.Offsetof(frame.parked) + uintptr(i)*maxLanes*floatSize)
}

// floats returns count elements, from offset bytes after at.
func floats(at unsafe.Pointer, offset, count int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(at, offset)), count)
}

func (m Matrix) row(i, columns int) []float32 { return floats(m.At, i*m.Stride, columns) }

func at[T any](base unsafe.Pointer, offset int) *T { return (*T)(unsafe.Add(base, offset)) }

// resized returns so many elements, of any value, in the memory of s if they fit.
func resized[T any](s []T, size int) []T { return slices.Grow(s[:0], size)[:size] }

// startSums returns a band's accumulators, for a kernel in Go.
func (f *Frame) startSums(b band, value float32) []float32 {
	f.sums = resized(f.sums, b.rows*f.Columns)
	if clear(f.sums); value != 0 {
		fill(f.sums, value)
	}
	return f.sums
}

func (f *Frame) taps() []Tap { return unsafe.Slice(f.Taps, f.TapCount) }

// Forget drops the pointers that may lead to a caller's memory.
func (f *Frame) Forget() {
	f.Out, f.A, f.B, f.Start = Matrix{}, Matrix{}, Matrix{}, Matrix{}
	clear(f.Operands[:])
	clear(f.values[:cap(f.values)])
	f.spread.by = nil
}
