package engine

import (
	"context"
	"fmt"
	"io/fs"
	"runtime/debug"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/tensor"
)

// Open opens the model at path.
func Open(ctx context.Context, path string, config Config) (*Model, error) {
	return New(ctx, config, func() (format.Source, error) { return open.Path(path, config.readOptions(ctx)) })
}

// OpenFS opens the model of that name in fsys.
func OpenFS(ctx context.Context, fsys fs.FS, name string, config Config) (*Model, error) {
	return New(ctx, config, func() (format.Source, error) { return open.FS(fsys, name, config.readOptions(ctx)) })
}

// OpenBytes opens a model that is one file.
func OpenBytes(ctx context.Context, data []byte, config Config) (*Model, error) {
	return New(ctx, config, func() (format.Source, error) { return open.Bytes(data, config.readOptions(ctx)) })
}

// New returns the model of the source that openSource gives.
func New(ctx context.Context, config Config, openSource func() (format.Source, error)) (_ *Model, err error) {
	defer contain(&err, debug.SetPanicOnFault(true))
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m := &Model{config: config}
	if m.seats, err = config.Seats(); err != nil {
		return nil, err
	}
	m.config.Passes.KeepShardings = config.Passes.KeepShardings || len(m.seats) > 1
	if m.Executor, err = m.config.newExecutor(m.seats); err != nil {
		return nil, err
	}
	if m.source, err = openInTime(ctx, openSource); err != nil {
		_ = m.Executor.Close() // It has done nothing yet.
		return nil, err
	}
	m.written.Store(&nameSet{})
	for _, signature := range m.source.Signatures() {
		m.signatures = append(m.signatures, m.newEntry(signature, func(ctx context.Context, source format.Source) (*ir.Module, error) {
			return source.Import(ctx, signature.Name)
		}))
	}
	return m, nil
}

// openInTime returns when ctx ends, even if a file blocks or its parser, which cannot be stopped, is
// still at work. What it then opens is closed again.
func openInTime(ctx context.Context, openSource func() (format.Source, error)) (format.Source, error) {
	type outcome struct {
		source format.Source
		err    error
	}
	opened := make(chan outcome)
	go func() {
		var o outcome
		defer func() {
			select {
			case opened <- o:
			case <-ctx.Done():
				if o.err == nil {
					_ = o.source.Close() // Nobody is left to tell.
				}
			}
		}()
		defer contain(&o.err, debug.SetPanicOnFault(true))
		o.source, o.err = openSource()
	}()
	select {
	case o := <-opened:
		return o.source, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Init runs what the model needs to run once, such as its tables' initializers, and keeps only the result.
func (m *Model) Init(ctx context.Context) error {
	return m.Guarded(func() error {
		module, err := m.source.ImportInit(memory.Watch(platform.Yielding(ctx)))
		if err != nil || module == nil {
			return err
		}
		if err := m.holdExpanded(module); err != nil {
			return err
		}
		if m.initial, err = m.Initialize(ctx, module); err != nil {
			return fmt.Errorf("the model's initializer failed: %w", err)
		}
		m.initialized = map[string]*ir.Constant{}
		for name, contents := range m.initial {
			if t, ok := contents.(*tensor.Tensor); ok {
				m.initialized[name] = ir.NewConstant(t)
			}
		}
		return nil
	})
}
