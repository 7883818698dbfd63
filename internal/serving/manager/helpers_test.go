package manager_test

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/serving/admission"
	"github.com/skerry-ml/skerry/internal/serving/manager"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/servingtest"
	"github.com/skerry-ml/skerry/internal/serving/storage"
)

var (
	check      = servingtest.Check
	eventually = servingtest.Eventually
	latest     = manager.Spec{Name: "m"}
)

func numbered(version int64) manager.Spec { return manager.Spec{Name: "m", Version: &version} }

// A rig is a manager and a base path for the model "m". When the test ends, nothing may be left reserved.
type rig struct {
	*manager.Manager
	t           *testing.T
	base, cache string
	budget      *memory.Budget

	opens, listings atomic.Int64
	onListing       atomic.Pointer[func() error]
}

func newRig(t *testing.T, changes ...func(*manager.Options)) *rig {
	r := &rig{t: t, base: filepath.Join(t.TempDir(), "m"), cache: t.TempDir(), budget: memory.NewBudget(1 << 20)}
	options := manager.Options{
		Open: func(ctx context.Context, source manager.Source) (servable.Servable, error) {
			r.opens.Add(1)
			return servable.Load(ctx, source.Dir, servable.Options{Engine: engine.Config{Budget: r.budget}, WarmUps: 1})
		},
		Checks: []admission.Check{admission.Memory(r.budget)},
		Stores: map[string]storage.Opener{"watched": func(context.Context, string) (storage.Store, error) {
			return watched{storage.Local(r.base, false), r}, nil
		}},
		CacheDir: r.cache, Poll: time.Millisecond, Settle: time.Millisecond,
	}
	for _, change := range changes {
		change(&options)
	}
	r.Manager = manager.New(options)
	t.Cleanup(func() {
		check(t, r.Close())
		if left, _ := os.ReadDir(r.cache); r.budget.Used() != 0 || len(left) > 0 {
			t.Errorf("after Close, %d bytes are reserved, and the cache has %v", r.budget.Used(), left)
		}
	})
	return r
}

// watched is the rig's base path, with its listings counted.
type watched struct {
	storage.Store
	rig *rig
}

func (w watched) Folders(ctx context.Context) ([]string, error) {
	w.rig.listings.Add(1)
	if hook := w.rig.onListing.Load(); hook != nil {
		if err := (*hook)(); err != nil {
			return nil, err
		}
	}
	return w.Store.Folders(ctx)
}

func (r *rig) dir(version int) string { return filepath.Join(r.base, strconv.Itoa(version)) }

// write makes versions whose marks are their numbers.
func (r *rig) write(versions ...int) {
	for _, version := range versions {
		servingtest.WriteRanker(r.t, r.dir(version), version)
	}
}

// writeDamaged makes a version that is never whole where the manager can see it.
func (r *rig) writeDamaged(version int, damage func(dir string)) {
	draft := r.dir(version) + "-draft"
	servingtest.WriteRanker(r.t, draft, version)
	damage(draft)
	check(r.t, os.Rename(draft, r.dir(version)))
}

func (r *rig) flipBit(dir string) { servingtest.Damage(r.t, dir) }

func (r *rig) serve(policy manager.Policy) error {
	check(r.t, r.Configure([]manager.Model{{Name: "m", BasePath: "watched://m", Policy: policy}}))
	return r.Wait(r.t.Context())
}

func (r *rig) reload(list string) error {
	config := &pb.ModelServerConfig{}
	check(r.t, prototext.Unmarshal([]byte("model_config_list {"+filepath.ToSlash(list)+"}"), config))
	return r.Reload(r.t.Context(), config)
}

// letPass returns after the manager has acted on all that was done before.
func (r *rig) letPass() {
	enough := r.listings.Load() + 4
	eventually(r.t, "more listings", func() bool { return r.listings.Load() >= enough })
}

func (r *rig) mark(spec manager.Spec) (int, error) {
	h, err := r.Acquire(spec)
	if err != nil {
		return 0, err
	}
	defer h.Release()
	return servingtest.Mark(r.t.Context(), h.Servable)
}

func (r *rig) wantMark(spec manager.Spec, want int) {
	r.t.Helper()
	if got, err := r.mark(spec); got != want || err != nil {
		r.t.Fatalf("got the answer of %d and %v, want that of %d", got, err, want)
	}
}

func (r *rig) awaitMark(want int) {
	r.t.Helper()
	eventually(r.t, "the answer of "+strconv.Itoa(want), func() bool {
		got, _ := r.mark(latest)
		return got == want
	})
}

func (r *rig) status(version int) manager.Status {
	if statuses, err := r.Status(numbered(int64(version))); err == nil {
		return statuses[0]
	}
	return manager.Status{}
}

func (r *rig) awaitState(version int, state pb.ModelVersionStatus_State) {
	r.t.Helper()
	eventually(r.t, state.String(), func() bool { return r.status(version).State == state })
}

func (r *rig) awaitFailure(version int, code pb.Code, message string) {
	r.t.Helper()
	eventually(r.t, message, func() bool {
		status := r.status(version)
		return status.State == pb.ModelVersionStatus_END && servable.CodeOf(status.Err) == code && strings.Contains(status.Err.Error(), message)
	})
}

func (r *rig) available() (versions []int64) {
	statuses, _ := r.Status(latest)
	for _, status := range statuses {
		if status.State == pb.ModelVersionStatus_AVAILABLE {
			versions = append(versions, status.Version)
		}
	}
	return versions
}

func wantError(t *testing.T, err error, code pb.Code, message string) {
	t.Helper()
	if servable.CodeOf(err) != code || !strings.Contains(err.Error(), message) {
		t.Errorf("got %v (%v), want %v and %q", err, servable.CodeOf(err), code, message)
	}
}
