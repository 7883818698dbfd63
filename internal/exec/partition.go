package exec

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/shard"
	"github.com/skerry-ml/skerry/internal/sharding"
	"github.com/skerry-ml/skerry/tensor"
)

// A place is where an op runs.
type place int

// Ops on shapes that depend on data are compiled when those shapes are met. The heavy ones, and
// what follows from them, are kept from the light ones before them, whose shapes vary far more:
// a count of words changes with every call, but the batch that they are summed into does not.
const (
	onHost place = iota
	inLightIsland
	inHeavyIsland
	inStaticIsland // On the first device. Each of the others has a place after it.
	places         = inStaticIsland + sharding.MaxDevices
)

// A stage is a position in a region's schedule, which visits the places in turn, again and again.
// Each op takes the first stage at its place by which its operands are ready. The ops of one stage
// therefore form a cluster with no cycle through the rest, and no fewer clusters would do.
type stage int

func (s stage) place() place { return min(place(s)%places, inStaticIsland) }

func (s stage) device() int { return int(place(s)%places - s.place()) }

func (s stage) next(p place) stage { return s + stage((p-place(s)%places+places)%places) }

// reaches returns the first stage at which a device has what s makes. It gets that of another device
// only in the next round, so that the islands of one round can run side by side.
func (s stage) reaches(device int) stage {
	if s.place() == inStaticIsland && s.device() != device {
		return s.next(onHost)
	}
	return s
}

type partitioner struct {
	device       Device
	devices      map[*ir.Op]int // See shard.Placement.
	allowDynamic bool
	updates      map[*ir.Op]update
	reasons      map[*ir.Op]string
}

// partition gathers the ops of body, and of the regions that stay on the host, into islands. It
// returns why each other op was left out.
func partition(body *ir.Region, device Device, devices map[*ir.Op]int, allowDynamic bool) map[*ir.Op]string {
	forgetUpdates(body)
	p := partitioner{device, devices, allowDynamic, findUpdates(body), map[*ir.Op]string{}}
	p.region(body)
	return p.reasons
}

func (p partitioner) region(r *ir.Region) {
	s := p.schedule(r)
	var steps []*ir.Op
	onHosts := slices.Clone(r.Results)
	for _, at := range slices.Sorted(maps.Keys(s.groups)) {
		if at.place() != onHost {
			steps = append(steps, p.island(&s, at))
			continue
		}
		for _, op := range s.groups[at] {
			for _, nested := range op.Regions {
				p.region(nested)
			}
			steps, onHosts = append(steps, op), append(onHosts, op.Operands()...)
		}
	}
	isUsed := map[*ir.Op]bool{}
	for _, v := range onHosts {
		isUsed[v.Def] = true
	}
	r.Ops = append(slices.DeleteFunc(s.constants, func(op *ir.Op) bool { return !isUsed[op] }), steps...)
}

type schedule struct {
	constants []*ir.Op // They have no stage: each island takes a copy.
	groups    map[stage][]*ir.Op
	stageOf   map[*ir.Op]stage
	crosses   map[*ir.Value]bool // It is used outside the stage that defines it.
}

func (p partitioner) schedule(r *ir.Region) schedule {
	s := schedule{groups: map[stage][]*ir.Op{}, stageOf: make(map[*ir.Op]stage, len(r.Ops)), crosses: map[*ir.Value]bool{}}
	var lastEffect stage
	for _, op := range r.Ops {
		if op.Code == ops.Const {
			s.constants = append(s.constants, op)
			continue
		}
		operands := op.Operands()
		var at stage
		for _, v := range operands {
			at = max(at, s.stageOf[v.Def].reaches(p.devices[op]))
		}
		if later, ok := p.scheduleUpdate(op, at, s.stageOf); ok {
			at = later
		} else {
			at = at.next(p.place(op, operands, s.stageOf))
		}
		if ops.EffectOf(op) != ops.Pure {
			at = max(at, lastEffect)
			lastEffect = at
		}
		s.stageOf[op], s.groups[at] = at, append(s.groups[at], op)
		for _, v := range operands {
			if v.From(ops.Const) == nil && s.stageOf[v.Def] != at {
				s.crosses[v] = true
			}
		}
	}
	for _, v := range r.Results {
		s.crosses[v] = true
	}
	return s
}

