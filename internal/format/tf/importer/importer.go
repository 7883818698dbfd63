// Package importer turns the part of a TensorFlow graph that some fetches need into a module.
// Functions are inlined as they are met, so that every translation sees the real types and
// constants, and both of TensorFlow's forms of control flow become regions.
package importer

import (
	"context"
	"fmt"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// A Model is what a graph refers to outside itself.
type Model interface {
	translate.Files
	// Resource names the variable or table that n makes, and gives the variable's saved value or nil.
	Resource(ctx context.Context, n *graph.Node) (name string, restored *ir.Constant, err error)
	// Translation returns the translation of an op, or nil.
	Translation(op string) translate.Func
	// Assets returns the tensors that stand for the names of files, with those names.
	Assets() map[graph.Output]string
}

// A Port is an input or an output of the entry function. Only an input needs a type.
type Port struct {
	Name   string
	Tensor graph.Output
	Type   ir.Type
}

// A SavedTable is the contents that a checkpoint holds for a mutable table.
type SavedTable struct {
	Handle       *graph.Node
	Keys, Values *ir.Constant
}

// A Request says what to import.
type Request struct {
	Inputs, Outputs []Port
	Effects         []*graph.Node // Nodes that run whether or not an output needs them.
	Tables          []SavedTable  // They are filled before all else.
	Gradients       Gradients     // If set, custom gradients are kept.
	Taps            format.Taps
}

type importer struct {
	ctx       context.Context
	model     Model
	files     translate.Files
	gradients Gradients
	taps      format.Taps
	refusals  refusals
	visited   int
	inlining  limits.Inlining[*graph.Function]
	expansion ir.Expansion // A type rule may read a constant.
}

// stoppableFiles asks a context before each tensor, of which one node may restore thousands.
type stoppableFiles struct {
	translate.Files
	ctx context.Context
}

func (f stoppableFiles) Restore(prefix *ir.Value, name, slice string) (*ir.Constant, error) {
	if err := f.ctx.Err(); err != nil {
		return nil, err
	}
	return f.Files.Restore(prefix, name, slice)
}

// Import returns a module of one function. If nodes cannot be translated, the error lists them all.
func Import(ctx context.Context, model Model, request Request) (*ir.Module, error) {
	im := &importer{ctx: ctx, model: model, files: stoppableFiles{model, ctx}, gradients: request.Gradients, taps: request.Taps}
	im.inlining.Contents = (*graph.Function).Contents
	entry, err := im.entry(request)
	if refused := im.refusals.Ops; len(refused) > 0 && ctx.Err() == nil {
		return nil, refused
	}
	if err != nil {
		return nil, err
	}
	return &ir.Module{Funcs: []*ir.Func{entry}}, nil
}

func (im *importer) entry(request Request) (*ir.Func, error) {
	entry := &ir.Func{Name: "main", Body: &ir.Region{}}
	s := im.newScope(entry.Body)
	s.feedAssets()
	symbols := 0 // TensorFlow never says that two free sizes are equal.
	for _, input := range request.Inputs {
		entry.Inputs = append(entry.Inputs, input.Name)
		s.fed[input.Tensor] = flow{value: entry.Body.AddParam(input.Type.WithSymbols(&symbols))}
	}
	for _, table := range request.Tables {
		if err := s.restoreTable(table); err != nil {
			return nil, err
		}
	}
	var outputs []graph.Output
	for _, output := range request.Outputs {
		entry.Outputs, outputs = append(entry.Outputs, output.Name), append(outputs, output.Tensor)
	}
	results, err := s.evaluate(outputs, request.Effects)
	for i, result := range results {
		if result.Type.Kind != ir.Tensor {
			return nil, fault.Unsupported("output %q is %v, but only a tensor can leave a model", entry.Outputs[i], result.Type)
		}
	}
	entry.Body.Results = results
	return entry, err
}

func (s *scope) feedAssets() {
	assets := s.model.Assets()
	for _, output := range graph.InFileOrder(assets) {
		s.fed[output] = flow{value: s.root.builder(output.Node).Tensor(tensor.Scalar(assets[output]))}
	}
}

func (s *scope) restoreTable(table SavedTable) error {
	handle, err := s.evaluate([]graph.Output{{Node: table.Handle}}, nil)
	if err != nil || s.refusals.Any() {
		return err
	}
	const op = "LookupTableImportV2" // The restore op's own would need the checkpoint's name fed.
	b := s.root.builder(table.Handle)
	translate.Lookup(op)(&translate.Node{
		Builder: b,
		Kind:    op,
		Attrs:   ir.Attrs{"Tin": table.Keys.Type.DType, "Tout": table.Values.Type.DType},
		Inputs:  []*ir.Value{handle[0], b.Constant(table.Keys), b.Constant(table.Values)},
	})
	if b.Err() != nil {
		return fmt.Errorf("restore table %q: %w", table.Handle.Name, b.Err())
	}
	return nil
}
