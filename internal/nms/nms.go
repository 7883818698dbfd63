// Package nms does non-max suppression: of boxes that overlap, it keeps the one that scores best.
package nms

import (
	"cmp"
	"container/heap"
	"context"
	"math"
	"slices"
)

// A Box is two opposite corners, y1, x1, y2, x2, in either order.
type Box [4]float32

// IoU returns the area of the intersection of two boxes over that of their union.
func (a Box) IoU(b Box) float32 {
	a, b = a.upright(), b.upright()
	if a.area() <= 0 || b.area() <= 0 {
		return 0
	}
	shared := Box{max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])}.area()
	return shared / (a.area() + b.area() - shared)
}

func (a Box) upright() Box {
	if a[0] > a[2] {
		a[0], a[2] = a[2], a[0]
	}
	if a[1] > a[3] {
		a[1], a[3] = a[3], a[1]
	}
	return a
}

func (a Box) area() float32 { return float32(max(a[2]-a[0], 0) * max(a[3]-a[1], 0)) }

// A Rule says what is kept.
type Rule struct {
	Most       int
	MaxOverlap float32 // More overlap than this with a kept box drops a box.
	MinScore   float32 // A box must score above this.
	// If Sigma is positive, no overlap drops a box. Each multiplies its score by exp(-overlap²/2σ).
	Sigma float32
	// With Strict, an overlap of MaxOverlap or more drops a box whatever Sigma is, as in LiteRT.
	Strict bool
}

// A Pick is a kept box.
type Pick struct {
	Index, Class int
	Score        float32
}

// Select returns the kept boxes, best first. Of equal scores the lower index is the better.
func (r Rule) Select(ctx context.Context, scores []float32, overlap func(candidate, kept int) float32) ([]Pick, error) {
	var waiting queue
	for i, score := range scores {
		if score > r.MinScore {
			waiting = append(waiting, candidate{Pick: Pick{Index: i, Score: score}})
		}
	}
	heap.Init(&waiting)
	var kept []Pick
	for len(kept) < r.Most && len(waiting) > 0 {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		best := &waiting[0]
		score, dropped := r.rescore(best.Pick, kept[best.compared:], overlap)
		if !dropped && score != best.Score && score > r.MinScore {
			best.Score, best.compared = score, len(kept)
			heap.Fix(&waiting, 0)
			continue
		}
		if !dropped && score == best.Score {
			kept = append(kept, best.Pick)
		}
		heap.Pop(&waiting)
	}
	return kept, nil
}

// rescore applies the overlaps with kept boxes, from the last: boxes that overlap tend to score alike.
func (r Rule) rescore(p Pick, kept []Pick, overlap func(candidate, kept int) float32) (score float32, dropped bool) {
	for _, other := range slices.Backward(kept) {
		switch share := overlap(p.Index, other.Index); {
		case r.Strict && share >= r.MaxOverlap:
			return 0, true
		case r.Sigma > 0:
			p.Score *= float32(math.Exp(float64(-0.5 / r.Sigma * share * share)))
		case share > r.MaxOverlap:
			return 0, true
		case math.IsNaN(float64(share)):
			p.Score *= 0
		}
		if p.Score <= r.MinScore {
			return 0, true
		}
	}
	return p.Score, false
}

// SelectByClass applies the rule to each class alone, and returns the best of all that is kept, up
// to a positive total. The scores have a row for each box and a column for each class.
func (r Rule) SelectByClass(ctx context.Context, scores []float32, classes, total int, box func(index, class int) Box) ([]Pick, error) {
	var all []Pick
	column := make([]float32, len(scores)/max(classes, 1))
	for class := range min(classes, len(scores)) {
		for i := range column {
			column[i] = scores[i*classes+class]
		}
		kept, err := r.Select(ctx, column, func(i, j int) float32 { return box(i, class).IoU(box(j, class)) })
		if err != nil {
			return nil, err
		}
		if len(kept) == 0 { // Select may not have asked the context, so this must be quick.
			continue
		}
		for _, p := range kept {
			all = append(all, Pick{p.Index, class, p.Score})
		}
		slices.SortStableFunc(all, func(p, q Pick) int { return cmp.Compare(q.Score, p.Score) })
		if len(all) >= total { // From now on a box must beat the last of these.
			all, r.MinScore = all[:total], all[total-1].Score
		}
	}
	return all, nil
}

type candidate struct {
	Pick
	compared int // How many kept boxes its score accounts for.
}

// A queue is a heap with the best candidate first.
type queue []candidate

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(c any)   { *q = append(*q, c.(candidate)) }

func (q queue) Less(i, j int) bool {
	return q[i].Score > q[j].Score || q[i].Score == q[j].Score && q[i].Index < q[j].Index
}

// Pop drops the last candidate. Select has read it already.
func (q *queue) Pop() any {
	*q = (*q)[:len(*q)-1]
	return nil
}
