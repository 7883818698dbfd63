package memory

import (
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestLiveBuffersNeverOverlap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var layout Layout
		var live []gap
		t.Repeat(map[string]func(*rapid.T){
			"take": func(t *rapid.T) {
				size := rapid.IntRange(0, 500).Draw(t, "size")
				start := layout.Take(size)
				overlaps := func(g gap) bool { return max(g.start, start) < min(g.end, start+size) }
				if start%alignment != 0 || start+size > layout.Size() || slices.ContainsFunc(live, overlaps) {
					t.Fatalf("%d bytes at %d, among %v in %d", size, start, live, layout.Size())
				}
				live = append(live, gap{start, start + size})
			},
			"give": func(t *rapid.T) {
				if len(live) > 0 {
					i := rapid.IntRange(0, len(live)-1).Draw(t, "buffer")
					layout.Give(live[i].start, live[i].end-live[i].start)
					live = slices.Delete(live, i, i+1)
				}
			},
		})
		for _, g := range live {
			layout.Give(g.start, g.end-g.start)
		}
		if size := layout.Size(); layout.Take(size) != 0 || layout.Size() != size {
			t.Fatalf("the freed bytes did not merge: %v", layout.gaps)
		}
	})
}

func TestALayoutNeverWrapsAround(t *testing.T) {
	const large = Overflow / 5 * 2
	for name, sizes := range map[string][]int{
		"negative": {large, large, large}, "small": {large, large, large, large, large, 1 << 10}, "by alignment": {Overflow - 1},
	} {
		var layout Layout
		layout.Give(layout.Take(1), 1) // The first buffer extends a gap.
		for _, size := range sizes {
			layout.Take(size)
		}
		layout.Give(layout.Take(large), large)
		if layout.Take(1); layout.Size() != Overflow {
			t.Errorf("%s: the size is %d", name, layout.Size())
		}
	}
}
