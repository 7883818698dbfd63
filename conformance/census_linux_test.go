package conformance

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"testing"
	"time"
)

// A census is what the process holds.
type census struct {
	HeapMiB, ResidentMiB int
	OffHeapMiB           int // Writable memory that Go's runtime did not map: arenas and packed weights.
	Mappings             int
	ModelMappings        int // Those of generated code and of files, which only models make.
	Descriptors          int
	Goroutines           int
}

func takeCensus(t *testing.T) census {
	for range 2 { // Cleanups run after one collection, and what they held goes in the next.
		debug.FreeOSMemory()
		time.Sleep(10 * time.Millisecond)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	var residentPages, writablePages, other int
	_, err := fmt.Sscan(string(readFile(t, "/proc/self/statm")), &other, &residentPages, &other, &other, &other, &writablePages)
	must(t, err)
	descriptors, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	pagesPerMiB := 1 << 20 / os.Getpagesize()
	c := census{
		HeapMiB: int(memory.HeapAlloc >> 20), ResidentMiB: residentPages / pagesPerMiB, OffHeapMiB: writablePages/pagesPerMiB - int(memory.Sys>>20),
		Descriptors: len(descriptors), Goroutines: runtime.NumGoroutine(),
	}
	for line := range strings.Lines(string(readFile(t, "/proc/self/maps"))) {
		c.Mappings++
		if access := strings.Fields(line)[1]; access == "r-xp" || access == "r--s" {
			c.ModelMappings++
		}
	}
	return c
}

// isLike compares two counts of a process with the same models open. Which plans are cached varies, and
// Go's runtime never unmaps its own tables.
func (c census) isLike(early census) bool {
	near := func(now, then, slack int) bool { return now <= then+then/20+slack }
	return near(c.HeapMiB, early.HeapMiB, 4) && near(c.ResidentMiB, early.ResidentMiB, 32) && near(c.Mappings, early.Mappings, 16) &&
		c.Descriptors <= early.Descriptors && c.Goroutines <= early.Goroutines
}

// isBackAt compares a count from after every model was closed with one from before any was opened.
func (c census) isBackAt(start census) bool {
	const slackMiB = 4 // Tables that the packages fill on first use.
	return c.HeapMiB <= start.HeapMiB+slackMiB && c.OffHeapMiB <= start.OffHeapMiB+slackMiB && c.ModelMappings <= start.ModelMappings &&
		c.Descriptors <= start.Descriptors && c.Goroutines <= start.Goroutines
}

// stoppingTimes tells how long the collector has waited for every goroutine to stop.
func stoppingTimes() string {
	sample := []metrics.Sample{{Name: "/sched/pauses/stopping/gc:seconds"}}
	metrics.Read(sample)
	histogram := sample[0].Value.Float64Histogram()
	var all uint64
	var longest float64
	over := map[time.Duration]uint64{time.Millisecond: 0, 4 * time.Millisecond: 0}
	for i, count := range histogram.Counts {
		if all += count; count > 0 {
			longest = histogram.Buckets[i+1]
		}
		for bound := range over {
			if histogram.Buckets[i+1] > bound.Seconds() {
				over[bound] += count
			}
		}
	}
	return fmt.Sprintf("of %d stops, so many took over each time: %v; the longest took under %.2g ms", all, over, 1000*longest)
}
