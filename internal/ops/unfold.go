package ops

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/sharding"
	"github.com/skerry-ml/skerry/tensor"
)

// branchesAttr lists a group and a branch for each Parallel or Replicate that an op with an effect came from.
const branchesAttr = "_branches"

// Unfold adds the ops of each branch of a Parallel, or of each replica of a Replicate, with Annotates
// that put them on their devices. The group must differ from that of any other such op.
func (b *Builder) Unfold(op *ir.Op, group int) []*ir.Value {
	if op.Code == Replicate {
		return b.unfoldReplicas(op, op.Args, group)
	}
	results := []*ir.Value{}
	for id, region := range op.Regions {
		u := unfolding{Builder: b, values: ir.Mapping{}, group: group, id: id, device: id}
		if devices := op.Attrs.Ints("devices"); len(devices) > 0 {
			u.device = devices[id]
		}
		u.bind(region.Captures(), region.Captures())
		for _, inner := range region.Ops {
			u.add(u.values.CloneOp(inner))
		}
		for _, v := range region.Results {
			results = append(results, u.placed(u.values.Of(v)))
		}
	}
	return results
}

// IsInBranch reports whether op, which has an effect, came from a Parallel or a Replicate.
func IsInBranch(op *ir.Op) bool { return len(op.Attrs.Ints(branchesAttr)) > 0 }

// AreUnordered reports whether the effects of two ops lie in different branches of one group.
func AreUnordered(a, b *ir.Op) bool {
	for own := range slices.Chunk(a.Attrs.Ints(branchesAttr), 2) {
		for other := range slices.Chunk(b.Attrs.Ints(branchesAttr), 2) {
			if own[0] == other[0] && lastOf(own) != lastOf(other) {
				return true
			}
		}
	}
	return false
}

// An unfolding is one branch or one replica on its way out of its region.
type unfolding struct {
	*Builder
	values            ir.Mapping
	group, id, device int
}

func (u unfolding) placed(v *ir.Value) *ir.Value {
	if v.Type.Kind != ir.Tensor || v.Constant != nil {
		return v
	}
	return u.Annotate(v, sharding.OnDevice(u.device))
}

func (u unfolding) bind(inner, outer []*ir.Value) {
	for i, v := range inner {
		u.values[v] = u.placed(outer[i])
	}
}

func (u unfolding) add(op *ir.Op) {
	if EffectOf(op) != Pure {
		op.Attrs = attrsWith(op.Attrs, branchesAttr, append([]int{u.group, u.id}, op.Attrs.Ints(branchesAttr)...))
	}
	if err := Infer(op); err != nil {
		u.Fail(err)
	}
	u.Region.Ops = append(u.Region.Ops, op)
}

// unfoldReplicas takes the replicas through the region in step, so that all have reached a collective before any leaves it.
func (b *Builder) unfoldReplicas(op *ir.Op, args []*ir.Value, group int) []*ir.Value {
	body, replicas := op.Regions[0], make([]unfolding, op.Attrs.Int("replicas"))
	for id := range replicas {
		replicas[id] = unfolding{Builder: b, values: ir.Mapping{}, group: group, id: id, device: id * max(op.Attrs.Int("cores"), 1)}
		replicas[id].bind(body.Params, argumentsOf(op, args, id))
	}
	for _, inner := range body.Ops {
		for _, u := range replicas {
			if b.Source = inner.Source; isCollective(inner) {
				u.values[inner.Result()] = u.collect(inner, replicas)
			} else {
				u.add(u.personalized(u.values.CloneOp(inner)))
			}
		}
	}
	results := []*ir.Value{}
	for _, v := range body.Results {
		for _, u := range replicas {
			results = append(results, u.placed(u.values.Of(v)))
		}
	}
	return results
}

// personalized gives op, and the ops within it, the replica's id and its devices.
func (u unfolding) personalized(op *ir.Op) *ir.Op {
	for inner := range (&ir.Region{Ops: []*ir.Op{op}}).Walk() {
		switch inner.Code {
		case ReplicaID:
			inner.Code, inner.Attrs = Const, ir.Attrs{"value": ir.NewConstant(tensor.Scalar(int32(u.id)))}
		case Annotate:
			s := ShardingOf(inner)
			devices := make([]int, len(s.Devices))
			mapInto(devices, s.Devices, func(core int) int { return u.device + core })
			inner.Attrs = ir.Attrs{"tiles": s.Tiles, "devices": devices}
		}
	}
	return op
}

// collect returns what a collective gives this replica.
func (u unfolding) collect(op *ir.Op, replicas []unfolding) *ir.Value {
	x := op.Args[0]
	if op.Code == Exchange {
		if source := op.Attrs.Ints("sources")[u.id]; source >= 0 {
			return u.placed(replicas[source].values.Of(x))
		}
		return u.ZerosLike(u.values.Of(x))
	}
	var received []*ir.Value
	for _, other := range replicas {
		if groups := op.Attrs.Ints("groups"); len(groups) == 0 || groups[other.id] == groups[u.id] {
			received = append(received, u.EnsureShape(u.placed(other.values.Of(x)), u.values.Of(x).Type))
		}
	}
	if op.Code == AllGather {
		return u.Stack(0, received...)
	}
	return u.Combine(combinerOf(op), received)
}

// Combine joins one or more values by a binary op, from the first on.
func (b *Builder) Combine(code ir.Opcode, values []*ir.Value) *ir.Value {
	total := values[0]
	for _, v := range values[1:] {
		total = b.Op(code, nil, total, v)
	}
	return total
}
