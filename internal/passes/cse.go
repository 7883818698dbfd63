package passes

import (
	"context"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// commonSubexpressions replaces a pure op by an earlier twin that it can see. Shapes are twins if
// they have the same sizes, however they were computed.
func commonSubexpressions(j *job) (bool, error) {
	return j.eachBody(func(body *ir.Region) (bool, error) {
		return mergeTwins(j.ctx, body), j.ctx.Err()
	})
}

func mergeTwins(ctx context.Context, isolated *ir.Region) (changed bool) {
	m := merger{ctx: ctx, visible: make(map[opKey]*ir.Op, len(isolated.Ops)), merged: ir.Mapping{}}
	m.region(isolated)
	return len(m.merged) > 0
}

type merger struct {
	ctx     context.Context // Each key is a copy of attributes, which inlined ops share.
	visible map[opKey]*ir.Op
	merged  ir.Mapping
}

// region returns the keys that it made visible.
func (m *merger) region(r *ir.Region) (added []opKey) {
	kept := r.Ops[:0]
	for _, op := range r.Ops {
		m.merged.Substitute(op.Args)
		m.nested(op)
		if len(op.Regions) == 0 && ops.EffectOf(op) == ops.Pure && m.ctx.Err() == nil && op.Code != ops.ListNew { // Empty twins get items of different shapes.
			key := keyOf(op)
			if twin := m.visible[key]; twin != nil {
				m.merged.Set(op.Results, twin.Results)
				continue
			}
			m.visible[key], added = op, append(added, key)
		}
		kept = append(kept, op)
	}
	r.Ops = kept
	m.merged.Substitute(r.Results)
	return added
}

func (m *merger) nested(op *ir.Op) {
	if op.Code == ops.Island {
		mergeTwins(m.ctx, op.Regions[0])
		return
	}
	for _, r := range op.Regions {
		for _, key := range m.region(r) {
			delete(m.visible, key)
		}
	}
}
