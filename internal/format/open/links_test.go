package open_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/convert"
	"github.com/skerry-ml/skerry/tensor"
)

var scoresFiles = []string{graphFile, indexFile, shardFile, assetFile}

func link(t *testing.T, target, name string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(name), 0o777))
	if err := os.Symlink(filepath.FromSlash(target), name); err != nil {
		t.Skip("there are no links here:", err)
	}
	if _, err := os.Lstat(name); err != nil || runtime.GOOS == "wasip1" {
		t.Skip("the host decides where links lead")
	}
}

// moveAndLink moves a file to a new place, and leaves an absolute link to it.
func moveAndLink(t *testing.T, from, to string) {
	t.Helper()
	check(t, os.Rename(from, to))
	link(t, to, from)
}

func TestAKubernetesVolumeLoads(t *testing.T) {
	volume := t.TempDir()
	check(t, os.CopyFS(filepath.Join(volume, "..2026_01_01"), os.DirFS("testdata/scores")))
	link(t, "..2026_01_01", filepath.Join(volume, "..data"))
	for _, name := range []string{graphFile, "variables", "assets"} {
		link(t, "..data/"+name, filepath.Join(volume, name))
	}
	wantScores(t, opened(t, volume))
	wantScores(t, opened(t, filepath.Join(volume, graphFile)))

	exported := filepath.Join(t.TempDir(), "exported")
	must(convert.File(t.Context(), volume, exported))(t)
	must(os.Stat(filepath.Join(exported, assetFile)))(t)
}

func TestLinksThatEndWithinTheFolderAreFollowed(t *testing.T) {
	dir := copyOf(t, "scores")
	moveAndLink(t, filepath.Join(dir, shardFile), filepath.Join(dir, "weights"))
	check(t, os.Rename(filepath.Join(dir, assetFile), filepath.Join(dir, "words")))
	link(t, "../../scores/words", filepath.Join(dir, assetFile))
	wantScores(t, opened(t, dir))

	versions := t.TempDir()
	link(t, dir, filepath.Join(versions, "1"))
	wantScores(t, opened(t, versions))
	t.Chdir(filepath.Join(versions, "1"))
	wantScores(t, opened(t, "."))
}

func TestALinkOutOfTheFolderNeedsTheOption(t *testing.T) {
	for _, name := range append([]string{"variables", "assets"}, scoresFiles...) {
		dir := copyOf(t, "scores")
		moveAndLink(t, filepath.Join(dir, name), dir+"-sibling")
		_, err := skerry.Open(t.Context(), dir)
		wantError(t, err, skerry.ErrUnsupported, filepath.Join(dir, name), "--follow-links", "FollowLinks")
		wantScores(t, opened(t, dir, skerry.FollowLinks()))
	}
}

func TestAModelHubsCacheLoadsWithTheOption(t *testing.T) {
	hub := t.TempDir()
	snapshot := filepath.Join(hub, "snapshots", "0a1b")
	for i, name := range scoresFiles {
		blob := write(t, filepath.Join(hub, "blobs", fmt.Sprint(i)), must(os.ReadFile("testdata/scores/"+name))(t))
		link(t, must(filepath.Rel(filepath.Dir(filepath.Join(snapshot, name)), blob))(t), filepath.Join(snapshot, name))
	}
	for _, path := range []string{snapshot, filepath.Join(snapshot, graphFile)} {
		_, err := skerry.Open(t.Context(), path)
		wantError(t, err, skerry.ErrUnsupported, "FollowLinks")
		wantScores(t, opened(t, path, skerry.FollowLinks()))
	}
	exported := filepath.Join(t.TempDir(), "exported")
	_, err := convert.File(t.Context(), snapshot, exported)
	wantError(t, err, skerry.ErrUnsupported, "FollowLinks")
	must(convert.File(t.Context(), snapshot, exported, convert.FollowLinks()))(t)
	wantScores(t, opened(t, exported))

	write(t, filepath.Join(hub, "blobs", "graph"), must(os.ReadFile("testdata/graph.pb"))(t))
	link(t, "../../blobs/graph", filepath.Join(snapshot, "graph.pb"))
	opened(t, filepath.Join(snapshot, "graph.pb")) // The user named it.
}

func TestTheOptionLetsNoNameLeaveTheFolder(t *testing.T) {
	_, err := opened(t, "testdata/refused", skerry.FollowLinks()).Run(t.Context(), words)
	wantError(t, err, skerry.ErrUnsupported, `"../outside.txt" lies outside the model's folder`)
}

func TestLinksInCirclesEnd(t *testing.T) {
	dir := copyOf(t, "scores")
	link(t, ".", filepath.Join(dir, "assets", "here"))
	link(t, "..", filepath.Join(dir, "assets", "above"))
	wantScores(t, opened(t, dir))

	check(t, os.Remove(filepath.Join(dir, assetFile)))
	link(t, "words.txt", filepath.Join(dir, assetFile))
	_, err := skerry.Open(t.Context(), dir)
	wantError(t, err, err, "words.txt", "link")
}

// withExternalWeights returns a copy of a .tflite file whose constant lies in the other file that it returns.
func withExternalWeights(t *testing.T) (model, weights string) {
	dir := t.TempDir()
	copied := func(name string) string {
		return write(t, filepath.Join(dir, name), must(os.ReadFile("../tflite/testdata/"+name))(t))
	}
	return copied("external.tflite"), copied("external.bin")
}

func wantExternalSum(t *testing.T, model *skerry.Model) {
	t.Helper()
	outputs := must(model.Run(t.Context(), skerry.Tensors{"t0": tensor.Of([]float32{1, -2, 3})}))(t)
	if got := outputs["t1"].String(); got != "float32[3] [17 15 21]" {
		t.Errorf("got %s, which is not LiteRT's answer", got)
	}
}

func TestExternalBuffers(t *testing.T) {
	model, weights := withExternalWeights(t)
	wantExternalSum(t, opened(t, model))
	whole := filepath.Join(t.TempDir(), "whole.tflite")
	must(convert.File(t.Context(), model, whole))(t)
	wantExternalSum(t, opened(t, whole))

	check(t, os.Truncate(weights, 75))
	_, err := skerry.Open(t.Context(), model)
	wantError(t, err, skerry.ErrCorrupt, "external.bin", "cut short")

	model, weights = withExternalWeights(t)
	moveAndLink(t, weights, filepath.Join(t.TempDir(), "blob"))
	_, err = skerry.Open(t.Context(), model)
	wantError(t, err, skerry.ErrUnsupported, "external.bin", "FollowLinks")
	wantExternalSum(t, opened(t, model, skerry.FollowLinks()))
}
