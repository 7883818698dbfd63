package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/bytesize"
)

func inspectCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "inspect MODEL",
		Short:   "Show a model's signatures, and how each will run",
		Example: "  skerry inspect ranker\n  skerry inspect resnet --shape image=8x224x224x3 --json\n  skerry inspect resnet --html resnet.html --profile",
	}
	shapes := shapeFlag{}
	command.Flags().Var(shapes, "shape", "the shape of an input (default: free sizes are 1)")
	asJSON := command.Flags().Bool("json", false, "print JSON")
	page := addPageFlags(command)

	return modelCommand(command, func(ctx context.Context, m *model) error {
		report, err := page.inspect(ctx, m, shapes)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(command.OutOrStdout(), report)
		}
		return report.print(command.OutOrStdout())
	})
}

func (r *modelReport) print(w io.Writer) error {
	table := newTable(w)
	fmt.Fprintf(table, "format %s, device %s\n", r.Format, r.Device)
	for _, fact := range r.Metadata {
		fmt.Fprintf(table, "  metadata\t%s: %s\n", printable(fact.Name), printable(fact.Value))
	}
	for _, file := range r.Files {
		fmt.Fprintf(table, "  packed file\t%s  %s\n", printable(file.Name), bytesize.Format(file.Bytes))
	}
	if r.Initializer != nil {
		fmt.Fprintln(table, "\ninitializer")
		r.Initializer.print(table)
	}
	for _, entry := range r.Signatures {
		fmt.Fprintf(table, "\nsignature %s\n", printable(cmp.Or(entry.Name, "(of the feeds and fetches)")))
		printPorts(table, "input", entry.Inputs)
		printPorts(table, "output", entry.Outputs)
		if len(entry.State) > 0 {
			fmt.Fprintf(table, "  state\tkept from one run to the next: %s\n", firstOf(entry.State))
		}
		if entry.Plan != nil {
			entry.Plan.print(table)
		} else if entry.NoPlan != "" {
			fmt.Fprintf(table, "  no plan\t%s\n", printableMessage(entry.NoPlan))
		}
		entry.print(table)
	}
	return table.Flush()
}

func printPorts(table io.Writer, role string, ports []portReport) {
	for _, port := range ports {
		fmt.Fprintf(table, "  %s\t%s  %s", role, printable(port.Name), port.description)
		if port.Scale != 0 {
			fmt.Fprintf(table, ", scale %v, zero point %d", port.Scale, port.ZeroPoint)
		}
		for _, alias := range port.Aliases {
			fmt.Fprint(table, ", also called ", printable(alias))
		}
		if port.Optional {
			fmt.Fprint(table, ", optional")
		}
		fmt.Fprintln(table)
	}
}

func (p *planReport) print(table io.Writer) {
	fmt.Fprintf(table, "  weights\t%s\n", bytesize.Format(p.WeightBytes))
	fmt.Fprintf(table, "  arena\t%s\n", bytesize.Format(p.ArenaBytes))
	for _, device := range p.Devices {
		device.print(table)
	}
	for _, island := range p.Islands {
		if len(p.Devices) > 0 && !island.Dynamic { // There is one for each exchange, and their devices have listed their ops.
			continue
		}
		role := "island"
		if island.Dynamic {
			role = "dynamic island"
		}
		fmt.Fprintf(table, "  %s\t%s\n", role, listCounts(island.Ops))
	}
	printGroups(table, "gathers first", p.Gathers)
	printGroups(table, "not compiled", p.NotCompiled)
}

func printGroups(table io.Writer, role string, groups []opGroup) {
	for _, group := range groups {
		fmt.Fprintf(table, "  %s\t%s: %s", role, group.Op, group.Reason)
		if nodes := firstOf(group.Nodes); nodes != "" {
			fmt.Fprintf(table, " (%s)", nodes)
		}
		fmt.Fprintln(table)
	}
}

func (o *obstacles) print(table io.Writer) {
	for _, group := range o.Unsupported {
		fmt.Fprintf(table, "  unsupported\t%s (%s)", printable(group.Op), firstOf(group.Nodes))
		if group.Reason != "" {
			fmt.Fprint(table, ": ", printableMessage(group.Reason))
		}
		fmt.Fprintln(table)
	}
	if o.Error != "" {
		fmt.Fprintf(table, "  error\t%s\n", printableMessage(o.Error))
	}
}

// listCounts spells the counts of ops, the most frequent first, as in "3 add, 1 conv".
func listCounts(counts map[string]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	for i, name := range names {
		names[i] = fmt.Sprint(counts[name], " ", name)
	}
	return strings.Join(names, ", ")
}
