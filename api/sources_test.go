// Package api has only tests. They hold the project to the text files beside them, which list what
// releases promise. docs/compatibility.md states the promise.
package api

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var update = flag.Bool("update", false, "add what is new to the records of the interface")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func matching(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		paths = append(paths, must(filepath.Glob(pattern))...)
	}
	return paths
}

func read(paths []string) string {
	var text strings.Builder
	for _, path := range paths {
		text.Write(must(os.ReadFile(path)))
	}
	return text.String()
}

// productSources returns the text of the files that match the patterns, but for tests.
func productSources(patterns ...string) string {
	return read(slices.DeleteFunc(matching(patterns...), func(path string) bool { return strings.HasSuffix(path, "_test.go") }))
}
