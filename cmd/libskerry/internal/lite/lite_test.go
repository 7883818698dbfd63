package lite

import (
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/skerry-ml/skerry/cmd/libskerry/internal/abi"
)

// cmd/libskerry/check tests the behaviour from C. These tests see what C cannot.

const testdata = "../../testdata/"

// A countingHeap stands for C's, and knows which blocks are live.
type countingHeap struct {
	t    *testing.T
	live map[unsafe.Pointer]bool
}

func (h countingHeap) Allocate(size int) unsafe.Pointer {
	block := unsafe.Pointer(&make([]uint64, size/8+1)[0])
	h.live[block] = true
	return block
}

func (h countingHeap) Free(block unsafe.Pointer) {
	if block != nil && !h.live[block] {
		h.t.Errorf("%p is freed, but is no live block", block)
	}
	h.live[block] = false
}

func environment(pairs ...string) Environment {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newInterpreter returns the one user of a model. When the test ends, it must have left no block behind.
func newInterpreter(t *testing.T, path string, env Environment) *Interpreter {
	t.Helper()
	m, err := Open(path, env)
	must(t, err)
	heap := countingHeap{t, map[unsafe.Pointer]bool{}}
	in := m.NewInterpreter(heap, nil)
	must(t, m.Release())
	t.Cleanup(func() {
		must(t, in.Close())
		for block, isLive := range heap.live {
			if isLive {
				t.Errorf("the block at %p is never freed", block)
			}
		}
		if used := m.budget.Used(); used != 0 {
			t.Errorf("%d bytes still count against the limit", used)
		}
	})
	return in
}

func expectFailure(t *testing.T, call func() error, words string) {
	t.Helper()
	if status, message := Outcome(call); status != Failed || !strings.Contains(message, words) {
		t.Errorf("got status %d and %q, want a failure that says %q", status, message, words)
	}
}

func opening(path string, env Environment) func() error {
	return func() error {
		m, err := Open(path, env)
		if err != nil {
			return err
		}
		return m.Release()
	}
}

func TestClosingFreesEveryBlock(t *testing.T) {
	for _, name := range []string{"signatures.tflite", "quantized.tflite", "recurrent.tflite", "greeter"} {
		t.Run(name, func(t *testing.T) {
			in := newInterpreter(t, testdata+name, environment())
			for entry := range in.model.entries {
				must(t, in.Allocate(entry))
				if err := in.Invoke(entry); err != nil && !strings.Contains(err.Error(), "write its strings") {
					t.Error(err)
				}
			}
			for index := range in.runner(abi.OwnEntry).tensors {
				_, err := in.Tensor(index)
				must(t, err)
			}
			must(t, in.Resize(abi.OwnEntry, 0, []int32{64, 1, 4}))
			_ = in.Allocate(abi.OwnEntry) // Only some take that shape, and the others must not leak either.
		})
	}
}

func TestClosingGivesTheStatesMemoryBack(t *testing.T) {
	first := newInterpreter(t, testdata+"signatures.tflite", environment())
	m := first.model
	count := slices.IndexFunc(m.entries, func(e entry) bool { return e.key == "count" })
	must(t, first.Allocate(count))
	must(t, first.Invoke(count))
	before := m.budget.Used()

	second := m.NewInterpreter(first.heap, nil)
	must(t, second.Allocate(count))
	must(t, second.Invoke(count))
	must(t, second.Close())
	if after := m.budget.Used(); after != before {
		t.Errorf("%d bytes count against the limit, and %d did before", after, before)
	}
}

func TestWarmInvocationsDoNotAllocate(t *testing.T) {
	in := newInterpreter(t, testdata+"signatures.tflite", environment())
	must(t, in.Allocate(abi.OwnEntry))
	if count := testing.AllocsPerRun(20, func() { must(t, in.Invoke(abi.OwnEntry)) }); count > 0 {
		t.Errorf("an invocation allocates %v times", count)
	}
}

func TestPanicsBecomeFailures(t *testing.T) {
	expectFailure(t, func() error { panic("out of order") }, "out of order")
}

func TestTagsAreSettable(t *testing.T) {
	expectFailure(t, opening(testdata+"greeter", environment("SKERRY_TAGS=serve, gpu")), "SKERRY_TAGS=")
	must(t, opening(testdata+"greeter", environment("SKERRY_TAGS=serve"))())
}

func TestBadSettingsAreRefused(t *testing.T) {
	expectFailure(t, opening(testdata+"greeter", environment("SKERRY_FOLLOW_LINKS=please")), `SKERRY_FOLLOW_LINKS is "please": write 1 or 0`)
	expectFailure(t, opening(testdata+"greeter", environment("SKERRY_MAX_MEMORY=1,5GB")), "write a size as 512MiB")
}
