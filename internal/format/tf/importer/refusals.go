package importer

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
)

// refusals collects the nodes that cannot be translated. The import goes on past each with
// stand-ins for its outputs, so that one error can list them all.
type refusals struct {
	format.Refusals
	tainted map[*ir.Value]bool // Stand-ins, and what was computed from them.
}

func (r *refusals) add(n *graph.Node, reason string) {
	if !r.Any() {
		r.tainted = map[*ir.Value]bool{}
	}
	r.Add(n.Op, reason, n.Name)
}

func (r *refusals) standIn(t ir.Type) *ir.Value {
	v := &ir.Value{Type: t}
	r.tainted[v] = true
	return v
}

func (r *refusals) standIns(types []ir.Type) []*ir.Value {
	values := make([]*ir.Value, len(types))
	for i, t := range types {
		values[i] = r.standIn(t)
	}
	return values
}

// reached reports whether any of inputs comes from a stand-in.
func (r *refusals) reached(inputs []flow) bool {
	return r.Any() && slices.ContainsFunc(inputs, func(f flow) bool { return r.tainted[f.value] })
}

func (r *refusals) spread(inputs []flow, outputs []*ir.Value) {
	if r.reached(inputs) {
		for _, v := range outputs {
			r.tainted[v] = true
		}
	}
}
