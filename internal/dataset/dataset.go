// Package dataset reads the samples that a model is calibrated and checked on, one at a time, and
// holds each to the inputs that it is for.
package dataset

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/tensor"
)

// A Target is the entry point that samples are for.
type Target struct {
	Ports    []format.Port
	Stateful bool
	Scaling  tensorio.Scaling // Of images.
}

// A Sample is the inputs of one run, in the order of the ports.
type Sample struct {
	Inputs    []*tensor.Tensor
	Continues bool // It is not the first of its sequence, so the model keeps its state for it.
}

// A Sink takes the samples of a dataset.
type Sink interface {
	// Expect tells how many samples will come, if that is known.
	Expect(count int)
	// Take gets each in turn. An error ends the reading, and is returned.
	Take(Sample) error
}

// A Dataset gives a sink its samples.
type Dataset func(Target, Sink) error

// Read reads d, and fails if it is empty.
func (d Dataset) Read(target Target, sink Sink) error {
	counted := &countingSink{Sink: sink}
	if err := d(target, counted); err != nil || counted.count > 0 {
		return err
	}
	return fault.Invalid("the data has no samples; give it a row or a file for each")
}

type countingSink struct {
	Sink
	count int
}

func (s *countingSink) Take(sample Sample) error {
	s.count++
	return s.Sink.Take(sample)
}

// Named holds the tensors of a sample by their inputs' names.
type Named interface{ ~map[string]*tensor.Tensor }

// Of returns the dataset of what an iterator gives. For a stateful model that is one sequence.
func Of[Tensors Named](samples iter.Seq2[Tensors, error]) Dataset {
	return func(target Target, sink Sink) error {
		count := 0
		for named, err := range samples {
			if err == nil {
				err = target.give(sink, named, count > 0)
			}
			if err != nil {
				return fmt.Errorf("sample %d: %w", count, err)
			}
			count++
		}
		return nil
	}
}

// OfSequences returns the dataset of the sequences that an iterator gives.
func OfSequences[Tensors Named](sequences iter.Seq2[[]Tensors, error]) Dataset {
	return func(target Target, sink Sink) error {
		count := 0
		for sequence, err := range sequences {
			for step := 0; step < len(sequence) && err == nil; step++ {
				if err = target.give(sink, sequence[step], step > 0); err != nil {
					err = fmt.Errorf("step %d: %w", step, err)
				}
			}
			if err != nil {
				return fmt.Errorf("sequence %d: %w", count, err)
			}
			count++
		}
		return nil
	}
}

// give checks a sample, and hands it on.
func (t Target) give(sink Sink, named map[string]*tensor.Tensor, continues bool) error {
	keys, err := t.keysByPort(slices.Sorted(maps.Keys(named)))
	if err != nil {
		return err
	}
	inputs := make([]*tensor.Tensor, len(t.Ports))
	for i, port := range t.Ports {
		if key, ok := keys[i]; !ok {
			inputs[i] = port.Default.Tensor()
		} else if inputs[i], err = fit(named[key], port); err != nil {
			return err
		}
	}
	return sink.Take(Sample{inputs, continues && t.Stateful})
}

// keysByPort returns the key of each port's position. Only a port with a default may lack one.
func (t Target) keysByPort(keys []string) (map[int]string, error) {
	byPort := map[int]string{}
	for _, key := range keys {
		i := portdata.Index(t.Ports, key)
		if i < 0 {
			return nil, fault.Invalid("there is no input %q; %s", key, t.listPorts())
		}
		if first, taken := byPort[i]; taken {
			return nil, fault.Invalid("%q and %q are the same input; give only one", first, key)
		}
		byPort[i] = key
	}
	for i, port := range t.Ports {
		if _, given := byPort[i]; !given && port.Default == nil {
			return nil, fault.Invalid("input %q is missing; %s", port.Name, t.listPorts())
		}
	}
	return byPort, nil
}

func (t Target) listPorts() string {
	texts := make([]string, len(t.Ports))
	for i, port := range t.Ports {
		texts[i] = fmt.Sprintf("%q %s", port.Name, engine.Describe(typeOf(port)))
	}
	return "the inputs are " + strings.Join(texts, ", ")
}

// typeOf returns the type that samples have. They hold real numbers even for a quantized input.
func typeOf(port format.Port) ir.Type {
	if port.Type.Quant != nil {
		return port.Type.WithDType(tensor.Float32)
	}
	return port.Type
}

// fit returns a value for a port. One that lacks the batch axis gets it.
func fit(value *tensor.Tensor, port format.Port) (*tensor.Tensor, error) {
	if err := value.Err(); err != nil {
		return nil, fault.Invalid("input %q: %w", port.Name, err)
	}
	want, fitted := typeOf(port), value
	if len(value.Shape()) == want.Rank()-1 {
		fitted = value.Reshape(slices.Concat([]int{1}, value.Shape())...)
	}
	switch {
	case value.DType() != want.DType:
		return nil, fault.Invalid("input %q takes %v, but the data holds %v%s", port.Name, want.DType, value.DType(), castHint(value.DType(), want.DType))
	case !want.Admits(fitted):
		return nil, fault.Invalid("input %q must be %s, but the data has %v", port.Name, engine.Describe(want), ir.TypeOf(value))
	}
	if x, found := firstNonFinite(value); found {
		return nil, fault.Invalid("input %q holds %v, which has no place in a range; mend or drop that sample", port.Name, x)
	}
	return fitted, nil
}

func castHint(from, to tensor.DType) string {
	if from == tensor.String || to == tensor.String {
		return ""
	}
	return fmt.Sprintf("; convert it with astype(%q), scaled as the model expects", to)
}

func firstNonFinite(t *tensor.Tensor) (float64, bool) {
	if floats, err := tensor.Values[float32](t); err == nil {
		return firstNonFiniteOf(floats)
	}
	if t.DType().IsFloat() {
		return firstNonFiniteOf(ops.FloatsOf(t))
	}
	return 0, false
}

func firstNonFiniteOf[T float32 | float64](values []T) (float64, bool) {
	for _, x := range values {
		if !(math.Abs(float64(x)) <= math.MaxFloat64) {
			return float64(x), true
		}
	}
	return 0, false
}
