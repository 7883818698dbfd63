package manager_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skerry-ml/skerry/internal/serving/admission"
	"github.com/skerry-ml/skerry/internal/serving/manager"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/servingtest"
	"github.com/skerry-ml/skerry/tensor"
)

func TestPolicies(t *testing.T) {
	r := newRig(t)
	r.write(1, 2, 10)
	servingtest.WriteRanker(t, filepath.Join(r.base, "0007"), 7)
	servingtest.WriteRanker(t, filepath.Join(r.base, "temp-11"), 11)
	for _, c := range []struct {
		policy manager.Policy
		want   []int64
	}{
		{manager.Policy{}, []int64{10}},
		{manager.Policy{Latest: 2}, []int64{10, 7}},
		{manager.Policy{Latest: manager.All}, []int64{10, 7, 2, 1}},
		{manager.Policy{Specific: []int64{1, 7, 99}}, []int64{7, 1}},
	} {
		check(t, r.serve(c.policy))
		if got := r.available(); !slices.Equal(got, c.want) {
			t.Errorf("%+v serves %v, want %v", c.policy, got, c.want)
		}
		r.wantMark(latest, int(c.want[0]))
	}
	r.wantMark(numbered(1), 1)
	_, err := r.Acquire(numbered(10))
	wantError(t, err, pb.Code_NOT_FOUND, "version 10")
	if r.opens.Load() != 4 {
		t.Errorf("4 versions were loaded %d times", r.opens.Load())
	}
}

func TestTheOldVersionUnloadsAfterItsLastRequest(t *testing.T) {
	r := newRig(t)
	r.write(1)
	check(t, r.serve(manager.Policy{}))
	old, err := r.Acquire(latest)
	check(t, err)
	r.write(2)
	r.awaitState(1, pb.ModelVersionStatus_UNLOADING)
	r.letPass()
	r.wantMark(latest, 2)
	if mark, err := servingtest.Mark(t.Context(), old.Servable); mark != 1 || r.status(1).State != pb.ModelVersionStatus_UNLOADING {
		t.Errorf("the version in use gave %d and %v, and is %v", mark, err, r.status(1).State)
	}
	old.Release()
	r.awaitState(1, pb.ModelVersionStatus_END)
	if copies, _ := filepath.Glob(filepath.Join(r.cache, "*", "*")); len(copies) != 1 {
		t.Errorf("one version is loaded, and the copies are %q", copies)
	}
}

func TestABrokenVersionWaitsForItsFilesToChange(t *testing.T) {
	r := newRig(t, func(o *manager.Options) { o.Retries = 2 })
	r.write(1)
	r.writeDamaged(2, func(dir string) { check(t, os.Truncate(filepath.Join(dir, "saved_model.pb"), 100)) })
	wantError(t, r.serve(manager.Policy{}), pb.Code_DATA_LOSS, "watched://m/2/saved_model.pb")
	r.wantMark(latest, 1)
	r.letPass()
	r.letPass()
	if got := r.opens.Load(); got != 4 {
		t.Errorf("got %d loads, want one of the good version, and three of the broken", got)
	}
	r.write(2)
	r.awaitMark(2)
}

// growing is a base path in which a file grows whenever its version is opened.
type growing struct {
	fs.FS
	file string
	on   atomic.Bool
}

func (g *growing) Open(name string) (fs.File, error) {
	if info, err := os.Stat(g.file); err == nil && name == "2" && g.on.Load() {
		_ = os.Truncate(g.file, info.Size()+1)
	}
	return g.FS.Open(name)
}

func TestAVersionThatIsStillBeingWrittenIsNeitherLiveNorFailed(t *testing.T) {
	r := newRig(t)
	r.write(1, 2)
	files := &growing{FS: os.DirFS(r.base), file: filepath.Join(r.dir(2), "words.txt")}
	files.on.Store(true)
	check(t, os.WriteFile(files.file, nil, 0o644))
	check(t, r.Configure([]manager.Model{{Name: "m", Files: files}}))
	wantError(t, r.Wait(t.Context()), pb.Code_DATA_LOSS, "still being written")
	if r.wantMark(latest, 1); r.status(2).Err != nil {
		t.Errorf("its status is %v", r.status(2))
	}
	files.on.Store(false)
	r.awaitMark(2)
}

func TestAVersionIsNotWholeWithoutItsAssets(t *testing.T) {
	r := newRig(t)
	check(t, os.CopyFS(r.dir(1), os.DirFS(servingtest.Repository(t, "internal/format/open/testdata/scores"))))
	words := filepath.Join(r.dir(1), "assets", "words.txt")
	check(t, os.Rename(words, filepath.Join(r.base, "words.txt")))
	if r.serve(manager.Policy{}) == nil || r.Ready() {
		t.Fatal("a version went live without its vocabulary")
	}
	check(t, os.Rename(filepath.Join(r.base, "words.txt"), words))
	r.awaitState(1, pb.ModelVersionStatus_AVAILABLE)
}

func TestAVersionThatIsOverwrittenInPlace(t *testing.T) {
	r := newRig(t)
	r.write(1)
	check(t, r.serve(manager.Policy{}))
	shard, graph := filepath.Join(r.dir(1), servingtest.Shard), filepath.Join(r.dir(1), "saved_model.pb")

	check(t, os.Chtimes(graph, time.Now(), time.Now().Add(time.Hour)))
	r.letPass()
	if r.opens.Load() != 1 {
		t.Error("a new graph was loaded with the old variables")
	}
	check(t, os.Truncate(shard, 0))
	r.letPass()
	r.wantMark(latest, 1)
	if status := r.status(1); status.State != pb.ModelVersionStatus_AVAILABLE || status.Err != nil {
		t.Errorf("the version that serves has the status %v", status)
	}
	servingtest.WriteRanker(t, r.dir(1), 50)
	r.awaitMark(50)
}

