package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/diff"
	"github.com/skerry-ml/skerry/internal/engine"
)

type diffFlags struct {
	command *cobra.Command
	given   *inputFlags
	options diff.Options
	asJSON  bool

	// What B has in the place of the flags that both take.
	device, signature    string
	tags, feeds, fetches []string
}

func diffCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "diff A [B]",
		Short: "Compare two models, or one on two devices",
		Long: "Run two models on the same inputs, and show the error at each output and the first inner tensor where they part.\n" +
			"One model is compared with itself on the reference device. Inputs that are not given are made up.",
		Example: `  skerry diff mobilenet mobilenet.tflite
  skerry diff mobilenet small.tflite --input @cat.jpg --mean 127.5 --std 127.5 --tolerance 5%
  skerry diff ranker --inputs batch.npz --device gpu --device-b cpu`,
	}
	f := &diffFlags{command: command, given: addInputFlags(command)}
	f.options = diff.Options{Tolerance: diff.RoundingError, Shapes: shapeFlag{}, Pairs: map[string]string{}}
	flags := command.Flags()
	flags.Var(shapeFlag(f.options.Shapes), "shape", "the shape of an input that is made up")
	flags.IntVar(&f.options.Seed, "seed", 0, "the `SEED` of the inputs that are made up")
	flags.Func("tolerance", "fail past this relative `ERROR` at an output, as in 0.02 or 2% (default 0.001)", f.setTolerance)
	flags.Func("pair", "take two ports for the same, as `NAME_IN_A=NAME_IN_B`; may be repeated", f.addPair)
	flags.BoolVar(&f.options.Inner, "inner", false, "list every inner tensor that is matched, even if the outputs agree")
	flags.BoolVar(&f.asJSON, "json", false, "print JSON")
	flags.StringVar(&f.device, "device-b", "", "run B on this `DEVICE`, with no replicas, shards or passes left out")
	flags.StringVar(&f.signature, "signature-b", "", "the `NAME` of B's signature, if it is not A's")
	flags.StringSliceVar(&f.tags, "tags-b", nil, "B's `TAGS`, if they are not A's")
	flags.StringArrayVar(&f.feeds, "feed-b", nil, "make the tensor `NAME[:DTYPE[:SHAPE]]` an input of B; may be repeated")
	flags.StringSliceVar(&f.fetches, "fetch-b", nil, "the `TENSORS` that B computes, if they are not A's")
	command.MarkFlagsMutuallyExclusive("signature-b", "feed-b")
	command.MarkFlagsMutuallyExclusive("signature-b", "fetch-b")

	modelCommand(command, f.run).Args = func(_ *cobra.Command, args []string) error {
		if len(args) != 1 && len(args) != 2 {
			return fmt.Errorf("expected one MODEL or two, but got %q", args)
		}
		return nil
	}
	return command
}

func (f *diffFlags) setTolerance(text string) error {
	tolerance, err := parseShare(text)
	if err != nil || !(tolerance >= 0) || math.IsInf(tolerance, 1) {
		return errors.New("write a number from 0 up, as 0.02 or 2%")
	}
	f.options.Tolerance = tolerance
	return nil
}

func (f *diffFlags) addPair(text string) error {
	first, second, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write NAME_IN_A=NAME_IN_B, as in scores=Identity_1")
	}
	f.options.Pairs[strings.TrimSpace(first)] = strings.TrimSpace(second)
	return nil
}

// pathOfB returns the last argument, which is A's too if there is only one.
func (f *diffFlags) pathOfB() string { return f.command.Flags().Arg(f.command.Flags().NArg() - 1) }

// flagsOfB returns A's flags, but for those that B has its own of.
func (f *diffFlags) flagsOfB(flags modelFlags) modelFlags {
	choosesEntry := f.signature != "" || len(f.feeds)+len(f.fetches) > 0
	if choosesEntry {
		flags.signature, flags.feeds, flags.fetches = f.signature, f.feeds, f.fetches
	}
	if f.tags != nil {
		flags.config.Tags = f.tags
	}
	device := f.device
	if device == "" && f.command.Flags().NArg() == 1 && !choosesEntry && f.tags == nil {
		if device = "reference"; strings.EqualFold(flags.config.Device, device) {
			device = "cpu"
		}
	}
	if config := &flags.config; device != "" {
		config.Device, config.Replicas, config.Shards, config.Assignment = device, 1, nil, nil
		config.NoWinograd, config.Passes.Disabled = false, nil
	}
	return flags
}

func (f *diffFlags) run(ctx context.Context, first *model) (err error) {
	second := *first
	second.modelFlags = f.flagsOfB(first.modelFlags)
	if second.Model, err = engine.Open(ctx, f.pathOfB(), second.config); err != nil {
		return err
	}
	defer func() {
		for _, warning := range second.Warnings() {
			f.command.PrintErrln("skerry: warning: B:", printableMessage(warning))
		}
		err = errors.Join(err, second.Close())
	}()
	chooseSharedSignature(first, &second)
	sides, err := f.load(ctx, [2]*model{first, &second})
	if err != nil {
		return err
	}
	report, err := diff.Compare(ctx, sides[0], sides[1], f.options)
	if err != nil {
		return err
	}
	shown := diffReport{diffSideOf(f.command.Flags().Arg(0), sides[0].Entry), diffSideOf(f.pathOfB(), sides[1].Entry), report}
	if f.asJSON {
		err = printJSON(f.command.OutOrStdout(), shown)
	} else {
		err = shown.print(f.command.OutOrStdout(), f.options)
	}
	if err != nil {
		return err
	}
	return shown.verdict()
}

// chooseSharedSignature stands in for --signature, since two files of one model may list their signatures in other orders.
func chooseSharedSignature(first, second *model) {
	if first.signature != "" || second.signature != "" || first.choosesTensors() || second.choosesTensors() {
		return
	}
	for _, name := range first.SignatureNames() {
		if slices.Contains(second.SignatureNames(), name) {
			first.signature, second.signature = name, name
			return
		}
	}
}

// load reads the inputs for A, or else for B: a quantized model does not take its source's floats.
func (f *diffFlags) load(ctx context.Context, models [2]*model) (sides [2]diff.Side, err error) {
	labelled := func(side int, err error) error { return fmt.Errorf("%c: %w", 'A'+side, err) }
	for side, m := range models {
		if err := m.Init(ctx); err != nil {
			return sides, labelled(side, err)
		}
	}
	reader := 0
	entry, inputs, err := f.given.load(ctx, models[reader])
	if err != nil {
		var failure error
		reader = 1
		if entry, inputs, failure = f.given.load(ctx, models[reader]); failure != nil {
			return sides, labelled(0, err)
		}
	}
	sides[reader] = diff.Side{Entry: entry, Inputs: inputs}

	other, fed := 1-reader, []string(nil)
	if entry.Name == "" && !models[reader].choosesTensors() { // The inputs name inner tensors of a graph.
		fed = slices.Sorted(maps.Keys(inputs))
	}
	if sides[other].Entry, err = models[other].entry(ctx, fed...); err != nil {
		return sides, labelled(other, err)
	}
	return sides, nil
}
