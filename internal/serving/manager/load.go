package manager

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/serving/admission"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/serving/storage"
)

var (
	errChanging        = fault.Corrupt("its files are still being written")
	errHalfOverwritten = fault.Corrupt("its graph has been replaced, but not its variables; replace those too, or give it a new number")
)

// An attempt is the history of trying to load one state of a version's files.
type attempt struct {
	files    []storage.File
	seen     time.Time // Since when they have been in that state.
	failures int
	retryAt  time.Time
	refused  bool // By admission, which is cheap enough to ask at every pass.
	err      error
}

// refresh loads a version, unless it is live with the same files, or has failed with them too lately.
func (w *watcher) refresh(ctx context.Context, v storage.Version) error {
	files, err := w.filesOf(ctx, v)
	if live := w.live(v.Number); err == nil && live != nil && live.from == w.address(v.Folder) {
		if slices.Equal(live.files, files) {
			return nil
		}
		if storage.HalfOverwritten(live.files, files) {
			err = errHalfOverwritten
		}
	}
	a := w.attemptAt(v.Number, files)
	before, refusedBefore := a.err, a.refused
	switch {
	case err != nil:
		a.err = err
	case a.failures > w.manager.options.Retries || time.Now().Before(a.retryAt):
		return a.err
	default:
		if a.err = w.try(ctx, v, a); a.err == nil {
			delete(w.attempts, v.Number)
			return nil
		}
	}
	w.report(ctx, v.Number, a.err, !sameError(before, a.err) && (!refusedBefore || !a.refused))
	return a.err
}

func (w *watcher) filesOf(ctx context.Context, v storage.Version) (_ []storage.File, err error) {
	defer servable.Contain(&err)
	return w.store.Files(ctx, v.Folder)
}

// report puts a failure in the version's status, and if it is news, in the log.
func (w *watcher) report(ctx context.Context, version int64, err error, news bool) {
	if errors.Is(err, errChanging) { // Deployment scripts give up on a version that is at its END.
		_ = w.update(ctx, w.model.abandonLoads)
		w.log.Debug("version is still being written", "version", version)
		return
	}
	stopped := w.update(ctx, func() { w.model.setStatus(version, pb.ModelVersionStatus_END, err) })
	if news && stopped == nil {
		w.log.Error("version did not load", "version", version, "error", err)
	}
}

// attemptAt starts afresh whenever the files have changed.
func (w *watcher) attemptAt(version int64, files []storage.File) *attempt {
	if a := w.attempts[version]; a != nil && slices.Equal(a.files, files) {
		return a
	}
	a := &attempt{files: files, seen: time.Now()}
	// Trusting another machine's clock is worth it only to start quickly.
	if changed := storage.LastChange(files); w.passes == 0 && changed.Before(a.seen) {
		a.seen = changed
	}
	w.attempts[version] = a
	return a
}

// try takes a version from its files to serving.
func (w *watcher) try(ctx context.Context, v storage.Version, a *attempt) error {
	options := w.manager.options
	if wait := options.Settle - time.Since(a.seen); wait > 0 {
		if err := cmp.Or(sleep(ctx, wait), w.checkUnchanged(ctx, v, a.files)); err != nil {
			return err
		}
	}
	start := time.Now()
	ticket, err := admission.Admit(ctx, storage.TotalSize(a.files), options.Checks)
	if a.refused = err != nil; a.refused {
		return err
	}
	h := &Handle{Version: v.Number, ticket: ticket, from: w.address(v.Folder), files: a.files}
	if h.Servable, err = w.load(ctx, v, h); err != nil {
		ticket.Undo()
		a.failures, a.retryAt = a.failures+1, time.Now().Add(options.RetryInterval)
		return err
	}
	if err := w.update(ctx, func() { w.manager.publish(w.model, h) }); err != nil {
		w.manager.unload(w.model, h)
		return err
	}
	w.log.Info("version available", "version", v.Number, "from", h.from, "seconds", time.Since(start).Round(time.Millisecond).Seconds())
	return nil
}

func (w *watcher) checkUnchanged(ctx context.Context, v storage.Version, files []storage.File) error {
	now, err := w.filesOf(ctx, v)
	if err == nil && !slices.Equal(now, files) {
		return errChanging
	}
	return err
}

func (w *watcher) load(ctx context.Context, v storage.Version, h *Handle) (_ servable.Servable, err error) {
	defer servable.Contain(&err)
	if err := w.update(ctx, func() { w.model.setStatus(v.Number, pb.ModelVersionStatus_LOADING, nil) }); err != nil {
		return nil, err
	}
	dir, err := w.localCopy(ctx, v, h)
	if err != nil {
		return nil, err
	}
	loaded, err := w.manager.open(ctx, Source{Name: w.config.Name, Version: v.Number, Dir: dir, Worker: h.ticket.Worker})
	if err != nil {
		// The user knows of no copy.
		return nil, servable.Errorf(servable.CodeOf(err), "%s", strings.ReplaceAll(err.Error(), dir, h.from))
	}
	return loaded, nil
}

// localCopy returns a folder with the files that were listed, which goes when the ticket is undone.
func (w *watcher) localCopy(ctx context.Context, v storage.Version, h *Handle) (string, error) {
	if w.manager.options.NoCopy && w.config.Files == nil && !storage.IsRemote(h.from) {
		return h.from, nil
	}
	dir, err := w.manager.cache.Copy(ctx, w.store, v.Folder, h.files)
	if err == nil {
		h.ticket.OnUndo(func() { _ = os.RemoveAll(dir) }) // Closing the cache tries again, and reports.
	}
	return dir, cmp.Or(w.checkUnchanged(ctx, v, h.files), err)
}

func (m *Manager) open(ctx context.Context, source Source) (servable.Servable, error) {
	if err := storage.Verify(ctx, source.Dir, m.options.FollowLinks); err != nil {
		return nil, err
	}
	if err := m.loads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer m.loads.Release(1)
	ctx, cancel := context.WithTimeout(ctx, m.options.LoadTimeout)
	defer cancel()
	loaded, err := m.options.Open(ctx, source)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fault.Limit("it did not load within %v; raise --load-timeout", m.options.LoadTimeout)
	}
	return loaded, err
}
