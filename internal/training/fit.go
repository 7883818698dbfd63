package training

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
)

// defaultBatchSize is Keras's.
const defaultBatchSize = 32

// A Schedule says how Fit goes through its data.
type Schedule struct {
	Epochs          int
	BatchSize       int     // 0 is the model's own, if that is fixed, or else defaultBatchSize.
	ValidationSplit float64 // The share of the samples, the last ones, that is only evaluated.
	InOrder         bool

	Checkpoint      string // A file to resume from, if it is there, and to write after each epoch.
	CheckpointEvery int    // If not 0, it is also written after so many steps.

	Progress func(Report) // If not nil, it is told of each step.
}

// Check reports what is wrong with s for any data.
func (s Schedule) Check() error {
	switch {
	case s.Epochs < 1 || s.Epochs > math.MaxInt32:
		return fault.Invalid("the number of epochs must be from 1 to %d, not %d", math.MaxInt32, s.Epochs)
	case s.BatchSize < 0:
		return fault.Invalid("the batch size must be positive, not %d", s.BatchSize)
	case !isAmount(s.ValidationSplit) || s.ValidationSplit >= 1:
		return fault.Invalid("the validation split must be a share below 1, such as 0.1, not %v", s.ValidationSplit)
	case s.CheckpointEvery < 0:
		return fault.Invalid("the number of steps between checkpoints must be positive, not %d", s.CheckpointEvery)
	case s.CheckpointEvery > 0 && s.Checkpoint == "":
		return fault.Invalid("a number of steps between checkpoints is given, but no file for them")
	}
	return nil
}

// A Report describes a step that has been taken. Steps and epochs count from 1.
type Report struct {
	Step, Steps    int
	Epoch          int
	EndsEpoch      bool
	Loss           float64 // Of this batch, before the step.
	MeanLoss       float64 // Of this epoch's samples so far.
	Validated      bool
	ValidationLoss float64
}

// A position is how far a fit has come.
type position struct {
	Steps   int     `json:"steps"`
	LossSum float64 `json:"loss_sum"` // Over this epoch's samples so far.
}

// A fit is one call of Fit.
type fit struct {
	*Trainer
	Schedule
	position
	data     Data
	training int   // How many samples, the first ones, are trained on.
	batches  int   // In an epoch.
	order    []int // Of this epoch's samples.
	fixed    bool  // The model takes only whole batches.
	identity identity
	saved    int // The step that the checkpoint holds, or 0.
}

// Fit trains for some epochs, or for what a checkpoint leaves of them.
func (t *Trainer) Fit(ctx context.Context, data Data, schedule Schedule) error {
	if err := cmp.Or(schedule.Check(), data.check()); err != nil {
		return err
	}
	f := &fit{Trainer: t, Schedule: schedule, data: data}
	if err := f.plan(); err != nil {
		return err
	}
	if f.Checkpoint != "" {
		if err := f.resume(ctx); err != nil {
			return err
		}
	}
	for f.Steps < f.Epochs*f.batches {
		step := f.Steps + 1
		if err := f.advance(ctx); err != nil {
			return f.explain(step, err)
		}
	}
	return nil
}

// plan cuts the data as Keras does.
func (f *fit) plan() error {
	for _, port := range f.entry.Inputs {
		size, fixed := port.Type.Dim(0).Int()
		if !fixed || port.Default != nil && f.data.Inputs[port.Name] == nil {
			continue
		}
		if f.BatchSize != 0 && f.BatchSize != size {
			return fault.Invalid("input %q takes batches of exactly %d, not %d; export the model with a free batch size", port.Name, size, f.BatchSize)
		}
		f.BatchSize, f.fixed = size, true
	}
	f.BatchSize = cmp.Or(f.BatchSize, defaultBatchSize)
	f.training = int(float64(f.data.len()) * (1 - f.ValidationSplit))
	if f.batches = len(f.cut(intmath.Series(0, f.training))); f.batches == 0 || f.ValidationSplit > 0 && len(f.validationBatches()) == 0 {
		return fault.Invalid("%d samples are too few for a validation split of %v and batches of %d", f.data.len(), f.ValidationSplit, f.BatchSize)
	}
	return nil
}

