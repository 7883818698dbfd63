package cpu

import (
	"slices"
	"time"
)

const (
	longestChain = 12
	// farBytesPerNanosecond is how fast one core reads or writes past its own cache.
	farBytesPerNanosecond = 16
	// Each stage of each band starts kernels on a few rows, and reads its weights anew.
	stageOverhead = 400 * time.Nanosecond
)

// chain joins runs of steps into chains, where that saves the most time.
func (l *lowering) chain() {
	type choice struct {
		saved time.Duration // By all the chains before this point.
		chain *chainJob     // The one that ends here, if any.
		bands int
	}
	stages, best := l.stages(), make([]choice, len(l.steps)+1)
	for end := 1; end <= len(l.steps); end++ {
		best[end].saved = best[end-1].saved
		for start := end - 2; start >= max(end-longestChain, 0) && l.mayLead(stages[start:end], start); start-- {
			c := &chainJob{stages: stages[start:end]}
			if bands, saved := l.bestBands(c); best[start].saved+saved > best[end].saved {
				best[end] = choice{best[start].saved + saved, c, bands}
			}
		}
	}
	var steps []step
	left := make([]int, len(l.steps)+1) // How many steps there are from each old one on.
	for end := len(l.steps); end > 0; left[end] = len(steps) {
		if c := best[end].chain; c != nil {
			end -= len(c.stages)
			c.keepAlive(end)
			steps = append(steps, c.step(best[end+len(c.stages)].bands))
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

// stages returns each step as a stage. Those that cannot be one have no lines.
func (l *lowering) stages() []stage {
	stages := make([]stage, len(l.steps))
	for i := range stages {
		s := &stages[i]
		s.step = &l.steps[i]
		if job, ok := s.job.(linedJob); ok && s.step.bytes > int64(l.cacheBytes/16) {
			s.linedJob, s.lining = job, job.lining()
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
	readsResult := func(s stage) bool {
		return slices.ContainsFunc(s.reads, func(r reach) bool { return r.buffer == last.result.buffer })
	}
	return own.base == 0 && own.first == first && own.last < first+len(stages) && !readsResult(lead) && !readsResult(last) &&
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
	if l.bands > 0 {
		return min(l.bands, c.grains()), time.Duration(len(c.stages)-1) * time.Duration(len(c.stages))
	}
	apart, least := l.timeApart(c), time.Duration(0)
	for bands := l.threads; bands <= c.grains(); bands = ceilDiv(bands*4/3+1, l.threads) * l.threads {
		elapsed, windows := l.timeChained(c, bands)
		if windows <= l.cacheBytes*4 && (best == 0 || elapsed < least) {
			best, least = bands, elapsed
		}
		if windows < l.cacheBytes/16 {
			break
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
	share := (float64(workingSet)/float64(d.cacheBytes) - safe) / (lost - safe)
	return time.Duration(float64(bytes) * min(max(share, 0), 1) / farBytesPerNanosecond)
}

func (l *lowering) timeApart(c *chainJob) (total time.Duration) {
	for i, s := range c.stages {
		total += s.cost
		if i+1 < len(c.stages) { // Its result is fetched, written back, and fetched again.
			workingSet := int(max(s.step.bytes, c.stages[i+1].step.bytes)) / l.threads
			total += l.spilling(3*s.result.buffer.bytes, workingSet)
		}
	}
	return total / time.Duration(l.threads)
}

// timeChained estimates from a band in the middle. It also returns the size of the windows.
func (l *lowering) timeChained(c *chainJob, bands int) (elapsed time.Duration, windows int) {
	lines := c.cut(bands/2, bands)
	grains := c.grains()
	unevenness := float64(ceilDiv(grains, l.threads)*l.threads) / float64(grains)
	var passing, shared, handedOn int // In bytes: what one band alone touches outside, and what every band reads.
	for i, share := range c.shares(lines, nil) {
		s := &c.stages[i]
		own := float64(lines.size()) / float64(c.stages[len(c.stages)-1].lines)
		repeated := max(float64(share.lines.size())/float64(s.lines)-own, 0) // Each thread starts afresh.
		elapsed += time.Duration(float64(s.cost)*(unevenness+repeated*float64(l.threads-1))) + time.Duration(bands)*stageOverhead
		windows += share.bytes.size()
		if i+1 < len(c.stages) {
			handedOn += s.result.buffer.bytes
			elapsed += time.Duration(float64(s.result.buffer.bytes) * repeated * float64(bands) / nearBytesPerNanosecond)
		}
		for _, r := range append(slices.Clip(s.reads), s.result) {
			switch bytes := r.bytes(span{0, s.lines}); {
			case share.lines.isEmpty() || slices.ContainsFunc(c.stages[:len(c.stages)-1], func(s stage) bool { return s.result.buffer == r.buffer }):
			case r.bytes(share.lines) == bytes && bands > 1:
				shared += bytes.size()
			default:
				passing += r.bytes(share.lines).size()
			}
		}
	}
	elapsed += l.spilling(3*handedOn+shared*(bands-l.threads), windows+passing+shared)
	elapsed += time.Duration(shared * (l.threads - 1) / farBytesPerNanosecond) // Steps apart would split the weights.
	return elapsed / time.Duration(l.threads), windows
}
