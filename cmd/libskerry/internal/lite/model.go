// Package lite gives Skerry's engine the behaviour of LiteRT's interpreter: tensors that stay put
// between runs, resizing and allocating, signature runners, and cancellation.
package lite

import (
	"context"
	"errors"
	"sync"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/memory"
)

// A Model is shared by its interpreters, weights and compiled code included. It stays open until
// its opener and all of them have released it.
type Model struct {
	engine  *engine.Model
	budget  *memory.Budget
	entries []entry // In the order of an abi.Directory.

	mu           sync.Mutex
	users        int
	warningsTold int
}

// Open opens a model of any format.
func Open(path string, env Environment) (*Model, error) {
	return open(env, func(config engine.Config) (*engine.Model, error) {
		return engine.Open(context.Background(), path, config)
	})
}

// OpenBytes opens a model that is one file. It keeps data, which must not change.
func OpenBytes(data []byte, env Environment) (*Model, error) {
	return open(env, func(config engine.Config) (*engine.Model, error) {
		return engine.OpenBytes(context.Background(), data, config)
	})
}

func open(env Environment, openEngine func(engine.Config) (*engine.Model, error)) (*Model, error) {
	config, err := env.config()
	if err != nil {
		return nil, err
	}
	config.Budget = memory.NewBudget(config.MaxMemory)
	m := &Model{budget: config.Budget, users: 1}
	if m.engine, err = openEngine(config); err != nil {
		return nil, err
	}
	if _, err = m.engine.Find(""); err == nil {
		err = m.engine.Init(context.Background())
	}
	if err != nil {
		_ = m.engine.Close() // The first error is the one to tell.
		return nil, err
	}
	m.entries = entriesOf(m.engine.Source())
	return m, nil
}

func (m *Model) retain() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.users++
}

// Release ends one use of m.
func (m *Model) Release() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.users--; m.users > 0 {
		return nil
	}
	return m.engine.Close()
}

// newWarnings returns the fallbacks that nobody has been told of yet, a line each, or nil.
func (m *Model) newWarnings() (lines error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, warning := range m.engine.Warnings()[m.warningsTold:] {
		lines = errors.Join(lines, errors.New("warning: "+warning))
		m.warningsTold++
	}
	return lines
}
