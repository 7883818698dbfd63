package importer

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A filler translates into a region that has its parameters, and returns the results.
type filler func(*ir.Region) ([]*ir.Value, error)

func (fill filler) region(params []ir.Type) (r *ir.Region, err error) {
	r = &ir.Region{}
	for _, t := range params {
		r.AddParam(t)
	}
	r.Results, err = fill(r)
	return r, err
}

// buildLoop adds a while op. A translation may rely on the shapes that it sees, so the body is
// translated again whenever it turns out to change the shape of a loop value.
func buildLoop(b *ops.Builder, initial []*ir.Value, condition, body filler) ([]*ir.Value, error) {
	types := ir.Types(initial)
	for {
		bodyRegion, err := body.region(types)
		if err != nil {
			return nil, err
		}
		if widen(types, bodyRegion.Results) {
			continue
		}
		conditionRegion, err := condition.region(types)
		if err != nil {
			return nil, err
		}
		return b.While(initial, conditionRegion, bodyRegion), b.Err()
	}
}

// widen makes each type hold its counterpart among values too, and reports whether any changed.
// Types that cannot be joined are for the loop's type rule to report.
func widen(types []ir.Type, values []*ir.Value) (changed bool) {
	for i, v := range values {
		if joined, ok := types[i].Join(v.Type); ok && !joined.Equal(types[i]) {
			types[i], changed = joined, true
		}
	}
	return changed
}
