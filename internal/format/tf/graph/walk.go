package graph

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/format/tf/pb"
)

// Edges returns the nodes that a node depends on.
type Edges func(*Node) []*Node

// Needs returns the nodes that n's inputs and control edges come from, but for tensors that are fed.
func Needs[T any](n *Node, fed map[Output]T) []*Node {
	return append(Producers(n.Inputs, fed), n.After...)
}

// Producers returns the node behind each tensor that is not fed.
func Producers[T any](outputs []Output, fed map[Output]T) []*Node {
	nodes := make([]*Node, 0, len(outputs))
	for _, output := range outputs {
		if _, isFed := fed[output]; !isFed {
			nodes = append(nodes, output.Node)
		}
	}
	return nodes
}

// Reach returns the roots and all that they depend on, in the file's order.
func Reach(roots []*Node, edges Edges) []*Node {
	var reached []*Node
	seen := map[*Node]bool{}
	add := func(nodes []*Node) {
		for _, n := range nodes {
			if !seen[n] {
				seen[n], reached = true, append(reached, n)
			}
		}
	}
	add(roots)
	for i := 0; i < len(reached); i++ { //nolint:intrange // The list grows.
		add(edges(reached[i]))
	}
	slices.SortFunc(reached, func(a, b *Node) int { return cmp.Compare(a.Position, b.Position) })
	return reached
}

// Schedule returns what Reach does, with each node after those that it depends on. Otherwise it
// keeps the file's order, in which the model's author wrote the effects.
func Schedule(roots []*Node, edges Edges) ([]*Node, error) {
	type visit struct {
		node    *Node
		pending []*Node
	}
	reached := Reach(roots, edges)
	order := make([]*Node, 0, len(reached))
	finished := make(map[*Node]bool, len(reached)) // False while a node is on the stack.
	stack := []visit{{pending: reached}}           // Not Go's stack: a chain can be as long as the graph.
	for len(order) < len(reached) {
		top := &stack[len(stack)-1]
		if len(top.pending) == 0 {
			order, finished[top.node] = append(order, top.node), true
			stack = stack[:len(stack)-1]
			continue
		}
		n := top.pending[0]
		top.pending = top.pending[1:]
		if done, seen := finished[n]; !seen {
			stack, finished[n] = append(stack, visit{n, edges(n)}), false
		} else if !done {
			return nil, n.Malformed("it depends on itself")
		}
	}
	return order, nil
}

// maxIdentities bounds the search through a chain of Identity nodes, which a damaged file can close.
const maxIdentities = 1000

// Origin returns the tensor that o is, before any Identity nodes passed it on.
func (o Output) Origin() Output {
	for i := 0; i < maxIdentities && o.Node.Op == "Identity" && len(o.Node.Inputs) == 1; i++ {
		o = o.Node.Inputs[0]
	}
	return o
}

// Callee returns the name of the function that n calls once with its inputs, or "" if n is no call.
func (n *Node) Callee() string {
	switch {
	case n.Op == "PartitionedCall" || n.Op == "StatefulPartitionedCall" || n.Op == "BatchFunction" || n.Op == "TPUPartitionedCall":
		return n.Attr("f").GetFunc().GetName()
	case n.Graph.Library.HasFunction(n.Op):
		return n.Op
	}
	return ""
}

// Contents returns how many nodes f has besides its parameters, and the functions that they run. It
// leaves out those that cannot be read, which an import reports if it needs them.
func (f *Function) Contents() (nodes int, callees []*Function) {
	for _, n := range f.Nodes {
		for _, name := range n.functionNames() {
			if callee, err := f.Library.Function(name); err == nil {
				callees = append(callees, callee)
			}
		}
	}
	return len(f.Nodes) - len(f.Params), callees
}

func (n *Node) functionNames() []string {
	name := func(attr string) string { return n.Attr(attr).GetFunc().GetName() }
	switch strings.TrimPrefix(n.Op, "Stateless") {
	case "If":
		return []string{name("then_branch"), name("else_branch")}
	case "While":
		return []string{name("cond"), name("body")}
	case "Case":
		return convert(n.Attr("branches").GetList().GetFunc(), (*pb.Attr_Func).GetName)
	}
	if callee := n.Callee(); callee != "" {
		return []string{callee}
	}
	return nil
}

// InFileOrder returns the keys of a map, sorted.
func InFileOrder[T any](outputs map[Output]T) []Output {
	return slices.SortedFunc(maps.Keys(outputs), func(a, b Output) int {
		return cmp.Or(cmp.Compare(a.Node.Position, b.Node.Position), cmp.Compare(a.Index, b.Index))
	})
}
