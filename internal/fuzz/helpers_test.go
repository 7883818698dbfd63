package fuzz

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	repository = "../../"
	// maxSeed leaves out the files that would be slow to parse and to shrink.
	maxSeed = 32 << 10
	// maxElements is the size of the largest tensor that a target unfolds. A file may state far larger ones.
	maxElements = 1 << 16
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// files returns the contents of the repository's files that match the patterns.
func files(f *testing.F, patterns ...string) (contents [][]byte) {
	for _, pattern := range patterns {
		names := must(filepath.Glob(repository + pattern))
		if len(names) == 0 {
			f.Fatalf("there are no seeds in %s", pattern)
		}
		for _, name := range names {
			contents = append(contents, must(os.ReadFile(name)))
		}
	}
	return contents
}

// recorded returns the small files of the conformance cases whose names match. Of the models that
// a case has for several shapes, it takes one. A plain test takes only the families that it names.
func recorded(pattern string, families ...string) fstest.MapFS {
	if flag.Lookup("test.fuzz").Value.String() != "" {
		families = []string{"*"}
	}
	found := fstest.MapFS{}
	for _, family := range families {
		for _, name := range must(filepath.Glob(repository + "conformance/testdata/" + family + ".tar.gz")) {
			archive := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(os.ReadFile(name))))))
			for header, err := archive.Next(); err == nil; header, err = archive.Next() {
				isRepeat := strings.Contains(header.Name, "/free/") || strings.Contains(header.Name, "/unranked/")
				if must(path.Match(pattern, path.Base(header.Name))) && header.Size <= maxSeed && !isRepeat {
					found[filepath.Base(name)+"/"+header.Name] = &fstest.MapFile{Data: must(io.ReadAll(archive))}
				}
			}
		}
	}
	return found
}

// filesIn returns the files of one of the repository's folders.
func filesIn(dir string) fstest.MapFS {
	found := fstest.MapFS{}
	must(0, fs.WalkDir(os.DirFS(repository+dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			found[name] = &fstest.MapFile{Data: must(os.ReadFile(repository + dir + "/" + name))}
		}
		return err
	}))
	return found
}

var refusals = []error{fault.ErrInvalidInput, fault.ErrUnsupported, fault.ErrCorrupt, fault.ErrLimit, context.DeadlineExceeded}

// accepted reports whether err is nil, and fails if it is no refusal that a caller can tell by its kind.
func accepted(t *testing.T, err error) bool {
	t.Helper()
	isOfKind := func(kind error) bool { return errors.Is(err, kind) }
	if err != nil && (isOfKind(fault.ErrInternal) || !slices.ContainsFunc(refusals, isOfKind) || strings.Contains(err.Error(), "memory fault")) {
		t.Fatalf("this error is no refusal: %v", err)
	}
	return err == nil
}

func isSmall(t ir.Type) bool {
	count, known := t.Count().Int()
	return known && count <= maxElements
}

// wantSound checks what kernels rely on.
func wantSound(t *testing.T, x *tensor.Tensor) {
	t.Helper()
	if err := x.Reshape(x.Shape()...).Err(); err != nil {
		t.Fatalf("the parser accepts a tensor with the error %v", err)
	}
	if x.DType() == tensor.Bool && slices.ContainsFunc(x.Bytes(), func(b byte) bool { return b > 1 }) {
		t.Fatalf("the bools have the bytes %v", x.Bytes())
	}
}

// wantSame compares tensors as they print, so all NaNs are equal.
func wantSame(t *testing.T, got, want *tensor.Tensor) {
	t.Helper()
	gotStrings, _ := tensor.Values[string](got)
	wantStrings, _ := tensor.Values[string](want)
	isFloat := want.DType().IsFloat() || want.DType().IsComplex()
	if got.String() != want.String() || !slices.Equal(gotStrings, wantStrings) || !isFloat && !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// wantUnfolds checks that a constant, if it is small, holds what its type says.
func wantUnfolds(t *testing.T, c *ir.Constant) {
	t.Helper()
	if isSmall(c.Type) {
		if x := c.Tensor(); x.Err() != nil || !c.Type.Admits(x) {
			t.Fatalf("a constant of type %v holds %v", c.Type, x)
		}
	}
}
