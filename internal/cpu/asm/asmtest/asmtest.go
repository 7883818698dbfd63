// Package asmtest holds Skerry's encoders to GNU's assembler.
package asmtest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// A Listing is the text of some instructions, and where each ends in their code.
type Listing struct {
	lines []string
	ends  []int
}

// Add adds a line.
func (l *Listing) Add(end int, format string, args ...any) {
	l.lines, l.ends = append(l.lines, fmt.Sprintf(format, args...)), append(l.ends, end)
}

// Check compares code with what the assembler for a target makes of the listing. It skips the test
// if that assembler is not installed.
func (l *Listing) Check(t *testing.T, target, directive string, code []byte) {
	t.Helper()
	if _, err := exec.LookPath(target + "-as"); err != nil {
		t.Skip("this needs GNU binutils for " + target)
	}
	object := filepath.Join(t.TempDir(), "listing.o")
	as := exec.CommandContext(t.Context(), target+"-as", "-o", object)
	as.Stdin = strings.NewReader(directive + "\n" + strings.Join(l.lines, "\n") + "\n")
	for _, command := range []*exec.Cmd{as, exec.CommandContext(t.Context(), target+"-objcopy", "-O", "binary", "-j", ".text", object)} {
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, output)
		}
	}
	want, err := os.ReadFile(object)
	if err != nil {
		t.Fatal(err)
	}
	start := 0
	for i, end := range l.ends {
		if !bytes.HasPrefix(want[start:], code[start:end]) {
			t.Fatalf("%s: got % x, want % x", l.lines[i], code[start:end], want[start:min(end, len(want))])
		}
		start = end
	}
}
