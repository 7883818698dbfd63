package main

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// writeWhole writes a file that appears whole or not at all: the content goes to a neighbour, which
// then takes its name. A device or a pipe, which must not be replaced, is written directly.
func writeWhole(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := fs.FileMode(0o666)
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return writeFile(path, os.O_WRONLY, mode, write)
	} else if err == nil {
		mode = old.Mode().Perm()
	}
	partial := filepath.Join(filepath.Dir(path), ".skerry-"+rand.Text())
	defer os.Remove(partial)
	if err := writeFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode, write); err != nil {
		return err
	}
	return os.Rename(partial, path)
}

func writeFile(path string, flags int, mode fs.FileMode, write func(io.Writer) error) (err error) {
	defer func() {
		if cause, ok := errors.AsType[*fs.PathError](err); ok {
			err = cause.Err // Its path may be the neighbour's, which means nothing to the user.
		}
	}()
	file, err := os.OpenFile(path, flags, mode)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewWriter(file)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.Close()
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
