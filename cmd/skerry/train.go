package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf/export"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/training"
)

type trainFlags struct {
	data, labels, output string
	list, asJSON         bool
	settings             training.Settings
	schedule             training.Schedule
}

// Keras's defaults.
const (
	adamRate    = 0.001
	sgdRate     = 0.01
	weightDecay = 0.004
)

func trainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "train MODEL --data FILE -o FOLDER",
		Short: "Fine-tune a model's variables",
		Example: `  skerry train classifier --list
  skerry train classifier --data train.npz -o tuned --variables 'dense*' --epochs 5 --validation-split 0.1`,
	}
	f := addTrainFlags(command)
	command.PreRunE = func(*cobra.Command, []string) error { return f.complete(command) }
	return modelCommand(command, func(ctx context.Context, m *model) error {
		if err := m.Init(ctx); err != nil {
			return err
		}
		entry, err := m.entry(ctx)
		if err != nil {
			return err
		}
		if f.list {
			return listVariables(ctx, command.OutOrStdout(), entry)
		}
		return f.train(ctx, command, entry)
	})
}

func addTrainFlags(command *cobra.Command) *trainFlags {
	f, flags := &trainFlags{}, command.Flags()
	s, optimizer := &f.settings, &f.settings.Optimizer
	flags.StringVar(&f.data, "data", "", "a .npz `FILE` with an array for each input and one of labels, and a sample in each row")
	flags.StringVar(&f.labels, "labels", "", "the `KEY` of the labels (default: the one that is no input's)")
	flags.StringVarP(&f.output, "output", "o", "", "write the result to this `FOLDER`, as a SavedModel")
	flags.BoolVar(&f.list, "list", false, "list the variables, and train nothing")
	flags.StringSliceVar(&s.Variables, "variables", nil, "train the variables that match these `PATTERNS` (default: the trainable ones)")
	flags.StringSliceVar(&s.Frozen, "freeze", nil, "but not those that match these `PATTERNS`")
	flags.StringVar(&s.Output, "prediction", "", "the `OUTPUT` to compare with the labels (default: the only float one)")
	flags.StringVar(&s.Loss.Name, "loss", "", "the `LOSS`: "+strings.Join(training.LossNames(), ", ")+" (default: what suits the output and the labels)")
	flags.BoolVar(&s.Loss.FromLogits, "from-logits", false, "the output holds logits, not probabilities")
	flags.StringVar(&optimizer.Name, "optimizer", training.Adam, "the `OPTIMIZER`: sgd, adam or adamw")
	flags.Float64Var(&optimizer.Rate, "learning-rate", 0, "the `RATE` (default 0.001, and for sgd 0.01)")
	flags.Float64Var(&optimizer.Momentum, "momentum", 0, "the `MOMENTUM` of sgd, from 0 to 1")
	flags.Float64Var(&optimizer.WeightDecay, "weight-decay", 0, "the `DECAY` of adamw (default 0.004)")
	flags.Float64Var(&s.Clipping.Value, "clip-value", 0, "keep each element of the gradients within this `LIMIT`")
	flags.Float64Var(&s.Clipping.Norm, "clip-norm", 0, "keep the norm of each variable's gradient within this `LIMIT`")
	flags.Float64Var(&s.Clipping.GlobalNorm, "clip-global-norm", 0, "keep the norm of all gradients together within this `LIMIT`")
	flags.IntVar(&f.schedule.Epochs, "epochs", 1, "make `N` passes over the data")
	flags.IntVar(&f.schedule.BatchSize, "batch-size", 0, "take `N` samples in each step (default 32, unless the model fixes it)")
	flags.Float64Var(&f.schedule.ValidationSplit, "validation-split", 0, "only evaluate this `SHARE` of the samples, the last ones")
	flags.Uint64Var(&s.Seed, "seed", 0, "the `SEED` of the samples' order, and of random ops that have none")
	flags.BoolVar(&f.schedule.InOrder, "no-shuffle", false, "take the samples in order")
	flags.StringVar(&f.schedule.Checkpoint, "checkpoint", "", "resume from this `FILE` if it is there, and write it after each epoch")
	flags.IntVar(&f.schedule.CheckpointEvery, "checkpoint-every", 0, "and after every `N` steps")
	flags.BoolVar(&f.asJSON, "json", false, "print a line of JSON for each step")
	return f
}

