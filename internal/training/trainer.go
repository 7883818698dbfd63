package training

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// Settings say what a step computes.
type Settings struct {
	Loss              Loss
	Optimizer         Optimizer
	Clipping          Clipping
	Output            string   // The prediction. By default it is the only float output.
	Variables, Frozen []string // Patterns; see choose.
	Seed              uint64   // Of the batches' order, and of the model's random ops that have none.
}

// Check reports what is wrong with s for any model.
func (s Settings) Check() error {
	return cmp.Or(s.Loss.Check(), s.Optimizer.check(), s.Clipping.check())
}

// A Trainer changes the variables of one state of a model. It is for one goroutine at a time.
type Trainer struct {
	Settings
	entry  *engine.Entry
	state  *exec.State
	prefix string // Of the names of the trainer's own state.

	step, evaluation *engine.Entry // The second is derived when it is first needed.
	labelType        ir.Type
	modelVariables   []Variable
	trained          []Variable
	resources        []string // The names of all the state that a step uses.

	steps  int
	closed bool
}

// trainers counts those that have been made, so that no two share an optimizer's state.
var trainers atomic.Int64

// New derives the training step of an entry point.
func New(ctx context.Context, bound *engine.Bound, settings Settings) (t *Trainer, err error) {
	if err := settings.Check(); err != nil {
		return nil, err
	}
	t = &Trainer{Settings: settings, entry: bound.Entry(), state: bound.State(), prefix: fmt.Sprintf("trainer %d/", trainers.Add(1))}
	if t.entry.Model().Config().FreshState {
		return nil, fault.Invalid("a model that starts each run from fresh state would forget each step: open it without that option")
	}
	if t.step, err = extend(ctx, t.entry, nil, t.buildStep); err != nil {
		return nil, err
	}
	return t, nil
}

// Trained returns the names of the variables that t changes, sorted.
func (t *Trainer) Trained() []string { return namesOf(t.trained) }

// Step trains on one batch, and returns its loss from before. If it fails, nothing has changed.
func (t *Trainer) Step(ctx context.Context, inputs map[string]*tensor.Tensor, labels *tensor.Tensor) (float64, error) {
	loss, err := t.run(ctx, t.step, t.state, inputs, labels, tensor.Scalar(float32(t.steps+1)))
	if err == nil {
		t.steps++
	}
	return loss, err
}

// evaluate returns the loss of a batch in a state.
func (t *Trainer) evaluate(ctx context.Context, state *exec.State, batch Data) (loss float64, err error) {
	if t.evaluation == nil {
		if t.evaluation, err = extend(ctx, t.entry, nil, t.buildEvaluation); err != nil {
			return 0, err
		}
	}
	return t.run(ctx, t.evaluation, state, batch.Inputs, batch.Labels)
}

func (t *Trainer) run(
	ctx context.Context, entry *engine.Entry, state *exec.State, inputs map[string]*tensor.Tensor, labels *tensor.Tensor, more ...*tensor.Tensor,
) (float64, error) {
	if t.closed {
		return 0, fmt.Errorf("the trainer is closed: %w", fault.ErrClosed)
	}
	args, err := t.entry.Arguments(inputs)
	if err != nil {
		return 0, err
	}
	if labels, err = t.conform(labels); err != nil {
		return 0, err
	}
	results, err := entry.Call(ctx, state, append(append(args, labels), more...)...)
	if err != nil {
		return 0, err
	}
	return ops.FloatsOf(results[0])[0], nil
}

// conform gives labels the shape and the dtype that the step takes.
func (t *Trainer) conform(labels *tensor.Tensor) (*tensor.Tensor, error) {
	shape, err := t.Loss.Conform(labels, t.labelType)
	switch {
	case err != nil:
		return nil, err
	case labels.DType() == t.labelType.DType:
		return labels.Reshape(shape...), nil
	}
	values := ops.FloatsOf(labels)
	if t.labelType.DType == tensor.Float64 {
		return tensor.Of(values).Reshape(shape...), nil
	}
	narrow := make([]float32, len(values))
	for i, value := range values {
		narrow[i] = float32(value)
	}
	return tensor.Of(narrow).Reshape(shape...), nil
}

func (t *Trainer) owns(resource string) bool { return strings.HasPrefix(resource, t.prefix) }

// Close frees the optimizer's state. The model keeps what it has learned.
func (t *Trainer) Close() error {
	t.closed = true
	own := map[string]ops.Datum{}
	for _, name := range t.resources {
		if t.owns(name) {
			own[name] = nil
		}
	}
	return t.state.Assign(context.Background(), own)
}