func TestWhatNeverUnloadsAVersion(t *testing.T) {
	r := newRig(t)
	r.write(1, 2)
	check(t, r.serve(manager.Policy{Latest: manager.All}))
	stillServes := func(after string) {
		t.Helper()
		if r.letPass(); !slices.Equal(r.available(), []int64{2, 1}) {
			t.Fatalf("after %s, the versions are %v", after, r.available())
		}
		r.wantMark(latest, 2)
	}
	r.onListing.Store(new(func() error { return errors.New("no route to host") }))
	stillServes("a listing that failed")

	var step atomic.Int32 // One listing sees the base path half removed.
	r.onListing.Store(new(func() error { return os.RemoveAll(r.dir(int(step.Add(1)))) }))
	stillServes("the base path emptied")
	check(t, os.Remove(r.base))
	stillServes("the base path vanished")
	r.onListing.Store(nil)
	r.writeDamaged(3, r.flipBit)
	stillServes("only a broken version was left")
}

func TestRemovingTheLatestVersionRollsBack(t *testing.T) {
	r := newRig(t)
	r.write(1, 2)
	check(t, r.serve(manager.Policy{}))
	check(t, os.RemoveAll(r.dir(2)))
	r.awaitMark(1)
}

func TestAVersionThatDoesNotFitWaitsForRoom(t *testing.T) {
	r := newRig(t)
	r.write(1)
	check(t, r.serve(manager.Policy{}))
	taken := r.budget.Limit() - r.budget.Used() - 8<<10
	check(t, r.budget.Reserve(taken))
	r.write(2)
	r.awaitFailure(2, pb.Code_RESOURCE_EXHAUSTED, "raise --max-memory")
	r.wantMark(latest, 1)
	r.budget.Release(taken)
	r.awaitMark(2)
}

func TestWhatOneVersionKeepsIdleMakesRoomForAnother(t *testing.T) {
	r := newRig(t)
	r.write(1)
	check(t, r.serve(manager.Policy{}))
	files := r.budget.Used()
	h, err := r.Acquire(latest)
	check(t, err)
	_, err = h.Servable.Run(t.Context(), servable.DefaultSignature, servable.Tensors{"ids": tensor.Zeros(tensor.Int32, 20_000, 2)})
	h.Release()
	check(t, err)
	if r.budget.Used() < 3*files {
		t.Fatalf("the run kept too little to be in the way: %d bytes are reserved", r.budget.Used())
	}
	rest := r.budget.Limit() - r.budget.Used()
	check(t, r.budget.Reserve(rest))
	defer r.budget.Release(rest)
	r.write(2)
	r.awaitMark(2)
}

func TestALaterCheckThatFailsGivesTheMemoryBack(t *testing.T) {
	r := newRig(t, func(o *manager.Options) { o.Checks = append(o.Checks, admission.Device("cpu", 1)) })
	r.write(1, 2)
	wantError(t, r.serve(manager.Policy{Latest: 2}), pb.Code_RESOURCE_EXHAUSTED, "--max-versions")
	r.wantMark(latest, 2)
}

func TestALoadThatPanicsFailsAlone(t *testing.T) {
	r := newRig(t, func(options *manager.Options) {
		open := options.Open
		options.Loads, options.Open = 1, func(ctx context.Context, source manager.Source) (servable.Servable, error) {
			if source.Version == 2 {
				panic("broken")
			}
			return open(ctx, source)
		}
	})
	r.write(1, 2)
	wantError(t, r.serve(manager.Policy{}), pb.Code_INTERNAL, "broken")
	r.wantMark(latest, 1)
}

func TestALoadThatHangsIsGivenUp(t *testing.T) {
	r := newRig(t, func(o *manager.Options) {
		o.LoadTimeout = time.Millisecond
		o.Open = func(ctx context.Context, _ manager.Source) (servable.Servable, error) {
			<-ctx.Done()
			return nil, ctx.Err()
		}
	})
	r.write(1)
	wantError(t, r.serve(manager.Policy{}), pb.Code_RESOURCE_EXHAUSTED, "--load-timeout")
}

func TestOtherPlacesToServeFrom(t *testing.T) {
	r := newRig(t, func(o *manager.Options) { o.NoCopy, o.Poll = true, 0 })
	r.write(3)
	for copies, model := range []manager.Model{{Name: "m", BasePath: r.base}, {Name: "m", BasePath: "embedded", Files: os.DirFS(r.base)}} {
		check(t, r.Configure([]manager.Model{model}))
		check(t, r.Wait(t.Context()))
		r.wantMark(latest, 3)
		if got, _ := filepath.Glob(filepath.Join(r.cache, "*", "*")); len(got) != copies {
			t.Errorf("%s has the copies %q, want %d", model.BasePath, got, copies)
		}
	}
}

// A brittle is a file system that panics when one name is opened.
type brittle struct {
	files fs.FS
	name  string
}

func (b brittle) Open(name string) (fs.File, error) {
	if name == b.name {
		panic("broken")
	}
	return b.files.Open(name)
}

func TestAStoreThatPanicsFailsOnlyItsModel(t *testing.T) {
	r := newRig(t)
	r.write(1)
	for _, name := range []string{".", "1/variables", "1/saved_model.pb"} {
		check(t, r.Configure([]manager.Model{{Name: "m", BasePath: r.base}, {Name: "other", Files: brittle{os.DirFS(r.base), name}}}))
		wantError(t, r.Wait(t.Context()), pb.Code_INTERNAL, "broken")
		r.wantMark(latest, 1)
	}
}
