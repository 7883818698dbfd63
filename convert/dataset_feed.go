package convert

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/dataset"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/progress"
	"github.com/skerry-ml/skerry/tensor"
)

// A quota bounds the samples that something is measured on. It counts their elements too, so that
// a large model gets fewer runs.
type quota struct{ sequences, steps, elements int }

var (
	lossQuota   = quota{8, 64, 1 << 18}
	checkQuota  = quota{32, 1024, 1 << 20}
	budgetQuota = quota{32, 1024, 1 << 24}
)

// admit reports whether there is room for a sample, and if so takes it from the quota.
func (q *quota) admit(sample dataset.Sample) bool {
	if !sample.Continues {
		q.sequences--
	}
	if q.sequences < 0 || q.steps == 0 || q.elements <= 0 {
		return false
	}
	q.steps--
	for _, input := range sample.Inputs {
		q.elements -= input.Len()
	}
	return true
}

// A feed is the data of one part.
type feed struct {
	part
	target dataset.Target
	data   dataset.Dataset  // Nil if there is none.
	kept   []dataset.Sample // What errors are measured on. Nil until the data is read.
}

// prepareFeeds gives each part its dataset.
func (c *conversion) prepareFeeds() error {
	q := &c.quantization
	var names []string
	for _, p := range c.parts {
		f := &feed{part: p, target: dataset.Target{Ports: p.Inputs, Stateful: isStateful(p), Scaling: c.scaling}}
		if len(p.Inputs) == 0 && len(q.datasets) > 0 {
			f.data = func(_ dataset.Target, sink dataset.Sink) error { return sink.Take(dataset.Sample{}) }
		} else if own, ok := q.datasets[p.Name]; ok {
			f.data = own.read
		} else {
			f.data = q.datasets[""].read
		}
		q.feeds, names = append(q.feeds, f), append(names, p.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(q.datasets)) {
		if q.datasets[name].read == nil {
			return fault.Invalid("a dataset is empty; make it with SampleFiles, Samples or Sequences")
		}
		if name != "" && !slices.Contains(names, name) {
			return fault.Invalid("there is calibration data for the signature %q, but those converted are %q", name, names)
		}
	}
	return nil
}

// isStateful reports whether a part writes to a variable.
func isStateful(p part) bool {
	module, err := p.module()
	if err != nil {
		return false
	}
	for _, f := range module.Funcs {
		for op := range f.Body.Walk() {
			if op.Code != ops.CallFunc && ops.Lookup(op.Code).Effect == ops.Writes && len(op.Args) > 0 && op.Args[0].Type.Kind == ir.Resource {
				return true
			}
		}
	}
	return false
}

// heldOutEvery is the share of sequences that a budget keeps from calibration, until its quota is full.
const heldOutEvery = 4

var errEnough = errors.New("no more samples are wanted")

// A reading is one pass over a feed's data.
type reading struct {
	*feed
	room      quota
	calibrate func(dataset.Sample) error // If nil, only what is kept is read.
	holdsOut  bool
	sequences int
	isHeldOut bool // The present sequence is.

	progress io.Writer
	bar      *progress.Bar
}

// read fills f.kept, and gives calibrate, if there is one, every sample that is not held out.
func (c *conversion) read(f *feed, calibrate func(dataset.Sample) error) error {
	if f.kept != nil {
		return nil
	}
	r := &reading{feed: f, room: checkQuota, calibrate: calibrate}
	if c.quantization.maxError != nil {
		r.room, r.holdsOut = budgetQuota, calibrate != nil && len(f.Inputs) > 0
	}
	if calibrate != nil {
		r.progress = c.progress
	}
	err := f.data.Read(f.target, r)
	switch r.bar.Finish(); {
	case err != nil && !errors.Is(err, errEnough) && len(c.parts) > 1:
		return fmt.Errorf("calibration data of signature %q: %w", f.Name, err)
	case err != nil && !errors.Is(err, errEnough):
		return fmt.Errorf("calibration data: %w", err)
	case f.kept == nil:
		return fault.Invalid("--max-error holds some data out of calibration, so signature %q needs at least two samples, or two sequences if it is stateful", f.Name)
	}
	return nil
}

func (r *reading) Expect(count int) { r.bar = progress.Start(r.progress, "calibrating", count) }

func (r *reading) Take(sample dataset.Sample) error {
	if r.bar == nil {
		r.Expect(progress.Unknown)
	}
	defer r.bar.Add(1)
	starts := !sample.Continues
	if starts {
		r.sequences++
		r.isHeldOut = r.holdsOut && r.sequences%heldOutEvery == 2 // The second, so that two suffice.
	}
	isKept := (r.isHeldOut || !r.holdsOut) && r.room.admit(sample)
	if isKept {
		r.kept = append(r.kept, cloned(sample))
	} else if starts {
		r.isHeldOut = false
	}
	switch {
	case r.calibrate == nil && !isKept:
		return errEnough
	case r.calibrate == nil || r.isHeldOut:
		return nil
	}
	return r.calibrate(sample)
}

func cloned(sample dataset.Sample) dataset.Sample {
	sample.Inputs = slices.Clone(sample.Inputs)
	for i, input := range sample.Inputs {
		sample.Inputs[i] = input.Clone()
	}
	return sample
}

// checkSamples returns the inputs on which a signature is checked, with a nil before each sequence.
// It returns nil if the user gave none.
func (c *conversion) checkSamples(signature string) iter.Seq2[[]*tensor.Tensor, error] {
	f := c.quantization.feeds[slices.IndexFunc(c.parts, func(p part) bool { return p.Name == signature })]
	if f.data == nil || len(f.Inputs) == 0 {
		return nil
	}
	return func(yield func([]*tensor.Tensor, error) bool) {
		if err := c.read(f, nil); err != nil {
			yield(nil, err)
			return
		}
		for _, sample := range f.kept {
			if !sample.Continues && !yield(nil, nil) || !yield(sample.Inputs, nil) {
				return
			}
		}
	}
}
