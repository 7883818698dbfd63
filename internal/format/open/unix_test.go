//go:build unix

package open_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/convert"
	"github.com/skerry-ml/skerry/internal/limits"
)

func TestAPipeInAFilesPlaceIsRefused(t *testing.T) {
	for _, name := range append([]string{"variables", "assets"}, scoresFiles...) {
		dir := copyOf(t, "scores")
		check(t, os.RemoveAll(filepath.Join(dir, name)))
		check(t, syscall.Mkfifo(filepath.Join(dir, name), 0o666))
		_, confined := skerry.Open(t.Context(), dir)
		_, following := skerry.Open(t.Context(), dir, skerry.FollowLinks())
		_, inFS := skerry.OpenFS(t.Context(), os.DirFS(filepath.Dir(dir)), "scores")
		_, named := skerry.Open(t.Context(), filepath.Join(dir, name))
		wantError(t, named, skerry.ErrInvalidInput, name+" is a pipe")
		for _, err := range []error{confined, following, inFS} {
			if slices.Contains(scoresFiles, name) {
				wantError(t, err, skerry.ErrInvalidInput, name+" is a pipe")
			} else {
				wantError(t, err, syscall.ENOTDIR, name)
			}
		}
	}
	dir := t.TempDir()
	check(t, syscall.Mkfifo(filepath.Join(dir, "1"), 0o666))
	_, err := skerry.Open(t.Context(), dir)
	wantError(t, err, skerry.ErrInvalidInput, "neither a saved_model.pb")
}

func TestADeviceIsRefused(t *testing.T) {
	_, err := skerry.Open(t.Context(), os.DevNull)
	wantError(t, err, skerry.ErrInvalidInput, "is a device")
}

func TestTheLimitOnAGraphsFile(t *testing.T) {
	if strconv.IntSize < 64 {
		t.Skip("no such file can be mapped")
	}
	path := write(t, filepath.Join(t.TempDir(), "graph.pb"), []byte{0x0a})
	for size, want := range map[int64]error{limits.GraphBytes: skerry.ErrCorrupt, limits.GraphBytes + 1: skerry.ErrLimit} {
		check(t, os.Truncate(path, size))
		_, err := skerry.Open(t.Context(), path)
		wantError(t, err, want)
	}
}

// A cutter cuts a file short in the middle of some work: the nth time that the work asks whether it is cancelled.
type cutter struct {
	context.Context
	path  string
	n     int64
	asked atomic.Int64
}

func (c *cutter) Err() error {
	if c.asked.Add(1) == c.n {
		return os.Truncate(c.path, 0)
	}
	return nil
}

// cutThroughout repeats work, and cuts the weights a little later each time.
func cutThroughout(t *testing.T, w weighty, work func(ctx context.Context, model string) error) {
	model, _ := w.place(t)
	whole := &cutter{Context: t.Context()}
	check(t, work(whole, model))
	const cuts = 6
	total := whole.asked.Load()
	for n := int64(2); n < total; n += max(min(n, total-n, total/cuts)-1, 1) {
		model, weights := w.place(t)
		ctx := &cutter{Context: t.Context(), path: weights, n: n}
		if err := work(ctx, model); ctx.asked.Load() >= n {
			wantError(t, err, skerry.ErrCorrupt, weights, "cut short")
		}
	}
}

func TestAFileCutWhileAModelLoadsOrRunsGivesAnError(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	for i, w := range weighties(t) {
		options := [][]skerry.Option{nil, {skerry.Device("reference")}, {skerry.Device("cpu:2"), skerry.Shard("x:0", 2, 1)}}
		if i > 0 {
			options = options[:1]
		}
		for _, options := range options {
			cutThroughout(t, w, func(ctx context.Context, path string) error {
				model, err := skerry.Open(ctx, path, options...)
				if err != nil {
					return err
				}
				defer model.Close()
				signature, err := model.Signature(ctx, "")
				for i := 0; i < 2 && err == nil; i++ {
					_, err = signature.Run(ctx, wavyInputs(signature))
				}
				return err
			})
		}
	}
}

func TestAFileCutWhileItIsConvertedLeavesNothing(t *testing.T) {
	// With more threads the number of questions varies, and a cut could fall on the last, which follows the last read.
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	w := weighties(t)[0]
	for _, name := range []string{"model.tflite", "model.mlir", "saved"} {
		cutThroughout(t, w, func(ctx context.Context, path string) error {
			dir := t.TempDir()
			_, err := convert.File(ctx, path, filepath.Join(dir, name))
			if left := must(os.ReadDir(dir))(t); err != nil && len(left) > 0 {
				t.Errorf("%s is left after %v", left[0].Name(), err)
			}
			return err
		})
	}
}

func TestAFileCutAfterItsLastReadIsConverted(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1)) // Each conversion then asks as many questions.
	w := weighties(t)[0]
	model, weights := w.place(t)
	whole, output := &cutter{Context: t.Context()}, filepath.Join(t.TempDir(), "model.tflite")
	must(convert.File(whole, model, output))(t)
	want := must(os.ReadFile(output))(t)
	check(t, os.Remove(output))

	must(convert.File(&cutter{Context: t.Context(), path: weights, n: whole.asked.Load()}, model, output))(t)
	if left := must(os.ReadFile(weights))(t); len(left) > 0 || !bytes.Equal(must(os.ReadFile(output))(t), want) {
		t.Errorf("the output has changed, or the weights were not cut: they have %d bytes", len(left))
	}
}

func TestACutWithinTheLastPageIsNoticed(t *testing.T) {
	w := weighties(t)[1]
	path, _ := w.place(t)
	model := opened(t, path)
	answerOf(t, model)
	original := w.files[w.weights].Data
	check(t, os.Truncate(path, int64(len(bytes.TrimRight(original, "\x00"))-1))) // No fault follows: the rest reads as zeros.
	_, err := model.Signature(t.Context(), "")
	wantError(t, err, skerry.ErrCorrupt, path, "CopyWeights", "--copy-weights")

	write(t, path, original)
	_, err = model.Signature(t.Context(), "")
	wantError(t, err, skerry.ErrCorrupt, "open it again")
}

func TestACutAssetFailsOnlyWhatReadsIt(t *testing.T) {
	dir := t.TempDir()
	asset := write(t, filepath.Join(dir, "note.txt"), []byte(strings.Repeat("note", 10_000)))
	graph := write(t, filepath.Join(dir, "graph.pbtxt"), []byte(readingGraph("note.txt")+strings.Repeat("\n", 20_000)))
	model := opened(t, graph)
	check(t, os.Truncate(asset, 0))
	check(t, os.Truncate(graph, 0)) // Text is not needed once it is parsed.
	_, err := model.Run(t.Context(), nil)
	wantError(t, err, skerry.ErrCorrupt, asset, "cut short")
	must(model.Subgraph(t.Context(), nil, []string{"file"}))(t)
}
