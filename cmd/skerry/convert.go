package main

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/convert"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/internal/userfile"
)

type convertFlags struct {
	output, labels, precision                 string
	signatures, tags, feeds, fetches, targets []string
	sharded                                   engine.Config // Only its Shards are set.
	scaling                                   tensorio.Scaling
	quantize                                  *quantizeFlags
	files                                     folder.Options
	threads                                   int
	maxMemory                                 byteSize
	timeout                                   time.Duration
}

func convertCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "convert MODEL -o OUT",
		Short: "Write a model as a .tflite file, a SavedModel or StableHLO, and quantize it",
		Long:  "Write a model as a .tflite file or a SavedModel, and check the result against the source; or write it as StableHLO.",
		Example: `  skerry convert mobilenet -o mobilenet.tflite --mean 127.5 --std 127.5 --labels classes.txt
  skerry convert mobilenet -o small.tflite --quantize int8 --calibration samples.npz --max-error 0.05
  skerry convert frozen.pb -o models/frozen/1 --feed image:float32:1x224x224x3 --fetch logits
  skerry convert mobilenet -o mobilenet.mlir --feed x:float32:8x224x224x3 --shard x=4x1x1x1`,
		Args: oneModel,
	}
	var f convertFlags
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringVarP(&f.output, "output", "o", "", "write to `OUT`: a .tflite or .mlir file, or else a SavedModel's folder")
	flags.StringSliceVar(&f.signatures, "signature", nil, "keep only the signatures of these `NAMES` (default: all)")
	flags.StringSliceVar(&f.tags, "tags", nil, "the `TAGS` of one of a SavedModel's graphs (default serve)")
	flags.StringArrayVar(&f.feeds, "feed", nil, "make `NAME[:DTYPE[:SHAPE]]` an input, or fix an input's shape; may be repeated")
	flags.StringSliceVar(&f.fetches, "fetch", nil, "keep only what these `OUTPUTS` or tensors need")
	f.quantize = addQuantizeFlags(command)
	flags.Float64SliceVar(&f.scaling.Mean, "mean", nil, "the model takes an image's 0 to 255 less these `LEVELS`: one, or one per channel")
	flags.Float64SliceVar(&f.scaling.Std, "std", nil, "and then divided by these `LEVELS`")
	flags.StringVar(&f.labels, "labels", "", "pack this `FILE` of class names, one to a line")
	flags.StringSliceVar(&f.targets, "targets", nil, "assign the ops to these `TARGETS`: CPU, GPU, or a description's file")
	flags.Var(shardFlag{&f.sharded}, "shard", "in a .mlir file, split `INPUT=PARTS` over devices, as in x=1x2x2x1; may be repeated")
	flags.StringVar(&f.precision, "precision", "", precisionUsage)
	flags.IntVar(&f.threads, "threads", 0, "use at most `N` threads (default: one for each CPU)")
	flags.Var(&f.maxMemory, "max-memory", "fail a run that needs more than this, as in 4GiB (default 80% of memory)")
	flags.DurationVar(&f.timeout, "timeout", 0, "stop after this `TIME`, as in 5s")
	addFileFlags(flags, &f.files)
	_ = command.MarkFlagRequired("output") // The flag exists.

	command.RunE = action(func(command *cobra.Command, args []string) error {
		return withinTime(command.Context(), f.timeout, func(ctx context.Context) error { return f.run(ctx, command, args[0]) })
	})
	return command
}

func (f *convertFlags) run(ctx context.Context, command *cobra.Command, model string) error {
	labels, err := readLabels(f.labels)
	if err != nil {
		return err
	}
	options := f.quantize.options
	for input, s := range f.sharded.Shards {
		options = append(options, convert.Shard(input, s.Tiles...))
	}
	if f.files.FollowLinks {
		options = append(options, convert.FollowLinks())
	}
	if f.files.Copy {
		options = append(options, convert.CopyWeights())
	}
	report, err := convert.File(ctx, model, f.output, append(options, convert.Precision(f.precision),
		convert.Signatures(f.signatures...), convert.Tags(f.tags...), convert.Subgraph(f.feeds, f.fetches),
		convert.Normalization(f.scaling.Mean, f.scaling.Std), convert.Labels(labels...), convert.Targets(rejoinPaths(f.targets)...),
		convert.Threads(f.threads), convert.MaxMemory(int64(f.maxMemory)), convert.ProgressBars(command.ErrOrStderr()),
	)...)
	if err != nil {
		return err
	}
	for _, warning := range report.Warnings() {
		command.PrintErrln("skerry: warning:", printableMessage(warning))
	}
	_, err = fmt.Fprint(command.OutOrStdout(), report)
	return err
}

// rejoinPaths undoes the cutting of a list at those of its commas that lie within the path of a file.
func rejoinPaths(pieces []string) (items []string) {
	for len(pieces) > 0 {
		count := len(pieces)
		for count > 1 && !exists(strings.TrimSpace(strings.Join(pieces[:count], ","))) {
			count--
		}
		items, pieces = append(items, strings.Join(pieces[:count], ",")), pieces[count:]
	}
	return items
}

// readLabels returns a file's lines. An empty one counts as a class, unless only such lines follow it.
func readLabels(path string) ([]string, error) {
	if path == "" {
		return nil, nil
	}
	data, err := userfile.ReadAtMost(path, limits.SettingsBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the labels: %w", err)
	}
	text := strings.TrimRightFunc(string(userfile.Text(data)), unicode.IsSpace)
	if text == "" {
		return nil, fmt.Errorf("%s has no labels; write one to a line", path)
	}
	labels := strings.Split(text, "\n")
	for i, label := range labels {
		labels[i] = strings.TrimSpace(label)
	}
	return labels, nil
}
