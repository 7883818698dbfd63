package conformance

import (
	"flag"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/engine"
)

// TestCases runs these graphs on a single CPU.
func TestTPUGraphsOnSeveralDevices(t *testing.T) {
	for _, c := range readFamily(t, "tpu") {
		t.Run(c.name, func(t *testing.T) {
			for _, device := range []string{"cpu:2", "cpu:4"} {
				for _, model := range c.Models {
					if err := c.answersOn(t, model, skerry.Device(device)); err != nil {
						t.Errorf("%s model on %s (%s): %v", model, device, c.Summary, err)
					}
				}
			}
		})
	}
}

var spreadAll = flag.Bool("spread-all", false, "run the cases of every family on several devices")

// spreadFamilies are by default those with the most rules that the random graphs of package shard do not reach.
func spreadFamilies(t *testing.T) []string {
	if *spreadAll {
		return families(t)
	}
	return []string{"networks", "lite_layers", "lite_elementwise"}
}

func TestOnReplicas(t *testing.T) {
	for _, family := range spreadFamilies(t) {
		for _, c := range readFamily(t, family) {
			if err := c.answersOn(t, c.Models[0], skerry.Replicas(2)); err != nil {
				t.Errorf("%s/%s (%s): %v", family, c.name, c.Summary, err)
			}
		}
	}
}

func TestOnShards(t *testing.T) {
	tilings := [][]int{{3}, {3, 1}, {2, 2, 1}}
	for _, family := range spreadFamilies(t) {
		for i, c := range readFamily(t, family) {
			c.Runs = c.Runs[:1] // The inputs of the others may have other ranks.
			for j, last := range tilings {
				if !*spreadAll && j != i%len(tilings) {
					continue
				}
				if err := c.answersOn(t, c.Models[0], c.Runs[0].shardedBy(last)); err != nil {
					t.Errorf("%s/%s (%s), with its last axes in %v parts: %v", family, c.name, c.Summary, last, err)
				}
			}
		}
	}
}

// shardedBy splits the last axes of each input that has so many.
func (r run) shardedBy(last []int) skerry.Option {
	return engine.Option(func(config *engine.Config) {
		for name, input := range r.Inputs {
			if whole := len(input.Shape()) - len(last); whole >= 0 {
				config.Shard(name, append(slices.Repeat([]int{1}, whole), last...))
			}
		}
	})
}

func (c *testCase) answersOn(t *testing.T, name string, devices skerry.Option) error {
	model, err := skerry.OpenFS(t.Context(), c.files, name, devices, verifyPasses)
	if err != nil {
		return c.judge(c.Runs[0], nil, err)
	}
	defer model.Close()
	for _, r := range c.Runs {
		got, err := r.on(t.Context(), model)
		if err := c.judge(r, got, err); err != nil {
			return err
		}
	}
	return nil
}