// complete fills in the defaults that depend on other flags, and checks what needs no model.
func (f *trainFlags) complete(command *cobra.Command) error {
	if !f.list && (f.data == "" || f.output == "") {
		return errors.New("give the samples with --data, and a folder for the result with -o")
	}
	if checkpoint := f.schedule.Checkpoint; checkpoint != "" && f.output != "" && liesIn(checkpoint, f.output) {
		return fmt.Errorf("the result replaces all of %s, so keep the checkpoint outside it", f.output)
	}
	optimizer := &f.settings.Optimizer
	optimizer.Name, f.settings.Loss.Name = strings.ToLower(optimizer.Name), training.LossName(f.settings.Loss.Name)
	if !command.Flags().Changed("learning-rate") {
		optimizer.Rate = cmp.Or(map[string]float64{training.SGD: sgdRate}[optimizer.Name], adamRate)
	}
	if !command.Flags().Changed("weight-decay") && optimizer.Name == training.AdamW {
		optimizer.WeightDecay = weightDecay
	}
	checked := f.settings
	checked.Loss.Name = cmp.Or(checked.Loss.Name, training.BinaryCrossEntropy) // Any will do, until the data is read.
	return cmp.Or(checked.Check(), f.schedule.Check())
}

// liesIn reports whether path is folder, or below it. Neither need exist.
func liesIn(path, folder string) bool {
	path, _ = filepath.Abs(path) // Without a working directory, writing them will fail.
	folder, _ = filepath.Abs(folder)
	below, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(below)
}

func listVariables(ctx context.Context, w io.Writer, entry *engine.Entry) error {
	variables, err := training.Variables(ctx, entry)
	if err != nil {
		return err
	}
	table := newTable(w)
	for _, v := range variables {
		fmt.Fprintf(table, "%s\t%v\t%s\n", printable(v.Name), v.Initial.Type, map[bool]string{true: "trainable", false: "not trainable"}[v.Trainable])
	}
	return table.Flush()
}

func (f *trainFlags) train(ctx context.Context, command *cobra.Command, entry *engine.Entry) error {
	if err := export.CheckDistinct(f.output, command.Flags().Arg(0)); err != nil {
		return err
	}
	data, err := f.readData(entry.Inputs)
	if err != nil {
		return err
	}
	if f.settings.Loss.Name == "" {
		if f.settings.Loss.Name, err = training.SuitedLoss(ctx, entry, f.settings, data.Labels); err != nil {
			return err
		}
	}
	trainer, err := training.New(ctx, entry.Bind(entry.Model().NewState()), f.settings)
	if err != nil {
		return err
	}
	trial, err := trainer.Draft(ctx, f.output) // A result that cannot be kept is better known before the work.
	if err != nil {
		return err
	}
	trial.Discard()

	log := trainLog{out: command.OutOrStdout(), barOut: terminalOf(command.ErrOrStderr()), asJSON: f.asJSON, last: time.Now()}
	if !f.asJSON {
		fmt.Fprintf(log.out, "training %s by %s on %s\n", firstOf(trainer.Trained()), f.settings.Optimizer.Name, f.settings.Loss.Name)
	}
	f.schedule.Progress = log.step
	err = trainer.Fit(ctx, data, f.schedule)
	if log.bar.Finish(); err != nil {
		return err
	}
	return trainer.Save(ctx, f.output)
}

// readData tells the labels from the inputs, and checks the latter but for their number of rows.
func (f *trainFlags) readData(inputs []format.Port) (data training.Data, err error) {
	arrays, err := readNPZ(f.data)
	if err != nil {
		return data, err
	}
	keys := slices.Sorted(maps.Keys(arrays))
	others := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return portdata.Find(inputs, key) != nil })
	labels := f.labels
	if labels == "" && len(others) == 1 {
		labels = others[0]
	}
	if data.Labels = arrays[labels]; data.Labels == nil {
		return data, fmt.Errorf("%s must have an array for each input, and one more for the labels, which --labels can name, but has %q; %s",
			f.data, keys, listInputs(inputs))
	}
	if portdata.Find(inputs, labels) == nil { // An autoencoder's input is its labels too.
		delete(arrays, labels)
	}
	ports := slices.Clone(inputs)
	for i, port := range ports {
		if port.Type.Rank() > 0 {
			ports[i].Type = port.Type.WithDims(append([]ir.Dim{ir.Unknown}, port.Type.Dims[1:]...)...)
		}
	}
	data.Inputs, err = byPort(arrays, ports, f.data)
	return data, err
}
