package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

var soakTime = flag.Duration("soak", 0, "how long TestSoak lasts, with every case, the corpus and the zoo")

const callers = 4

// A subject is a model whose answers are known.
type subject struct {
	name  string
	open  func(ctx context.Context) (*skerry.Model, error)
	check func(ctx context.Context, stream session) error
	// fill, if the shapes vary, brings the model's caches to their bounds. Left to chance, they would look like a leak for many rounds.
	fill func(model *skerry.Model)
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
	s := &soak{T: t}
	if *soakTime == 0 {
		s.groups = [][]subject{caseSubjects(t, "basics", "control_flow")}
		s.rounds(3, 200*time.Millisecond)
		return
	}
	zoo := zooSubjects(t)
	s.groups = [][]subject{caseSubjects(t, families(t)...), corpusSubjects(t), zoo}
	start := takeCensus(t)
	for _, subject := range zoo {
		resident := s.open(subject)
		resident.fill(resident.model)
		s.residents = append(s.residents, resident)
	}
	s.rounds(15, *soakTime/15)
	for _, resident := range s.residents {
		s.close(resident)
	}
	s.residents = nil
	end := takeCensus(t)
	t.Logf("with no model open: %+v at the start, %+v at the end", start, end)
	if !end.isBackAt(start) {
		t.Error("closed models have left something behind")
	}
	runtime.KeepAlive(s) // Its recorded answers are in both counts.
}

func (s *soak) rounds(count int, length time.Duration) {
	var counts []census
	for range count {
		s.round(length)
		counts = append(counts, takeCensus(s.T))
		s.Logf("%+v after %d answers, %d cancelled or closed, %d opens", counts[len(counts)-1], s.answers.Load(), s.dropped.Load(), s.opens.Load())
	}
	s.Log(stoppingTimes())
	// The runtime's own tables fill at first.
	if early, last := counts[count/3], counts[count-1]; !last.isLike(early) {
		s.Errorf("%+v has grown to %+v", early, last)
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
	for range callers {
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

func zooSubjects(t *testing.T) (subjects []subject) {
	for _, c := range readCorpus(t, "SKERRY_ZOO") {
		if c.Format == "savedmodel" {
			subjects = append(subjects, zooSubject(t, c))
		}
	}
	return subjects
}

// zooSubject draws its batches from recorded samples, so that their shapes keep changing.
func zooSubject(t *testing.T, c publishedCase) subject {
	recorded := readNPZ(t, filepath.Join(c.folder, "shapes.npz"))
	lengths := len(recorded) / 2
	largest := min(max(2, (1<<20)/len(recorded["x-0"].Bytes())), 40) // With four lengths, that is more plans than a model keeps.
	checkBatch := func(ctx context.Context, stream session, length, size int) error {
		x, y := recorded[fmt.Sprint("x-", length)], recorded[fmt.Sprint("y-", length)]
		samples := make([]int, size)
		for i := range samples {
			samples[i] = rand.IntN(x.Shape()[0])
		}
		return c.check(ctx, stream, skerry.Tensors{"x": batchOf(x, samples)}, skerry.Tensors{"y": batchOf(y, samples)})
	}
	fill := func(model *skerry.Model) {
		signature, err := model.Signature(t.Context(), "")
		must(t, err)
		for length := range lengths {
			for size := 1; size <= largest; size++ {
				shape := append([]int{size}, recorded[fmt.Sprint("x-", length)].Shape()[1:]...)
				must(t, signature.Prepare(t.Context(), map[string][]int{"x": shape}))
			}
			var group sync.WaitGroup
			for range callers { // Each caller's arena grows to the largest batch that it has met.
				group.Go(func() {
					if err := checkBatch(t.Context(), model.NewStream(), length, largest); err != nil {
						t.Errorf("%s: %v", c.folder, err)
					}
				})
			}
			group.Wait()
		}
	}
	return subject{
		name: c.folder, fill: fill,
		open: func(ctx context.Context) (*skerry.Model, error) { return c.open(ctx) },
		check: func(ctx context.Context, stream session) error {
			return checkBatch(ctx, stream, rand.IntN(lengths), 1+rand.IntN(1+rand.IntN(largest)))
		},
	}
}

func batchOf(t *tensor.Tensor, samples []int) *tensor.Tensor {
	var batch []byte
	size := len(t.Bytes()) / t.Shape()[0]
	for _, sample := range samples {
		batch = append(batch, t.Bytes()[sample*size:][:size]...)
	}
	return tensor.FromBytes(t.DType(), batch, append([]int{len(samples)}, t.Shape()[1:]...)...)
}
