package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/skerry-ml/skerry/internal/cpu"
	"github.com/skerry-ml/skerry/internal/exec"
)

// A profileStep is the mean cost of a kernel in one run. Inside a loop, it is called many times.
type profileStep struct {
	Kernel string   `json:"kernel"`
	Nodes  []string `json:"nodes"`
	Calls  float64  `json:"calls"`
	Time   float64  `json:"ms"`
	Flops  float64  `json:"flops"`
	Bytes  float64  `json:"bytes"`
}

// profile returns the steps of a run, in the order that they first ran.
func profile(ctx context.Context, run func(context.Context) error, span time.Duration) ([]profileStep, error) {
	var steps []profileStep
	indexOf := map[[2]string]int{}
	times, err := repeat(exec.WithProfile(ctx, func(timing exec.StepTiming) {
		key := [2]string{timing.Kernel, strings.Join(timing.Sources, "\n")}
		if _, ok := indexOf[key]; !ok {
			indexOf[key] = len(steps)
			steps = append(steps, profileStep{Kernel: timing.Kernel, Nodes: append([]string{}, timing.Sources...)})
		}
		step := &steps[indexOf[key]]
		step.Calls++
		step.Time += milliseconds(timing.Elapsed)
		step.Flops += float64(timing.Flops)
		step.Bytes += float64(timing.Bytes)
	}), run, span)
	for i := range steps {
		for _, total := range []*float64{&steps[i].Calls, &steps[i].Time, &steps[i].Flops, &steps[i].Bytes} {
			*total /= float64(len(times))
		}
	}
	return steps, err
}

func printProfile(table io.Writer, steps []profileStep, peak cpu.Peak, threads int) {
	var total float64
	for _, step := range steps {
		total += step.Time
	}
	fmt.Fprintln(table, "       ms\t share\tcalls\tGFLOP/s\tof peak\t   GB/s\tof memory\tkernel\tnodes")
	for _, step := range steps {
		flops, bytes := step.Flops/max(step.Time*1e6, 1), step.Bytes/max(step.Time*1e6, 1)
		fmt.Fprintf(table, "%9.4f\t%5.1f%%\t%5.0f\t%7.1f\t%6.0f%%\t%7.1f\t%8.0f%%\t%s\t%s\n", step.Time, 100*step.Time/max(total, 1e-6), step.Calls,
			flops, 100*flops/peak.Flops/float64(threads), bytes, 100*bytes/peak.Bytes/float64(threads), printable(step.Kernel), firstOf(step.Nodes))
	}
	fmt.Fprintf(table, "%9.4f\tin all\n", total)
}
