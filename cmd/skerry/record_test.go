package main

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skerry-ml/skerry/internal/record"
)

func TestRecordedFlags(t *testing.T) {
	root := rootCommand()
	addCompletions(root)
	record.Check(t, "../../api/command.txt", interfaceOf(root))
}

// interfaceOf lists a command, its flags and its subcommands.
func interfaceOf(command *cobra.Command) []string {
	if command.Hidden {
		return nil
	}
	path := command.CommandPath()
	lines := []string{path}
	command.InitDefaultVersionFlag()
	command.Flags().VisitAll(func(flag *pflag.Flag) {
		line := fmt.Sprintf("%s --%s", path, flag.Name)
		if flag.NoOptDefVal == "" {
			line += " " + cmp.Or(flag.Value.Type(), "text")
		}
		lines = append(lines, fmt.Sprintf("%s, default %q", line, flag.DefValue))
		if flag.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s is --%s", path, flag.Shorthand, flag.Name))
		}
		if flag.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			lines = append(lines, fmt.Sprintf("%s needs --%s", path, flag.Name))
		}
	})
	for _, subcommand := range command.Commands() {
		lines = append(lines, interfaceOf(subcommand)...)
	}
	return lines
}
