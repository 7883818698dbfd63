package translate

import (
	"cmp"
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/sharding"
	"github.com/skerry-ml/skerry/tensor"
)

// tpuOps say how a graph is spread over a TPU's cores. The importer makes a replicate op of each cluster.
func tpuOps() Table {
	return Table{
		"XlaSharding":            one(func(n *Node) *ir.Value { return annotated(n, n.In(0), statedSharding(n)) }),
		"TPUPartitionedInput":    one(partitionedInput),
		"TPUPartitionedInputV2":  one(partitionedInput),
		"TPUPartitionedOutput":   partitionedOutput,
		"TPUPartitionedOutputV2": partitionedOutput,

		"TPUReplicateMetadata": nothing,
		"TPUReplicatedInput":   forOneReplica,
		"TPUReplicatedOutput":  forOneReplica,
		"TPUCompilationResult": one(func(n *Node) *ir.Value { return n.Zero(tensor.String) }),
		"TPUOrdinalSelector":   one(func(n *Node) *ir.Value { return n.Tensor(tensor.Of([]int32{0})) }),
		"XlaReplicaId":         direct(ops.ReplicaID),
		"CrossReplicaSum":      one(crossReplicaSum),
	}
}

func statedSharding(n *Node) sharding.Sharding {
	s, err := graph.DecodeSharding(cmp.Or(n.Attrs.Text(graph.ShardingAttr), n.Attrs.Text("sharding")))
	if err != nil {
		n.Fail(err)
	}
	return s
}

// annotated leaves out a sharding over too many devices, since none changes an answer.
func annotated(n *Node, x *ir.Value, s sharding.Sharding) *ir.Value {
	if x.Type.Kind != ir.Tensor || s.Check() != nil {
		return x
	}
	return n.Annotate(x, s)
}

func forOneReplica(n *Node) []*ir.Value {
	if len(n.Inputs) != 1 || len(n.Outputs) != 1 {
		n.Invalid("it is for several replicas, but no TPUReplicateMetadata describes their cluster")
	}
	return n.Inputs
}

func crossReplicaSum(n *Node) *ir.Value {
	replicas, known := ops.KnownInts(n.In(1))
	size, sized := n.In(1).Type.Dim(-1).Int()
	if !known || !sized {
		return n.Refuse("its groups of replicas must be a constant")
	}
	if size == 1 {
		return n.In(0)
	}
	groups := slices.Repeat([]int{-1}, len(replicas))
	for i, replica := range replicas {
		if replica < 0 || replica >= len(groups) || groups[replica] >= 0 {
			return n.Invalid("its groups must hold each replica once, but are %v", replicas)
		}
		groups[replica] = i / size
	}
	return n.Op(ops.AllReduce, ir.Attrs{"groups": groups}, n.In(0))
}

// partitioning returns how the node's tensor lies on so many cores. The node lists their parts in the order of the tiles.
func partitioning(n *Node, cores int) sharding.Sharding {
	tiles := n.Attrs.Ints("partition_dims")
	if axis, ok := n.Attrs["partition_dim"].(int); ok && axis >= 0 {
		tiles = append(slices.Repeat([]int{1}, min(axis, limits.Rank+1)), cores)
	}
	if err := sharding.CheckTiles(tiles); err != nil {
		n.Fail(err)
		return sharding.OnDevice(0)
	}
	s, stated := sharding.Tiled(tiles...), statedSharding(n)
	switch {
	case s.TileCount() == 1 || n.Kind == "TPUPartitionedInputV2" && n.Attrs.Bool("is_packed"):
	case stated.Check() == nil && stated.TileCount() == s.TileCount() && len(stated.Devices) == cores:
		s.Devices = stated.Devices
	case s.TileCount() != cores:
		n.Invalid("the parts %v do not make its %d tensors", tiles, cores)
		return sharding.OnDevice(0)
	}
	return s
}

// The handle of a partitioned variable is an annotation with these attributes. Its value is the
// variable's, and whoever reads the handle makes it anew.
const (
	partitionedAttr = "variable"
	writableAttr    = "writable" // Each tile is one variable.
)

func partitionedInput(n *Node) *ir.Value {
	if len(n.Inputs) == 0 {
		return n.Invalid("it has no input")
	}
	s, isVariable := partitioning(n, len(n.Inputs)), n.In(0).Type.Kind == ir.Resource
	if s.TileCount() == 1 && (!isVariable || len(n.Inputs) == 1) {
		return n.In(0)
	}
	parts := make([]*ir.Value, s.TileCount())
	for i := range parts {
		if parts[i] = n.In(i * s.Copies() % len(n.Inputs)); isVariable { // A packed one has the same for all.
			parts[i] = n.ReadVariable(parts[i], parts[i].Type.DType)
		}
	}
	for axis, count := range slices.Backward(s.Tiles) {
		var joined []*ir.Value
		for row := range slices.Chunk(parts, count) {
			joined = append(joined, n.Concat(axis, row...))
		}
		parts = joined
	}
	whole := annotated(n, parts[0], s)
	if op := whole.From(ops.Annotate); op != nil && isVariable {
		op.Attrs = maps.Clone(op.Attrs)
		op.Attrs[partitionedAttr], op.Attrs[writableAttr] = true, len(n.Inputs) == s.TileCount()
	}
	return whole
}

func isPartitioned(v *ir.Value) bool {
	return v.From(ops.Annotate) != nil && v.Def.Attrs.Bool(partitionedAttr)
}

// Current returns what a partitioned variable holds now, and any other value as it is.
func Current(b *ops.Builder, v *ir.Value) *ir.Value {
	if !isPartitioned(v) {
		return v
	}
	return b.Annotate(reread(b, v.Def.Args[0]), ops.ShardingOf(v.Def))
}

func reread(b *ops.Builder, v *ir.Value) *ir.Value {
	op := v.From(ops.Concat, ops.ReadVariable)
	if op == nil {
		return v
	}
	args := make([]*ir.Value, len(op.Args))
	for i, arg := range op.Args {
		args[i] = reread(b, arg)
	}
	return b.Op(op.Code, op.Attrs, args...)
}

// assignPartitioned stores each tile of x in its own variable.
func assignPartitioned(n *Node, handle, x *ir.Value) {
	if !handle.Def.Attrs.Bool(writableAttr) {
		n.Refuse("it writes a partitioned variable that is packed or has copies; write its parts, as TPUPartitionedOutput gives them")
	}
	assignTiles(n.Builder, handle.Def.Args[0], x)
}

// assignTiles splits x as the reads behind joined were joined.
func assignTiles(b *ops.Builder, joined, x *ir.Value) {
	op := joined.Def
	if op.Code == ops.ReadVariable {
		b.AssignVariable(op.Args[0], x)
		return
	}
	axis, _ := ops.KnownInt(op.Args[0])
	for i, part := range b.Split(x, axis, len(op.Args)-1) {
		assignTiles(b, op.Args[1+i], part)
	}
}

func partitionedOutput(n *Node) []*ir.Value {
	s, outputs := partitioning(n, len(n.Outputs)), slices.Repeat(n.Inputs, len(n.Outputs))
	if s.TileCount() == 1 {
		return outputs
	}
	parts := []*ir.Value{n.In(0)}
	for axis, count := range s.Tiles {
		var cut []*ir.Value
		for _, part := range parts {
			cut = append(cut, n.Split(part, axis, count)...)
		}
		parts = cut
	}
	for i := range outputs {
		outputs[i] = parts[i/s.Copies()]
	}
	return outputs
}
