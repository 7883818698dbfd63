package lite

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/skerry-ml/skerry/cmd/libskerry/internal/abi"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A runner is a subgraph within one interpreter.
type runner struct {
	*subgraph
	interpreter *Interpreter

	mu        sync.Mutex // Programs must not call side by side, but Go would end the process of one that did.
	pool      *abi.Pool
	slots     map[int]*slot // Those of the ports, and any others that the program has asked for.
	watched   []*slot       // The variables among the latter.
	allocated bool

	planned       *engine.Entry
	shapes        map[string][]int // What it is planned for.
	args, results map[string]*tensor.Tensor
}

func newRunner(in *Interpreter, g *subgraph) *runner {
	r := &runner{
		subgraph: g, interpreter: in, pool: abi.NewPool(in.heap), slots: map[int]*slot{},
		args: map[string]*tensor.Tensor{}, results: map[string]*tensor.Tensor{},
	}
	for _, t := range slices.Concat(g.inputs, g.outputs) {
		r.slot(t).becomePort()
	}
	return r
}

func (r *runner) slot(index int) *slot {
	if r.slots[index] == nil {
		r.slots[index] = newSlot(r.interpreter, r.pool, &r.tensors[index])
	}
	return r.slots[index]
}

func (r *runner) resize(index int, shape []int, strict bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	s, position := r.slots[index], slices.Index(r.inputs, index)
	if position < 0 {
		return fault.Corrupt("tensor %q is an input of the signature, but not of its subgraph; convert the model again", s.name)
	}
	if _, err := s.sizeFor(shape); err != nil {
		return err
	}
	if stated := r.Inputs[position].Type; strict && !admits(stated, shape) {
		return fault.Invalid("input %q is %s, so it cannot become %v: a signature runner changes only free sizes", s.name, engine.Describe(stated), shape)
	}
	if s.asked = shape; s.HasDims(shape) {
		return nil
	}
	r.allocated = false
	return s.reshape(shape)
}

func admits(stated ir.Type, shape []int) bool {
	_, ok := stated.Merge(ir.Static(stated.DType, shape...))
	return ok
}

func (r *runner) allocate() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.allocated {
		return r.checkLoans()
	}
	if err := r.plan(context.Background()); err != nil {
		return err
	}
	for _, t := range r.inputs {
		if err := r.slots[t].placeInput(); err != nil {
			return err
		}
	}
	err := r.resetVariables() // LiteRT does, and programs rely on it after a resize.
	r.allocated = err == nil
	return err
}

func (r *runner) checkLoans() (err error) {
	for _, s := range r.slots {
		err = errors.Join(err, s.checkLoan())
	}
	return err
}

// plan compiles for the shapes that the inputs have now, and lays the outputs out.
func (r *runner) plan(ctx context.Context) error {
	r.shapes = nil
	shapes, asStated := map[string][]int{}, true
	for i, t := range r.inputs {
		shape := r.slots[t].inputShape()
		shapes[r.Inputs[i].Name], asStated = shape, asStated && admits(r.Inputs[i].Type, shape)
	}
	entry, err := r.interpreter.model.engine.Find(r.Name)
	if err == nil && !asStated {
		entry, err = entry.Loosened(ctx)
	}
	if err != nil {
		return err
	}
	types, err := entry.Plan(ctx, shapes)
	for i := 0; err == nil && i < len(r.outputs); i++ {
		if !slices.Contains(r.inputs, r.outputs[i]) {
			err = r.slots[r.outputs[i]].placeOutput(types[i])
		}
	}
	if err == nil {
		r.planned, r.shapes = entry, shapes
	}
	return err
}

func (r *runner) invoke(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.allocated {
		return fault.Invalid("the tensors are not allocated: call AllocateTensors before the first Invoke, and after each resize")
	}
	defer clear(r.args) // They point to memory that may be freed, and Go's heap could then take its place.
	defer clear(r.results)
	if err := r.bind(ctx); err != nil {
		return err
	}
	if err := r.takeVariables(ctx); err != nil {
		return err
	}
	if err := r.planned.Run(ctx, r.interpreter.state, r.args, r.results); err != nil {
		return err
	}
	for i, t := range r.outputs {
		if slices.Contains(r.inputs, t) {
			continue
		}
		if err := r.slots[t].assign(r.results[r.Outputs[i].Name]); err != nil {
			return err
		}
	}
	return r.showVariables()
}

// bind makes the engine read and write C's memory. Writing strings can change an input's shape with no resize.
func (r *runner) bind(ctx context.Context) error {
	isPlanned := r.shapes != nil
	for i, t := range r.inputs {
		name := r.Inputs[i].Name
		arg, err := r.slots[t].value()
		if err != nil {
			return err
		}
		r.args[name], isPlanned = arg, isPlanned && slices.Equal(arg.Shape(), r.shapes[name])
	}
	if !isPlanned {
		if err := r.plan(ctx); err != nil {
			return err
		}
	}
	for i, t := range r.outputs {
		if !slices.Contains(r.inputs, t) {
			r.results[r.Outputs[i].Name] = r.slots[t].destination()
		}
	}
	return nil
}

func (r *runner) lend(index int, memory []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.inputs, index) && !slices.Contains(r.outputs, index) {
		return fault.Unsupported("tensor %d is no input or output, and Skerry keeps the others in memory of its own", index)
	}
	return r.slots[index].borrow(memory)
}

func (r *runner) free() {
	for _, s := range r.slots {
		s.free()
	}
	r.pool.Free()
}
