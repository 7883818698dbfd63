package main

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/internal/training"
)

// addCompletions adds the command completion, and tells the shells what the flags of the others take.
func addCompletions(root *cobra.Command) {
	byFlag := flagCompletions()
	for _, command := range root.Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			complete := byFlag[flag.Name]
			if complete == nil && slices.Contains(numberTypes, flag.Value.Type()) {
				complete = cobra.NoFileCompletions
			}
			if complete != nil {
				_ = command.RegisterFlagCompletionFunc(flag.Name, complete) // It fails only for an unknown flag, or a second time.
			}
		})
	}
	root.InitDefaultCompletionCmd()
	completion, _, _ := root.Find([]string{"completion"})
	completion.RunE = func(command *cobra.Command, _ []string) error { return command.Help() } // Or a misspelt shell would be no error.
}

var numberTypes = []string{"int", "uint64", "float64", "float64Slice", "duration", new(byteSize).Type()}

// flagCompletions returns them by the flag's name, which means the same in every command. The rest complete to any file.
func flagCompletions() map[string]cobra.CompletionFunc {
	devices := words("cpu", "gpu", "reference")
	return map[string]cobra.CompletionFunc{
		"device": devices, "device-b": devices,
		"precision": words("float32", "tf32", "bfloat16"),
		"quantize":  words(slices.Sorted(maps.Keys(quantizeModes))...),
		"io-type":   words(slices.Sorted(maps.Keys(ioTypes))...),
		"ranges":    words("mse", "minmax", "percentile"),
		"loss":      words(training.LossNames()...),
		"optimizer": words(training.SGD, training.Adam, training.AdamW),
		"passes":    completePasses, "disable-passes": completePasses,
		"signature": signaturesOf(0), "signature-b": signaturesOf(1),
		"input": completeInput, "shape": completeInput, "shard": completeInput,
		"inputs": files("npz", "json"), "data": files("npz"), "cotangents": files("npz"),
	}
}

func words(choices ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)
}

func files(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

func completePasses(_ *cobra.Command, _ []string, typed string) (choices []string, _ cobra.ShellCompDirective) {
	before := typed[:strings.LastIndex(typed, ",")+1]
	for _, name := range passes.Names() {
		choices = append(choices, before+name)
	}
	return choices, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// signaturesOf completes from the model at that position, or from the last before it.
func signaturesOf(position int) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		if len(args) > position {
			args = args[position:]
		}
		return namesInModel(command, args, (*engine.Model).SignatureNames), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeInput(command *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	return namesInModel(command, args, func(m *engine.Model) (names []string) {
		signature, _ := command.Flags().GetString("signature")
		if entry, err := m.Find(signature); err == nil {
			for _, port := range entry.Inputs {
				names = append(names, port.Name+"=")
			}
		}
		return names
	}), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

// completionTime is how long a key press waits for a model to open.
const completionTime = 2 * time.Second

// namesInModel lists names from the model that args start with, and runs nothing of it. It leaves out those that a shell would act on.
func namesInModel(command *cobra.Command, args []string, list func(*engine.Model) []string) []string {
	if len(args) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(command.Context(), completionTime)
	defer cancel()
	config := engine.Config{Device: "reference"}
	config.Tags, _ = command.Flags().GetStringSlice("tags")
	config.Files.FollowLinks, _ = command.Flags().GetBool("follow-links")
	m, err := engine.Open(ctx, args[0], config)
	if err != nil {
		return nil
	}
	defer m.Close()
	return slices.DeleteFunc(list(m), func(name string) bool { return !plainWord.MatchString(name) })
}

var plainWord = regexp.MustCompile(`^[\pL\pN_][\pL\pN_./:=-]*$`)
