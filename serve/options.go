package serve

import (
	"errors"
	"io/fs"
	"log/slog"
	"slices"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/serving/api"
	"github.com/skerry-ml/skerry/internal/serving/batch"
	"github.com/skerry-ml/skerry/internal/serving/manager"
	"github.com/skerry-ml/skerry/internal/serving/servable"
)

// An Option says what a server serves, or how.
type Option func(*settings)

type settings struct {
	models  []manager.Model
	backend api.Config
	load    servable.Options
	timeout time.Duration
	err     error
}

func (s *settings) refuse(format string, args ...any) {
	s.err = errors.Join(s.err, fault.Invalid(format, args...))
}

// Model serves the highest version in a folder. A version is a subfolder whose name is a number, and
// which holds a SavedModel or a model.tflite.
func Model(name, folder string) Option {
	return func(s *settings) { s.models = append(s.models, manager.Model{Name: name, BasePath: folder}) }
}

// ModelFS is [Model] for versions at the root of fsys, such as a bucket or a part of an [embed.FS].
// Each is copied to a temporary folder for as long as it is served.
func ModelFS(name string, fsys fs.FS) Option {
	return func(s *settings) {
		if fsys == nil {
			s.refuse("the file system of model %q is nil", name)
		}
		s.models = append(s.models, manager.Model{Name: name, BasePath: name, Files: fsys})
	}
}

// ModelOptions are for opening every version. [skerry.MaxMemory] then bounds all the models together, weights included.
func ModelOptions(options ...skerry.Option) Option {
	options = slices.Clone(options)
	return func(s *settings) { engine.Apply(&s.load.Engine, options) }
}

// Poll sets how often to look for new versions. The default is a second; 0 stops looking once a model is loaded.
func Poll(interval time.Duration) Option {
	return func(s *settings) { s.backend.Models.Poll = max(interval, 0) }
}

// Batching merges concurrent requests into runs of up to maxRows rows, for the signatures whose rows
// are proved independent. A batch waits that long to fill; with 0 it takes only what is waiting anyway.
func Batching(maxRows int, wait time.Duration) Option {
	return func(s *settings) {
		if maxRows < 1 || wait < 0 {
			s.refuse("a batch needs at least one row and a wait of 0 or more, but has %d and %v", maxRows, wait)
		}
		s.load.ProveRows = true
		s.backend.Batching = func(manager.Source) (*batch.Params, error) { return &batch.Params{MaxRows: maxRows, Wait: wait}, nil }
	}
}

// Timeout bounds an HTTP request, from its headers to the end of its run. The default is 30 seconds,
// and 0 is no bound. A gRPC call has the deadline that its client gave it.
func Timeout(timeout time.Duration) Option { return func(s *settings) { s.timeout = max(timeout, 0) } }

// MaxBody bounds a request, compressed or not. Its tensors may take four times as much. The default is 64 MiB.
func MaxBody(bytes int64) Option {
	return func(s *settings) {
		if bytes < 1 {
			s.refuse("the limit on a request must be positive, but is %d", bytes)
		}
		s.backend.Limits.Body = bytes
	}
}

// Logger is told of versions that come and go, and at the debug level of each request. By default nothing is logged.
func Logger(log *slog.Logger) Option { return func(s *settings) { s.backend.Models.Log = log } }
