// Package manager decides which versions of which models are loaded. It watches each model's base
// path, brings a new version up beside the old, and unloads the old after its last request.
package manager

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skerry-ml/skerry/internal/serving/admission"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/storage"
)

// Options are the settings of a Manager. Only Open is required.
type Options struct {
	// Open loads a version and warms it up. The context ends once it has returned.
	Open func(context.Context, Source) (servable.Servable, error)
	// Checks reserve what a version needs, for as long as it is loaded.
	Checks []admission.Check
	// Stores open remote base paths, by their scheme.
	Stores map[string]storage.Opener
	// Roots are where Reload may name base paths, besides those that Configure was given.
	Roots []string

	CacheDir    string // Where versions are copied to.
	NoCopy      bool   // Local versions are served from where they lie.
	FollowLinks bool   // Links may lead out of a local version's folder.

	Poll          time.Duration // Between looks at a base path. With 0, one is enough.
	Settle        time.Duration // How long files must have been left alone to count as whole.
	Retries       int           // How often a load that failed is tried again, though its files are the same.
	RetryInterval time.Duration
	LoadTimeout   time.Duration // For Open. The default is ten minutes.
	Loads         int           // How many calls of Open run at once. The default is one for each CPU.

	// EarlyLabels lets a new label point at a version that is not available yet.
	EarlyLabels bool
	Log         *slog.Logger
}

// A Source is a version that has been admitted, and is whole.
type Source struct {
	Name    string
	Version int64
	Dir     string           // A local folder, which stays until the version is closed.
	Worker  admission.Worker // If not nil, where to load it.
}

// A Manager is safe for concurrent use.
type Manager struct {
	options Options
	cache   *storage.Cache
	loads   *semaphore.Weighted
	tasks   sync.WaitGroup // The watchers, and the versions that are being unloaded.

	mu         sync.RWMutex // It guards the models' contents too.
	models     map[string]*model
	basePaths  []string // All that Configure has been given.
	configured bool
	closed     bool
}

// New returns a manager with no models.
func New(options Options) *Manager {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	options.LoadTimeout = cmp.Or(options.LoadTimeout, 10*time.Minute)
	return &Manager{
		options: options,
		cache:   storage.NewCache(options.CacheDir),
		loads:   semaphore.NewWeighted(int64(cmp.Or(options.Loads, runtime.GOMAXPROCS(0)))),
		models:  map[string]*model{},
	}
}

// Wait returns once each model has been tried. The error has what went wrong then, though the
// manager goes on trying, and serves whatever did load.
func (m *Manager) Wait(ctx context.Context) error {
	var watchers []*watcher
	m.mu.RLock()
	for _, model := range m.models {
		if model.watcher != nil {
			watchers = append(watchers, model.watcher)
		}
	}
	m.mu.RUnlock()
	return await(ctx, watchers)
}

func await(ctx context.Context, watchers []*watcher) error {
	var failures []error
	for _, w := range watchers {
		select {
		case <-w.tried:
			failures = append(failures, w.firstError)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return errors.Join(failures...)
}

// Close unloads every version, each after its last request, and removes the copies.
func (m *Manager) Close() error {
	m.mu.Lock()
	m.closed = true
	for _, model := range m.models {
		m.remove(model)
	}
	m.mu.Unlock()
	m.tasks.Wait()
	return m.cache.Close()
}