// cut divides rows into batches, of which the last may be short if the model allows that.
func (f *fit) cut(rows []int) [][]int {
	if f.fixed {
		rows = rows[:len(rows)-len(rows)%f.BatchSize]
	}
	return slices.Collect(slices.Chunk(rows, f.BatchSize))
}

func (f *fit) validationBatches() [][]int { return f.cut(intmath.Series(0, f.data.len())[f.training:]) }

// rowsOf returns the samples of a batch of this epoch. Their order follows from the seed and the
// number of the epoch's first step, so a checkpoint need not hold it.
func (f *fit) rowsOf(batch int) []int {
	if batch == 0 || f.order == nil {
		f.order = intmath.Series(0, f.training)
		if !f.InOrder {
			shuffler := rand.New(rand.NewPCG(f.Seed, uint64(f.steps-batch)))
			shuffler.Shuffle(len(f.order), func(i, j int) { f.order[i], f.order[j] = f.order[j], f.order[i] })
		}
	}
	rest := f.order[batch*f.BatchSize:]
	return rest[:min(f.BatchSize, len(rest))]
}

// advance takes a step, and does what is due after it.
func (f *fit) advance(ctx context.Context) (err error) {
	index := f.Steps % f.batches
	batch := f.data.pick(f.rowsOf(index))
	r := Report{Step: f.Steps + 1, Steps: f.Epochs * f.batches, Epoch: f.Steps/f.batches + 1, EndsEpoch: index+1 == f.batches}
	if r.Loss, err = f.Step(ctx, batch.Inputs, batch.Labels); err != nil {
		return err
	}
	if index == 0 {
		f.LossSum = 0
	}
	f.Steps, f.LossSum = f.Steps+1, f.LossSum+r.Loss*float64(batch.len())
	r.MeanLoss = f.LossSum / float64(index*f.BatchSize+batch.len())
	if r.Validated = r.EndsEpoch && f.ValidationSplit > 0; r.Validated {
		if r.ValidationLoss, err = f.meanLoss(ctx, f.validationBatches()); err != nil {
			return fmt.Errorf("in validation: %w", err)
		}
	}
	saves := f.Checkpoint != "" && (r.EndsEpoch || f.CheckpointEvery > 0 && f.Steps%f.CheckpointEvery == 0)
	if saves || r.Step == r.Steps { // A step's loss vouches only for the variables from before it.
		_, err = f.meanLoss(ctx, [][]int{f.order[:batch.len()]})
	}
	if saves && err == nil {
		err = f.save(ctx)
	}
	if err == nil && f.Progress != nil {
		f.Progress(r)
	}
	return err
}

// meanLoss evaluates batches. What the model writes meanwhile, such as a batch norm's statistics, is dropped.
func (f *fit) meanLoss(ctx context.Context, batches [][]int) (float64, error) {
	snapshot, err := f.state.Snapshot(ctx, slices.DeleteFunc(slices.Clone(f.resources), f.owns))
	if err != nil {
		return 0, err
	}
	state, sum, samples := f.entry.Model().StateAt(snapshot), 0.0, 0
	for _, rows := range batches {
		loss, err := f.evaluate(ctx, state, f.data.pick(rows))
		if err != nil {
			return 0, err
		}
		sum, samples = sum+loss*float64(len(rows)), samples+len(rows)
	}
	return sum / float64(samples), nil
}

func (f *fit) explain(step int, err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	err = fmt.Errorf("training stopped at step %d: %w", step, err)
	if f.saved > 0 {
		err = fmt.Errorf("%w\nthe checkpoint %s is kept, and holds step %d", err, f.Checkpoint, f.saved)
	}
	return err
}
