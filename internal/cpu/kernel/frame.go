package kernel

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

const (
	floatSize = 4
	intSize   = int(unsafe.Sizeof(0))
	maxLanes  = 16
	maxParked = 24
)

// A Matrix is rows of float32s, each of them contiguous.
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
	columns   int
	whole     int    // The bytes of a row's whole vectors.
	tail      *int32 // A truth for each lane of the vector after those.

	// Each Spec says which of these it reads.
	A, B         Matrix
	Depth        int
	RowOffsets   *int
	Taps         *Tap
	TapCount     int
	Prefetch     uintptr
	PrefetchStep int

	// Addresses that advance are kept as integers, since they may end up past their buffers.
	tap, tapsEnd uintptr
	uniform      [formula.MaxNodes]float32
	parked       [maxParked][maxLanes]float32
	chunks       [][chunkSize]float32
}

var truths = [2 * maxLanes]int32{-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1}

// SetColumns sets the length of the rows, for vectors of so many lanes.
func (f *Frame) SetColumns(columns, lanes int) {
	rest := columns & (lanes - 1)
	f.columns, f.whole, f.tail = columns, (columns-rest)*floatSize, &truths[maxLanes-rest]
}

// Where generated code finds the fields.
var (
	frame Frame

	frameOut          = matrixAt(unsafe.Offsetof(frame.Out))
	frameConstants    = field(unsafe.Offsetof(frame.Constants))
	frameRows         = field(unsafe.Offsetof(frame.Rows))
	frameColumns      = field(unsafe.Offsetof(frame.columns))
	frameWhole        = field(unsafe.Offsetof(frame.whole))
	frameTail         = field(unsafe.Offsetof(frame.tail))
	frameA            = matrixAt(unsafe.Offsetof(frame.A))
	frameB            = matrixAt(unsafe.Offsetof(frame.B))
	frameDepth        = field(unsafe.Offsetof(frame.Depth))
	frameRowOffsets   = field(unsafe.Offsetof(frame.RowOffsets))
	frameTaps         = field(unsafe.Offsetof(frame.Taps))
	frameTapCount     = field(unsafe.Offsetof(frame.TapCount))
	framePrefetch     = field(unsafe.Offsetof(frame.Prefetch))
	framePrefetchStep = field(unsafe.Offsetof(frame.PrefetchStep))
	frameTap          = field(unsafe.Offsetof(frame.tap))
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
	return field(unsafe.Offsetof(frame.uniform) + uintptr(ref)*floatSize)
}

func frameParked(i int) simd.Mem {
	return field(unsafe.Offsetof(frame.parked) + uintptr(i)*maxLanes*floatSize)
}

// floats returns count elements, from offset bytes after at.
func floats(at unsafe.Pointer, offset, count int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(at, offset)), count)
}

func (m Matrix) row(i, columns int) []float32 { return floats(m.At, i*m.Stride, columns) }

func (f *Frame) taps() []Tap { return unsafe.Slice(f.Taps, f.TapCount) }

// Forget drops the pointers that may lead to a caller's memory.
func (f *Frame) Forget() {
	f.Out, f.A, f.B = Matrix{}, Matrix{}, Matrix{}
	clear(f.Operands[:])
}
