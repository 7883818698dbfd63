package memory

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
)

func TestWatchFailsOnlyForWhatItsWorkKeeps(t *testing.T) {
	const piece = 8 << 20
	others := make([]byte, 4*piece)
	runtime.GC()
	start := heapBytes()
	for _, c := range []struct {
		name          string
		room          int64
		kept, dropped int
		want          error
	}{
		{"a little in a full process", -piece, piece / 4, 0, nil},
		{"garbage", 5 * piece, 0, 4 * piece, nil},
		{"under half of the room", 5 * piece, 2 * piece, 0, nil},
		{"over half of the room", 5 * piece, 3 * piece, 0, fault.ErrLimit},
	} {
		w := &watch{Context: t.Context(), most: start + c.room, unwatched: piece, start: start}
		kept := make([]byte, c.kept)
		runtime.KeepAlive(make([]byte, c.dropped))
		first := w.Err()
		runtime.KeepAlive(kept)
		if later := w.Err(); !errors.Is(first, c.want) || !errors.Is(later, c.want) {
			t.Errorf("%s gives %v, and once it is dropped %v; want %v", c.name, first, later, c.want)
		}
	}
	runtime.KeepAlive(others)
}

func TestWatchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	watched := Watch(ctx)
	before := watched.Err()
	if cancel(); before != nil || !errors.Is(watched.Err(), context.Canceled) {
		t.Errorf("it gives %v, and once cancelled %v", before, watched.Err())
	}
}