func (p partitioner) place(op *ir.Op, operands []*ir.Value, stageOf map[*ir.Op]stage) place {
	reason := hostReason(op, operands)
	if p.devices[op] == shard.Host {
		reason = "it splits a tensor for the devices, or joins their parts"
	}
	if reason == "" {
		dynamic := dynamicPlace(op, operands, stageOf)
		switch {
		case isShapeCheck(op) && stageOf[op.Args[0].Def].place() == onHost:
			reason = "it checks a shape that depends on data"
		case dynamic != onHost && p.allowDynamic:
			return dynamic
		case !allStatic(operands):
			reason = "its shapes depend on data, through too many other such shapes"
		case !allStatic(op.Results):
			reason = "the shape of its result depends on data"
		default:
			reason = p.device.Refusal(op)
		}
	}
	if reason == "" {
		return inStaticIsland + place(p.devices[op])
	}
	p.reasons[op] = reason
	return onHost
}

// hostReason says why no device could compile op, whatever its shapes.
func hostReason(op *ir.Op, operands []*ir.Value) string {
	if op.Code == ops.Custom {
		return "it is a Go function"
	}
	switch ops.EffectOf(op) {
	case ops.Reads:
		return "it depends on state"
	case ops.Checks:
		return "it can stop the run"
	case ops.Writes:
		return "it changes state"
	}
	for _, v := range slices.Concat(operands, op.Results) {
		switch {
		case v.Type.Kind == ir.Resource:
			return "it works on a resource"
		case v.Type.Kind == ir.List:
			return "it works on a list"
		case v.Type.DType == tensor.String:
			return "it works on strings"
		}
	}
	return ""
}

// dynamicPlace returns the kind of dynamic island that op belongs in, or onHost for neither. Shape
// arithmetic stays with the shapes that it starts from, where it folds away.
func dynamicPlace(op *ir.Op, operands []*ir.Value, stageOf map[*ir.Op]stage) place {
	dynamic, heavy := false, isHeavy(op)
	for _, v := range operands {
		from := stageOf[v.Def].place()
		dynamic = dynamic || !v.Type.IsStatic() || spellsShape(v.Type) && (from == inLightIsland || from == inHeavyIsland)
		heavy = heavy || from == inHeavyIsland
	}
	switch {
	case !dynamic:
		return onHost
	case heavy:
		return inHeavyIsland
	}
	return inLightIsland
}

// isHeavy reports whether op can take long even on small operands.
func isHeavy(op *ir.Op) bool {
	switch op.Code {
	case ops.MatMul, ops.Einsum, ops.Conv, ops.QuantizedMatMul, ops.QuantizedConv, ops.While:
		return true
	}
	return slices.ContainsFunc(op.Regions, func(r *ir.Region) bool { return slices.ContainsFunc(r.Ops, isHeavy) })
}

func spellsShape(t ir.Type) bool {
	count, ok := t.Count().Int()
	return ok && count <= maxShapeElements && t.DType.IsInteger()
}

func allStatic(values []*ir.Value) bool {
	return !slices.ContainsFunc(values, func(v *ir.Value) bool { return !v.Type.IsStatic() })
}

// island returns an op that holds the ops of a stage, and takes over those of their results that cross.
func (p partitioner) island(s *schedule, at stage) *ir.Op {
	group := s.groups[at]
	body, inner := &ir.Region{Ops: make([]*ir.Op, 0, 2*len(group))}, make(ir.Mapping, len(group)/2)
	island := &ir.Op{Code: ops.Island, Attrs: ir.Attrs{"device": p.device.Name()}, Regions: []*ir.Region{body}}
	if at.place() != inStaticIsland {
		island.Attrs["dynamic"] = true
	}
	if at.device() > 0 {
		island.Attrs[coreAttr] = at.device()
	}
	for _, op := range group {
		for _, v := range op.Operands() {
			switch {
			case inner[v] != nil || s.stageOf[v.Def] == at:
			case v.From(ops.Const) != nil:
				body.Ops = append(body.Ops, inner.CloneOp(v.Def))
			default:
				inner[v] = body.AddParam(v.Type)
				inner[v].Elements = v.Elements
				island.Args = append(island.Args, v)
			}
		}
		body.Ops = append(body.Ops, op)
		for i, v := range op.Results {
			if s.crosses[v] {
				op.Results[i] = new(*v)
				inner[v], v.Def = op.Results[i], island
				island.Results, body.Results = append(island.Results, v), append(body.Results, op.Results[i])
			}
		}
	}
	inner.Apply(body)
	return island
}
