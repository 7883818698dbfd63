package conformance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/skerry-ml/skerry"
)

const streamCount = 8

// liteCases returns the cases of the .tflite families.
func liteCases(t *testing.T) (cases []*testCase) {
	for _, family := range families(t) {
		if strings.HasPrefix(family, "lite_") {
			cases = append(cases, readFamily(t, family)...)
		}
	}
	return cases
}

// TestStreams makes the runs of each .tflite case that has several on many streams of one model at
// once, and again after a reset.
func TestStreams(t *testing.T) {
	for _, c := range liteCases(t) {
		if len(c.Runs) == 1 || slices.ContainsFunc(c.Runs, func(r run) bool { return r.Signature != "" }) {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			model, err := skerry.OpenFS(t.Context(), c.files, c.Models[0])
			if err != nil {
				t.Fatal(err)
			}
			defer model.Close()
			var streams errgroup.Group
			for range streamCount {
				streams.Go(func() error { return c.checkStream(t.Context(), model.NewStream()) })
			}
			if err := streams.Wait(); err != nil {
				t.Error(err)
			}
		})
	}
}

func (c *testCase) checkStream(ctx context.Context, stream *skerry.Stream) error {
	for _, when := range []string{"at first", "after a reset"} {
		for i, r := range c.Runs {
			got, err := stream.Run(ctx, skerry.Tensors(r.Inputs))
			if err := c.judge(r, got, err); err != nil {
				return fmt.Errorf("run %d, %s: %w", i+1, when, err)
			}
		}
		stream.Reset()
	}
	return nil
}
