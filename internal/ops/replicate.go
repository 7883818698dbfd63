package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/sharding"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that spread work over devices, which are numbered from 0, replica after replica.
const (
	// Annotate is (x) {tiles, devices}: x, laid out by that sharding.Sharding.
	Annotate ir.Opcode = "annotate"
	// Parallel is () {devices}: it runs a region on each of those devices, by default the first ones,
	// and gives the results of one region after another. Effects are ordered only within a region.
	Parallel ir.Opcode = "parallel"
	// Replicate is (args...) {replicas, replicated, cores}: it runs its region, which captures nothing,
	// for each replica. The first parameters, as many as replicated says, take an argument for each
	// replica; the others are packed, and take one for all. Each result comes once for each replica.
	Replicate ir.Opcode = "replicate"
)

// The ops of a Replicate's region. Those with {groups}, a number for each replica, work among the
// replicas that have the same number, and by default among all.
const (
	ReplicaID ir.Opcode = "replica_id" // (), as an int32.
	AllReduce ir.Opcode = "all_reduce" // (x) {groups, combine: add, mul, maximum or minimum}
	AllGather ir.Opcode = "all_gather" // (x) {groups}: each replica's x, along a new first axis.
	Exchange  ir.Opcode = "exchange"   // (x) {sources}: the x of the replica listed for this one, or for -1 zeros.
)

func replicateDefs() []Def {
	outside := func(*Call) error { return fault.Invalid("it needs replicas, but is not in a replicate region") }
	return append(onTensors(
		Def{
			Code: Annotate, Args: 1, Follow: followSame, Shares: true, Grad: passGrad,
			Infer: checked(inferLikeInput, func(op *ir.Op) error { return ShardingOf(op).Check() }),
			Eval: func(c *Call) error {
				c.Results[0] = c.Args[0]
				return nil
			},
		},
		Def{Code: ReplicaID, Eval: outside, Infer: typed(ir.Static(tensor.Int32))},
		Def{Code: AllReduce, Args: 1, Eval: outside, Infer: checked(inferLikeInput, func(op *ir.Op) error {
			return want(slices.Contains([]ir.Opcode{Add, Mul, Maximum, Minimum}, combinerOf(op)), "it cannot combine by %q", combinerOf(op))
		})},
		Def{Code: AllGather, Args: 1, Eval: outside, Infer: inferAllGather},
		Def{Code: Exchange, Args: 1, Eval: outside, Infer: inferLikeInput},
	),
		Def{Code: Parallel, Regions: Variadic, inferNest: inferParallel, Eval: evalParallel},
		Def{Code: Replicate, Args: Variadic, Regions: 1, inferNest: inferReplicate, Eval: evalReplicate},
	)
}

// Annotate returns x, laid out by s.
func (b *Builder) Annotate(x *ir.Value, s sharding.Sharding) *ir.Value {
	return b.Op(Annotate, ir.Attrs{"tiles": s.Tiles, "devices": s.Devices}, x)
}

// ShardingOf returns the sharding of an Annotate.
func ShardingOf(op *ir.Op) sharding.Sharding {
	return sharding.Sharding{Tiles: op.Attrs.Ints("tiles"), Devices: op.Attrs.Ints("devices")}
}

func combinerOf(op *ir.Op) ir.Opcode { return cmp.Or(ir.Opcode(op.Attrs.Text("combine")), Add) }

func isCollective(op *ir.Op) bool {
	return op.Code == AllReduce || op.Code == AllGather || op.Code == Exchange
}

func inferAllGather(op *ir.Op) ([]ir.Type, error) {
	x := op.Args[0].Type
	if x.Unranked {
		return one(x)
	}
	return one(x.WithDims(append([]ir.Dim{ir.Unknown}, x.Dims...)...))
}

func inferParallel(n *nest, op *ir.Op) (types []ir.Type, err error) {
	if devices := op.Attrs.Ints("devices"); len(devices) > 0 && (len(devices) != len(op.Regions) || slices.Min(devices) < 0) {
		return nil, fault.Invalid("the devices %v must name one for each of its %d regions", devices, len(op.Regions))
	}
	for i, branch := range op.Regions {
		if err := cmp.Or(want(len(branch.Params) == 0, "branch %d has parameters, but must use outer values directly", i), n.region(branch)); err != nil {
			return nil, err
		}
		types = append(types, ir.Types(branch.Results)...)
	}
	return types, nil
}

