package open_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	graphFile = "saved_model.pb"
	indexFile = "variables/variables.index"
	shardFile = "variables/variables.data-00000-of-00001"
	assetFile = "assets/words.txt"

	lfsPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 12345\n"
)

// firstRun opens a model and runs it on words.
func firstRun(ctx context.Context, fsys fs.FS, name string) error {
	model, err := skerry.OpenFS(ctx, fsys, name)
	if err != nil {
		return err
	}
	defer model.Close()
	_, err = model.Run(ctx, words)
	return err
}

func TestDamagedSavedModels(t *testing.T) {
	cut := func(data []byte) []byte { return data[:len(data)/2] }
	flip := func(data []byte) []byte { data[2] ^= 1; return data }
	flipLast := func(data []byte) []byte { data[len(data)-1] ^= 1; return data }
	empty := func([]byte) []byte { return nil }
	pointer := func([]byte) []byte { return []byte(lfsPointer) }
	for _, c := range []struct {
		file   string
		damage func([]byte) []byte // Nil removes the file.
		phrase string
	}{
		{"variables", nil, "copy the model's whole folder"},
		{shardFile, nil, "copy the model's whole folder"},
		{assetFile, nil, "copy the model's whole folder"},
		{graphFile, cut, "cut short"},
		{indexFile, cut, "cut short"},
		{shardFile, cut, "cut short"},
		{graphFile, empty, "it is empty"},
		{indexFile, empty, "cut short"},
		{shardFile, empty, "it has 0 of"},
		{indexFile, flip, "fails its checksum"},
		{shardFile, flip, `"scores/.ATTRIBUTES/VARIABLE_VALUE" fails its checksum`},
		{shardFile, flipLast, "fails its checksum"},
		{graphFile, pointer, "git lfs pull"},
		{indexFile, pointer, "git lfs pull"},
		{shardFile, pointer, "git lfs pull"},
		{assetFile, pointer, "git lfs pull"},
	} {
		t.Run(c.file+" "+c.phrase, func(t *testing.T) {
			dir := copyOf(t, "scores")
			if path := filepath.Join(dir, c.file); c.damage == nil {
				check(t, os.RemoveAll(path))
			} else {
				write(t, path, c.damage(must(os.ReadFile(path))(t)))
			}
			err := firstRun(t.Context(), os.DirFS(dir), ".")
			wantError(t, err, skerry.ErrCorrupt, c.file, c.phrase)
		})
	}
}

func TestVariablesOfAnotherModel(t *testing.T) {
	dir := copyOf(t, "scores")
	check(t, os.RemoveAll(filepath.Join(dir, "variables")))
	check(t, os.CopyFS(filepath.Join(dir, "variables"), os.DirFS("testdata/no_signature/variables")))
	err := firstRun(t.Context(), os.DirFS(dir), ".")
	wantError(t, err, skerry.ErrCorrupt, "not from the same export")
}

func TestALargeTensorIsCheckedUnlessOnlyGatheredFrom(t *testing.T) {
	dir := copyOf(t, "large")
	shard := write(t, filepath.Join(dir, shardFile), nil)
	const size = 1 << 20 * 17 * 4
	check(t, os.Truncate(shard, size))
	must(opened(t, dir).Signature(t.Context(), "all"))(t)

	check(t, os.Remove(shard))
	check(t, os.Truncate(write(t, shard, []byte{1}), size))
	model := opened(t, dir)
	rows := must(model.Signature(t.Context(), "rows"))(t)
	must(rows.Run(t.Context(), skerry.Tensors{"x": tensor.Of([]int32{5})}))(t)
	_, err := model.Signature(t.Context(), "all")
	wantError(t, err, skerry.ErrCorrupt, "fails its checksum")
}

