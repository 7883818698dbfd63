package tflite

import (
	"cmp"
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// An importer is one translation of an entry point.
type importer struct {
	*source
	ctx       context.Context
	calls     []int // The subgraphs that are being inlined.
	operators int
	inlining  limits.Inlining[int]

	// The import goes on past an op that it refuses, so that one error can list them all.
	refusals format.Refusals
}

func newImporter(ctx context.Context, s *source) *importer {
	return &importer{source: s, ctx: ctx, inlining: limits.Inlining[int]{Contents: s.contents}}
}

// contents returns how many operators a subgraph has, and the subgraphs that they run.
func (s *source) contents(index int) (operators int, callees []int) {
	if index < 0 || index >= len(s.subgraphs) {
		return 0, nil
	}
	for _, op := range s.subgraphs[index].Operators {
		callees = append(callees, schema.Callees(op.Options)...)
	}
	return len(s.subgraphs[index].Operators), callees
}

func (im *importer) finish(f *ir.Func, err error) (*ir.Module, error) {
	switch {
	case im.refusals.Any() && im.ctx.Err() == nil:
		return nil, im.refusals.Ops
	case err != nil:
		return nil, err
	}
	return &ir.Module{Funcs: []*ir.Func{f}}, nil
}

func (im *importer) subgraph(index int) (*subgraph, error) {
	if index < 0 || index >= len(im.subgraphs) {
		return nil, im.file.Damaged("it calls subgraph %d, but has %d", index, len(im.subgraphs))
	}
	return im.subgraphs[index], nil
}

// inline appends a subgraph's ops to a region, and returns its outputs.
func (im *importer) inline(region *ir.Region, index int, args []*ir.Value) ([]*ir.Value, error) {
	g, err := im.subgraph(index)
	switch {
	case err != nil:
		return nil, err
	case len(args) != len(g.Inputs):
		return nil, im.file.Damaged("subgraph %d takes %d inputs, but is given %d", index, len(g.Inputs), len(args))
	case slices.Contains(im.calls, index):
		return nil, im.file.Damaged("subgraph %d calls itself", index)
	case len(im.calls) > limits.Nesting:
		return nil, limits.ErrNesting
	}
	if err := cmp.Or(im.ctx.Err(), im.inlining.Check(index)); err != nil {
		return nil, err
	}
	im.calls = append(im.calls, index)
	defer func() { im.calls = im.calls[:len(im.calls)-1] }()
	return im.newScope(g, region).run(g.Inputs, args, g.allOperators(), g.Outputs)
}
