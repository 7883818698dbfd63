package main

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/cpu"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	maxSeconds = 24 * 60 * 60
	maxRuns    = 10_000_000 // Each is remembered, for the percentiles.
	maxMadeUp  = 1 << 28    // Elements of all the inputs that bench invents.
)

// A measurement is what bench reports. Times are in milliseconds.
type measurement struct {
	Device   string        `json:"device"`
	Threads  int           `json:"threads"`
	Load     float64       `json:"load_ms"`
	FirstRun float64       `json:"first_run_ms"`
	Runs     int           `json:"runs"`
	Median   float64       `json:"median_ms"`
	Min      float64       `json:"min_ms"`
	P99      float64       `json:"p99_ms"`
	Memory   int64         `json:"memory_bytes"`
	Peak     *cpu.Peak     `json:"peak,omitempty"`
	Profile  []profileStep `json:"profile,omitempty"`
}

func benchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:     "bench MODEL",
		Short:   "Time a model",
		Long:    "Warm a model up, and time whole runs of it, results included. Inputs that are not given are made up.",
		Example: "  skerry bench resnet --threads 1 --profile\n  skerry bench ranker --inputs batch.npz --seconds 10 --json",
	}
	given, shapes := addInputFlags(command), shapeFlag{}
	command.Flags().Var(shapes, "shape", "the shape of an input that is made up (default: free sizes are 1)")
	seconds := command.Flags().Float64("seconds", 3, "time runs for `S` seconds")
	profiled := command.Flags().Bool("profile", false, "then run for as long again, and time each step")
	asJSON := command.Flags().Bool("json", false, "print JSON")
	command.PreRunE = func(*cobra.Command, []string) error { return checkSeconds(*seconds) }

	return modelCommand(command, func(ctx context.Context, m *model) error {
		if err := m.Init(ctx); err != nil {
			return err
		}
		entry, inputs, err := given.load(ctx, m)
		if err != nil {
			return err
		}
		result := measurement{Load: milliseconds(time.Since(m.opened))}
		if err := makeUpInputs(inputs, entry.Inputs, shapes.filling(entry)); err != nil {
			return err
		}
		state, span := m.NewState(), time.Duration(*seconds*float64(time.Second))
		run := func(ctx context.Context) error { return entry.Run(ctx, state, inputs, tensors{}) }
		if err := result.timeRuns(ctx, run, span); err != nil {
			return err
		}
		if *profiled {
			if result.Profile, err = profile(ctx, run, span); err != nil {
				return err
			}
			result.Peak = new(cpu.MeasurePeak())
		}
		result.describe(m.Stats())
		if *asJSON {
			return printJSON(command.OutOrStdout(), result)
		}
		return result.print(command.OutOrStdout())
	})
}

func checkSeconds(seconds float64) error {
	if seconds >= 0 && seconds <= maxSeconds {
		return nil
	}
	return fmt.Errorf("--seconds must be from 0 to %d, but is %v", maxSeconds, seconds)
}

// makeUpInputs gives a value to each required input that has none. Floats are random, since
// zeros can be faster. The rest are zero, which is a valid index.
func makeUpInputs(inputs tensors, ports []format.Port, shapes shapeFlag) error {
	if err := shapes.checkNames(ports); err != nil {
		return err
	}
	wanted, err := shapes.of(slices.DeleteFunc(slices.Clone(ports), func(port format.Port) bool { return inputs[port.Name] != nil }))
	if err != nil {
		return err
	}
	if count := elementsIn(wanted); count > maxMadeUp {
		return fmt.Errorf("the inputs would have %g elements, but at most %d are made up; give them with --inputs", count, maxMadeUp)
	}
	for name, shape := range wanted {
		port := portdata.Find(ports, name)
		t := tensor.Zeros(port.Type.DType, shape...)
		if floats, err := tensor.Values[float32](t); err == nil {
			random := rand.New(rand.NewPCG(0, 0))
			for i := range floats {
				floats[i] = random.Float32()
			}
		}
		if err := put(inputs, port, t, "--shape"); err != nil {
			return err
		}
	}
	return nil
}

// elementsIn counts in floats, which cannot wrap around.
func elementsIn(shapes map[string][]int) (total float64) {
	for _, shape := range shapes {
		count := 1.0
		for _, size := range shape {
			count *= float64(max(size, 1))
		}
		total += count
	}
	return total
}

func (m *measurement) timeRuns(ctx context.Context, run func(context.Context) error, span time.Duration) error {
	warmUp, err := repeat(ctx, run, span/5)
	if err != nil {
		return err
	}
	times, err := repeat(ctx, run, span)
	if err != nil {
		return err
	}
	slices.Sort(times)
	m.FirstRun, m.Runs = milliseconds(warmUp[0]), len(times)
	m.Min, m.Median, m.P99 = milliseconds(times[0]), milliseconds(times[len(times)/2]), milliseconds(times[len(times)*99/100])
	return nil
}

// repeat runs at least once, and until the span is over. It returns how long each run took.
func repeat(ctx context.Context, run func(context.Context) error, span time.Duration) ([]time.Duration, error) {
	var times []time.Duration
	for start := time.Now(); len(times) == 0 || time.Since(start) < span && len(times) < maxRuns; {
		before := platform.Now()
		if err := run(ctx); err != nil {
			return nil, err
		}
		times = append(times, platform.Since(before))
	}
	return times, nil
}

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (m *measurement) describe(stats exec.Stats) {
	m.Device, m.Threads, m.Memory = stats.Device, stats.Threads, stats.Memory
}

func (m *measurement) print(w io.Writer) error {
	table := newTable(w)
	fmt.Fprintf(table, "device\t%s\nthreads\t%d\n", m.Device, m.Threads)
	fmt.Fprintf(table, "load\t%.3f ms\nfirst run\t%.3f ms, compiling included\n", m.Load, m.FirstRun)
	fmt.Fprintf(table, "median\t%.3f ms of %d runs\nfastest\t%.3f ms\np99\t%.3f ms\n", m.Median, m.Runs, m.Min, m.P99)
	fmt.Fprintf(table, "memory\t%s, besides weights\n", bytesize.Format(m.Memory))
	if len(m.Profile) > 0 {
		fmt.Fprintf(table, "one core's peak\t%.1f GFLOP/s, %.1f GB/s from memory\n\n", m.Peak.Flops, m.Peak.Bytes)
		printProfile(table, m.Profile, *m.Peak, m.Threads)
	}
	return table.Flush()
}
