// Package lower turns Skerry's ops into LiteRT's builtins.
//
// The passes first make each signature as simple as it gets. Then each value that a result or an
// effect needs is asked for. Its op's rule answers with builtins, or with simpler ops that are
// asked for in turn. A rule sees the ops behind its arguments as they were, so it can make one
// builtin of many, and what nobody asks for is never written. rules.go lists the families of rules.
package lower

import (
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/ir"
)

// A Signature is an entry point, as a format.Source imports it.
type Signature struct {
	Name   string
	Module *ir.Module
}

// Model returns a file with a subgraph for each signature, in that order. Init may be nil. It runs
// now, and the file starts from what it leaves. No module is changed, but the result may point
// into their constants. If ops have no builtin, the error is a format.Unwritable.
func Model(ctx context.Context, signatures []Signature, init *ir.Module) (_ *graph.Model, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fault.Recovered(cause)
		}
	}()
	if len(signatures) == 0 {
		return nil, fault.Invalid("the model has no signature to export: name the tensors to feed and fetch")
	}
	f := &file{ctx: ctx, model: &graph.Model{}, stored: map[string]bool{}, tables: map[string]*lookupTable{}}
	if f.resources, err = initialize(ctx, init); err != nil {
		return nil, err
	}
	entries, err := f.resources.prepare(ctx, signatures)
	if err != nil {
		return nil, err
	}
	for _, s := range signatures {
		f.addSubgraph(s.Name)
	}
	for i, entry := range entries {
		f.lowerSignature(i, entry)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case f.refusals.Any():
		return nil, format.Unwritable{Format: "a .tflite file", Ops: f.refusals.Ops}
	}
	return f.model, nil
}

// A file is what the signatures of one export share.
type file struct {
	ctx       context.Context
	model     *graph.Model
	resources *resources
	refusals  format.Refusals

	initializer int             // The subgraph that fills variables and tables, or 0 while there is none.
	stored      map[string]bool // The variables that it fills.
	tables      map[string]*lookupTable
}

func (f *file) addSubgraph(name string) (index int) {
	f.model.Subgraphs = append(f.model.Subgraphs, &graph.Subgraph{Name: name})
	return len(f.model.Subgraphs) - 1
}

func (f *file) lowerSignature(index int, entry *ir.Func) {
	l := newLowering(f, entry)
	s := l.open(index, entry.Body, nil, slices.Concat(entry.Inputs, entry.Outputs))
	g := s.graph
	signature := graph.Signature{Key: g.Name, Subgraph: index}
	for i, name := range entry.Inputs {
		g.Inputs[i].Name = name
		signature.Inputs = append(signature.Inputs, graph.Port{Key: name, Position: i})
	}
	s.run(entry.Body)
	for _, result := range entry.Body.Results {
		s.addOutput(result)
	}
	if len(g.Outputs) > 0 && !slices.ContainsFunc(g.Tensors(), func(t *graph.Tensor) bool { return !t.Unranked }) {
		// Readers take a file that states no rank for an old one, all of scalars. A copy takes a shape, which has one.
		g.Outputs[0] = s.copyOf(g.Outputs[0], entry.Body.Results[0].Type)
	}
	for i, name := range entry.Outputs {
		g.Outputs[i].Name = name
		signature.Outputs = append(signature.Outputs, graph.Port{Key: name, Position: i})
	}
	if l.usesResources && f.initializer != 0 {
		g.Operators = slices.Insert(g.Operators, 0, graph.NewOperator("CALL_ONCE", ir.Attrs{"init_subgraph_index": f.initializer}, nil))
	}
	f.model.Signatures = append(f.model.Signatures, signature)
}

// A lowering is the work on one signature.
type lowering struct {
	*file
	replaced ir.Mapping             // What the rules have answered.
	uses     map[*ir.Value]int      // How many ops want each value. A count that is too high costs only speed.
	owners   map[*ir.Value]*scope   // The subgraph that computes each.
	unpacked map[*ir.Op][]*ir.Value // The UNPACK that stands for a split.
	fitting  map[fitQuestion]bool

	needsFloat64  bool
	learnedRanges bool // It was trained with fake quantization.
	usesResources bool
}

func newLowering(f *file, entry *ir.Func) *lowering {
	return &lowering{
		file: f, replaced: ir.Mapping{}, uses: entry.Body.Uses(), owners: map[*ir.Value]*scope{},
		unpacked: map[*ir.Op][]*ir.Value{}, fitting: map[fitQuestion]bool{},
		needsFloat64:  needsFloat64(entry.Body),
		learnedRanges: hasFakeQuant(entry.Body),
	}
}
