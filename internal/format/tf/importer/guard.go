package importer

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/limits"
)

// A guard says when a tensor exists or a node runs: when every Switch that it lies behind went its way.
type guard struct {
	tests []test // The outermost first.
	never bool
}

// A test is one way out of a Switch.
type test struct {
	predicate flow
	holds     bool
	node      *graph.Node
}

func (t test) samePredicate(u test) bool { return t.predicate.value == u.predicate.value }

func (g guard) always() bool { return len(g.tests) == 0 && !g.never }

// and returns the guard that holds when both do. It stops growing once it is too deep to be given a block.
func (g guard) and(h guard) guard {
	if len(h.tests) > len(g.tests) { // The longer usually begins with the shorter, and is the answer.
		g, h = h, g
	}
	g.never = g.never || h.never
	for _, t := range h.tests {
		if i := slices.IndexFunc(g.tests, t.samePredicate); i < 0 && len(g.tests) <= limits.Nesting {
			g.tests = append(slices.Clip(g.tests), t)
		} else if i >= 0 && g.tests[i].holds != t.holds {
			g.never = true
		}
	}
	return g
}

// or returns the guard that holds when either does, if g and h differ in the outcome of exactly one
// test. That is the test as g has it.
func (g guard) or(h guard) (either guard, decider test, ok bool) {
	if len(g.tests) != len(h.tests) {
		return either, decider, false
	}
	opposed := 0
	for _, t := range g.tests {
		switch i := slices.IndexFunc(h.tests, t.samePredicate); {
		case i < 0:
			return either, decider, false
		case h.tests[i].holds == t.holds:
			either.tests = append(either.tests, t)
		default:
			decider, opposed = t, opposed+1
		}
	}
	return either, decider, opposed == 1
}
