package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/atomicfile"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/view"
)

// pageFlags are those of inspect --html.
type pageFlags struct {
	command  *cobra.Command
	path     string
	profiled bool
	seconds  float64
	given    *inputFlags
}

func addPageFlags(command *cobra.Command) *pageFlags {
	f, flags := &pageFlags{command: command}, command.Flags()
	flags.StringVar(&f.path, "html", "", "also write a page with the graph, the weights and the passes to this `FILE`")
	flags.BoolVar(&f.profiled, "profile", false, "run one signature, and put its times on the page; inputs that are not given are made up")
	flags.Float64Var(&f.seconds, "seconds", 1, "run the profile for `S` seconds")
	f.given = addInputFlags(command)
	command.PreRunE = func(*cobra.Command, []string) error { return f.check() }
	return f
}

func (f *pageFlags) check() error {
	flags := f.command.Flags()
	for _, name := range []string{"seconds", "inputs", "input", "mean", "std"} {
		if flags.Changed(name) && !f.profiled {
			return fmt.Errorf("--%s is for a profile, so add --profile", name)
		}
	}
	if f.path == "" && (f.profiled || flags.Changed("html")) {
		return errors.New("name the page, as in --html model.html; `skerry bench --profile` prints a profile as text")
	}
	if strings.HasPrefix(f.path, "-") {
		return fmt.Errorf("--html needs the name of a file, as in --html model.html, but got %q", f.path)
	}
	// It may be the model, a file in its folder, or the inputs.
	isPage := slices.Contains([]string{".html", ".htm"}, strings.ToLower(filepath.Ext(f.path)))
	if old, err := os.Stat(f.path); err == nil && !isPage && old.Mode().IsRegular() && old.Size() > 0 {
		return fmt.Errorf("--html would replace %s, which is not named as a page is; choose a name that ends in .html", f.path)
	}
	return checkSeconds(f.seconds)
}

// inspect reports on m, and writes the page if one is wanted.
func (f *pageFlags) inspect(ctx context.Context, m *model, shapes shapeFlag) (*modelReport, error) {
	choose, inputs := m.inspected, tensors{}
	if f.profiled {
		choose = func(ctx context.Context) ([]*engine.Entry, error) { return f.profiledEntry(ctx, m, inputs, shapes) }
	}
	report, err := inspect(ctx, m, shapes, choose)
	if err != nil || f.path == "" {
		return report, err
	}
	page, err := report.page(ctx, m, f.command.Flags().Arg(0))
	if err != nil {
		return nil, err
	}
	if f.profiled {
		if err := f.addProfile(ctx, m, report, page.Signatures[0], inputs); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			m.Warn("the page has no profile: " + err.Error())
		}
	}
	for _, warning := range m.Warnings() {
		page.Problems = append(page.Problems, view.Readable("Warning: "+warning))
	}
	if err := atomicfile.Write(ctx, f.path, page.Write); err != nil {
		return nil, fmt.Errorf("cannot write %s: %w", f.path, err)
	}
	return report, nil
}

// profiledEntry returns the entry point that bench would run. It adds the given inputs to inputs, and their shapes to shapes.
func (f *pageFlags) profiledEntry(ctx context.Context, m *model, inputs tensors, shapes shapeFlag) ([]*engine.Entry, error) {
	entry, given, err := f.given.load(ctx, m)
	if errors.As(err, new(format.UnsupportedOps)) {
		return m.inspected(ctx)
	} else if err != nil {
		return nil, err
	}
	maps.DeleteFunc(shapes, func(name string, _ []int) bool {
		port := portdata.Find(entry.Inputs, name)
		return port != nil && given[port.Name] != nil
	})
	for name, t := range given {
		inputs[name], shapes[name] = t, t.Shape()
	}
	return []*engine.Entry{entry}, nil
}

func (f *pageFlags) addProfile(ctx context.Context, m *model, report *modelReport, signature *view.Signature, inputs tensors) error {
	planned, given := report.Signatures[0], len(inputs)
	if planned.Plan == nil || report.Initializer != nil {
		return errors.New("the model cannot run")
	}
	if err := makeUpInputs(inputs, planned.entry.Inputs, planned.shapes); err != nil {
		return err
	}
	madeUp, state, span := len(inputs) > given, m.NewState(), time.Duration(f.seconds*float64(time.Second))
	run := func(ctx context.Context) error { return planned.entry.Run(ctx, state, inputs, tensors{}) }
	if _, err := repeat(ctx, run, span/5); err != nil && madeUp {
		return fmt.Errorf("a run on made-up inputs failed, so give some with --inputs: %w", err)
	} else if err != nil {
		return err
	}
	steps, err := profile(ctx, run, span)
	if err != nil {
		return err
	}
	measured := &view.Profile{Threads: m.Stats().Threads, MadeUp: madeUp}
	for _, s := range steps {
		measured.Steps = append(measured.Steps, view.Step{Kernel: s.Kernel, Sources: s.Nodes, Calls: s.Calls, Time: s.Time, Flops: s.Flops, Bytes: s.Bytes})
	}
	signature.SetProfile(measured)
	return nil
}
