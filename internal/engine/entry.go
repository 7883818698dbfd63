package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/tensor"
)

// An Entry is a signature or a subgraph. It is imported when it is first needed.
type Entry struct {
	format.Signature
	model *Model
	load  loader

	turn     chan struct{} // Whoever has filled it may import and compile.
	imported *imported
	compiled atomic.Pointer[compiled]
	outputs  atomic.Pointer[[]format.Port] // See CheckedOutputs.
	memos    sync.Map                      // See Memo.
}

// A loader returns a new module of an entry, from its model's source or from a view of that.
type loader func(ctx context.Context, source format.Source) (*ir.Module, error)

// imported is an entry in canonical form, with all of its variables.
type imported struct {
	module  *ir.Module
	usage   usage
	results []format.Port // The outputs as they are inferred. What a file says of them can be wrong.
}

// compiled is an entry in which the variables that nothing writes are frozen.
type compiled struct {
	exec.Job
	results []format.Port
	written *nameSet // What the model was known to write. A later entry may add to that.
	module  *ir.Module
}

func (m *Model) newEntry(signature format.Signature, load loader) *Entry {
	return &Entry{Signature: m.config.withFloatPorts(signature), model: m, load: load, turn: make(chan struct{}, 1)}
}

// Model returns the model that e belongs to.
func (e *Entry) Model() *Model { return e.model }

// Run runs e on state. It writes into those tensors of outputs that have the right shape, and adds the others.
func (e *Entry) Run(ctx context.Context, state *exec.State, inputs, outputs map[string]*tensor.Tensor) error {
	for {
		if err := e.model.Guarded(func() error { return e.run(ctx, state, inputs, outputs) }); !errors.Is(err, exec.ErrOutdated) {
			return err
		}
	}
}

func (e *Entry) run(ctx context.Context, state *exec.State, inputs, outputs map[string]*tensor.Tensor) error {
	c, err := e.current(ctx)
	if err != nil {
		return err
	}
	w := e.model.Acquire()
	defer e.model.Release(w)
	if err := e.bindInputs(w, inputs); err != nil {
		return err
	}
	if err := e.bindOutputs(w, c.results, outputs); err != nil {
		return err
	}
	if err := w.Run(ctx, &c.Job, state); err != nil {
		return err
	}
	for i := 0; w.Replaced && i < len(e.Outputs); i++ {
		outputs[e.Outputs[i].Name] = w.Results[i]
	}
	return nil
}

// Call is Run with a tensor for each input, in their order, and it returns the outputs in theirs.
func (e *Entry) Call(ctx context.Context, state *exec.State, args ...*tensor.Tensor) (results []*tensor.Tensor, err error) {
	for err = exec.ErrOutdated; errors.Is(err, exec.ErrOutdated); {
		err = e.withProgram(ctx, func(c *compiled) error {
			w := e.model.Acquire()
			defer e.model.Release(w)
			for i, arg := range args {
				if err := check("input", &e.Inputs[i], arg); err != nil {
					return err
				}
				w.Args = append(w.Args, arg)
			}
			w.Results = append(w.Results, make([]*tensor.Tensor, len(e.Outputs))...)
			err := w.Run(ctx, &c.Job, state)
			results = slices.Clone(w.Results)
			return err
		})
	}
	return results, err
}

// Arguments checks inputs, and returns them in the order of e's ports, with the defaults of those that are left out.
func (e *Entry) Arguments(inputs map[string]*tensor.Tensor) (args []*tensor.Tensor, err error) {
	var w exec.Workspace
	err = e.model.Guarded(func() error { return e.bindInputs(&w, inputs) })
	for _, arg := range w.Args {
		args = append(args, arg.(*tensor.Tensor))
	}
	return args, err
}

// Prepare compiles e for inputs of these shapes. An input with no free size may be left out.
func (e *Entry) Prepare(ctx context.Context, shapes map[string][]int) error {
	_, err := e.Plan(ctx, shapes)
	return err
}

