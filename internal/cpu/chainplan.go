package cpu

import (
	"slices"
	"time"

	"github.com/skerry-ml/skerry/internal/intmath"
)

const (
	longestChain = 12
	// Each band has an entry in a table, which no budget counts.
	mostBands = 1 << 16
	// farBytesPerNanosecond is how fast one core reads or writes past its own cache.
	farBytesPerNanosecond = 16
	// Past a core's share of the last cache, which is about so many times its own, each byte takes as long again.
	lastCacheShare = 4
	// Each stage of each band starts kernels on a few rows, and reads its weights anew.
	stageOverhead = 400 * time.Nanosecond
)

// A chain is steps that are to run together, in so many bands.
type chain struct {
	job   *chainJob
	bands int
}

// bestChains returns the chains that save the most time, each at the number of the step after its last.
func (l *lowering) bestChains() []chain {
	type gain struct {
		bands int
		saved time.Duration
	}
	stages, known := l.stages(), map[chainKey]gain{}
	best, saved := make([]chain, len(l.steps)+1), make([]time.Duration, len(l.steps)+1) // Saved by all the chains before each step.
	for end := 1; end <= len(l.steps) && !l.hasFailed(); end++ {
		saved[end] = saved[end-1]
		for start := end - 2; start >= max(end-longestChain, 0) && l.mayLead(stages[start:end], start); start-- {
			if l.timeHandingOn(stages[start], stages[start+1]) < 10*stageOverhead {
				continue
			}
			c := &chainJob{stages: stages[start:end]}
			like, ok := known[c.key()]
			if !ok {
				like.bands, like.saved = l.bestBands(c)
				known[c.key()] = like
			}
			if like.bands > 0 && like.bands <= c.grains() && saved[start]+like.saved > saved[end] {
				best[end], saved[end] = chain{c, like.bands}, saved[start]+like.saved
			}
		}
	}
	return best
}

// join makes one step of each chain, which stands as in bestChains. Of two that overlap, the later one wins.
func (l *lowering) join(chains []chain) {
	steps := make([]step, 0, len(l.steps))
	left := make([]int, len(l.steps)+1) // How many steps there are from each old one on.
	for end := len(l.steps); end > 0; left[end] = len(steps) {
		if c := chains[end]; c.job != nil && !l.hasFailed() {
			end -= len(c.job.stages)
			c.job.keepAlive(end)
			steps = append(steps, c.job.step(c.bands))
		} else {
			end--
			steps = append(steps, l.steps[end])
		}
	}
	slices.Reverse(steps)
	for _, j := range l.jumps {
		for i, target := range j.targets {
			j.targets[i] = len(steps) - left[target]
		}
	}
	l.steps = steps
}

// A chainKey is equal for chains that are likely to gain alike, as those of a network's repeated blocks do.
type chainKey [longestChain][2]int64

func (c *chainJob) key() (key chainKey) {
	for i, s := range c.stages {
		key[i] = [2]int64{int64(s.lines), s.flops + s.bytes}
	}
	return key
}

// stages returns each step as a stage. Those that cannot be one have no lines.
func (l *lowering) stages() []stage {
	stages, largeUntil := make([]stage, len(l.steps)), -1
	if l.failure != nil { // The views may make no sense.
		return stages
	}
	for i := range stages {
		s := &stages[i]
		s.step = &l.steps[i]
		// A small step may stand between two uses of a large result, as a gate's do.
		if job, ok := s.job.(linedJob); ok && (s.bytes > int64(l.cacheBytes/16) || i < largeUntil) {
			s.linedJob, s.lining = job, job.lining()
			if result := s.result.buffer; result.base == 0 && result.bytes > l.cacheBytes {
				largeUntil = max(largeUntil, result.last)
			}
			for _, v := range s.views {
				isKnown := func(r reach) bool { return r.buffer == v.buffer }
				if !isKnown(s.result) && !slices.ContainsFunc(s.reads, isKnown) {
					s.reads = append(s.reads, wholeReach(v))
				}
			}
		}
	}
	return stages
}

// mayLead reports whether the first of these stages, which is step number first, can go in front of
// the others: its result must be theirs alone.
func (l *lowering) mayLead(stages []stage, first int) bool {
	lead, last := stages[0], stages[len(stages)-1]
	if lead.lines == 0 || last.lines == 0 || slices.ContainsFunc(l.jumps, func(j *jump) bool { return slices.Contains(j.targets, first+1) }) {
		return false
	}
	own := lead.result.buffer
	return own.base == 0 && own.first == first && own.last < first+len(stages) &&
		!lead.isReading(last.result.buffer) && !last.isReading(last.result.buffer) &&
		!slices.ContainsFunc(stages[1:], func(s stage) bool { return s.result.buffer == own })
}

