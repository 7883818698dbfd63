package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/portdata"
)

const precisionUsage = "the `PRECISION` of the operands of a GPU's convolutions and matrix products: float32, tf32 or bfloat16"

const assignUsage = "the `DEVICES` of the cores, one replica after another, as in cpu:1,cpu:0 (default: in order)"

// modelFlags are the flags of every command that opens a model.
type modelFlags struct {
	config         engine.Config
	signature      string
	precision      string
	feeds, fetches []string
	timeout        time.Duration
}

// modelCommand completes a command whose argument is a model, which is open while body runs.
func modelCommand(command *cobra.Command, body func(ctx context.Context, m *model) error) *cobra.Command {
	var f modelFlags
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVar(&f.signature, "signature", "", "the `NAME` of the signature (default: the model's first)")
	flags.StringSliceVar(&f.config.Tags, "tags", nil, "the `TAGS` of one of a SavedModel's graphs (default serve)")
	flags.StringArrayVar(&f.feeds, "feed", nil, "make the tensor `NAME[:DTYPE[:SHAPE]]` an input; may be repeated")
	flags.StringSliceVar(&f.fetches, "fetch", nil, "the `TENSORS` to compute, as in a:0,b:0; ^node runs for its effects")
	flags.StringVar(&f.config.Device, "device", "cpu", "the `DEVICE`: cpu or gpu compiles the model, cpu:N or gpu:N makes N of them, and reference interprets it")
	flags.IntVar(&f.config.Replicas, "replicas", 1, "split the batch among `N` replicas")
	flags.Var(shardFlag{&f.config}, "shard", "split an input or weights into so many parts along each axis, as in x=1x2x2x1; may be repeated")
	flags.StringSliceVar(&f.config.Assignment, "assign", nil, assignUsage)
	flags.StringVar(&f.precision, "precision", "float32", precisionUsage)
	flags.IntVar(&f.config.Threads, "threads", 0, "use at most `N` threads (default: one for each CPU)")
	flags.Var((*byteSize)(&f.config.MaxMemory), "max-memory", "fail a run that needs more than this, as in 4GiB (default 80% of memory)")
	flags.DurationVar(&f.timeout, "timeout", 0, "stop after this `TIME`, as in 5s")
	addFileFlags(flags, &f.config.Files)
	flags.BoolVar(&f.config.NoWinograd, "no-winograd", false, "make every convolution direct")
	flags.BoolVar(&f.config.FloatInputs, "float-inputs", false, "take float32 for quantized inputs")
	flags.BoolVar(&f.config.FloatOutputs, "float-outputs", false, "give float32 for quantized outputs")
	flags.StringSliceVar(&f.config.Passes.Disabled, "disable-passes", nil, "leave these `PASSES` out, to find one at fault")
	command.MarkFlagsMutuallyExclusive("signature", "feed")
	command.MarkFlagsMutuallyExclusive("signature", "fetch")

	command.Args = oneModel
	command.RunE = action(func(command *cobra.Command, args []string) error {
		return withinTime(command.Context(), f.timeout, func(ctx context.Context) error {
			start := time.Now()
			offerGPU(&f.config, f.precision)
			opened, err := engine.Open(ctx, args[0], f.config)
			if err != nil {
				return err
			}
			err = opened.Guarded(func() error { return body(ctx, &model{opened, f, start}) })
			for _, warning := range opened.Warnings() {
				command.PrintErrln("skerry: warning:", printableMessage(warning))
			}
			return errors.Join(err, opened.Close())
		})
	})
	return command
}

func oneModel(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("expected one MODEL, but got %q", args)
	}
	return nil
}

// A model is an open model, with what the command line says about it.
type model struct {
	*engine.Model
	modelFlags
	opened time.Time
}

func (m *model) choosesTensors() bool { return len(m.feeds)+len(m.fetches) > 0 }

// entry returns the entry point that the flags choose. In a graph, the tensors that the user has
// given values for are fed as well.
func (m *model) entry(ctx context.Context, given ...string) (*engine.Entry, error) {
	if !m.choosesTensors() && !m.namesInnerTensor(given) {
		return m.Signature(ctx, m.signature)
	}
	feeds := slices.Clone(m.feeds)
	for _, name := range given {
		if !slices.ContainsFunc(m.feeds, func(feed string) bool { return isFeedOf(feed, name) }) {
			feeds = append(feeds, name)
		}
	}
	return m.Subgraph(ctx, feeds, m.fetches)
}

func (m *model) namesInnerTensor(names []string) bool {
	implied, err := m.Find(m.signature)
	return err == nil && m.Source().Format() == "graphdef" &&
		slices.ContainsFunc(names, func(name string) bool { return portdata.Find(implied.Inputs, name) == nil })
}

func isFeedOf(feed, tensorName string) bool {
	parsed, err := engine.ParseFeed(feed)
	return err == nil && portdata.SameTensor(parsed.Name, tensorName)
}
