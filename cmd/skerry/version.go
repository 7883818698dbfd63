package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// A build says how the command was made, and what it makes of this machine.
type build struct {
	Version        string `json:"version"`
	Commit         string `json:"commit,omitempty"`
	Go             string `json:"go"`
	Platform       string `json:"platform"`
	InstructionSet string `json:"instruction_set"`
	Tags           string `json:"tags"`
}

func describeBuild(info *debug.BuildInfo) build {
	info = cmp.Or(info, &debug.BuildInfo{})
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	return build{
		Version: cmp.Or(info.Main.Version, "(devel)"), Commit: settings["vcs.revision"], Go: runtime.Version(),
		Platform: runtime.GOOS + "/" + runtime.GOARCH, InstructionSet: simd.Available()[0].Name, Tags: settings["-tags"],
	}
}

func thisBuild() build {
	info, _ := debug.ReadBuildInfo()
	return describeBuild(info)
}

func version() string { return thisBuild().Version }

func versionCommand() *cobra.Command {
	command := &cobra.Command{Use: "version", Short: "Show the version, and how the command was built", Args: cobra.NoArgs}
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.RunE = action(func(command *cobra.Command, _ []string) error {
		b := thisBuild()
		if *asJSON {
			return printJSON(command.OutOrStdout(), b)
		}
		table := newTable(command.OutOrStdout())
		fmt.Fprintf(table, "skerry\t%s\n", b.Version)
		if b.Commit != "" {
			fmt.Fprintf(table, "commit\t%s\n", b.Commit)
		}
		fmt.Fprintf(table, "go\t%s\nplatform\t%s\ninstruction set\t%s\nbuild tags\t%s\n", b.Go, b.Platform, b.InstructionSet, cmp.Or(b.Tags, "none"))
		return table.Flush()
	})
	return command
}
