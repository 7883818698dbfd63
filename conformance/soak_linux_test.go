package conformance

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

var soakTime = flag.Duration("soak", 0, "how long TestSoak lasts, with every case, the corpus and the zoo")

// A subject is a model whose answers are known.
type subject struct {
	name   string
	open   func(ctx context.Context) (*skerry.Model, error)
	check  func(ctx context.Context, stream session) error
	shapes [][]int // Those that check may give the input x, if they vary.
}

type opened struct {
	subject
	model   *skerry.Model
	closing atomic.Bool
}

type soak struct {
	*testing.T
	groups           [][]subject // Each is drawn from as often, however many it has.
	residents        []*opened   // These stay open throughout.
	visitors         [4]atomic.Pointer[opened]
	answers, dropped atomic.Int64
	opens            atomic.Int64
}

// TestSoak runs, cancels, opens and closes models all at once, and takes a census after each round.
func TestSoak(t *testing.T) {
	s, rounds, length := &soak{T: t}, 3, 200*time.Millisecond
	s.groups = [][]subject{caseSubjects(t, "basics", "control_flow")}
	if *soakTime > 0 {
		rounds, length = 15, *soakTime/15
		s.groups = [][]subject{caseSubjects(t, families(t)...), corpusSubjects(t), zooSubjects(t)}
		for _, resident := range zooSubjects(t) {
			s.settle(s.open(resident))
		}
	}
	var counts []census
	for range rounds {
		s.round(length)
		counts = append(counts, takeCensus(t))
		t.Logf("%+v after %d answers, %d cancelled or closed, %d opens", counts[len(counts)-1], s.answers.Load(), s.dropped.Load(), s.opens.Load())
	}
	t.Log(stoppingTimes())
	// Caches and the runtime's own tables fill at first.
	if early, last := counts[rounds/3], counts[rounds-1]; !last.isLike(early) {
		t.Errorf("%+v has grown to %+v", early, last)
	}
}

// settle keeps a model open, and fills its cache of plans, which would otherwise look like a leak for many rounds.
func (s *soak) settle(o *opened) {
	s.residents = append(s.residents, o)
	s.Cleanup(func() { s.close(o) })
	signature, err := o.model.Signature(s.Context(), "")
	must(s.T, err)
	for _, shape := range o.shapes {
		must(s.T, signature.Prepare(s.Context(), map[string][]int{"x": shape}))
	}
}

func (s *soak) round(length time.Duration) {
	for i := range s.visitors {
		s.visitors[i].Store(s.open(pick(pick(s.groups))))
	}
	var group sync.WaitGroup
	end := time.Now().Add(length)
	repeat := func(pause time.Duration, do func()) {
		group.Go(func() {
			for do(); time.Now().Before(end) && !s.Failed(); do() {
				time.Sleep(pause)
			}
		})
	}
	for range 4 {
		repeat(0, s.call)
	}
	repeat(20*time.Millisecond, runtime.GC)
	repeat(10*time.Millisecond, func() { s.close(s.visitors[rand.IntN(len(s.visitors))].Swap(s.open(pick(pick(s.groups))))) })
	group.Wait()
	for i := range s.visitors {
		s.close(s.visitors[i].Swap(nil))
	}
}

func pick[T any](choices []T) T { return choices[rand.IntN(len(choices))] }

// sometimesHurried ends one context in four after up to some milliseconds.
func sometimesHurried(ctx context.Context) (context.Context, context.CancelFunc) {
	if rand.IntN(4) == 0 {
		return context.WithTimeout(ctx, rand.N(time.Microsecond<<rand.IntN(16)))
	}
	return context.WithCancel(ctx)
}

func (s *soak) open(subject subject) *opened {
	for {
		ctx, cancel := sometimesHurried(s.Context())
		model, err := subject.open(ctx)
		if cancel(); err == nil {
			s.opens.Add(1)
			return &opened{subject: subject, model: model}
		} else if !errors.Is(err, context.DeadlineExceeded) {
			panic(fmt.Errorf("%s: %w", subject.name, err)) // Fatal is only for the test's own goroutine.
		}
	}
}

func (s *soak) close(o *opened) {
	o.closing.Store(true)
	if err := o.model.Close(); err != nil {
		s.Errorf("%s: %v", o.name, err)
	}
}

func (s *soak) call() {
	o := s.visitors[rand.IntN(len(s.visitors))].Load()
	if len(s.residents) > 0 && rand.IntN(8) == 0 {
		o = pick(s.residents)
	}
	ctx, cancel := sometimesHurried(s.Context())
	defer cancel()
	switch err := o.check(ctx, o.model.NewStream()); {
	case err == nil:
		s.answers.Add(1)
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil, errors.Is(err, skerry.ErrClosed) && o.closing.Load():
		s.dropped.Add(1)
	default:
		s.Errorf("%s: %v", o.name, err)
	}
}

