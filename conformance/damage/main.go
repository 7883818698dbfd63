// Command damage runs skerry on damaged copies of the corpus's models, and reports each that ends in
// anything but a result or a clear error. docs/limits.md describes it.
package main

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

type settings struct {
	skerry, corpus, keep string
	first, count, jobs   int
	byCPU                bool
}

func main() {
	var s settings
	flag.StringVar(&s.skerry, "skerry", "skerry", "the `command` to test")
	flag.StringVar(&s.corpus, "corpus", os.Getenv("SKERRY_CORPUS"), "the `folder` of published models")
	flag.IntVar(&s.first, "seed", 0, "the first seed; each makes one copy")
	flag.IntVar(&s.count, "count", 10_000, "how many copies to make")
	flag.IntVar(&s.jobs, "jobs", runtime.GOMAXPROCS(0), "how many to run at once; each may take 8 GiB")
	flag.StringVar(&s.keep, "keep", "", "replay the first seed alone: leave its copy in this `folder`, and show all that the command says")
	flag.BoolVar(&s.byCPU, "by-cpu", false, "judge slowness by CPU time, as on a busy machine")
	flag.Parse()
	if err := s.run(); err != nil {
		fmt.Fprintln(os.Stderr, "damage:", err)
		os.Exit(1)
	}
}

func (s settings) run() error {
	models, err := readCorpus(s.corpus)
	if err != nil {
		return err
	}
	if s.keep != "" {
		t, err := s.try(models, s.first, s.keep)
		fmt.Printf("%s\n%q\n%s\n%s\n", t.damage, t.command, t.output, t.end)
		return err
	}
	trials := make([]trial, s.count)
	var group errgroup.Group
	group.SetLimit(s.jobs)
	for i := range trials {
		group.Go(func() error {
			folder, err := os.MkdirTemp("", "skerry-damage-")
			if err != nil {
				return err
			}
			trials[i], err = s.try(models, s.first+i, folder)
			return errors.Join(err, os.RemoveAll(folder))
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return report(trials)
}

// report counts the ends, and shows the findings by cause.
func report(trials []trial) error {
	ends, findings := map[end]int{}, map[string][]trial{}
	var slowest trial
	for _, t := range trials {
		if ends[t.end]++; t.end.isFinding() {
			cause := string(t.end) + ": " + t.cause()
			findings[cause] = append(findings[cause], t)
		}
		if t.took >= slowest.took {
			slowest = t
		}
	}
	for _, cause := range slices.Sorted(maps.Keys(findings)) {
		fmt.Printf("%s (%d copies)\n", cause, len(findings[cause]))
		for _, t := range findings[cause][:min(len(findings[cause]), 3)] {
			fmt.Printf("  -seed %d: %s\n", t.seed, t.damage)
		}
	}
	for _, e := range []end{result, clearError, timeLimit, tooSlow, crash, recoveredPanic} {
		fmt.Printf("%-16s %d\n", e, ends[e])
	}
	fmt.Printf("the slowest took %v, with -seed %d\n", slowest.took.Round(time.Millisecond), slowest.seed)
	if len(findings) > 0 {
		return fmt.Errorf("%d causes were found; replay one with -seed N -keep FOLDER", len(findings))
	}
	return nil
}
