package main

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/passes"
)

type optFlags struct {
	imported, islands bool
	passes            []string
	shapes            shapeFlag
	print             ir.PrintOptions
}

func optCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "opt MODEL",
		Short: "Print a model's IR",
		Long: "Print a model's IR. By default, that is after every pass that does not need the shapes of the inputs.\n\n" +
			"The passes are " + strings.Join(passes.Names(), ", ") + ".",
		Example: "  skerry opt ranker --passes inline,fold\n  skerry opt ranker --shape ids=64x26 --islands",
	}
	f := optFlags{shapes: shapeFlag{}}
	flags := command.Flags()
	flags.StringSliceVar(&f.passes, "passes", nil, "run just these `PASSES`, in this order")
	flags.BoolVar(&f.imported, "imported", false, "run no passes")
	flags.BoolVar(&f.islands, "islands", false, "show the IR as it runs: specialized to shapes, and cut into islands")
	flags.Var(f.shapes, "shape", "the shape of an input; implies --islands (default: free sizes are 1)")
	flags.BoolVar(&f.print.AllConstants, "all-constants", false, "print large constants too, so that the text is a model")
	flags.BoolVar(&f.print.OmitSources, "no-sources", false, "leave out the node that each op came from")
	command.MarkFlagsMutuallyExclusive("imported", "passes", "islands")
	command.MarkFlagsMutuallyExclusive("imported", "passes", "shape")

	return modelCommand(command, func(ctx context.Context, m *model) error {
		module, err := f.module(ctx, m)
		if err != nil {
			return err
		}
		if module, err = open.WithInitializer(ctx, m.Source(), module); errors.Is(err, fault.ErrUnsupported) && f.imported {
			m.Warn("the model's initializer is left out: " + err.Error())
		} else if err != nil {
			return err
		}
		return ir.Print(command.OutOrStdout(), module, f.print)
	})
}

func (f *optFlags) module(ctx context.Context, m *model) (*ir.Module, error) {
	if f.imported {
		return m.imported(ctx)
	}
	if err := m.Init(ctx); err != nil {
		return nil, err
	}
	if len(f.passes) > 0 {
		module, err := m.imported(ctx)
		if err != nil {
			return nil, err
		}
		return module, m.RunPasses(ctx, module, f.passes)
	}
	entry, err := m.entry(ctx)
	if err != nil {
		return nil, err
	}
	if !f.islands && len(f.shapes) == 0 {
		return entry.Optimized(ctx)
	}
	if err := f.shapes.checkNames(entry.Inputs); err != nil {
		return nil, err
	}
	shapes, err := f.shapes.filling(entry).of(entry.Inputs)
	if err != nil {
		return nil, err
	}
	explanation, err := entry.Explain(ctx, shapes)
	if err != nil {
		return nil, err
	}
	return explanation.Module, nil
}

// imported returns the entry point that the flags choose, as the importer makes it.
func (m *model) imported(ctx context.Context) (*ir.Module, error) {
	if !m.choosesTensors() {
		entry, err := m.Find(m.signature)
		if err != nil {
			return nil, err
		}
		return m.Source().Import(ctx, entry.Name)
	}
	feeds, fetches := make([]format.Feed, len(m.feeds)), m.fetches
	for i, feed := range m.feeds {
		var err error
		if feeds[i], err = engine.ParseFeed(feed); err != nil {
			return nil, err
		}
	}
	if entry, err := m.Find(""); err == nil && len(fetches) == 0 {
		for _, port := range entry.Outputs {
			fetches = append(fetches, port.Name)
		}
	}
	return m.Source().ImportSubgraph(ctx, feeds, fetches)
}
