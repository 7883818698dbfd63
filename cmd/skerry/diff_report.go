package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/diff"
	"github.com/skerry-ml/skerry/internal/engine"
)

// A diffReport is what diff prints.
type diffReport struct {
	A diffSide `json:"a"`
	B diffSide `json:"b"`
	*diff.Report
}

type diffSide struct {
	Model     string `json:"model"`
	Signature string `json:"signature,omitempty"`
	Device    string `json:"device"`

	hasOthers bool // Signatures.
}

func diffSideOf(path string, entry *engine.Entry) diffSide {
	return diffSide{path, entry.Name, entry.Model().DeviceName(), len(entry.Model().SignatureNames()) > 1}
}

func (s diffSide) String() string {
	text := printable(s.Model) + " on " + s.Device
	if s.hasOthers && s.Signature != "" {
		text += ", signature " + printable(s.Signature)
	}
	return text
}

func (r diffReport) verdict() error {
	if r.Agree {
		return nil
	}
	agreeing := slices.DeleteFunc(slices.Clone(r.Outputs), func(d diff.Difference) bool { return !d.Agrees })
	return fmt.Errorf("the two differ at %d of %d outputs, with --tolerance %g", len(r.Outputs)-len(agreeing), len(r.Outputs), r.Tolerance)
}

func (r diffReport) print(w io.Writer, options diff.Options) error {
	table := newTable(w)
	fmt.Fprintf(table, "A\t%s\nB\t%s\n\n", r.A, r.B)
	for _, input := range r.Inputs {
		origin := input.Origin
		if origin == diff.MadeUp {
			origin += fmt.Sprint(" from seed ", options.Seed)
		}
		if input.A == nil {
			origin += "; only B takes it"
		} else if input.B == nil {
			origin += "; only A takes it"
		}
		fmt.Fprintf(table, "input\t%s\t%s\n", describePair(input.A, input.B), origin)
	}
	for _, output := range r.Outputs {
		printDifference(table, "output", output)
	}
	if r.Inner != nil {
		printInner(table, r.Inner, options.Inner)
	}
	if len(r.Notes) > 0 {
		fmt.Fprintf(table, "\nnote: %s\n", printableMessage(strings.Join(r.Notes, "\nnote: ")))
	}
	return table.Flush()
}

func printInner(table io.Writer, inner *diff.Inner, listsAll bool) {
	fmt.Fprintf(table, "\n%d of A's %d inner tensors are matched with B's %d, by %s.\n", len(inner.Matches), inner.CountA, inner.CountB, inner.MatchedBy)
	if listsAll {
		for _, match := range inner.Matches {
			printDifference(table, "inner", match)
		}
		fmt.Fprintln(table)
	}
	if inner.Before != nil {
		printDifference(table, "last to agree", *inner.Before)
	}
	if inner.First != nil {
		printDifference(table, "first to part", *inner.First)
	}
	for _, weight := range inner.Weights {
		printDifference(table, "its weights", weight)
	}
}

func printDifference(table io.Writer, role string, d diff.Difference) {
	fmt.Fprintf(table, "%s\t%s\t%s\n", role, describePair(d.A, d.B), d.Outcome())
}

// describePair returns a cell of names and one of types. Each has B's only where it is not A's.
func describePair(a, b *diff.Named) string {
	a, b = cmp.Or(a, b), cmp.Or(b, a)
	both := func(first, second string) string { return strings.Join(slices.Compact([]string{first, second}), " / ") }
	return both(shortName(a.Name), shortName(b.Name)) + "\t" + both(a.Type, b.Type)
}

// shortName leaves out all but the first of the nodes that a .tflite tensor is named after.
func shortName(name string) string {
	if first, rest, _ := strings.Cut(name, ";"); len(rest) > len("...") {
		name = first + ";..."
	}
	return printable(name)
}