// Plan is Prepare, and returns the types of the outputs, in which only what depends on data is unknown.
func (e *Entry) Plan(ctx context.Context, shapes map[string][]int) (results []ir.Type, err error) {
	err = e.withProgram(ctx, func(c *compiled) error {
		types, err := e.inputTypes(shapes, false)
		if err == nil {
			results, err = c.Program.Prepare(platform.Yielding(ctx), types)
		}
		return err
	})
	return results, err
}

// Explain shows how e runs on inputs of these shapes. For an input that is left out, free sizes are 1.
func (e *Entry) Explain(ctx context.Context, shapes map[string][]int) (explanation *exec.Explanation, err error) {
	err = e.withProgram(ctx, func(c *compiled) error {
		types, err := e.inputTypes(shapes, true)
		if err == nil {
			explanation, err = c.Program.Explain(platform.Yielding(ctx), types)
		}
		return err
	})
	return explanation, err
}

// Optimized returns e after every pass that does not need its shapes. The caller must not change it.
func (e *Entry) Optimized(ctx context.Context) (module *ir.Module, err error) {
	err = e.withProgram(ctx, func(c *compiled) error {
		module = c.module
		return nil
	})
	return module, err
}

// Written returns the names of the resources that e writes, sorted. It needs an entry that has been compiled.
func (e *Entry) Written() []string {
	if e.compiled.Load() == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(e.imported.usage.written))
}

func (e *Entry) withProgram(ctx context.Context, use func(*compiled) error) error {
	return e.model.Guarded(func() error {
		c, err := e.current(ctx)
		if err != nil {
			return err
		}
		return use(c)
	})
}

// current returns e compiled for what is now known of the model's writes.
func (e *Entry) current(ctx context.Context) (*compiled, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if c := e.compiled.Load(); c != nil && !c.Outdated() {
		return c, nil
	}
	ctx = platform.Yielding(ctx)
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	ctx = memory.Watch(ctx)
	if e.imported == nil {
		module, err := e.load(ctx, e.model.source)
		if err == nil {
			err = e.adopt(ctx, module)
		}
		if err != nil {
			return nil, err
		}
	}
	c, err := e.compile(ctx, e.model.written.Load())
	if err == nil {
		e.compiled.Store(c)
	}
	return c, err
}

// adopt makes module e's, and tells the model what it writes.
func (e *Entry) adopt(ctx context.Context, module *ir.Module) error {
	if err := e.model.holdExpanded(module); err != nil {
		return err
	}
	e.model.setInitialValues(module)
	if err := convertPorts(module.Entry(), e.Signature); err != nil {
		return err
	}
	results := slices.Clone(e.Outputs)
	for i, result := range module.Entry().Body.Results {
		results[i].Type = result.Type
	}
	if e.model.Compiles() {
		if err := e.annotate(module); err != nil {
			return err
		}
		warnings, err := passes.Canonicalize(ctx, module, e.model.config.Passes)
		if e.model.Warn(warnings...); err != nil {
			return err
		}
	}
	e.outputs.Store(new(corrected(e.Outputs, results)))
	e.imported = &imported{module, usageOf(module), results}
	e.model.addWritten(e.imported.usage.written)
	return nil
}

func (e *Entry) compile(ctx context.Context, written *nameSet) (*compiled, error) {
	usage := e.imported.usage
	c := &compiled{written: written, module: e.imported.module, results: e.imported.results}
	c.Access, c.Outdated = usage.access(*written), func() bool { return e.model.written.Load() != written }
	if old := e.compiled.Load(); old != nil && usage.countIn(*old.written) == usage.countIn(*written) {
		c.module, c.Program = old.module, old.Program
		return c, nil
	}
	if e.model.Compiles() {
		options := e.model.config.Passes
		c.module, options.Frozen = c.module.Clone(), written.frozenValue
		warnings, err := passes.Optimize(ctx, c.module, options)
		if e.model.Warn(warnings...); err != nil {
			return nil, err
		}
	}
	c.Program = e.model.Program(c.module)
	return c, nil
}
