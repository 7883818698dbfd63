// Package engine takes a model from its file to its runs: it imports entry points when they are
// wanted, runs the passes on them, and checks what callers give. The root package is its public
// face; the command also uses it directly, to show what happens inside.
package engine

import (
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skerry-ml/skerry/internal/devices"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A Model is an open model. Once Init has returned, it is safe for concurrent use.
type Model struct {
	*exec.Executor
	config     Config
	seats      []devices.Seat
	source     format.Source
	signatures []*Entry

	initial     map[string]ops.Datum    // What the init module left in the resources.
	initialized map[string]*ir.Constant // The variables among them.
	written     atomic.Pointer[nameSet] // The resources that the entries imported so far write.

	expanded expandedConstants

	calls  sync.RWMutex // Calls hold it for reading, and Close for writing.
	closed bool
}

// NewState returns variables and tables as they were just after Init.
func (m *Model) NewState() *exec.State { return exec.NewState(m.initial) }

// StateAt returns a new state that starts from a snapshot of another, which it never changes.
func (m *Model) StateAt(snapshot map[string]ops.Datum) *exec.State {
	initial := map[string]ops.Datum{}
	maps.Copy(initial, m.initial)
	maps.Copy(initial, snapshot)
	return exec.NewState(initial)
}

// Restore gives resources of a state new contents, or for nil their initial ones. Entries that have
// frozen one of them compile again.
func (m *Model) Restore(ctx context.Context, state *exec.State, contents map[string]ops.Datum) error {
	changed := nameSet{}
	for name, datum := range contents {
		if datum != nil {
			changed[name] = true
		}
	}
	m.addWritten(changed)
	return state.Assign(ctx, contents)
}

// Config returns what m was opened with.
func (m *Model) Config() Config { return m.config }

// Source returns the open file.
func (m *Model) Source() format.Source { return m.source }

// DeviceName returns the name of the device that runs m.
func (m *Model) DeviceName() string { return m.Stats().Device }

// Seats returns the devices that m runs on.
func (m *Model) Seats() []devices.Seat { return m.seats }

// SignatureNames lists the signatures, the default one first.
func (m *Model) SignatureNames() []string {
	names := make([]string, len(m.signatures))
	for i, e := range m.signatures {
		names[i] = e.Name
	}
	return names
}

// Find returns the signature of that name, or for "" the default one, without importing it.
func (m *Model) Find(name string) (*Entry, error) {
	if len(m.signatures) == 0 {
		return nil, fault.Invalid("the model has no callable signature: export it with one, or name the tensors to feed and fetch")
	}
	i := slices.IndexFunc(m.signatures, func(e *Entry) bool { return name == "" || e.Name == name })
	if i < 0 {
		return nil, fault.Invalid("the model has no signature %q; it has %s", name, quoted(m.SignatureNames()))
	}
	return m.signatures[i], nil
}

// Signature imports the signature of that name, or for "" the default one.
func (m *Model) Signature(ctx context.Context, name string) (*Entry, error) {
	e, err := m.Find(name)
	if err == nil {
		_, err = e.Optimized(ctx)
	}
	if err != nil {
		return nil, err
	}
	return e, nil
}

// Close waits for the calls that are under way, and frees the model. Closing it again does nothing.
func (m *Model) Close() error {
	m.calls.Lock()
	defer m.calls.Unlock()
	if m.closed {
		return nil
	}
	m.closed = true
	for _, e := range m.signatures {
		e.imported = nil
		e.compiled.Store(nil)
		e.memos.Clear()
	}
	return errors.Join(m.Executor.Close(), m.source.Close())
}

// Guarded runs a call during which the model stays open, and from which no panic escapes.
func (m *Model) Guarded(call func() error) (err error) {
	if !m.calls.TryRLock() { // Close is waiting.
		return fault.ErrClosed
	}
	defer m.calls.RUnlock()
	if m.closed {
		return fault.ErrClosed
	}
	if err := m.checkFiles(); err != nil {
		return err
	}
	defer func() {
		if cut := m.checkFiles(); cut != nil { // That explains any failure, and spoils any result.
			err = cut
		}
	}()
	defer contain(&err, debug.SetPanicOnFault(true))
	return call()
}

// checkFiles fails if a mapped file of the model has been cut short.
func (m *Model) checkFiles() error {
	if mapped, ok := m.source.(format.Mapped); ok {
		return mapped.CheckFiles()
	}
	return nil
}

// contain, when deferred, turns a panic into an error, and restores how the goroutine treats faults.
func contain(err *error, panicOnFault bool) {
	debug.SetPanicOnFault(panicOnFault)
	if cause := recover(); cause != nil {
		*err = fault.Recovered(cause)
	}
}
