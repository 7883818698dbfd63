// Package ctc finds the label sequences that the frames of a network trained by connectionist
// temporal classification most likely stand for. A frame holds a logit for each label and the blank.
package ctc

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"slices"
)

// A Path is a sequence of labels.
type Path struct {
	Labels []int
	Score  float64
}

// A Decoder takes the frames of one sequence in turn.
type Decoder interface {
	// Step takes a frame, which it may overwrite, unless the context has ended.
	Step(ctx context.Context, logits []float64) error
	// Paths returns what it has found, best first.
	Paths() []Path
}

// Greedy takes the best class of each frame. Its score is minus the sum of their logits.
type Greedy struct {
	Blank        int
	MergeRepeats bool
	path         Path
}

// Step takes a frame.
func (g *Greedy) Step(ctx context.Context, logits []float64) error {
	best := 0
	for class, logit := range logits {
		if logit > logits[best] {
			best = class
		}
	}
	g.path = Path{append(g.path.Labels, best), g.path.Score - logits[best]}
	return ctx.Err()
}

// Paths returns the one path.
func (g *Greedy) Paths() []Path {
	labels := slices.Clone(g.path.Labels)
	if g.MergeRepeats {
		labels = slices.Compact(labels)
	}
	return []Path{{slices.DeleteFunc(labels, func(label int) bool { return label == g.Blank }), g.path.Score}}
}

var never = math.Inf(-1)

// A chance is the logarithm of the probability that the frames so far spell a prefix: in all, and
// by whether the last of them is a blank.
type chance struct{ total, blank, label float64 }

var noChance = chance{never, never, never}

// either adds two probabilities, by their logarithms. TensorFlow computes the share of the lesser in
// float32, whatever the dtype.
func either(a, b float64) float64 {
	if min(a, b) == never {
		return max(a, b)
	}
	single := func(x float64) float64 { return float64(float32(x)) }
	return max(a, b) + single(math.Log1p(single(math.Exp(single(-math.Abs(a-b))))))
}

// A prefix is a node in the tree of label sequences. Outside the beam it has no chance.
type prefix struct {
	parent      *prefix
	label       int
	children    map[int]*prefix // Those that have been in the beam; see drop.
	before, now chance          // Without and with the latest frame.
}

// open returns the chance that p was there before the latest frame, and ready for a new label.
func (p *prefix) open(label int) float64 {
	if label == p.label {
		return p.before.blank
	}
	return p.before.total
}

// A Beam follows the most likely prefixes, and scores them by the logarithm of their probability.
// The last class is the blank.
type Beam struct {
	width        int
	mergeRepeats bool
	kept         worstFirst
}

// NewBeam starts a search. With mergeRepeats, even the repeats that a blank separates are merged.
func NewBeam(width int, mergeRepeats bool) *Beam {
	return &Beam{width, mergeRepeats, worstFirst{{label: -1, now: chance{label: never}}}}
}

func (b *Beam) bestFirst() []*prefix {
	return slices.SortedStableFunc(slices.Values(b.kept), func(p, q *prefix) int { return cmp.Compare(q.now.total, p.now.total) })
}

// Step takes a frame, and overwrites it.
func (b *Beam) Step(ctx context.Context, logits []float64) error {
	logSoftmax(logits)
	labels, blank := logits[:len(logits)-1], logits[len(logits)-1]
	prefixes := b.bestFirst()
	for _, p := range prefixes {
		p.before = p.now
	}
	for _, p := range prefixes {
		if p.parent != nil {
			if p.parent.now.total != never {
				p.now.label = either(p.now.label, p.parent.open(p.label))
			}
			p.now.label += labels[p.label]
		}
		p.now.blank = p.before.total + blank
		p.now.total = either(p.now.blank, p.now.label)
	}
	heap.Init(&b.kept)
	for _, p := range prefixes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if b.admits(p.before.total) {
			b.extend(p, labels)
		}
	}
	return nil
}

func logSoftmax(logits []float64) {
	highest, sum := slices.Max(logits), 0.0
	for _, logit := range logits {
		sum += math.Exp(logit - highest)
	}
	offset := highest + math.Log(sum)
	for i := range logits {
		logits[i] -= offset
	}
}

func (b *Beam) admits(total float64) bool {
	return total > never && (len(b.kept) < b.width || total > b.kept[0].now.total)
}

// extend offers the beam each prefix that is one label longer than p.
func (b *Beam) extend(p *prefix, labels []float64) {
	for label, logit := range labels {
		child, total := p.children[label], p.open(label)+logit
		switch {
		case child != nil && child.now.total != never: // It is in the beam, and has had its share.
		case b.admits(total):
			b.keep(p.child(label), chance{total, never, total})
		case child != nil:
			child.before = noChance
		}
	}
}

func (p *prefix) child(label int) *prefix {
	if p.children == nil {
		p.children = map[int]*prefix{}
	}
	if p.children[label] == nil {
		p.children[label] = &prefix{parent: p, label: label, before: noChance}
	}
	return p.children[label]
}

// drop takes p out of the beam. If nothing tells it from a new prefix, it leaves the tree too: or else
// one frame could add a prefix for each class.
func (p *prefix) drop() {
	if p.now = noChance; p.parent != nil && p.children == nil && p.before == noChance {
		delete(p.parent.children, p.label)
	}
}

func (b *Beam) keep(p *prefix, c chance) {
	if len(b.kept) == b.width {
		heap.Pop(&b.kept).(*prefix).drop()
	}
	p.now = c
	heap.Push(&b.kept, p)
}

// Paths returns all that are in the beam.
func (b *Beam) Paths() []Path {
	var paths []Path
	for _, last := range b.bestFirst() {
		var labels []int
		for p := last; p.parent != nil; p = p.parent {
			labels = append(labels, p.label)
		}
		if slices.Reverse(labels); b.mergeRepeats {
			labels = slices.Compact(labels)
		}
		paths = append(paths, Path{labels, last.now.total})
	}
	return paths
}

// A worstFirst is a heap of prefixes.
type worstFirst []*prefix

func (h worstFirst) Len() int           { return len(h) }
func (h worstFirst) Less(i, j int) bool { return h[i].now.total < h[j].now.total }
func (h worstFirst) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *worstFirst) Push(p any)        { *h = append(*h, p.(*prefix)) }

func (h *worstFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
