package record

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

type complaints struct {
	testing.TB
	text string
}

func (c *complaints) Errorf(format string, args ...any) { c.text += fmt.Sprintf(format, args...) }

func TestARecordOnlyGrows(t *testing.T) {
	for _, c := range []struct {
		offered         string
		update          bool
		complaint, left string
	}{
		{"c a", false, "", "a c"},
		{"a b c", false, "lacks these:\nb\n", "a c"},
		{"a b b c", true, "", "a b c"},
		{"a", false, "neither go nor change:\nc\n", "a c"},
		{"a d", true, "neither go nor change:\nc\n", "a c"},
	} {
		path, got := filepath.Join(t.TempDir(), "record.txt"), &complaints{TB: t}
		if err := os.WriteFile(path, []byte("a\nc\n"), 0o644); err != nil {
			t.Fatal(err)
		}
		Check(got, path, strings.Fields(c.offered), c.update)
		left, _ := os.ReadFile(path)
		if !strings.Contains(got.text, c.complaint) || (got.text == "") != (c.complaint == "") || string(left) != lines(strings.Fields(c.left)) {
			t.Errorf("%+v: it says %q, and leaves %q", c, got.text, left)
		}
	}
}