// keepAlive makes what any stage touches last for all of them.
func (c *chainJob) keepAlive(first int) {
	for _, s := range c.stages {
		for _, v := range s.views {
			v.buffer.first, v.buffer.last = min(v.buffer.first, first), max(v.buffer.last, first+len(c.stages)-1)
		}
	}
}

// bestBands returns into how many bands to cut c, and the time that saves over running its stages apart.
func (l *lowering) bestBands(c *chainJob) (best int, saved time.Duration) {
	var apart, least time.Duration
	handedOn := 0
	for i, s := range c.stages {
		if apart += s.cost; i+1 < len(c.stages) {
			apart, handedOn = apart+l.timeHandingOn(s, c.stages[i+1]), handedOn+s.result.buffer.bytes
		}
		for _, later := range c.stages[min(i+2, len(c.stages)):] {
			if later.isReading(s.result.buffer) {
				apart += l.timeHandingOn(s, later) / 3 // It is fetched once more.
			}
		}
	}
	apart /= time.Duration(l.threads)
	for _, windowBytes := range []int{l.cacheBytes, l.cacheBytes / 2, l.cacheBytes / 4, l.cacheBytes / 8} {
		bands := min(intmath.CeilDiv(intmath.CeilDiv(handedOn, windowBytes), l.threads)*l.threads, c.grains())
		if bands < l.threads || bands > mostBands {
			break
		}
		if elapsed, windows := l.timeChained(c, bands); windows <= lastCacheShare*l.cacheBytes && (best == 0 || elapsed < least) {
			best, least = bands, elapsed
		}
	}
	if best == 0 {
		return 0, 0
	}
	return best, apart - least
}

// spilling returns the time to move so many bytes, as far as a working set keeps them out of the cache.
func (d *device) spilling(bytes, workingSet int) time.Duration {
	const safe, lost = 0.6, 1.3 // Caches are not fully associative, and evict more than the oldest.
	missing := func(cacheBytes int) float64 {
		return min(max((float64(workingSet)/float64(cacheBytes)-safe)/(lost-safe), 0), 1)
	}
	return time.Duration(float64(bytes) * (missing(d.cacheBytes) + missing(lastCacheShare*d.cacheBytes)) / farBytesPerNanosecond)
}

// timeHandingOn returns what it costs for a stage's result to be fetched, written back, and fetched again.
func (l *lowering) timeHandingOn(from, to stage) time.Duration {
	return l.spilling(3*from.result.buffer.bytes, int(max(from.bytes, to.bytes))/l.threads)
}

// timeChained estimates from a band in the middle. It also returns the size of the windows.
func (l *lowering) timeChained(c *chainJob, bands int) (elapsed time.Duration, windows int) {
	lines := c.cut(bands/2, bands)
	grains := c.grains()
	unevenness := float64(intmath.CeilDiv(grains, l.threads)*l.threads) / float64(grains)
	// In bytes: what one band alone touches outside, what every band reads, and the intermediate results.
	passing, shared, handedOn := c.stages[len(c.stages)-1].result.bytes(lines).size(), 0, 0
	b, sizes := band{c.shares(lines, nil), c.shares(lines, c.shares(c.cut(max(bands/2-1, 0), bands), nil))}, make([]int, len(c.stages))
	for i, share := range b.afresh {
		s := &c.stages[i]
		own := float64(lines.size()) / float64(c.stages[len(c.stages)-1].lines)
		repeated := max(float64(share.lines.size())/float64(s.lines)-own, 0) // Each thread starts afresh.
		elapsed += time.Duration(float64(s.cost)*(unevenness+repeated*float64(l.threads-1))) + time.Duration(bands)*stageOverhead
		sizes[i] = share.bytes.size()
		if i+1 < len(c.stages) {
			handedOn += s.result.buffer.bytes
			elapsed += time.Duration(float64(s.result.buffer.bytes) * repeated * float64(bands) / float64(l.nearBytesPerNanosecond()))
		}
		for _, r := range s.reads {
			if share.lines.isEmpty() || slices.ContainsFunc(c.stages[:i], func(s stage) bool { return s.result.buffer == r.buffer }) {
				continue
			}
			if bytes := r.bytes(share.lines); bands > 1 && bytes == r.bytes(span{0, s.lines}) {
				shared += bytes.size()
			} else {
				passing += bytes.size()
			}
		}
	}
	_, windows = c.layOutWindows(sizes, b.slides())
	elapsed += l.spilling(shared*(bands-l.threads), windows+passing+shared)
	if b.slides() {
		elapsed += l.spilling(3*handedOn, windows+passing+shared)
	} else { // The weights and the results pass by, and need no room for longer than a stage.
		elapsed += l.spilling(3*handedOn, windows+(passing+shared)/2)
	}
	elapsed += time.Duration(shared * (l.threads - 1) / farBytesPerNanosecond) // Steps apart would split the weights.
	return elapsed / time.Duration(l.threads), windows
}
