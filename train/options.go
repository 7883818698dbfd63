package train

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/training"
)

// A Loss measures how far predictions are from labels, as Keras's of that name does: it is a mean over the batch.
type Loss struct {
	_    [0]func() // Not comparable, so that it can grow.
	loss training.Loss
}

func lossNamed(name string) Loss { return Loss{loss: training.Loss{Name: name}} }

// MeanSquaredError takes labels of the predictions' shape.
func MeanSquaredError() Loss { return lossNamed(training.MeanSquaredError) }

// MeanAbsoluteError takes labels of the predictions' shape.
func MeanAbsoluteError() Loss { return lossNamed(training.MeanAbsoluteError) }

// Huber is half the square of an error up to 1, and grows linearly from there.
func Huber() Loss { return lossNamed(training.Huber) }

// BinaryCrossEntropy takes a label from 0 to 1 for each probability.
func BinaryCrossEntropy() Loss { return lossNamed(training.BinaryCrossEntropy) }

// CategoricalCrossEntropy takes one-hot or soft labels, with the classes along the last axis.
func CategoricalCrossEntropy() Loss { return lossNamed(training.CategoricalCrossEntropy) }

// SparseCategoricalCrossEntropy takes the numbers of classes as labels.
func SparseCategoricalCrossEntropy() Loss { return lossNamed(training.SparseCategoricalCrossEntropy) }

// FromLogits returns the cross-entropy for a model that gives logits, not probabilities.
func (l Loss) FromLogits() Loss {
	l.loss.FromLogits = true
	return l
}

// An Optimizer turns gradients into changes of variables, as Keras's of that name does.
type Optimizer struct {
	_         [0]func() // Not comparable, so that it can grow.
	optimizer training.Optimizer
}

// SGD is gradient descent. With a momentum of 0, a table that is gathered from costs only the rows used.
func SGD(learningRate, momentum float64) Optimizer {
	return Optimizer{optimizer: training.Optimizer{Name: training.SGD, Rate: learningRate, Momentum: momentum}}
}

// Adam has β₁ = 0.9, β₂ = 0.999 and ε = 1e-7.
func Adam(learningRate float64) Optimizer {
	return Optimizer{optimizer: training.Optimizer{Name: training.Adam, Rate: learningRate}}
}

// AdamW is [Adam] after each variable has shrunk by the share learningRate × weightDecay.
func AdamW(learningRate, weightDecay float64) Optimizer {
	return Optimizer{optimizer: training.Optimizer{Name: training.AdamW, Rate: learningRate, WeightDecay: weightDecay}}
}

// An Option changes what a trainer's step computes.
type Option func(*settings)

// settings and schedule keep the internal fields out of reach, and so out of the promise.
type (
	settings struct{ step training.Settings }
	schedule struct{ fit training.Schedule }
)

// Variables trains only the variables that match a pattern, in which * is any text and ? is any
// character. One that is not trainable is chosen only by its whole name.
func Variables(patterns ...string) Option {
	patterns = slices.Clone(patterns)
	return func(s *settings) { s.step.Variables = append(s.step.Variables, patterns...) }
}

// Freeze leaves alone the variables that match a pattern.
func Freeze(patterns ...string) Option {
	patterns = slices.Clone(patterns)
	return func(s *settings) { s.step.Frozen = append(s.step.Frozen, patterns...) }
}

// Prediction names the output that the loss compares with the labels.
func Prediction(output string) Option { return func(s *settings) { s.step.Output = output } }

// ClipValue keeps each element of the gradients within ±limit.
func ClipValue(limit float64) Option { return func(s *settings) { s.step.Clipping.Value = limit } }

// ClipNorm scales each variable's gradient down to a norm of at most limit.
func ClipNorm(limit float64) Option { return func(s *settings) { s.step.Clipping.Norm = limit } }

// ClipGlobalNorm scales all gradients alike, down to a norm of at most limit together.
func ClipGlobalNorm(limit float64) Option {
	return func(s *settings) { s.step.Clipping.GlobalNorm = limit }
}

// Seed decides the order of the samples, and the model's random numbers that have no seed of their own. The default is 0.
func Seed(seed uint64) Option { return func(s *settings) { s.step.Seed = seed } }

// A FitOption changes how [Trainer.Fit] goes through its data.
type FitOption func(*schedule)

// Epochs sets the number of passes over the data.
func Epochs(n int) FitOption { return func(s *schedule) { s.fit.Epochs = n } }

// BatchSize sets the samples of one step. A model whose batch size is fixed needs none.
func BatchSize(n int) FitOption { return func(s *schedule) { s.fit.BatchSize = n } }

// ValidationSplit sets a share of the samples aside, the last ones, and evaluates them after each epoch.
func ValidationSplit(share float64) FitOption {
	return func(s *schedule) { s.fit.ValidationSplit = share }
}

// NoShuffle takes the samples in order.
func NoShuffle() FitOption { return func(s *schedule) { s.fit.InOrder = true } }

// Checkpoint resumes from a file if that is there, and writes it after each epoch and, unless every
// is 0, after every so many steps. A resumed run gives the same bits as an unbroken one.
func Checkpoint(path string, every int) FitOption {
	return func(s *schedule) { s.fit.Checkpoint, s.fit.CheckpointEvery = path, every }
}

// OnStep has report called after each step, once its checkpoint is written.
func OnStep(report func(Progress)) FitOption {
	if report == nil {
		return nil
	}
	return func(s *schedule) { s.fit.Progress = func(r training.Report) { report(Progress{report: r}) } }
}

// Progress describes a step of [Trainer.Fit].
type Progress struct {
	_      [0]func() // Not comparable, so that it can grow.
	report training.Report
}

// Step returns the number of the step, from 1, and of the last one.
func (p Progress) Step() (step, last int) { return p.report.Step, p.report.Steps }

// Epoch returns the number of the epoch, from 1.
func (p Progress) Epoch() int { return p.report.Epoch }

// Loss returns the batch's loss from before the step.
func (p Progress) Loss() float64 { return p.report.Loss }

// ValidationLoss returns the loss of the samples that are set aside, if the step has ended an epoch and there are any.
func (p Progress) ValidationLoss() (loss float64, ok bool) {
	return p.report.ValidationLoss, p.report.Validated
}
