package convert

import (
	"cmp"
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/dataset"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/quantize"
	"github.com/skerry-ml/skerry/tensor"
)

// listedLosses is how many layers a report names.
const listedLosses = 5

// A loss is the relative L2 error that one layer adds.
type loss struct {
	layer    string
	relative float64
}

// quantize returns the model that the options ask for, and its layers that lose most.
func (c *conversion) quantize(ctx context.Context, m *graph.Model) (*graph.Model, []loss, error) {
	options := &c.quantization
	if options.Mode == 0 {
		m, err := c.withPorts(m)
		return m, nil, err
	}
	settings := options.Settings
	settings.WeightBits, settings.IntegerPorts = cmp.Or(settings.WeightBits, 8), options.ioType.IsInteger()
	q, err := quantize.New(ctx, m, settings)
	if err == nil {
		err = c.study(ctx, q)
	}
	if err != nil {
		return nil, nil, err
	}
	losses, err := c.measureLosses(ctx, q)
	if err != nil {
		return nil, nil, err
	}
	var kept []quantize.Layer
	if options.maxError != nil {
		if kept, err = c.meetBudget(ctx, m, q, losses); err != nil {
			return nil, nil, err
		}
	}
	m, err = c.withPorts(q.Apply(kept))
	return m, worstOf(losses, kept), err
}

// study reads the data, and in an integer mode calibrates on it.
func (c *conversion) study(ctx context.Context, q *quantize.Quantizer) error {
	if !q.Mode.IsInteger() {
		for _, f := range c.quantization.feeds {
			if f.data == nil {
				continue
			}
			if err := c.read(f, nil); err != nil {
				return err
			}
		}
		return nil
	}
	if err := c.calibrate(ctx, q); err != nil {
		return err
	}
	obstacles := q.Obstacles()
	if len(obstacles) > 0 && !c.quantization.allowsFloat && c.quantization.maxError == nil {
		return fault.Unsupported("these ops would stay in floats:%s\naccept that with --allow-float, or cut them off with --feed and --fetch", obstacles.Lines())
	}
	if len(obstacles) > 0 {
		c.warn("these ops stay in floats:%s", obstacles.Lines())
	}
	return nil
}

func (c *conversion) withPorts(m *graph.Model) (*graph.Model, error) {
	if dtype := c.quantization.ioType; dtype != 0 && (dtype != tensor.Float32 || c.quantization.Mode == 0) {
		return quantize.SetPorts(m, graph.TypeOf(dtype))
	}
	return m, nil
}

// measureLosses lists the layers that the mode quantizes, the one that loses most first. A model
// that does not run shows no losses, and the check says why.
func (c *conversion) measureLosses(ctx context.Context, q *quantize.Quantizer) ([]*quantize.Loss, error) {
	probe, ranked := q.Losses()
	if len(ranked()) == 0 && !q.Mode.IsInteger() {
		c.warn("nothing was quantized, since the model has no weights that are large enough to gain by it")
		return nil, nil
	}
	r, err := c.newProbeRunner(ctx, probe)
	if err != nil {
		return nil, ctx.Err()
	}
	defer r.Close()
	for _, f := range c.quantization.feeds {
		samples, room := f.kept, lossQuota
		if f.data == nil {
			inputs, err := portdata.Guesses[0].Inputs(f.Inputs, 0)
			if err != nil {
				continue
			}
			samples = []dataset.Sample{{Inputs: inputs}}
		}
		for i := 0; i < len(samples) && room.admit(samples[i]); i++ {
			if _, err := r.run(ctx, f, samples[i]); err != nil {
				break
			}
		}
	}
	return ranked(), ctx.Err()
}

func worstOf(losses []*quantize.Loss, kept []quantize.Layer) (worst []loss) {
	for _, l := range losses {
		if len(worst) < listedLosses && l.Relative() > 0 && !slices.Contains(kept, l.Layer) {
			worst = append(worst, loss{quantize.NameOf(l.Layer), l.Relative()})
		}
	}
	return worst
}
