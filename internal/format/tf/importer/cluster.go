package importer

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/platform"
)

// A cluster is the nodes that each replica of a TPU computation runs. It becomes one replicate op.
type cluster struct {
	whole              *graph.Node // It stands for the cluster: its inputs are the op's arguments.
	members            []*graph.Node
	replicas, cores    int
	replicated, packed []graph.Output        // What the members take from outside.
	takes              map[graph.Output]bool // Both of those.
	outputs, effects   []*graph.Node         // The TPUReplicatedOutputs, and the members that others wait for.
}

// clusters gives the cluster of each member, and of each node that stands for one.
type clusters map[*graph.Node]*cluster

func clusterName(n *graph.Node) string {
	if n.Op == "TPUReplicatedOutput" && len(n.Inputs) == 1 {
		n = n.Inputs[0].Node
	}
	return cmp.Or(string(n.Attr("_tpu_replicate").GetS()), string(n.Attr("_replication_info").GetS()))
}

func isMetadata(n *graph.Node) bool { return n.Op == "TPUReplicateMetadata" }

// findClusters returns the parts of clusters that the roots need.
func (s *scope) findClusters(roots []*graph.Node) (clusters, error) {
	if len(roots) == 0 || !slices.ContainsFunc(roots[0].Graph.Nodes, isMetadata) {
		return nil, nil
	}
	found, named := clusters{}, map[string]*cluster{}
	for _, n := range roots[0].Graph.Nodes {
		if isMetadata(n) && clusterName(n) != "" {
			named[clusterName(n)] = &cluster{
				whole:    &graph.Node{Name: n.Name, Op: n.Op, Position: n.Position, Graph: n.Graph},
				replicas: platform.Int(n.Attr("num_replicas").GetI()), cores: platform.Int(n.Attr("num_cores_per_replica").GetI()),
				takes: map[graph.Output]bool{},
			}
		}
	}
	reached := graph.Reach(roots, func(n *graph.Node) []*graph.Node {
		if s.outcomes[n] != nil {
			return nil
		}
		return graph.Needs(n, s.fed)
	})
	for _, n := range reached {
		if c := named[clusterName(n)]; c != nil && s.outcomes[n] == nil {
			found[n], found[c.whole], c.members = c, c, append(c.members, n)
		}
	}
	for _, n := range append(reached, &graph.Node{After: roots}) {
		found.connect(n)
	}
	for _, n := range reached {
		if c := found[n]; c != nil && n == c.members[0] {
			if err := c.listArguments(); err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// connect records those edges of n that cross a cluster's border.
func (all clusters) connect(n *graph.Node) {
	c := all[n]
	for _, earlier := range n.After {
		if other := all[earlier]; other != nil && other != c && earlier.Op != "TPUReplicatedOutput" {
			other.effects = append(other.effects, earlier)
		}
		if c != nil && all[earlier] != c {
			c.whole.After = append(c.whole.After, earlier)
		}
	}
	if c == nil {
		return
	}
	if n.Op == "TPUReplicatedOutput" {
		c.outputs = append(c.outputs, n)
	}
	for _, input := range n.Inputs {
		switch {
		case all[input.Node] == c || c.takes[input]:
		case input.Node.Op == "TPUReplicatedInput" && len(input.Node.Inputs) > 1 && input.Index == 0:
			c.replicated, c.takes[input] = append(c.replicated, input), true
		default:
			c.packed, c.takes[input] = append(c.packed, input), true
		}
	}
}

func (c *cluster) listArguments() error {
	for _, n := range c.outputs {
		if len(n.Inputs) != 1 {
			return n.Malformed("it has %d inputs, not 1", len(n.Inputs))
		}
	}
	for _, input := range c.replicated {
		if n := input.Node; len(n.Inputs) != c.replicas {
			return n.Malformed("it has %d inputs for %d replicas", len(n.Inputs), c.replicas)
		}
		c.whole.Inputs, c.whole.After = append(c.whole.Inputs, input.Node.Inputs...), append(c.whole.After, input.Node.After...)
	}
	c.whole.Inputs = append(c.whole.Inputs, c.packed...)
	return nil
}

// raiseCluster translates all of c, and gives each member its outcome.
func (s *scope) raiseCluster(c *cluster) error {
	flows, g, err := s.gather(c.whole, c.whole.Inputs)
	if err != nil {
		return err
	}
	done := outcome{guard: g}
	var results []*ir.Value
	if !g.never {
		if done.block, err = s.place(g, s.needs(c.whole)); err != nil {
			return err
		}
		if results, err = s.replicate(c, flows, done.block); err != nil {
			return err
		}
	}
	for _, n := range append(c.members, c.whole) {
		s.outcomes[n] = new(done)
	}
	for i, result := range results {
		o := s.outcomes[c.outputs[i/c.replicas]]
		o.outputs = append(o.outputs, flow{value: result, guard: g, home: done.block})
	}
	return nil
}

func (s *scope) replicate(c *cluster, inputs []flow, at *block) ([]*ir.Value, error) {
	b, body := at.builder(c.whole), &ir.Region{}
	op := &ir.Op{Code: ops.Replicate, Regions: []*ir.Region{body}, Attrs: ir.Attrs{"replicas": c.replicas, "replicated": len(c.replicated), "cores": c.cores}}
	for _, input := range inputs {
		arg, err := s.read(input, at, c.whole)
		if err != nil {
			return nil, err
		}
		op.Args = append(op.Args, translate.Current(b, arg))
	}
	inner, err := s.nested(at, body)
	if err != nil {
		return nil, err
	}
	inner.enter(c, op)
	var outputs []graph.Output
	for _, n := range c.outputs {
		outputs = append(outputs, n.Inputs...)
	}
	if body.Results, err = inner.evaluate(outputs, c.effects); err != nil {
		return nil, err
	}
	if c.replicas > 1 && writesPacked(body, len(c.replicated)) {
		s.refusals.add(c.whole, "several replicas write a variable that they share; give each its own, or write it outside the cluster")
	}
	if s.refusals.Any() {
		return nil, b.Err()
	}
	return b.Append(op, len(outputs)*min(max(c.replicas, 0), limits.Replicas)), b.Err()
}

// enter makes s the scope of op's region, and gives that its parameters.
func (s *scope) enter(c *cluster, op *ir.Op) {
	s.inCluster = true
	for _, earlier := range c.whole.After {
		s.outcomes[earlier] = &outcome{}
	}
	args := op.Args
	for i, input := range slices.Concat(c.replicated, c.packed) {
		count := 1
		if i < len(c.replicated) {
			count = c.replicas
		}
		param := op.Regions[0].AddParam(args[0].Type)
		for _, arg := range args[:count] {
			param.Type, _ = param.Type.Join(arg.Type) // The op's type rule reports those that differ.
		}
		s.fed[input] = flow{value: param}
		s.refusals.spread([]flow{{value: args[0]}}, []*ir.Value{param})
		args = args[count:]
	}
}

// writesPacked reports whether a replicate op's region changes a resource other than its first parameters.
func writesPacked(body *ir.Region, replicated int) bool {
	for op := range body.Walk() {
		if ops.Lookup(op.Code).Effect == ops.Writes && len(op.Args) > 0 && op.Args[0].Type.Kind == ir.Resource &&
			!slices.Contains(body.Params[:replicated], op.Args[0]) {
			return true
		}
	}
	return false
}
