// Package worker runs versions in processes of their own, so that one which crashes, or is killed
// for its memory, takes no other with it.
package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"runtime/debug"
	"sync"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/serving/servable"
)

// Options are what a worker is started with, and keeps for life.
type Options struct {
	Device     string
	Replicas   int
	Threads    int
	MaxMemory  int64 // For its runs.
	NoWinograd bool
	Precision  string // That of a GPU.
}

// Serve is the body of a worker process. It returns when in ends, as it does with the server.
// It gives the configuration of each model to offerGPU.
func Serve(in io.Reader, out io.Writer, offerGPU func(config *engine.Config, precision string)) error {
	requests := gob.NewDecoder(in)
	w := &worker{replies: gob.NewEncoder(out), offerGPU: offerGPU}
	err := requests.Decode(&w.options)
	for err == nil {
		var r request
		if err = requests.Decode(&r); err == nil {
			w.start(r)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A worker holds one version at a time.
type worker struct {
	options  Options
	offerGPU func(config *engine.Config, precision string)
	replies  *gob.Encoder
	cancels  sync.Map // By the ID of a request that is under way.

	mu     sync.RWMutex // Runs hold it for reading.
	loaded servable.Servable
}

func (w *worker) start(r request) {
	if r.Verb == cancel {
		if stop, ok := w.cancels.Load(r.ID); ok {
			stop.(context.CancelFunc)()
		}
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	w.cancels.Store(r.ID, stop)
	go func() {
		defer stop()
		defer w.cancels.Delete(r.ID)
		answer := reply{ID: r.ID}
		if err := w.do(ctx, r, &answer); err != nil {
			answer.Code, answer.Message = servable.CodeOf(err), err.Error()
		}
		_ = w.replies.Encode(answer) // If the server is gone, reading ends too.
	}()
}

func (w *worker) do(ctx context.Context, r request, answer *reply) (err error) {
	if r.Verb == run {
		answer.Outputs, err = w.run(ctx, r)
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	defer debug.FreeOSMemory()
	if w.loaded != nil {
		err, w.loaded = w.loaded.Close(), nil
	}
	if r.Verb == load {
		if w.loaded, err = servable.Load(ctx, r.Version.Dir, w.loadOptions(r.Version)); err == nil {
			answer.Info = w.loaded.Info()
		}
	}
	return err
}

func (w *worker) run(ctx context.Context, r request) (flatTensors, error) {
	w.mu.RLock()
	defer w.mu.RUnlock()
	if w.loaded == nil { // The run was given up, and the version has been unloaded since.
		return nil, context.Canceled
	}
	outputs, err := w.loaded.Run(ctx, r.Signature, r.Inputs.tensors())
	return flatten(outputs), err
}

func (w *worker) loadOptions(v version) servable.Options {
	o := w.options
	config := engine.Config{Device: o.Device, Replicas: o.Replicas, Threads: o.Threads, MaxMemory: o.MaxMemory, NoWinograd: o.NoWinograd, Tags: v.Tags, Files: v.Files}
	w.offerGPU(&config, o.Precision)
	return servable.Options{Engine: config, PreferLite: v.PreferLite, ProveRows: v.ProveRows, WarmUps: v.WarmUps}
}