func caseSubjects(t *testing.T, families ...string) (subjects []subject) {
	for _, family := range families {
		for _, c := range readFamily(t, family) {
			if c.Unsupported || slices.ContainsFunc(c.Runs, func(r run) bool { return r.Rejected }) {
				continue
			}
			for _, name := range c.Models {
				open := func(ctx context.Context) (*skerry.Model, error) { return skerry.OpenFS(ctx, c.files, name) }
				subjects = append(subjects, subject{name: family + "/" + c.name, open: open, check: c.checkRuns})
			}
		}
	}
	return subjects
}

func corpusSubjects(t *testing.T) (subjects []subject) {
	for _, c := range readCorpus(t, "SKERRY_CORPUS") {
		inputs, expected := readNPZ(t, filepath.Join(c.folder, "inputs.npz")), readNPZ(t, filepath.Join(c.folder, "expected.npz"))
		open := func(ctx context.Context) (*skerry.Model, error) { return c.open(ctx) }
		subjects = append(subjects, subject{name: c.folder, open: open, check: func(ctx context.Context, stream session) error {
			return c.check(ctx, stream, inputs, expected)
		}})
	}
	return subjects
}

// zooSubjects draw their batches from recorded samples, so that their shapes keep changing.
func zooSubjects(t *testing.T) (subjects []subject) {
	for _, c := range readCorpus(t, "SKERRY_ZOO") {
		if c.Format != "savedmodel" {
			continue
		}
		recorded := readNPZ(t, filepath.Join(c.folder, "shapes.npz"))
		largest := min(max(2, (1<<20)/len(recorded["x-0"].Bytes())), 40) // With four lengths, that is more plans than a model keeps.
		var shapes [][]int
		for i := range largest * len(recorded) / 2 {
			shapes = append(shapes, append([]int{1 + i%largest}, recorded[fmt.Sprint("x-", i/largest)].Shape()[1:]...))
		}
		open := func(ctx context.Context) (*skerry.Model, error) { return c.open(ctx) }
		subjects = append(subjects, subject{name: c.folder, open: open, shapes: shapes, check: func(ctx context.Context, stream session) error {
			which := strconv.Itoa(rand.IntN(len(recorded) / 2))
			x, y := recorded["x-"+which], recorded["y-"+which]
			samples := make([]int, 1+rand.IntN(1+rand.IntN(largest)))
			for i := range samples {
				samples[i] = rand.IntN(x.Shape()[0])
			}
			return c.check(ctx, stream, skerry.Tensors{"x": batchOf(x, samples)}, skerry.Tensors{"y": batchOf(y, samples)})
		}})
	}
	return subjects
}

func batchOf(t *tensor.Tensor, samples []int) *tensor.Tensor {
	var batch []byte
	size := len(t.Bytes()) / t.Shape()[0]
	for _, sample := range samples {
		batch = append(batch, t.Bytes()[sample*size:][:size]...)
	}
	return tensor.FromBytes(t.DType(), batch, append([]int{len(samples)}, t.Shape()[1:]...)...)
}

// A census is what the process holds.
type census struct{ HeapMiB, ResidentMiB, Mappings, Descriptors, Goroutines int }

func takeCensus(t *testing.T) census {
	for range 2 { // Cleanups run after one collection, and what they held goes in the next.
		debug.FreeOSMemory()
		time.Sleep(10 * time.Millisecond)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	pages, err := strconv.Atoi(strings.Fields(string(readFile(t, "/proc/self/statm")))[1])
	must(t, err)
	descriptors, err := os.ReadDir("/proc/self/fd")
	must(t, err)
	return census{
		HeapMiB: int(memory.HeapAlloc >> 20), ResidentMiB: pages / (1 << 20 / os.Getpagesize()),
		Mappings: bytes.Count(readFile(t, "/proc/self/maps"), []byte("\n")), Descriptors: len(descriptors), Goroutines: runtime.NumGoroutine(),
	}
}

func (c census) isLike(early census) bool {
	near := func(now, then int) bool { return now <= then+then/5+32 }
	return near(c.HeapMiB, early.HeapMiB) && near(c.ResidentMiB, early.ResidentMiB) && near(c.Mappings, early.Mappings) &&
		c.Descriptors <= early.Descriptors && c.Goroutines <= early.Goroutines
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
