package convert

import (
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/diff"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/progress"
	"github.com/skerry-ml/skerry/internal/quantize"
	"github.com/skerry-ml/skerry/tensor"
)

// mostPrunings bounds the models that are tried, once one is within the budget, for one with fewer float layers.
const mostPrunings = 48

// A search looks for the fewest layers that must stay in float32. It judges each choice by
// running the very model that would be written.
type search struct {
	*conversion
	quantizer *quantize.Quantizer
	limit     float64
	expected  [][][]*tensor.Tensor // By feed, sample and output.
	bar       *progress.Bar
}

// meetBudget returns the layers to keep in float32.
func (c *conversion) meetBudget(ctx context.Context, exact *graph.Model, q *quantize.Quantizer, losses []*quantize.Loss) ([]quantize.Layer, error) {
	s := &search{conversion: c, quantizer: q, limit: *c.quantization.maxError, bar: progress.Start(c.progress, "meeting the budget", progress.Unknown)}
	defer s.bar.Finish()
	var err error
	if s.expected, err = s.outputsOf(ctx, exact); err != nil {
		return nil, err
	}
	plainError, err := s.errorWith(ctx, nil)
	if err != nil || plainError <= s.limit {
		return nil, err
	}
	suspects := s.suspects(losses)
	kept, err := s.grow(ctx, suspects)
	if err == nil && kept != nil {
		kept, err = s.prune(ctx, kept)
	}
	if err != nil {
		return nil, err
	}
	if kept == nil || len(kept) == len(suspects) {
		return nil, fault.Limit("the error is %.3g with every layer quantized, and no choice of layers keeps it within %g; "+
			"raise --max-error, or choose wider types", plainError, s.limit)
	}
	names := make([]string, len(kept))
	for i, layer := range kept {
		names[i] = quantize.NameOf(layer)
	}
	c.warn("%d of %d layers stay in float32, since the error would be %.3g otherwise: %q", len(kept), len(suspects), plainError, names)
	return kept, nil
}

// suspects lists the layers by their losses, each followed by those that would round its inputs.
func (s *search) suspects(losses []*quantize.Loss) (layers []quantize.Layer) {
	unlisted := map[quantize.Layer]bool{}
	for _, l := range losses {
		unlisted[l.Layer] = true
	}
	for _, l := range losses {
		for _, layer := range slices.Concat([]quantize.Layer{l.Layer}, s.quantizer.Sources(l.Layer)) {
			if unlisted[layer] {
				layers, unlisted[layer] = append(layers, layer), false
			}
		}
	}
	return layers
}

// grow keeps twice as many suspects each time until the budget holds. It returns nil if it never does.
func (s *search) grow(ctx context.Context, suspects []quantize.Layer) ([]quantize.Layer, error) {
	for count := 0; count < len(suspects); {
		count = min(max(2*count, 1), len(suspects))
		if worst, err := s.errorWith(ctx, suspects[:count]); err != nil || worst <= s.limit {
			return suspects[:count], err
		}
	}
	return nil, nil
}

// prune quantizes ever shorter runs of the kept layers, the least suspect first, wherever the budget still holds.
func (s *search) prune(ctx context.Context, kept []quantize.Layer) ([]quantize.Layer, error) {
	tries := 0
	for run := len(kept); run > 1; {
		run = (run + 1) / 2
		for end := len(kept); end > 0 && tries < mostPrunings; end -= run {
			fewer := slices.Concat(kept[:max(end-run, 0)], kept[end:])
			worst, err := s.errorWith(ctx, fewer)
			if err != nil {
				return nil, err
			}
			if tries++; worst <= s.limit {
				kept = fewer
			}
		}
	}
	return kept, nil
}

// errorWith returns the error of the worst output when these layers stay in float32.
func (s *search) errorWith(ctx context.Context, kept []quantize.Layer) (worst float64, err error) {
	defer s.bar.Add(1)
	m, err := s.withPorts(s.quantizer.Apply(kept))
	if err != nil {
		return 0, err
	}
	got, err := s.outputsOf(ctx, m)
	if err != nil {
		return 0, err
	}
	for feed, samples := range s.expected {
		for output := 0; len(samples) > 0 && output < len(samples[0]); output++ {
			var d diff.Deviation
			for sample, want := range samples {
				d.Add(want[output], got[feed][sample][output])
			}
			worst = max(worst, d.Relative())
		}
	}
	return worst, nil
}

// outputsOf runs a model on the samples that were held out.
func (s *search) outputsOf(ctx context.Context, m *graph.Model) ([][][]*tensor.Tensor, error) {
	r, err := s.newRunner(ctx, m)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	all := make([][][]*tensor.Tensor, len(s.quantization.feeds))
	for i, f := range s.quantization.feeds {
		r.state.Reset()
		for _, sample := range f.kept {
			outputs, err := r.run(ctx, f, sample)
			if err != nil {
				return nil, err
			}
			all[i] = append(all[i], outputs)
		}
	}
	return all, nil
}

// enforceBudget holds what was written to the budget, which the search met with a model in memory.
func (c *conversion) enforceBudget() error {
	limit := c.quantization.maxError
	if limit == nil {
		return nil
	}
	switch worst, checked := c.report.RelativeError(); {
	case !checked:
		return fault.Invalid("the error cannot be measured: %s", c.report.warnings[len(c.report.warnings)-1])
	case worst > *limit:
		return fault.Limit("what was written has the error %.3g, which is over %g; raise --max-error", worst, *limit)
	}
	return nil
}
