package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/skerry-ml/skerry/internal/diff"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/progress"
	"github.com/skerry-ml/skerry/tensor"
)

// A side is one of the two entry points that a trial compares.
type side struct {
	entry *engine.Entry
	ports format.Signature
	state *exec.State
}

// run takes and gives floats for the ports that are quantized.
func (s side) run(ctx context.Context, inputs []*tensor.Tensor) (outputs []*tensor.Tensor, err error) {
	inputs = slices.Clone(inputs)
	for i, port := range s.ports.Inputs {
		if inputs[i], err = portdata.ToPort(inputs[i], port.Type); err != nil {
			return nil, err
		}
	}
	outputs, err = s.entry.Call(ctx, s.state, inputs...)
	for i := 0; i < len(outputs) && err == nil; i++ {
		outputs[i], err = portdata.FromPort(outputs[i], s.ports.Outputs[i].Type)
	}
	return outputs, err
}

// A trial compares a part with what it has become.
type trial struct {
	source, written side
	deviations      []diff.Deviation // For each output of the source.
	samples         int
}

// runSamples compares the two on the user's data, in which a nil starts a new sequence.
func (t *trial) runSamples(ctx context.Context, samples iter.Seq2[[]*tensor.Tensor, error], bar *progress.Bar) error {
	defer bar.Finish()
	for inputs, err := range samples {
		if err == nil && inputs == nil {
			t.source.state.Reset()
			t.written.state.Reset()
			continue
		}
		if err == nil {
			err = t.compare(ctx, inputs)
		}
		if err != nil {
			return err
		}
		bar.Add(1)
	}
	return nil
}

// errWrittenFails marks the failure of a run that the source managed.
var errWrittenFails = errors.New("the source runs, but what was written fails")

// runGuesses compares the two on inputs that are made up, and fails if the source runs on none.
func (t *trial) runGuesses(ctx context.Context) (first error) {
	for seed, guess := range portdata.Guesses {
		if seed >= portdata.LikelyGuesses && t.samples > 0 {
			break
		}
		inputs, err := guess.Inputs(t.sharedInputs(), seed)
		if err == nil {
			err = t.compare(ctx, inputs)
		}
		if errors.Is(err, errWrittenFails) {
			return fmt.Errorf("on made-up inputs, %w", err)
		}
		first = cmp.Or(first, err)
	}
	if t.samples > 0 {
		return ctx.Err()
	}
	return fmt.Errorf("the source does not run on made-up inputs, so give it real ones as calibration data: %w", first)
}

// sharedInputs returns the source's inputs, with any size that the conversion had to settle.
func (t *trial) sharedInputs() []format.Port {
	ports := slices.Clone(t.source.ports.Inputs)
	for i, port := range ports {
		if at := portdata.Index(t.written.ports.Inputs, port.Name); at >= 0 {
			settled := t.written.ports.Inputs[at].Type
			if both, agree := port.Type.Merge(ir.Type{Dims: settled.Dims, Unranked: settled.Unranked}); agree {
				ports[i].Type = both
			}
		}
	}
	return ports
}

func (t *trial) compare(ctx context.Context, inputs []*tensor.Tensor) error {
	want, err := t.source.run(ctx, inputs)
	if err != nil {
		return err
	}
	got, err := t.runWritten(ctx, inputs)
	if err != nil {
		return fmt.Errorf("%w: %w", errWrittenFails, err)
	}
	for i := range want {
		t.deviations[i].Add(want[i], got[i])
	}
	t.samples++
	return nil
}

// runWritten takes and gives tensors in the order of the source's ports.
func (t *trial) runWritten(ctx context.Context, inputs []*tensor.Tensor) ([]*tensor.Tensor, error) {
	source, written := t.source.ports, t.written.ports
	inputs, err := reorder(inputs, source.Inputs, written.Inputs)
	if err != nil {
		return nil, err
	}
	outputs, err := t.written.run(ctx, inputs)
	if err != nil {
		return nil, err
	}
	return reorder(outputs, written.Outputs, source.Outputs)
}

// reorder gives each of the ports to the tensor of the port from that has one of its names, or else its place.
func reorder(tensors []*tensor.Tensor, from, to []format.Port) (reordered []*tensor.Tensor, err error) {
	for i, port := range to {
		j := -1
		for _, name := range slices.Concat([]string{port.Name}, port.Aliases) {
			if j < 0 {
				j = portdata.Index(from, name)
			}
		}
		if j < 0 && len(from) == len(to) {
			j = i
		}
		if j < 0 {
			return nil, fault.Invalid("only one of them has the port %q", port.Name)
		}
		reordered = append(reordered, tensors[j])
	}
	return reordered, nil
}
