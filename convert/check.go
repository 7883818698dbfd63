package convert

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/diff"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/progress"
)

// check runs the source and the draft on the same inputs, and reports how far apart they are.
func (c *conversion) check(ctx context.Context) error {
	if c.destination.format == stableHLOFile { // Only XLA runs it.
		return nil
	}
	if err := c.source.Init(ctx); err != nil {
		return c.unchecked(ctx, "the model", err)
	}
	written, err := engine.Open(ctx, c.drafts[0].Path(), engine.Config{Threads: c.config.Threads, MaxMemory: c.config.MaxMemory})
	if err != nil {
		return fmt.Errorf("what was written cannot be read again: %w", err)
	}
	defer written.Close()
	if err := written.Init(ctx); err != nil {
		return fmt.Errorf("what was written cannot be read again: %w", err)
	}
	for _, p := range c.parts {
		if err := c.checkPart(ctx, p, written); err != nil {
			return err
		}
	}
	if worst, _ := c.report.RelativeError(); math.IsInf(worst, 1) {
		c.warn("an output differs from the source's in its shape, or in where it is not finite")
	} else if worst > diff.RoundingError && !c.quantization.isWanted() {
		c.warn("the error is more than rounding explains; unless the model draws random numbers, compare the two on real inputs")
	}
	return nil
}

// unchecked warns of what could not be run, unless that is because ctx has ended.
func (c *conversion) unchecked(ctx context.Context, what string, cause error) error {
	c.warn("%s is written, but not checked: %v", what, cause)
	return ctx.Err()
}

func (c *conversion) checkPart(ctx context.Context, p part, written *engine.Model) error {
	what := fmt.Sprintf("signature %q", p.Name)
	module, err := p.module()
	if err != nil {
		return c.unchecked(ctx, what, err)
	}
	entry, err := c.source.Derive(ctx, module)
	if err != nil {
		return c.unchecked(ctx, what, err)
	}
	t := &trial{source: side{entry, p.Signature, c.source.NewState()}, deviations: make([]diff.Deviation, len(p.Outputs))}
	if t.written, err = c.counterpart(p, written); err != nil {
		return err
	}
	samples := c.checkSamples(p.Name)
	if samples != nil {
		err = t.runSamples(ctx, samples, progress.Start(c.progress, "checking", progress.Unknown))
	} else if err = t.runGuesses(ctx); err != nil {
		return c.unchecked(ctx, what, err)
	}
	for i, port := range p.Outputs {
		c.report.outputs = append(c.report.outputs, outputError{p.Name, port.Name, t.deviations[i].Relative(), t.samples, samples == nil})
	}
	return err
}

// counterpart finds what a part has become. One that had no name of its own is the default.
func (c *conversion) counterpart(p part, written *engine.Model) (side, error) {
	entry, err := written.Find(p.Name)
	if err != nil {
		if entry, err = written.Find(""); err != nil {
			return side{}, err
		}
	}
	s := side{entry, entry.Signature, written.NewState()}
	for _, meant := range c.report.meant {
		if meant.Name == entry.Name {
			s.ports.Inputs, s.ports.Outputs = withTypes(entry.Inputs, meant.Inputs), withTypes(entry.Outputs, meant.Outputs)
		}
	}
	return s, nil
}

func withTypes(ports, typed []format.Port) []format.Port {
	ports = slices.Clone(ports)
	for i, port := range ports {
		ports[i].Type = typed[portdata.Index(typed, port.Name)].Type
	}
	return ports
}