func TestWhatIsNoModel(t *testing.T) {
	var zipped, tarred, gzipped bytes.Buffer
	zipper, tarrer, gzipper := zip.NewWriter(&zipped), tar.NewWriter(&tarred), gzip.NewWriter(&gzipped)
	check(t, errors.Join(zipper.AddFS(os.DirFS("testdata/scores")), zipper.Close(), tarrer.AddFS(os.DirFS("testdata/scores"))))
	must(gzipper.Write(tarred.Bytes()))(t)
	check(t, gzipper.Close())
	graph, text := must(os.ReadFile("testdata/graph.pb"))(t), must(os.ReadFile("testdata/graph.pbtxt"))(t)
	file := func(name string, contents []byte) string { return write(t, filepath.Join(t.TempDir(), name), contents) }
	for _, c := range []struct {
		path    string
		kind    error
		phrases []string
	}{
		{"testdata/absent", skerry.ErrInvalidInput, []string{"cannot open", "testdata/absent"}},
		{"gs://bucket/model", skerry.ErrInvalidInput, []string{"download"}},
		{t.TempDir(), skerry.ErrInvalidInput, []string{"neither a saved_model.pb"}},
		{filepath.Dir(copyOf(t, "scores")), skerry.ErrInvalidInput, []string{"did you mean", "scores"}},
		{filepath.Dir(filepath.Dir(file("7/variables.index", nil))), skerry.ErrCorrupt, []string{"highest version"}},
		{"testdata/model.keras", skerry.ErrUnsupported, []string{"Keras .keras", ".export("}},
		{"testdata/model.h5", skerry.ErrUnsupported, []string{"Keras .h5", ".export("}},
		{"testdata/training", skerry.ErrUnsupported, []string{"no graph", "export a SavedModel"}},
		{"testdata/training/model-1.index", skerry.ErrUnsupported, []string{"no graph", "export a SavedModel"}},
		{"testdata/scores/fingerprint.pb", skerry.ErrInvalidInput, []string{"part of a SavedModel"}},
		{"testdata/scores/" + shardFile, skerry.ErrInvalidInput, []string{"part of a SavedModel"}},
		{"testdata/scores/variables", skerry.ErrInvalidInput, []string{"part of a SavedModel"}},
		{file("model.zip", zipped.Bytes()), skerry.ErrUnsupported, []string{"zip archive", "unpack"}},
		{file("bundle.task", zipped.Bytes()), skerry.ErrUnsupported, []string{"unpack", ".tflite file"}},
		{filepath.Dir(file("detector.tflite", nil)), skerry.ErrInvalidInput, []string{"did you mean", "detector.tflite?"}},
		{file("model.tar", tarred.Bytes()), skerry.ErrUnsupported, []string{"tar archive", "unpack"}},
		{file("model.pb", gzipped.Bytes()), skerry.ErrUnsupported, []string{"gzip archive", "unpack"}},
		{file("model.pb", []byte("\n\n<!DOCTYPE html>")), skerry.ErrUnsupported, []string{"web page", "raw file"}},
		{file("model.pb", []byte(lfsPointer)), skerry.ErrCorrupt, []string{"git lfs pull"}},
		{file("model.pb", graph[:len(graph)/2]), skerry.ErrCorrupt, []string{"cut short"}},
		{file("model.pbtxt", text[:len(text)/2]), skerry.ErrCorrupt, []string{"cut short"}},
		{file("model.pbtxt", slices.Concat([]byte("My model\n"), text)), skerry.ErrCorrupt, []string{"line 1"}},
		{file("model.pbtxt", bytes.Replace(text, []byte("op: "), []byte("op:\u00a0"), 1)), skerry.ErrCorrupt, []string{"line 3", "plain quotes and spaces"}},
		{file("model.pbtxt", bytes.Replace(text, []byte("float_val"), []byte("float_vals"), 1)), skerry.ErrCorrupt, []string{"float_vals"}},
		{file("notes.txt", []byte("isle, skerry, reef")), skerry.ErrCorrupt, []string{"not a model"}},
	} {
		t.Run(c.phrases[0], func(t *testing.T) {
			_, err := skerry.Open(t.Context(), c.path)
			wantError(t, err, c.kind, c.phrases...)
		})
	}
}

func TestASavedModelAsBytesLacksItsVariables(t *testing.T) {
	_, err := skerry.OpenBytes(t.Context(), must(os.ReadFile("testdata/scores/"+graphFile))(t))
	wantError(t, err, skerry.ErrCorrupt, "variables are missing")
}
