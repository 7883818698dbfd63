package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/training"
	"github.com/skerry-ml/skerry/tensor"
)

// gradFlags say what is differentiated, and with respect to what.
type gradFlags struct {
	wrt, of         []string
	cotangents      string
	skipUnconnected bool
}

func gradCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "grad MODEL",
		Short: "Compute the gradients of a model's outputs",
		Example: `  skerry grad classifier --inputs batch.npz --wrt image --cotangents classes.npz --output gradients.npz
  skerry grad ranker --input 'ids=[[0, 1]]' --wrt 'dense*'`,
	}
	var f gradFlags
	given, flags := addInputFlags(command), command.Flags()
	flags.StringSliceVar(&f.wrt, "wrt", nil, "the `SOURCES`: inputs, inner tensors, variables or patterns of those (default: the float inputs)")
	flags.StringSliceVar(&f.of, "of", nil, "the `OUTPUTS` to differentiate (default: those that hold floats)")
	flags.StringVar(&f.cotangents, "cotangents", "", "a .npz `FILE` that weighs outputs, by their names (default: ones)")
	flags.BoolVar(&f.skipUnconnected, "skip-unconnected", false, "leave out a source that does not reach the outputs, with a warning")
	results := addResultFlags(command)

	modelCommand(command, func(ctx context.Context, m *model) error {
		if err := m.Init(ctx); err != nil {
			return err
		}
		entry, inputs, err := given.load(ctx, m)
		if err != nil {
			return err
		}
		ports, gradients, err := f.differentiate(ctx, entry, inputs)
		if err != nil {
			return err
		}
		return results.write(ctx, command.OutOrStdout(), ports, gradients)
	})
	// Winograd's method rounds more, and a relu that it moves across 0 changes a gradient by far more than that.
	direct := flags.Lookup("no-winograd")
	direct.DefValue = "true"
	_ = direct.Value.Set(direct.DefValue) // A bool takes that.
	return command
}

// differentiate returns the gradients, and their names in order.
func (f *gradFlags) differentiate(ctx context.Context, entry *engine.Entry, inputs tensors) ([]format.Port, tensors, error) {
	args, err := entry.Arguments(inputs)
	if err != nil {
		return nil, nil, err
	}
	targets, cotangents, err := f.targets(entry.CheckedOutputs())
	if err != nil {
		return nil, nil, err
	}
	sources, keys, err := f.sources(ctx, entry)
	if err != nil {
		return nil, nil, err
	}
	pullback, err := training.PullbackOf(ctx, entry, targets, sources)
	if err != nil {
		return nil, nil, err
	}
	var ports []format.Port
	for i, key := range keys {
		switch unconnected := fmt.Sprintf("%q does not reach the outputs, so it has no gradient", key); {
		case pullback.Reached[i]:
			ports = append(ports, format.Port{Name: key})
		case f.skipUnconnected:
			entry.Model().Warn(unconnected)
		default:
			return nil, nil, errors.New(unconnected + "; leave it out of --wrt, or add --skip-unconnected")
		}
	}
	results, err := pullback.Call(ctx, entry.Model().NewState(), append(args, cotangents...)...)
	if err != nil {
		return nil, nil, err
	}
	gradients := tensors{}
	for i, port := range ports {
		gradients[port.Name] = results[i]
	}
	return ports, gradients, nil
}

// targets returns the outputs to differentiate, and the cotangents of those that have one.
func (f *gradFlags) targets(outputs []format.Port) (targets []training.Target, cotangents []*tensor.Tensor, err error) {
	given, err := readNPZ(f.cotangents)
	if err != nil {
		return nil, nil, err
	}
	chosen, weights := map[string]bool{}, tensors{}
	for i, name := range slices.Concat(f.of, slices.Sorted(maps.Keys(given))) {
		switch port := portdata.Find(outputs, strings.TrimSpace(name)); {
		case port == nil:
			return nil, nil, fmt.Errorf("there is no output %q; the outputs are %s", name, listPorts(outputs))
		case i < len(f.of):
			chosen[port.Name] = true
		case !port.Type.Admits(given[name]):
			return nil, nil, fmt.Errorf("the cotangent of %q must be %s, like that output, but %s has %s",
				name, engine.Describe(port.Type), f.cotangents, describeTensor(given[name]))
		default:
			weights[port.Name] = given[name]
		}
	}
	for i, port := range outputs {
		if chosen[port.Name] || len(f.of) == 0 && training.Differentiable(port.Type.DType) {
			if targets = append(targets, training.Target{Output: i, Weighed: weights[port.Name] != nil}); weights[port.Name] != nil {
				cotangents = append(cotangents, weights[port.Name])
			}
		}
	}
	if len(targets) == 0 {
		return nil, nil, fmt.Errorf("no output holds floats, so there are no gradients; the outputs are %s", listPorts(outputs))
	}
	return targets, cotangents, nil
}

// sources returns what --wrt names, and the key of each among the results: the word itself, unless that is a pattern.
func (f *gradFlags) sources(ctx context.Context, entry *engine.Entry) (sources []training.Source, keys []string, err error) {
	words := slices.Clone(f.wrt)
	for _, port := range entry.Inputs {
		if len(f.wrt) == 0 && training.Differentiable(port.Type.DType) {
			words = append(words, port.Name)
		}
	}
	if len(words) == 0 {
		return nil, nil, errors.New("no input holds floats; name variables or inner tensors with --wrt, as in --wrt '*'")
	}
	for _, word := range words {
		word = strings.TrimSpace(word)
		named, err := sourcesNamed(ctx, entry, word)
		if err != nil {
			return nil, nil, err
		}
		for _, source := range named {
			key := word
			if training.IsPattern(word) {
				key = source.Name
			}
			if !slices.Contains(keys, key) {
				sources, keys = append(sources, source), append(keys, key)
			}
		}
	}
	return sources, keys, nil
}

func sourcesNamed(ctx context.Context, entry *engine.Entry, word string) ([]training.Source, error) {
	if port := portdata.Find(entry.Inputs, word); port != nil {
		position := slices.IndexFunc(entry.Inputs, func(p format.Port) bool { return p.Name == port.Name })
		return []training.Source{{Name: word, Kind: training.InputSource, Position: position}}, nil
	}
	return training.SourcesNamed(ctx, entry, word)
}
