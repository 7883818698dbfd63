package conformance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/engine"
)

// patience ends a loop that Skerry never leaves.
const patience = time.Minute

// TestCases runs every model of every case on both devices. To run one case:
//
//	go test ./conformance -run 'TestCases/basics/Identity-3$'
func TestCases(t *testing.T) {
	for _, family := range families(t) {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			for _, c := range readFamily(t, family) {
				t.Run(c.name, c.test)
			}
		})
	}
}

func (c *testCase) test(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for _, device := range []string{"reference", "cpu"} {
		for _, model := range c.Models {
			if err := c.check(ctx, model, device); err != nil {
				t.Fatalf("%s model on the %s device (%s): %v", model, device, c.Summary, err)
			}
		}
	}
}

var verifyPasses = engine.Option(func(config *engine.Config) { config.Passes.Verify = true })

func (c *testCase) check(ctx context.Context, name, device string) error {
	model, err := skerry.OpenFS(ctx, c.files, name, skerry.Device(device), verifyPasses)
	if err != nil {
		return c.judge(c.Runs[0], nil, err)
	}
	defer model.Close()
	if err := c.checkRuns(ctx, model); err != nil {
		return err
	}
	if c.Warning != "" {
		if warnings := model.Warnings(); len(warnings) != 1 || !strings.Contains(warnings[0], c.Warning) {
			return fmt.Errorf("the warnings are %q, and should be one about %q", warnings, c.Warning)
		}
	} else if warnings := model.Warnings(); len(warnings) > 0 && !slices.ContainsFunc(c.Runs, func(r run) bool { return r.Rejected }) {
		return fmt.Errorf("the answers are right, but by a fallback: %q", warnings)
	}
	return nil
}

// A session is a model, or one of its streams.
type session interface {
	Signature(ctx context.Context, name string) (*skerry.Signature, error)
	Subgraph(ctx context.Context, feeds, fetches []string) (*skerry.Signature, error)
}

func (c *testCase) checkRuns(ctx context.Context, model session) error {
	for i, r := range c.Runs {
		got, err := r.on(ctx, model)
		if err := c.judge(r, got, err); err != nil {
			return fmt.Errorf("run %d: %w", i+1, err)
		}
	}
	return nil
}

func (r run) on(ctx context.Context, model session) (skerry.Tensors, error) {
	signature, err := model.Signature(ctx, r.Signature)
	if err != nil {
		return nil, err
	}
	inputs := skerry.Tensors{}
	for name, input := range r.Inputs {
		inputs[name] = input.Clone()
	}
	outputs, err := signature.Run(ctx, inputs)
	for name, input := range r.Inputs {
		if difference(inputs[name], input, 0) != "" {
			return nil, fmt.Errorf("the run changed its input %s", name)
		}
	}
	return outputs, err
}

// judge compares the outcome of a run with TensorFlow's.
func (c *testCase) judge(r run, got skerry.Tensors, err error) error {
	switch {
	case c.Unsupported && errors.Is(err, skerry.ErrUnsupported), r.Rejected && isRejection(err):
		return nil
	case err != nil:
		return err
	case c.Unsupported:
		return errors.New("the table says that Skerry refuses this, but it runs")
	case r.Rejected:
		return fmt.Errorf("TensorFlow rejects this, but Skerry gives %v", got)
	case len(got) != len(r.Outputs):
		return fmt.Errorf("got %v, want %v", got, r.Outputs)
	}
	for _, name := range slices.Sorted(maps.Keys(r.Outputs)) {
		want := r.Outputs[name]
		if c.Random && sameType(got[name], want) {
			continue
		}
		if how := difference(got[name], want, c.DiffersBy); how != "" {
			return fmt.Errorf("%s: %s\n got %v\nwant %v\nfrom %v", name, how, got[name], want, r.Inputs)
		}
	}
	return nil
}

// isRejection tells a deliberate error from a recovered panic, and from an op that is simply missing.
func isRejection(err error) bool {
	return errors.Is(err, skerry.ErrInvalidInput) || errors.Is(err, skerry.ErrCorrupt) || errors.Is(err, skerry.ErrLimit)
}
