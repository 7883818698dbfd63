package cpu

import (
	"slices"
	"strings"
)

// A chainJob runs several steps band by band, so that what they hand on stays in the cache. Each
// stage but the last writes into a window: a stretch of the worker's scratch memory that slides
// along the buffer that it stands for. Its units are bands of the last stage's lines.
type chainJob struct {
	stages  []stage
	windows []int // Where each one starts in the scratch memory.
	bands   []band
}

type stage struct {
	*step
	linedJob
	lining
}

func (s stage) isReading(b *buffer) bool {
	return slices.ContainsFunc(s.reads, func(r reach) bool { return r.buffer == b })
}

// A band is the work of each stage. A worker that has just done the band before holds some of the
// lines already, and only goes on from there.
type band struct{ afresh, goingOn []share }

// slides reports whether the band uses anything that the one before has computed.
func (b band) slides() bool {
	return !slices.EqualFunc(b.afresh, b.goingOn, func(x, y share) bool { return x.lines == y.lines })
}

// A share is a stage's part in a band.
type share struct {
	lines span // It computes these.
	bytes span // Its window must hold these.
}

// shares returns the work for some lines of the last stage, after the work done, which may be nil.
func (c *chainJob) shares(lines span, done []share) []share {
	shares := make([]share, len(c.stages))
	shares[len(shares)-1].lines = lines
	for i := len(shares) - 2; i >= 0; i-- {
		s := &c.stages[i]
		needed, kept := c.needs(i, shares)
		lines := s.result.touching(needed, s.lines)
		if done != nil {
			lines.from = max(lines.from, done[i].lines.to)
			lines.to = max(lines.to, lines.from)
			kept.to = max(kept.to, done[i].bytes.to)
		}
		if !lines.isEmpty() {
			kept = kept.hull(s.result.bytes(lines))
		}
		shares[i] = share{lines, span{kept.from &^ (cacheLine - 1), kept.to}}
	}
	return shares
}

// needs returns the bytes of a stage's result that the later ones read now, and those that must stay
// for the sake of any that have nothing to do in this band.
func (c *chainJob) needs(producer int, shares []share) (needed, kept span) {
	for i := producer + 1; i < len(c.stages); i++ {
		for _, r := range c.stages[i].reads {
			switch lines := shares[i].lines; {
			case r.buffer != c.stages[producer].result.buffer:
			case !lines.isEmpty():
				needed = needed.hull(r.bytes(lines))
			case lines.to < c.stages[i].lines:
				next := r.bytes(span{lines.to, lines.to + 1})
				kept = kept.hull(span{next.from, next.from + 1})
			}
		}
	}
	if !needed.isEmpty() {
		kept = kept.hull(needed)
		needed.from = kept.from // No line may be skipped that is wanted later.
	}
	return needed, kept
}

// cut returns the lines of the last stage in one of so many bands.
func (c *chainJob) cut(band, bands int) span {
	grains := c.grains()
	lines := c.stages[len(c.stages)-1].lines / grains
	return span{int(int64(grains)*int64(band)/int64(bands)) * lines, int(int64(grains)*int64(band+1)/int64(bands)) * lines}
}

// grains returns the most bands that are worth having: their edges then suit the coarsest stage too.
func (c *chainJob) grains() int {
	last := c.stages[len(c.stages)-1].lines
	grains := last
	for _, s := range c.stages {
		if last%s.lines == 0 {
			grains = min(grains, s.lines)
		}
	}
	return grains
}

// step fixes the bands and the windows, and returns the step that stands for all the stages.
func (c *chainJob) step(bands int) step {
	sizes := make([]int, len(c.stages))
	var done []share
	slides := false
	for i := range bands {
		b := band{c.shares(c.cut(i, bands), nil), c.shares(c.cut(i, bands), done)}
		c.bands, done, slides = append(c.bands, b), b.goingOn, slides || b.slides()
		for j, s := range c.stages {
			for _, share := range []share{b.afresh[j], b.goingOn[j]} {
				sizes[j] = max(sizes[j], share.bytes.size())
				s.prepare(share.lines)
			}
		}
	}
	whole := step{job: c, units: bands}
	var names []string
	for _, s := range c.stages {
		whole.flops, whole.bytes, whole.cost = whole.flops+s.flops, whole.bytes+s.bytes, whole.cost+s.cost
		whole.ops, whole.scratch = append(whole.ops, s.ops...), max(whole.scratch, s.scratch)
		names = append(names, s.kernel)
	}
	windows, size := c.layOutWindows(sizes, slides)
	for i, window := range windows {
		c.windows = append(c.windows, whole.scratch+window.offset)
		c.stages[i].result.buffer.window, c.stages[i].result.buffer.bytes = i+1, 0
	}
	whole.scratch += size
	whole.kernel = strings.Join(slices.Compact(names), " + ")
	return whole
}

// layOutWindows places windows of these sizes, and returns the bytes of them all. Unless bands hand
// lines on to each other, a window that a band has done with serves for a later one.
func (c *chainJob) layOutWindows(sizes []int, slides bool) (windows []*buffer, size int) {
	for i, s := range c.stages[:len(c.stages)-1] {
		window := &buffer{bytes: withSlack(sizes[i]), first: i, last: i}
		for j := i + 1; j < len(c.stages); j++ {
			if c.stages[j].isReading(s.result.buffer) {
				window.last = j
			}
		}
		if slides || sizes[i] < slices.Max(sizes)/8 { // A small one would break up the gap that a large one leaves.
			window.first, window.last = 0, len(c.stages)
		}
		windows = append(windows, window)
	}
	return windows, layOut(windows)
}

func (c *chainJob) do(w *worker, from, to int) error {
	for i := from; i < to; i++ {
		shares, held := c.bands[i].afresh, []share(nil)
		if w.held.round == w.round && w.held.band == i-1 {
			shares, held = c.bands[i].goingOn, w.held.shares
		}
		for j, start := range c.windows {
			if held != nil {
				slideWindow(w.scratch[start:], held[j].bytes, shares[j].bytes)
			}
			w.windows[j+1] = start - shares[j].bytes.from
		}
		for j, s := range c.stages {
			if err := s.doLines(w, shares[j].lines); err != nil {
				return err
			}
		}
		w.held = heldBand{w.round, i, shares}
	}
	return nil
}

// slideWindow moves what a window holds and will still need to where it belongs.
func slideWindow(window []byte, held, next span) {
	if both := (span{max(held.from, next.from), min(held.to, next.to)}); !both.isEmpty() && held.from != next.from {
		copy(window[both.from-next.from:], window[both.from-held.from:][:both.size()])
	}
}

// A heldBand is the band whose lines are in a worker's windows.
type heldBand struct {
	round  uint64
	band   int
	shares []share
}
