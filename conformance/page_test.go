package conformance

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

var update = flag.Bool("update", false, "rewrite the pages of supported ops, and add samples of text IR")

const (
	pagePath   = "../docs/ops.md"
	maxMissing = 5
	pageHead   = `# Supported TensorFlow ops

This page is generated from the [conformance cases](testing.md#cases), by ` + "`go test ./conformance -run Page -update`" + `.
Each op in the last table gives TensorFlow's answers in its cases, both interpreted and compiled. To learn whether one
model runs, use ` + "`skerry inspect`" + `. [tflite.md](tflite.md) covers TensorFlow Lite's ops.
`
)

// A catalogue gathers what the cases say of each op.
type catalogue struct {
	dtypes map[string]map[string]bool    // For each op that some case runs.
	notes  map[string]map[string]float64 // The reasons why a case differs, each with the most that it does. A refusal has 0.
}

func (c catalogue) add(recorded *testCase) {
	subject := recorded.name[:max(strings.LastIndex(recorded.name, "-"), 0)]
	if reason := strings.TrimSuffix(recorded.Reason, "."); reason != "" {
		if c.notes[subject] == nil {
			c.notes[subject] = map[string]float64{}
		}
		c.notes[subject][reason] = max(c.notes[subject][reason], recorded.DiffersBy)
	}
	if recorded.Unsupported || !slices.ContainsFunc(recorded.Runs, func(r run) bool { return !r.Rejected }) {
		return
	}
	for op, dtypes := range recorded.Ops {
		if c.dtypes[op] == nil {
			c.dtypes[op] = map[string]bool{}
		}
		for _, dtype := range dtypes {
			c.dtypes[op][strings.TrimSuffix(dtype, "_ref")] = true
		}
	}
}

func (c catalogue) page(listed, missing []string) string {
	var page strings.Builder
	fmt.Fprintf(&page, "%s\nOf the %d ops that inference graphs use ([the list](../conformance/ops.txt)), %d are missing. An empty cell\nin the last table means that the op has no choice of dtype.\n", pageHead, len(listed), len(missing))
	table := func(title, column string, ops []string, cell func(op string) string) {
		if len(ops) > 0 {
			fmt.Fprintf(&page, "\n## %s\n\n| Op | %s |\n|---|---|\n", title, column)
		}
		for _, op := range ops {
			fmt.Fprintf(&page, "| `%s` | %s |\n", op, strings.ReplaceAll(cell(op), "|", `\|`))
		}
	}
	table("Missing", "Why", missing, c.spellNotes)
	noted := slices.DeleteFunc(slices.Sorted(maps.Keys(c.notes)), func(op string) bool { return slices.Contains(missing, op) })
	table("Limits and differences", "Note", noted, c.spellNotes)
	table("Supported", "Dtypes in its cases", slices.Sorted(maps.Keys(c.dtypes)), func(op string) string { return spellDTypes(c.dtypes[op]) })
	return page.String()
}

func (c catalogue) spellNotes(op string) string {
	notes := slices.Sorted(maps.Keys(c.notes[op]))
	for i, reason := range notes {
		notes[i] = fmt.Sprintf("Refused: %s.", reason)
		if by := c.notes[op][reason]; by > 0 {
			notes[i] = fmt.Sprintf("Off by up to %g: %s.", by, reason)
		}
	}
	return strings.Join(notes, "<br>")
}

// spellDTypes lists dtypes in their usual order, with one word for a whole kind.
func spellDTypes(dtypes map[string]bool) string {
	order := func(name string) tensor.DType {
		dtype, _ := ir.ParseDType(name)
		return dtype - 1 // TensorFlow's other dtypes come last.
	}
	names := slices.SortedFunc(maps.Keys(dtypes), func(a, b string) int { return cmp.Or(cmp.Compare(order(a), order(b)), cmp.Compare(a, b)) })
	return strings.NewReplacer(
		"int8, int16, int32, int64, uint8, uint16, uint32, uint64", "integers",
		"float16, bfloat16, float32, float64", "floats",
		"complex64, complex128", "complex",
	).Replace(strings.Join(names, ", "))
}

func TestPageOfOps(t *testing.T) {
	t.Parallel()
	c := catalogue{map[string]map[string]bool{}, map[string]map[string]float64{}}
	for _, family := range families(t) {
		for _, recorded := range readFamily(t, family) {
			if recorded.Builtins == nil { // The .tflite cases have a page of their own.
				c.add(recorded)
			}
		}
	}
	listed := strings.Fields(string(readFile(t, "ops.txt")))
	missing := slices.DeleteFunc(slices.Clone(listed), func(op string) bool { return c.dtypes[op] != nil })
	if unexplained := slices.DeleteFunc(slices.Clone(missing), func(op string) bool { return c.notes[op] != nil }); len(unexplained) > 0 {
		t.Fatalf("%d ops have neither a case nor a reason: %v", len(unexplained), unexplained)
	}
	if len(missing) > maxMissing {
		t.Errorf("more than %d ops are missing: %v", maxMissing, missing)
	}

	page := c.page(listed, missing)
	if *update {
		must(t, os.WriteFile(pagePath, []byte(page), 0o644))
	}
	if strings.ReplaceAll(string(readFile(t, pagePath)), "\r\n", "\n") != page {
		t.Errorf("%s is out of date; run go test ./conformance -run Page -update", pagePath)
	}
}
