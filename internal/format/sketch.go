package format

import (
	"context"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// A Sketcher is a Source that can show a signature in its file's own ops, which Skerry need not know.
type Sketcher interface {
	// Sketch returns a module for people to look at. Its opcodes are the format's, its types are
	// those that the file states, and its edges may form cycles, so it neither verifies nor runs.
	// Weights are ops with no arguments and the attribute "value".
	Sketch(ctx context.Context, signature string) (*ir.Module, error)
	// SketchSubgraph is to Sketch as ImportSubgraph is to Import.
	SketchSubgraph(ctx context.Context, feeds []Feed, fetches []string) (*ir.Module, error)
}

// CheckSketch fails if a sketch must stop, after so many ops and within so many calls. A function counts at every call.
func CheckSketch(ctx context.Context, ops, depth int) error {
	if ops > limits.Nodes || depth > limits.Nesting {
		return fault.Limit("the graph has over %d nodes, or its calls nest over %d deep", limits.Nodes, limits.Nesting)
	}
	return ctx.Err()
}
