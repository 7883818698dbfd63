// Package train differentiates and fine-tunes models.
//
// A [Trainer] adapts a model's variables to new data, with one compiled step:
//
//	trainer, err := train.New(ctx, signature, train.SparseCategoricalCrossEntropy(), train.Adam(1e-3))
//	if err != nil { ... }
//	defer trainer.Close()
//
//	err = trainer.Fit(ctx, skerry.Tensors{"image": images}, labels, train.Epochs(3))
//	if err != nil { ... }
//	err = trainer.Save(ctx, "models/tuned")
//
// A [Tape] records calls from ordinary Go code, and gives their gradients.
//
// Errors have the kinds of package skerry. Each trainer and each tape is for one goroutine at a time.
package train

import (
	"context"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/training"
	"github.com/skerry-ml/skerry/tensor"
)

// A Trainer changes the variables of the model or the stream that its signature came from. Other
// goroutines may run that meanwhile, and see each step whole or not at all.
type Trainer struct {
	trainer *training.Trainer
}

// New derives the training step of a signature. By default, it trains every variable that the
// model calls trainable, on the signature's only float output.
func New(ctx context.Context, signature *skerry.Signature, loss Loss, optimizer Optimizer, options ...Option) (*Trainer, error) {
	bound, err := behind(signature)
	if err != nil {
		return nil, err
	}
	s := settings{training.Settings{Loss: loss.loss, Optimizer: optimizer.optimizer}}
	apply(&s, options)
	trainer, err := training.New(ctx, bound, s.step)
	if err != nil {
		return nil, err
	}
	return &Trainer{trainer}, nil
}

func behind(signature *skerry.Signature) (*engine.Bound, error) {
	bound := (*engine.Bound)(signature)
	if bound == nil || bound.Entry() == nil {
		return nil, fault.Invalid("the signature is nil or came from no model")
	}
	return bound, nil
}

func apply[T any, O ~func(*T)](to *T, options []O) {
	for _, option := range options {
		if option != nil {
			option(to)
		}
	}
}

// Variables returns the names of the variables that t changes, sorted.
func (t *Trainer) Variables() []string { return t.trainer.Trained() }

// Step trains on one batch, and returns its loss from before the step. A step that fails changes
// nothing, and one whose loss or gradients are NaN or infinite fails with [skerry.ErrInvalidInput].
func (t *Trainer) Step(ctx context.Context, inputs skerry.Tensors, labels *tensor.Tensor) (loss float64, err error) {
	return t.trainer.Step(ctx, inputs, labels)
}

// Fit trains on samples, one in each row of the inputs and the labels. By default it makes one
// pass over them, in shuffled batches of 32.
func (t *Trainer) Fit(ctx context.Context, inputs skerry.Tensors, labels *tensor.Tensor, options ...FitOption) error {
	s := schedule{training.Schedule{Epochs: 1}}
	apply(&s, options)
	return t.trainer.Fit(ctx, training.Data{Inputs: inputs, Labels: labels}, s.fit)
}

// Save writes a SavedModel with all of the model's signatures, and its variables as they now are.
// The folder appears whole or not at all, and replaces only an empty one or another SavedModel.
func (t *Trainer) Save(ctx context.Context, folder string) error { return t.trainer.Save(ctx, folder) }

// Close frees the optimizer's state; later steps fail with [skerry.ErrClosed]. The model keeps what it has learned.
func (t *Trainer) Close() error { return t.trainer.Close() }
