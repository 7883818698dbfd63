// Package record holds tests to the files in the folder api, which list what releases promise.
package record

import (
	"os"
	"slices"
	"strings"
	"testing"
)

// Check fails unless the file at path has just the offered lines. With update it adds those that
// are new. It never takes one away, since users rely on it.
func Check(t testing.TB, path string, offered []string, update bool) {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	gone, added := missing(recorded, offered), missing(offered, recorded)
	switch {
	case len(gone) > 0:
		t.Errorf("%s promises these, so they can neither go nor change:\n%s\nand these are new:\n%s", path, lines(gone), lines(added))
	case len(added) == 0:
	case update:
		if err := os.WriteFile(path, []byte(lines(slices.Concat(recorded, added))), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s lacks these:\n%s\nTo promise them for good, run: go test ./api ./cmd/skerry -run Recorded -update", path, lines(added))
	}
}

func missing(these, from []string) []string {
	return slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(from, line) })
}

func lines(list []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), "\n") + "\n"
}
