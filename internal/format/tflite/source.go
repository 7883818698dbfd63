// Package tflite opens LiteRT's .tflite files. Package schema decodes them, package builtin
// translates their ops, and this one walks their subgraphs.
package tflite

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// firstSubgraph names the default entry point of a file that gives it no signature.
const firstSubgraph = "subgraph:0"

type source struct {
	folder    *folder.Folder
	file      folder.File
	model     *schema.Model
	custom    translate.Table
	subgraphs []*subgraph
	entries   []entry

	forGradients bool
	taps         format.Taps
}

// An entry is a signature, and the tensors behind its ports.
type entry struct {
	format.Signature
	graph           *subgraph
	inputs, outputs []int
}

// Is reports whether data says that it is a .tflite file.
func Is(data []byte) bool { return schema.Is(data) }

// Open reads a file of dir. The custom translations come before Skerry's own for ops that are not builtins.
func Open(ctx context.Context, dir *folder.Folder, file folder.File, custom translate.Table) (format.Source, error) {
	model, err := schema.Decode(file.Bytes)
	switch {
	case model.Version > schema.Version:
		return nil, fault.Unsupported("%s has version %d of the .tflite format, and Skerry reads version %d", file.Name, model.Version, schema.Version)
	case errors.Is(err, fault.ErrLimit):
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	case err != nil:
		return nil, file.Damaged("%v", err)
	case model.Version < schema.Version:
		return nil, fault.Unsupported("%s has version %d of the .tflite format, which LiteRT no longer reads either; convert the model again", file.Name, model.Version)
	}
	s := &source{folder: dir, file: file, model: model, custom: custom}
	statesRanks := model.StatesRanks()
	for i := range model.Subgraphs {
		g, err := s.newSubgraph(ctx, &model.Subgraphs[i], i, statesRanks)
		if err != nil {
			return nil, err
		}
		s.subgraphs = append(s.subgraphs, g)
	}
	return s, s.listEntries()
}

func (s *source) listEntries() error {
	signatures, ports := slices.Clone(s.model.Signatures), 0
	for _, signature := range signatures { // Any number of them may name one subgraph.
		g := s.subgraphs[signature.Subgraph]
		if ports += len(g.Inputs) + len(g.Outputs); ports > limits.Nodes {
			return fault.Limit("%s: its signatures have more than %d inputs and outputs", s.file.Name, limits.Nodes)
		}
	}
	first := slices.IndexFunc(signatures, func(signature schema.Signature) bool { return signature.Subgraph == 0 })
	if first < 0 {
		signatures, first = append(signatures, schema.Signature{Key: firstSubgraph}), len(signatures)
	}
	for _, signature := range slices.Concat(signatures[first:first+1], signatures[:first], signatures[first+1:]) {
		g := s.subgraphs[signature.Subgraph]
		e := entry{graph: g, inputs: distinct(g.Inputs), outputs: distinct(g.Outputs)}
		e.Signature = format.Signature{Name: signature.Key, Inputs: g.ports(e.inputs, signature.Inputs), Outputs: g.ports(e.outputs, signature.Outputs)}
		s.entries = append(s.entries, e)
	}
	return nil
}

func distinct(list []int) (kept []int) {
	seen := map[int]bool{}
	for _, i := range list {
		if !seen[i] {
			kept, seen[i] = append(kept, i), true
		}
	}
	return kept
}

// Bytes returns the file behind a source that this package opened, or else nil.
func Bytes(opened format.Source) []byte {
	if s, ok := opened.(*source); ok {
		return s.file.Bytes
	}
	return nil
}

// Decoded returns the tables of a source that this package opened, with the data of all its files.
func Decoded(opened format.Source) *schema.Model { return opened.(*source).model }

func (s *source) CheckFiles() error { return s.folder.CheckWhole() }

func (s *source) Format() string { return "tflite" }
func (s *source) Close() error   { return s.folder.Close() }

func (s *source) ForGradients(taps format.Taps) format.Source {
	view := *s
	view.forGradients, view.taps = true, taps
	return &view
}

