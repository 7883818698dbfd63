// Package servingtest makes versions of a model that tests can tell apart by their answers.
package servingtest

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/tensor"
)

// Shard is the file of a version's weights.
const Shard = "variables/variables.data-00000-of-00001"

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Repository returns the path of a file of the repository.
func Repository(t testing.TB, name string) string {
	t.Helper()
	dir, err := os.Getwd()
	Check(t, err)
	for !folder.OnDisk(dir, folder.Options{}).Has("go.mod") && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	return filepath.Join(dir, name)
}

// WriteRanker writes testdata/ranker into dir, over any files there, with mark as its first weight.
// The model adds up the weights of a pair of ids, and the others are 1, 2 and 4.
func WriteRanker(t testing.TB, dir string, mark int) {
	t.Helper()
	const objectsKey, weightsKey = "_CHECKPOINTABLE_OBJECT_GRAPH", "weights/.ATTRIBUTES/VARIABLE_VALUE"
	original := folder.OnDisk(Repository(t, "testdata/ranker"), folder.Options{})
	defer original.Close()
	graph, err := original.Load("saved_model.pb")
	Check(t, err)
	checkpoint, err := bundle.Open("variables/variables", original.Load)
	Check(t, err)
	objects, err := checkpoint.Constant(bundle.Key{Name: objectsKey})
	Check(t, err)

	Check(t, os.MkdirAll(filepath.Join(dir, "variables"), 0o755))
	Check(t, os.WriteFile(filepath.Join(dir, "saved_model.pb"), graph.Bytes, 0o644))
	Check(t, bundle.Write(filepath.Join(dir, "variables", "variables"), map[string]*ir.Constant{
		objectsKey: objects,
		weightsKey: ir.NewConstant(tensor.Of([]float32{float32(mark), 1, 2, 4})),
	}))
}

// Damage changes the last byte of a version's weights.
func Damage(t testing.TB, dir string) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(dir, Shard))
	Check(t, err)
	data[len(data)-1] ^= 1
	Check(t, os.WriteFile(filepath.Join(dir, Shard), data, 0o644))
}

// Mark runs a version that WriteRanker wrote, to learn its mark.
func Mark(ctx context.Context, s servable.Servable) (int, error) {
	outputs, err := s.Run(ctx, servable.DefaultSignature, servable.Tensors{"ids": tensor.Of([]int32{0, 1}, 1, 2)})
	if err != nil {
		return 0, err
	}
	scores, err := tensor.Values[float32](outputs["score"])
	if err != nil {
		return 0, err
	}
	return int(scores[0]) - 1, nil
}

// Eventually waits until done says so. The time limit only keeps a failing test from hanging.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

// FreePort returns a port of 127.0.0.1 that nothing listened on a moment ago.
func FreePort(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