func evalParallel(c *Call) error {
	rest := c.Results
	for _, branch := range c.Op.Regions {
		results, err := c.RunRegion(branch, nil)
		if err != nil {
			return err
		}
		rest = rest[copy(rest, results):]
	}
	return nil
}

func checkReplicate(op *ir.Op) error {
	body, replicas, replicated := op.Regions[0], op.Attrs.Int("replicas"), op.Attrs.Int("replicated")
	if err := cmp.Or(
		want(replicas >= 1 && op.Attrs.Int("cores") >= 0, "it must have 1 or more replicas, each of 1 or more cores"),
		wantAtMost("the replicas", replicas, limits.Replicas), wantAtMost("the cores of a replica", op.Attrs.Int("cores"), limits.Replicas),
		want(0 <= replicated && replicated <= len(body.Params) && len(op.Args) == len(body.Params)+replicated*(replicas-1),
			"%d arguments do not fit %d parameters, of which %d take one for each of %d replicas", len(op.Args), len(body.Params), replicated, replicas),
		want(len(body.Captures()) == 0, "its region uses an outer value: pass that as a packed argument"),
	); err != nil {
		return err
	}
	return checkReplica(body, replicas)
}

// checkReplica checks the region of a Replicate, and the size that it unfolds to.
func checkReplica(body *ir.Region, replicas int) error {
	const argsPerOp = 16                         // That many take the memory of one.
	size := len(body.Params) + len(body.Results) // Each becomes an Annotate.
	for i, outer := range body.Ops {
		for op := range (&ir.Region{Ops: body.Ops[i : i+1]}).Walk() {
			switch size += max(1, len(op.Results), len(op.Args)/argsPerOp); {
			case op.Code == Replicate || op.Code == CallFunc:
				return fault.Unsupported("its region cannot hold a %s", op.Code)
			case !isCollective(op):
			case op != outer:
				return fault.Unsupported("its replicas cannot meet inside a loop or a branch, as %s does", op.Code)
			default:
				size += 2 * replicas
				if err := checkCollective(op, replicas); err != nil {
					return op.Blame(err)
				}
			}
		}
	}
	if size > limits.Nodes/replicas {
		return fault.Limit("its %d replicas would have over %d ops in all", replicas, limits.Nodes)
	}
	return nil
}

func checkCollective(op *ir.Op, replicas int) error {
	if op.Code == Exchange {
		sources := op.Attrs.Ints("sources")
		return want(len(sources) == replicas && slices.Min(sources) >= -1 && slices.Max(sources) < replicas,
			"the sources %v must name a replica, or -1, for each of %d", sources, replicas)
	}
	groups := op.Attrs.Ints("groups")
	return want(len(groups) == 0 || len(groups) == replicas, "the groups %v must have a number for each of %d replicas", groups, replicas)
}

// argumentsOf returns those of a Replicate's arguments that one replica takes.
func argumentsOf(op *ir.Op, args []*ir.Value, replica int) (own []*ir.Value) {
	replicas, replicated := op.Attrs.Int("replicas"), op.Attrs.Int("replicated")
	for i := range replicated {
		own = append(own, args[i*replicas+replica])
	}
	return append(own, args[replicated*replicas:]...)
}

func inferReplicate(n *nest, op *ir.Op) (types []ir.Type, err error) {
	if err := checkReplicate(op); err != nil {
		return nil, err
	}
	body, replicas := op.Regions[0], op.Attrs.Int("replicas")
	params := ir.Types(argumentsOf(op, op.Args, 0))
	for replica := range replicas {
		if _, err := joinTypes(params, argumentsOf(op, op.Args, replica)); err != nil {
			return nil, err
		}
	}
	err = n.region(body, params...)
	for _, result := range body.Results {
		types = append(types, slices.Repeat([]ir.Type{result.Type}, replicas)...)
	}
	return types, err
}

func evalReplicate(c *Call) (err error) {
	b := &Builder{}
	unfolded := b.Nested(ir.Types(c.Op.Args), func(b *Builder, args []*ir.Value) []*ir.Value { return b.unfoldReplicas(c.Op, args, 0) })
	if b.Err() != nil {
		return b.Err()
	}
	c.Results, err = (&guest{c.Runtime, environment{}}).RunRegion(unfolded, c.Args)
	return err
}
