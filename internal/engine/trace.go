package engine

import (
	"context"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/passes"
)

// Sketch shows in the file's own ops what Subgraph would import, or else a signature. It returns nil
// for a format that has no ops of its own.
func (m *Model) Sketch(ctx context.Context, signature string, feeds, fetches []string) (*ir.Module, error) {
	sketcher, ok := m.source.(format.Sketcher)
	if !ok {
		return nil, nil
	}
	if len(feeds)+len(fetches) == 0 {
		return sketcher.Sketch(ctx, signature)
	}
	parsed, err := parseFeeds(feeds)
	if err != nil {
		return nil, err
	}
	return sketcher.SketchSubgraph(ctx, parsed, m.fetchesOrDefault(fetches))
}

// Trace takes e through its passes once more, and shows the module as imported and after each
// pass that runs. It ends before the last stage if shapes is nil. An input that shapes leaves out has 1 for its free sizes.
func (e *Entry) Trace(ctx context.Context, shapes map[string][]int, show func(stage, pass string, m *ir.Module)) error {
	module, err := e.Import(ctx, e.model.source)
	if err != nil {
		return err
	}
	optionsOf := func(stage string) passes.Options {
		options := e.model.config.Passes
		options.After = func(pass string, m *ir.Module) { show(stage, pass, m) }
		return options
	}
	return e.model.Guarded(func() error {
		if !e.model.Compiles() {
			show("import", "import", module)
			return nil
		}
		if err := e.annotate(module); err != nil {
			return err
		}
		show("import", "import", module)
		if _, err := passes.Canonicalize(ctx, module, optionsOf("canonicalize")); err != nil {
			return err
		}
		options := optionsOf("optimize")
		options.Frozen = e.model.written.Load().frozenValue
		if _, err := passes.Optimize(ctx, module, options); err != nil || shapes == nil {
			return err
		}
		types, err := e.inputTypes(shapes, true)
		if err != nil {
			return err
		}
		inputs := make([]passes.Input, len(types))
		for i, t := range types {
			inputs[i].Type = ir.Static(t.DType, t.Shape()...)
		}
		_, _, err = passes.Specialize(ctx, module, inputs, optionsOf("specialize"))
		return err
	})
}