func (s *source) Signatures() []format.Signature {
	listed := make([]format.Signature, len(s.entries))
	for i, e := range s.entries {
		listed[i] = e.Signature
	}
	return listed
}

func (s *source) Import(ctx context.Context, name string) (*ir.Module, error) {
	e, err := s.entry(name)
	if err != nil {
		return nil, err
	}
	return s.importEntry(ctx, e, e.graph.allOperators())
}

// entry returns the signature of that name, or for "" the default one.
func (s *source) entry(name string) (entry, error) {
	var names []string
	for _, e := range s.entries {
		if name == "" || e.Name == name {
			return e, nil
		}
		names = append(names, strconv.Quote(e.Name))
	}
	return entry{}, fault.Invalid("the model has no signature %q; it has %s", name, strings.Join(names, ", "))
}

func (s *source) ImportSubgraph(ctx context.Context, feeds []format.Feed, fetches []string) (*ir.Module, error) {
	e, operators, err := s.between(feeds, fetches)
	if err != nil {
		return nil, err
	}
	return s.importEntry(ctx, e, operators)
}

// between returns the entry from feeds to fetches in the first subgraph, and the operators that it needs.
func (s *source) between(feeds []format.Feed, fetches []string) (e entry, operators []int, err error) {
	g := s.subgraphs[0]
	e.graph = g
	for _, feed := range feeds {
		i, err := g.find(feed.Name)
		if err != nil {
			return e, nil, err
		}
		t := g.types[i]
		if !feed.Type.Unranked {
			t = t.WithDims(feed.Type.Dims...)
		}
		if feed.Type.DType != 0 && feed.Type.DType != t.DType {
			return e, nil, fault.Invalid("tensor %q holds %v, so it cannot be fed %v", feed.Name, t.DType, feed.Type.DType)
		}
		e.inputs, e.Inputs = append(e.inputs, i), append(e.Inputs, format.Port{Name: feed.Name, Type: t})
	}
	for _, fetch := range fetches {
		i, err := g.find(fetch)
		if err != nil {
			return e, nil, err
		}
		e.outputs, e.Outputs = append(e.outputs, i), append(e.Outputs, format.Port{Name: fetch})
	}
	if len(fetches) == 0 {
		e.outputs, e.Outputs = s.entries[0].outputs, s.entries[0].Outputs
	}
	operators, reached := g.neededFor(e.outputs, e.inputs)
	e.inputs, e.Inputs = append(e.inputs, reached...), append(e.Inputs, g.ports(reached, nil)...)
	return e, operators, nil
}

func (s *source) importEntry(ctx context.Context, e entry, operators []int) (*ir.Module, error) {
	f := &ir.Func{Name: "main", Body: &ir.Region{}}
	symbols := 0 // The format never says that two free sizes are equal.
	for _, port := range e.Inputs {
		f.Inputs = append(f.Inputs, port.Name)
		f.Body.AddParam(port.Type.WithSymbols(&symbols))
	}
	for _, port := range e.Outputs {
		f.Outputs = append(f.Outputs, port.Name)
	}
	im := newImporter(ctx, s)
	results, err := im.newScope(e.graph, f.Body).run(e.inputs, f.Body.Params, operators, e.outputs)
	f.Body.Results = results
	return im.finish(f, err)
}

// ImportInit translates the subgraphs that CALL_ONCE names. LiteRT runs them in the first call instead.
func (s *source) ImportInit(ctx context.Context) (*ir.Module, error) {
	var initializers []int
	for _, g := range s.subgraphs {
		for _, op := range g.Operators {
			if nameOf(op.OpCode) == "CALL_ONCE" {
				initializers = append(initializers, op.Options.Int("init_subgraph_index"))
			}
		}
	}
	if len(initializers) == 0 {
		return nil, nil
	}
	f, im := &ir.Func{Name: "init", Body: &ir.Region{}}, newImporter(ctx, s)
	for _, index := range distinct(initializers) {
		if _, err := im.inline(f.Body, index, nil); err != nil {
			return im.finish(f, err)
		}
	}
	return im.finish(f, nil)
}
