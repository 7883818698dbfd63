//go:build unix

package cpu

import (
	"context"

	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/ir"
)

// An eager device overrules the cost models, so that small tensors take every path.
type eager struct {
	*device
	bands          int // If not 0, it joins steps whenever it can, in about so many bands.
	alwaysWinograd bool
}

func (b bench) eagerly(bands int) bench {
	for i, d := range b.devices {
		b.devices[i] = &eager{device: d.(*device), bands: bands}
	}
	return b
}

func (e *eager) Compile(ctx context.Context, island *ir.Region) (exec.Executable, error) {
	e.loopOverSamples(island)
	winograds := e.bestWinograds(island)
	for op := range island.Walk() {
		if ways := e.winogradsOf(op); ways != nil && e.alwaysWinograd {
			winograds[op] = ways[len(ways)-1]
		}
	}
	l := e.lower(ctx, island, winograds)
	if e.bands == 0 {
		l.join(l.bestChains())
		return l.link()
	}
	stages, chains := l.stages(), make([]chain, len(l.steps)+1)
	for end := range chains {
		for start := end - 2; start >= max(end-longestChain, 0) && l.mayLead(stages[start:end], start); start-- {
			c := &chainJob{stages: stages[start:end]}
			chains[end] = chain{c, min(e.bands, c.grains())}
		}
	}
	l.join(chains)
	return l.link()
}
