package main

import (
	"cmp"
	"flag"
	"fmt"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skerry-ml/skerry/internal/record"
)

var update = flag.Bool("update", false, "add what is new to the records of the interface")

func TestRecordedFlags(t *testing.T) {
	root := rootCommand()
	addCompletions(root)
	record.Check(t, "../../api/command.txt", interfaceOf(root), *update)
}

// interfaceOf lists a command, its flags and its subcommands.
func interfaceOf(command *cobra.Command) []string {
	if command.Hidden {
		return nil
	}
	path := command.CommandPath()
	lines := []string{path}
	command.InitDefaultVersionFlag()
	command.Flags().VisitAll(func(f *pflag.Flag) {
		line := fmt.Sprintf("%s --%s", path, f.Name)
		if f.NoOptDefVal == "" {
			line += " " + cmp.Or(f.Value.Type(), "text")
		}
		lines = append(lines, fmt.Sprintf("%s, default %q", line, f.DefValue))
		if f.Shorthand != "" {
			lines = append(lines, fmt.Sprintf("%s -%s is --%s", path, f.Shorthand, f.Name))
		}
		if f.Annotations[cobra.BashCompOneRequiredFlag] != nil {
			lines = append(lines, fmt.Sprintf("%s needs --%s", path, f.Name))
		}
	})
	for _, subcommand := range command.Commands() {
		lines = append(lines, interfaceOf(subcommand)...)
	}
	return lines
}
