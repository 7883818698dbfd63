// Package limits states how large a model and its values may be, and multiplies sizes without
// overflow. docs/limits.md has a row for each constant. The limits on memory and time are the
// caller's: a memory.Budget and a context.
package limits

import "github.com/skerry-ml/skerry/internal/platform"

// Files.
const (
	// GraphBytes bounds the file of a TensorFlow graph or of text IR. No protocol buffer is larger.
	GraphBytes = 1<<31 - 1
	// Records bounds the tables of a .tflite file, and the messages within a protocol buffer that is decoded
	// whole. A few bytes can stand for one, which then takes hundreds in memory.
	Records = 4_000_000
	// PackedBytes bounds what the files packed after a .tflite model unfold to.
	PackedBytes = 1 << 30
	// IndexExpansion bounds a checkpoint's decoded index, as a multiple of its file.
	IndexExpansion = 500
	// ArchiveGrowth is how many bytes more than its own size an .npz archive may unpack to.
	ArchiveGrowth = 2 << 30
	// AssetFiles bounds the files and folders among a SavedModel's assets that are kept when it is opened.
	AssetFiles = 10_000
	// SettingsBytes bounds a file of settings, labels or targets.
	SettingsBytes = 16 << 20
	// StreamBytes bounds an input that comes from a pipe or a device.
	StreamBytes = 1 << 30
	// ImagePixels bounds an image file, in all its frames together.
	ImagePixels = 100_000_000
	// NPYHeaderBytes is NumPy's own limit on the header of an array.
	NPYHeaderBytes = 10_000
	// JSONRank bounds the lists within one another that spell a tensor.
	JSONRank = 64
	// JSONEmptyLists bounds the text of an empty tensor, whose sizes no limit on memory has bounded.
	JSONEmptyLists = 1 << 24
)

// Graphs.
const (
	// Nodes bounds an entry point, counting a function's nodes at each call and a replica's for each replica.
	Nodes = 1_000_000
	// Nesting bounds calls, branches and loops within one another. It keeps the Go stack small.
	Nesting = 200
	// Operands bounds the tensors in one argument or result of an op, such as the parts of a split.
	Operands = 1 << 16
	// Replicas bounds the copies of a replicated computation, and the cores of each.
	Replicas = 1 << 10
	// LoopSweeps bounds how often inference goes over the body of a loop, while the types of the loops around it settle.
	LoopSweeps = 1 << 10
	// FoldedElements bounds a constant that folding computes. A larger one is left to each run.
	FoldedElements = 1 << 28
	// FoldGrowth is by how many elements the folds of one stage may outgrow the constants that they start from.
	FoldGrowth = 1 << 26
	// FoldScratch bounds the bytes of a fold's result, and its working memory with all the text that its stage has folded.
	FoldScratch = 1 << 30
)

// Values.
const (
	// Rank is the most axes of a tensor, as in TensorFlow.
	Rank = 254
	// TensorBytes bounds a tensor, whatever the memory. Go cannot allocate more.
	TensorBytes = min(1<<46, platform.MaxBytes)
	// ExpandedBytes bounds what a model's file does not spell out, in all: constants that repeat a
	// value, sparse ones, and variables that start as zeros.
	ExpandedBytes = 1 << 30
	// ListItems bounds the length of a list of tensors.
	ListItems = 1 << 24
)

// Single ops, whose work would otherwise grow with one number in the file.
const (
	WindowExtent      = 1 << 30 // A size, stride, dilation or padding of a convolution or a pool.
	BeamWidth         = 1 << 16
	SpectrogramWindow = 1 << 24
	MelBands          = 1 << 14
	FormatWidth       = 1 << 12 // The width or precision of a number as text.
	NGramWidth        = 1 << 16
	SkipGramWords     = 1 << 24
	TableBuckets      = 1 << 30
	PatternSize       = 1 << 20 // The parts of a regular expression, with its repeats written out.
)
