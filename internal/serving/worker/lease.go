package worker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
)

// The bounds on the pause between tries to replace a worker.
const (
	firstPause = 100 * time.Millisecond
	lastPause  = 30 * time.Second
)

// A lease is one version's place in the pool, and once loaded, the version itself. If its worker
// dies, it loads the version in another, from the same folder.
type lease struct {
	pool    *Pool
	version version
	info    *servable.Info
	current atomic.Pointer[tenure]

	lifetime   context.Context
	expire     context.CancelFunc
	supervisor sync.WaitGroup
}

// A tenure is the time that a lease spends with one worker.
type tenure struct {
	*process
	err       error // If not nil, the worker did not load the version, and is dead.
	succeeded chan struct{}
}

func newLease(pool *Pool, first *process) *lease {
	l := &lease{pool: pool}
	l.lifetime, l.expire = context.WithCancel(context.Background())
	l.current.Store(&tenure{process: first, succeeded: make(chan struct{})})
	return l
}

// Load takes only the tags and the file options of options.Engine. The rest came with the worker.
func (l *lease) Load(ctx context.Context, dir string, options servable.Options) (servable.Servable, error) {
	l.version = version{Dir: dir, Tags: options.Engine.Tags, Files: options.Engine.Files, PreferLite: options.PreferLite, ProveRows: options.ProveRows, WarmUps: options.WarmUps}
	worker := l.current.Load()
	answer, err := worker.call(ctx, request{Verb: load, Version: l.version})
	if ctx.Err() != nil { // It may be stuck.
		worker.stop()
		return nil, ctx.Err()
	} else if err != nil {
		return nil, err
	}
	l.info = answer.Info
	l.supervisor.Go(l.supervise)
	return l, nil
}

func (l *lease) supervise() {
	for pause := time.Duration(0); ; {
		old := l.current.Load()
		select {
		case <-old.dead:
		case <-l.lifetime.Done():
			return
		}
		if old.err == nil {
			l.pool.Log.Error("worker ended, and is being replaced", "pid", old.command.Process.Pid, "cause", old.command.ProcessState.String())
			pause = 0
		} else {
			l.pool.Log.Error("worker could not be replaced", "error", old.err)
			pause = min(max(2*pause, firstPause), lastPause)
		}
		select {
		case <-time.After(pause):
		case <-l.lifetime.Done():
			return
		}
		l.current.Store(l.successor(old.process))
		close(old.succeeded)
	}
}

func (l *lease) successor(dead *process) *tenure {
	worker, err := l.pool.replace(dead)
	if err != nil {
		worker = dead
	} else if _, err = worker.call(l.lifetime, request{Verb: load, Version: l.version}); err != nil {
		worker.stop()
	}
	return &tenure{worker, err, make(chan struct{})}
}

func (l *lease) Info() *servable.Info { return l.info }

// Run waits for a worker that is being replaced. It does not send a request twice, as that may be what killed the worker.
func (l *lease) Run(ctx context.Context, signature string, inputs servable.Tensors) (servable.Tensors, error) {
	worker := l.current.Load()
	for ; !worker.alive(); worker = l.current.Load() {
		if worker.err != nil {
			return nil, servable.Errorf(pb.Code_UNAVAILABLE, "the model's worker ended, and has not been replaced yet: %v", worker.err)
		}
		select {
		case <-worker.succeeded:
		case <-l.lifetime.Done():
			return nil, servable.Errorf(pb.Code_UNAVAILABLE, "the version has been unloaded")
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	answer, err := worker.call(ctx, request{Verb: run, Signature: signature, Inputs: flatten(inputs)})
	if err != nil {
		return nil, err
	}
	return answer.Outputs.tensors(), nil
}

// Close empties the worker, or else ends it. Undoing the ticket gives it back.
func (l *lease) Close() error {
	worker := l.end()
	ctx, stop := context.WithTimeout(context.Background(), maxSilence)
	defer stop()
	if _, err := worker.call(ctx, request{Verb: unload}); err != nil {
		worker.stop()
	}
	return nil
}

// end stops replacing the worker, and returns it.
func (l *lease) end() *process {
	l.expire()
	l.supervisor.Wait()
	return l.current.Load().process
}
