package skerry

import (
	"context"
	"io/fs"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/exec"
)

// A Model is an open model. Its variables and tables are shared by all its signatures: runs that
// change them take turns, and a run that fails or is cancelled leaves them as they were.
type Model struct {
	session
}

// Open opens the model at path: a SavedModel's folder (or its saved_model.pb, or a folder of
// numbered versions), a .pb or .pbtxt graph, a .tflite file, or text IR. It runs the model's
// initializers. Weights are mapped, so their files must not be written while the model is open; see
// [CopyWeights]. No link may lead out of the model's folder; see [FollowLinks].
func Open(ctx context.Context, path string, options ...Option) (*Model, error) {
	m, err := engine.Open(ctx, path, configure(options))
	return start(ctx, m, err)
}

// OpenFS is [Open] for the file or folder of that name in fsys, such as an [embed.FS]. Links lead
// wherever fsys lets them: that of an [os.Root] confines them, and [os.DirFS] does not.
func OpenFS(ctx context.Context, fsys fs.FS, name string, options ...Option) (*Model, error) {
	m, err := engine.OpenFS(ctx, fsys, name, configure(options))
	return start(ctx, m, err)
}

// OpenBytes is [Open] for a model that is one file. The data must not change while it is open,
// unless [CopyWeights] is given.
func OpenBytes(ctx context.Context, data []byte, options ...Option) (*Model, error) {
	m, err := engine.OpenBytes(ctx, data, configure(options))
	return start(ctx, m, err)
}

func start(ctx context.Context, m *engine.Model, err error) (*Model, error) {
	if err != nil {
		return nil, err
	}
	if err := m.Init(ctx); err != nil {
		_ = m.Close() // The first error is the one to tell.
		return nil, err
	}
	return &Model{session{m, m.NewState()}}, nil
}

// Signatures lists the names of the model's signatures, the default one first.
func (m *Model) Signatures() []string { return m.model.SignatureNames() }

// NewStream returns a stream whose state is that of the model when it had just been opened.
func (m *Model) NewStream() *Stream { return &Stream{session{m.model, m.model.NewState()}} }

// Warnings lists the fallbacks taken so far, which cost speed, and the vocabulary files that look
// wrongly saved. Neither changes an answer.
func (m *Model) Warnings() []string { return m.model.Warnings() }

// Stats returns the model's figures at this moment.
func (m *Model) Stats() Stats { return Stats{stats: m.model.Stats()} }

// Close lets running calls finish, and then frees the model; later calls fail with [ErrClosed].
// Results stay valid. Closing again does nothing.
func (m *Model) Close() error { return m.model.Close() }

// A Stream runs a model on variables and tables of its own, as for one of many audio feeds. It
// shares the model's weights and compiled code, and needs no closing.
type Stream struct {
	session
}

// Reset waits for the stream's running calls, and returns its state to what it was at first.
func (s *Stream) Reset() { s.state.Reset() }

// Stats are figures about a model at one moment.
type Stats struct {
	_     [0]func() // Not comparable, so that it can grow.
	stats exec.Stats
}

// Device returns the name of what runs the model, as in "cpu (avx512)".
func (s Stats) Device() string { return s.stats.Device }

// Threads returns the most threads that one run uses.
func (s Stats) Threads() int { return s.stats.Threads }

// PlanMisses returns how often an entry point, or a part of one, had to be compiled for a set of
// shapes. If it keeps rising, shapes vary more than the cache holds.
func (s Stats) PlanMisses() int64 { return s.stats.PlanMisses }

// Memory returns the bytes that count against [MaxMemory]: those in use by runs, and those kept for the next.
func (s Stats) Memory() int64 { return s.stats.Memory }

// MemoryLimit returns the limit in force; see [MaxMemory].
func (s Stats) MemoryLimit() int64 { return s.stats.MemoryLimit }
