package manager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/storage"
)

// maxFallbacks is how many versions may fail before the search for the latest that loads is given up.
const maxFallbacks = 3

// A watcher keeps a model's live versions in step with one configuration of it. Each model has a
// goroutine of its own, so that none holds up another.
type watcher struct {
	manager *Manager
	model   *model
	config  Model
	log     *slog.Logger
	stop    context.CancelFunc // Called with the manager's lock held.

	tried      chan struct{} // Closed after the first pass.
	firstError error

	store    storage.Store
	attempts map[int64]*attempt
	passes   int
}

// watch starts a model's watcher, in place of the one that it has.
func (m *Manager) watch(model *model, config Model) *watcher {
	if model.watcher != nil {
		model.watcher.stop()
		model.abandonLoads()
	}
	ctx, stop := context.WithCancel(context.Background())
	w := &watcher{
		manager: m, model: model, config: config, log: m.options.Log.With("model", config.Name),
		stop: stop, tried: make(chan struct{}), attempts: map[int64]*attempt{},
	}
	model.watcher = w
	m.tasks.Go(func() { w.run(ctx) })
	return w
}

func (w *watcher) run(ctx context.Context) {
	err := w.pass(ctx)
	if err != nil {
		w.firstError = fmt.Errorf("model %q: %w", w.config.Name, err)
	}
	close(w.tried)
	options := w.manager.options
	for retries := options.Retries; options.Poll > 0 || err != nil && retries > 0; retries-- {
		if sleep(ctx, cmp.Or(options.Poll, options.RetryInterval)) != nil {
			break
		}
		err = w.pass(ctx)
	}
	if w.store != nil {
		_ = w.store.Close() // It was only read.
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}

// update changes the model, unless the watcher has been stopped.
func (w *watcher) update(ctx context.Context, change func()) error {
	w.manager.mu.Lock()
	defer w.manager.mu.Unlock()
	if ctx.Err() == nil {
		change()
	}
	return ctx.Err()
}

func (w *watcher) live(version int64) *Handle {
	w.manager.mu.RLock()
	defer w.manager.mu.RUnlock()
	return w.model.find(version)
}

// pass looks at the base path once, and loads and unloads versions to match it.
func (w *watcher) pass(ctx context.Context) error {
	defer func() { w.passes++ }()
	versions, err := w.list(ctx)
	unlisted := err != nil
	if !unlisted {
		var chosen []int64
		chosen, err = w.choose(ctx, versions)
		w.unloadOthers(ctx, chosen, versions)
	}
	var before error
	stopped := w.update(ctx, func() { before, w.model.trouble = w.model.trouble, err })
	if stopped == nil && unlisted && !sameError(before, err) {
		w.log.Warn("found no version to load, and unloads none", "error", err)
	}
	return cmp.Or(stopped, err)
}

// sameError keeps a fault that lasts from filling the log.
func sameError(a, b error) bool { return a != nil && b != nil && a.Error() == b.Error() }

// list returns the versions that the policy admits, the highest first. There is at least one.
func (w *watcher) list(ctx context.Context) (versions []storage.Version, err error) {
	defer servable.Contain(&err) // A store is a cloud's SDK, or the user's own file system.
	if w.store == nil {
		w.store, err = w.openStore(ctx)
	}
	if err == nil {
		versions, err = storage.Versions(ctx, w.store)
	}
	switch base := w.config.BasePath; {
	case errors.Is(err, fs.ErrNotExist):
		return nil, notFound("the base path %s does not exist", base)
	case err != nil:
		return nil, fmt.Errorf("cannot list %s: %w", base, err)
	case len(versions) == 0:
		return nil, notFound("%s has no versions; put the model in a numbered folder there, such as %s", base, w.address("1"))
	}
	versions = slices.DeleteFunc(versions, func(v storage.Version) bool { return !w.config.Policy.admits(v.Number) })
	if len(versions) == 0 {
		return nil, notFound("%s has none of the versions %v", w.config.BasePath, w.config.Policy.Specific)
	}
	return versions, nil
}

func (w *watcher) openStore(ctx context.Context) (storage.Store, error) {
	if w.config.Files != nil {
		return storage.FS(w.config.Files), nil
	}
	if scheme, _, remote := strings.Cut(w.config.BasePath, "://"); remote {
		return w.manager.options.Stores[scheme](ctx, w.config.BasePath)
	}
	return storage.Local(w.config.BasePath, w.manager.options.FollowLinks), nil
}

// address returns where a version's folder lies, as the user would write it.
func (w *watcher) address(folder string) string {
	base := w.config.BasePath
	if storage.IsRemote(base) {
		base, _, _ = strings.Cut(base, "?")
	}
	return strings.TrimSuffix(base, "/") + "/" + folder
}

// choose goes down the versions until the policy has enough that are live, and returns those, with
// the first failure. So a broken version leaves its place to the one before it, also after a restart.
func (w *watcher) choose(ctx context.Context, versions []storage.Version) (chosen []int64, first error) {
	count, failures := w.config.Policy.count(), 0
	for _, v := range versions {
		if len(chosen) == count || ctx.Err() != nil {
			break
		}
		if failures <= maxFallbacks || count == All {
			if err := w.refresh(ctx, v); err != nil {
				first = cmp.Or(first, fmt.Errorf("version %d: %w", v.Number, err))
				failures++
			}
		}
		if w.live(v.Number) != nil {
			chosen = append(chosen, v.Number)
		}
	}
	maps.DeleteFunc(w.attempts, func(number int64, _ *attempt) bool { return !listed(versions, number) })
	return chosen, first
}

func listed(versions []storage.Version, number int64) bool {
	return slices.ContainsFunc(versions, func(v storage.Version) bool { return v.Number == number })
}

// unloadOthers retires the versions that were not chosen, unless that would leave none. One whose
// folder is gone must first stay gone for a while, as the whole base path may be on its way out.
func (w *watcher) unloadOthers(ctx context.Context, chosen []int64, versions []storage.Version) {
	if len(chosen) == 0 {
		return
	}
	w.manager.mu.RLock()
	vanished := slices.ContainsFunc(w.model.live, func(h *Handle) bool {
		return w.config.Policy.admits(h.Version) && !listed(versions, h.Version)
	})
	w.manager.mu.RUnlock()
	if vanished && sleep(ctx, w.manager.options.Settle) == nil {
		if again, _ := w.list(ctx); !slices.Equal(again, versions) {
			return
		}
	}
	_ = w.update(ctx, func() { w.manager.retain(w.model, chosen) }) // The pass notices that it was stopped.
}
