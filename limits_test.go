package skerry_test

import (
	"context"
	"fmt"
	"io/fs"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

func sized(n int) skerry.Tensors { return skerry.Tensors{"n": tensor.Of([]int64{int64(n)})} }

func TestMemoryAtItsLimitAndOverIt(t *testing.T) {
	model := openText(t, `func @main(%n: int64[1]) {
	  %one = const int8[](1)
	  %y = broadcast %one, %n
	  return %y
	}`, skerry.Device("reference"), skerry.MaxMemory(1<<20))
	for range 3 { // What one run keeps for speed must not fail the next.
		must(model.Run(t.Context(), sized(1<<10)))
		must(model.Run(t.Context(), sized(1<<19))) // The result, and the caller's copy.
		_, err := model.Run(t.Context(), sized(1<<19+1))
		wantError(t, err, skerry.ErrLimit)
	}
}

// Each of these would take gigabytes besides its results, or in the strings that they point to.
func TestGrowthIsRefusedBeforeItIsAllocated(t *testing.T) {
	const start = "func @main(%n: int64[1]) {\n%a = const string[](\"aaaaaaaaaaaaaaaa\")\n%many = broadcast %a, %n\n" +
		"%axis = const int32[1](0)\n%long = reduce_join %many, %axis\n%one = const int8[](1)\n%ones = broadcast %one, %n\n"
	for name, body := range map[string]string{
		"adding strings": "%y = add %many, %long",
		"replacing":      "%y = regex_replace %long, %a, %long {replace_global = true}",
		"formatting":     `%y = as_string %ones {notation = "f", precision = -1, width = 4096}`,
		"copying out":    "%y = broadcast %long, %n",
		"sorting":        "%shape = const int64[1](6000000)\n%x = broadcast %one, %shape\n%z = const int32[](0)\n%y, %p, %c = unique %x, %z {dtype = int8}",
		"an image":       "%file = const string[](\"GIF89a\\x00\\x0a\\x00\\x0a\\x00\\x00\\x00,\\x00\\x00\\x00\\x00\\x00\\x0a\\x00\\x0a\\x00\\x02\\x00;\")\n" + `%y = decode_image %file {formats = ["GIF"], dtype = uint8, channels = 3, frames = "first", shrink = 1}`,
	} {
		onEachDevice(t, func(t *testing.T, device skerry.Option) {
			model := openText(t, start+body+"\nreturn %y\n}", device, skerry.MaxMemory(48<<20))
			_, err := model.Run(t.Context(), sized(1<<14))
			wantError(t, fmt.Errorf("%s: %w", name, err), skerry.ErrLimit)
		})
	}
}

// No step holds more than one of the tensors, but each trip keeps another.
func TestTheValuesOfALoopCount(t *testing.T) {
	const text = `func @main(%n: int64[1]) {
	  %zero = const int8[](0)
	  %one = const int8[](1)
	  %trips = const int8[](4)
	  %count, %w, %x, %y, %z = while %zero, %zero, %zero, %zero, %zero do (%i, %a, %b, %c, %d) {
	    %more = less %i, %trips
	    yield %more
	  } do (%i, %a, %b, %c, %d) {
	    %next = add %i, %one
	    %new = broadcast %i, %n
	    yield %next, %new, %a, %b, %c
	  }
	  return %count
	}`
	model := openText(t, text, skerry.Device("reference"), skerry.MaxMemory(32<<20))
	for range 3 {
		must(model.Run(t.Context(), sized(7<<20)))
		_, err := model.Run(t.Context(), sized(9<<20))
		if wantError(t, err, skerry.ErrLimit); !strings.Contains(err.Error(), "broadcast") {
			t.Errorf("the loop has ended before it was refused: %v", err)
		}
	}
}

func TestATextCannotClaimThatAScatterIsInPlace(t *testing.T) {
	model := openText(t, `func @main(%n: int64[1]) {
	  %axis = const int32[](0)
	  %size = const int32[1](16384)
	  %found = where %n
	  %sizes = shape_of %found {dtype = int32}
	  %column = const int32[2](2, 1)
	  %at = reshape %sizes, %column
	  %sum = reduce_sum %sizes, %axis
	  %x = broadcast %sum, %size
	  %updates = const int32[2](5, 6)
	  %y = scatter %x, %at, %updates {combine = "update", in_place = "v"}
	  return %y
	}`)
	if y := must(tensor.Values[int32](must(model.Run(t.Context(), sized(0)))["y"])); y[0] != 5 || y[1] != 6 || y[2] != 1 {
		t.Errorf("got %v", y[:3])
	}
}

func TestScratchInAnIslandCounts(t *testing.T) {
	const text = "func @main(%x: float64[1024,1024]) {\n%y = cholesky %x\nreturn %y\n}" // It has no kernel.
	_, err := openText(t, text, skerry.MaxMemory(20<<20)).Run(t.Context(), skerry.Tensors{"x": tensor.Zeros(tensor.Float64, 1024, 1024)})
	wantError(t, err, skerry.ErrLimit, "cholesky")
}

func TestStateCountsForAsLongAsItIsKept(t *testing.T) {
	for name, write := range map[string]string{
		"variable": "%v = variable {name = \"v\", types = [int64[...]]}\nassign_variable %v, %all",
		"table":    "%t = table {name = \"t\", types = [int64[], int64[]], mutable = true}\ntable_insert %t, %all, %all",
	} {
		t.Run(name, func(t *testing.T) {
			const count, limit = 1 << 13, 2 << 20
			model := openText(t, "func @main(%n: int64[1]) {\n%zero = const int64[](0)\n%one = const int64[](1)\n%all = range %zero, %n, %one\n"+
				write+"\nreturn\n}", skerry.Device("reference"), skerry.MaxMemory(limit))
			var streams []*skerry.Stream
			var err error
			for err == nil && len(streams) <= limit/(8*count) {
				streams = append(streams, model.NewStream())
				_, err = streams[len(streams)-1].Run(t.Context(), sized(count))
			}
			wantError(t, err, skerry.ErrLimit)
			for _, stream := range streams {
				stream.Reset()
			}
			for range 100 { // What is overwritten counts no longer.
				must(streams[0].Run(t.Context(), sized(count)))
			}
			if check(model.Close()); model.Stats().Memory() != 0 {
				t.Errorf("%d bytes still count after Close", model.Stats().Memory())
			}
			runtime.KeepAlive(streams)
		})
	}
}

func TestExpandedConstantsCount(t *testing.T) {
	const graph = `node { name: "c" op: "Const" attr { key: "dtype" value { type: DT_INT8 } }
	  attr { key: "value" value { tensor { dtype: DT_INT8 tensor_shape { dim { size: 1000000 } } } } } }`
	for limit, want := range map[int64]error{1_000_000: nil, 999_999: skerry.ErrLimit} {
		model := closeLater(t, must(skerry.OpenBytes(t.Context(), []byte(graph), skerry.MaxMemory(limit))))
		for range 2 { // They count once.
			_, err := model.Subgraph(t.Context(), nil, []string{"c"})
			wantError(t, err, want)
		}
	}
}

// stuckFS ends a context when it is first asked for a file, and then does not answer until the test ends.
type stuckFS struct {
	cancel func()
	until  <-chan struct{}
}

func (s stuckFS) Open(name string) (fs.File, error) {
	s.cancel()
	<-s.until
	return fstest.MapFS{}.Open(name)
}

func TestOpeningEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	_, err := skerry.OpenFS(ctx, stuckFS{cancel, t.Context().Done()}, "model.pb")
	wantError(t, err, context.Canceled)
}

func TestAnEndlessLoopEndsWithItsContext(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		model := openText(t, `func @main(%x: float32[]) {
		  %y = while %x do (%a: float32[]) {
		    %same = equal %a, %a
		    yield %same
		  } do (%b: float32[]) {
		    %c = neg %b
		    yield %c
		  }
		  return %y
		}`, device)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		_, err := model.Run(ctx, skerry.Tensors{"x": tensor.Scalar[float32](1)})
		wantError(t, err, context.DeadlineExceeded)
	})
}
