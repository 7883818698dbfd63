package main

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A checkedWriter remembers its first failure, so that a result which a full disk cut short never passes for whole.
type checkedWriter struct {
	w       io.Writer
	failure atomic.Pointer[error] // A command that was abandoned may still write.
}

func (c *checkedWriter) Write(p []byte) (int, error) {
	n, err := c.w.Write(p)
	if err != nil {
		c.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}

// explain returns the error of a command that printed to c, and itself ended with err.
func (c *checkedWriter) explain(err error) error {
	if cause := c.failure.Load(); cause != nil {
		return failure{fmt.Errorf("cannot print the results: %w", *cause)}
	}
	return err
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func newTable(w io.Writer) *tabwriter.Writer { return tabwriter.NewWriter(w, 0, 0, 2, ' ', 0) }

// printable quotes a name from a model if a terminal would obey any of it.
func printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(name)
	}
	return name
}

var unprintable = regexp.MustCompile(`[^\pL\pM\pN\pP\pS\p{Zs}\n\t]|\x{FFFD}`) // The last also matches what is not UTF-8.

// printableMessage escapes what a terminal would obey in an error or a warning, which may repeat a model's words.
func printableMessage(message string) string {
	return unprintable.ReplaceAllStringFunc(message, func(text string) string { return strings.Trim(strconv.Quote(text), `"`) })
}

// firstOf names the first of some nodes, and counts the rest.
func firstOf(nodes []string) string {
	switch len(nodes) {
	case 0:
		return ""
	case 1:
		return printable(nodes[0])
	}
	return fmt.Sprintf("%s and %d more", printable(nodes[0]), len(nodes)-1)
}

func describeTensor(t *tensor.Tensor) string { return ir.TypeOf(t).String() }
