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
	list    format.UnsupportedOps
	index   map[[2]string]int // Into list, by op and reason.
	nodes   map[*graph.Node]bool
	tainted map[*ir.Value]bool // Stand-ins, and what was computed from them.
}

func (r *refusals) any() bool { return len(r.list) > 0 }

func (r *refusals) add(n *graph.Node, reason string) {
	if !r.any() {
		r.index, r.nodes, r.tainted = map[[2]string]int{}, map[*graph.Node]bool{}, map[*ir.Value]bool{}
	}
	kind := [2]string{n.Op, reason}
	i, listed := r.index[kind]
	if !listed {
		i, r.index[kind] = len(r.list), len(r.list)
		r.list = append(r.list, format.UnsupportedOp{Name: n.Op, Reason: reason})
	}
	if !listed || !r.nodes[n] { // A function's node comes by at every call.
		r.list[i].Nodes, r.nodes[n] = append(r.list[i].Nodes, n.Name), true
	}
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
	return r.any() && slices.ContainsFunc(inputs, func(f flow) bool { return r.tainted[f.value] })
}

func (r *refusals) spread(inputs []flow, outputs []*ir.Value) {
	if r.reached(inputs) {
		for _, v := range outputs {
			r.tainted[v] = true
		}
	}
}
