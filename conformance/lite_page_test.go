package conformance

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/format/tflite/builtin"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
)

const (
	builtinsPath = "../docs/tflite-ops.md"
	builtinsHead = `# Supported LiteRT builtins

This page is generated from the conformance cases, by ` + "`go test ./conformance -run Page -update`" + `. Each builtin in the
last table gives LiteRT's answers in its cases, both interpreted and compiled. [tflite.md](tflite.md) covers the rest of the format.

A form such as qint8 is quantized, and its results are equal bit for bit unless a difference is listed.
Dynamic-range is floats with integer weights.
`
)

// absences says why a builtin has no translation. The first pattern that fits counts.
var absences = [][2]string{
	{`CUSTOM|DELEGATE|PLACEHOLDER_.*`, "They are not ops"},
	{`CALL|CONCAT_EMBEDDINGS`, "LiteRT has no kernel for them"},
	{`STABLEHLO_.*`, "LiteRT has no kernel for them"},
}

// A builtinCatalogue gathers what the cases say of each builtin.
type builtinCatalogue struct{ forms, notes map[string][]string }

func (b builtinCatalogue) add(c *testCase) {
	for name, forms := range c.Builtins {
		if !c.Unsupported && !c.Runs[0].Rejected {
			b.forms[name] = slices.Concat(b.forms[name], forms, []string{""}) // Some take no tensor.
		}
		if c.DiffersBy > 0 {
			b.notes[name] = append(b.notes[name], fmt.Sprintf("Off by up to %g from the default kernel: %s.", c.DiffersBy, c.Reason))
		} else if c.Reason != "" {
			b.notes[name] = append(b.notes[name], strings.ToUpper(c.Reason[:1])+c.Reason[1:]+".")
		}
	}
}

func writeTable(page *strings.Builder, title, columns string, rows map[string][]string, key func(string) string) {
	fmt.Fprintf(page, "\n## %s\n\n%s\n|---|---|\n", title, columns)
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		cells := slices.Compact(slices.Sorted(slices.Values(rows[name])))
		fmt.Fprintf(page, "| %s | %s |\n", key(name), strings.TrimPrefix(strings.Join(cells, ", "), ", "))
	}
}

func TestPageOfBuiltins(t *testing.T) {
	b := builtinCatalogue{map[string][]string{}, map[string][]string{}}
	for _, c := range liteCases(t) {
		b.add(c)
	}
	code := func(name string) string { return "`" + name + "`" }
	supported, missing := map[string][]string{}, map[string][]string{}
	for _, op := range schema.Builtins {
		_, translated := builtin.Lookup(op.Name)
		why := slices.IndexFunc(absences, func(a [2]string) bool { return regexp.MustCompile("^(" + a[0] + ")$").MatchString(op.Name) })
		switch {
		case translated && b.forms[op.Name] != nil:
			supported[op.Name] = b.forms[op.Name]
		case !translated && why >= 0:
			missing[absences[why][1]] = append(missing[absences[why][1]], code(op.Name))
		default:
			t.Errorf("%s needs a translation and a case, or else a reason", op.Name)
		}
	}

	var page strings.Builder
	fmt.Fprintf(&page, "%s\nOf the format's %d op codes, %d are supported.\n", builtinsHead, len(schema.Builtins), len(supported))
	writeTable(&page, "Missing", "| Why | Builtins |", missing, strings.TrimSpace)
	writeTable(&page, "Differences", "| Builtin | Note |", b.notes, code)
	writeTable(&page, "Supported", "| Builtin | Forms in its cases |", supported, code)
	if *update {
		if err := os.WriteFile(builtinsPath, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if written, _ := os.ReadFile(builtinsPath); strings.ReplaceAll(string(written), "\r\n", "\n") != page.String() {
		t.Errorf("%s is out of date; run go test ./conformance -run Page -update", builtinsPath)
	}
}
