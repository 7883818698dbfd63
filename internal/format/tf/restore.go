package tf

import (
	"context"
	"sync"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// A restoreGraph is what a model's restore op would do. It is read rather than run, so that only
// the tensors that a signature needs are loaded, and stay in their files.
type restoreGraph struct {
	variables map[string]bundle.Key // By resource name.
	tables    []restoredTable
	seen      map[*graph.Node]bool // The calls that have been followed.
}

type restoredTable struct {
	handle       *graph.Node
	keys, values bundle.Key
}

// A callStack is the calls that lead into a function, the innermost first. It is nil outside any.
type callStack struct {
	call   *graph.Node
	caller *callStack
}

// A restoreOp is read when it is first wanted. A failure is not kept, since a deadline may be its cause.
type restoreOp struct {
	graph *graph.Graph
	name  string

	mu       sync.Mutex
	restores *restoreGraph
}

func (op *restoreOp) read(ctx context.Context) (*restoreGraph, error) {
	op.mu.Lock()
	defer op.mu.Unlock()
	if op.restores != nil {
		return op.restores, nil
	}
	r := &restoreGraph{variables: map[string]bundle.Key{}, seen: map[*graph.Node]bool{}}
	if op.name != "" {
		root, err := op.graph.Output(op.name)
		if err != nil {
			return nil, fault.Corrupt("the model's restore op is missing: %v", err)
		}
		if err := r.read(ctx, []*graph.Node{root.Node}, nil, 0); err != nil {
			return nil, err
		}
	}
	op.restores = r
	return r, nil
}

func (r *restoreGraph) read(ctx context.Context, roots []*graph.Node, stack *callStack, depth int) error {
	if depth > limits.Nesting {
		return limits.ErrNesting
	}
	for _, n := range graph.Reach(roots, func(n *graph.Node) []*graph.Node { return graph.Needs[bool](n, nil) }) {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch {
		case (n.Op == "Assign" || n.Op == "AssignVariableOp") && len(n.Inputs) == 2:
			if key, ok := stack.keyOf(n.Inputs[1]); ok {
				r.variables[resourceName(stack.origin(n.Inputs[0]).Node)] = key
			}
		case (n.Op == "LookupTableImport" || n.Op == "LookupTableImportV2") && len(n.Inputs) == 3:
			keys, hasKeys := stack.keyOf(n.Inputs[1])
			if values, hasValues := stack.keyOf(n.Inputs[2]); hasKeys && hasValues {
				r.tables = append(r.tables, restoredTable{stack.origin(n.Inputs[0]).Node, keys, values})
			}
		case n.Callee() != "" && !r.seen[n]:
			r.seen[n] = true
			f, err := n.Graph.Library.Function(n.Callee())
			if err != nil {
				return err
			}
			if err := r.read(ctx, append(graph.Producers[bool](f.Results, nil), f.Effects...), &callStack{n, stack}, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// origin follows a tensor back through Identity nodes and out of the functions that it was passed to.
func (stack *callStack) origin(o graph.Output) graph.Output {
	o = o.Origin()
	if o.Node.Op == graph.ParamOp && stack != nil && o.Node.Position < len(stack.call.Inputs) {
		return stack.caller.origin(stack.call.Inputs[o.Node.Position])
	}
	return o
}

// keyOf returns the key that a tensor is restored from, if it is.
func (stack *callStack) keyOf(o graph.Output) (bundle.Key, bool) {
	o = stack.origin(o)
	if o.Node.Op != "RestoreV2" || len(o.Node.Inputs) != 3 {
		return bundle.Key{}, false
	}
	names, slices := namesIn(o.Node.Inputs[1]), namesIn(o.Node.Inputs[2])
	if o.Index >= min(len(names), len(slices)) {
		return bundle.Key{}, false
	}
	return bundle.Key{Name: names[o.Index], Slice: slices[o.Index]}, true
}

// namesIn returns the strings of a constant, unless they are a vocabulary. It does not keep them in memory.
func namesIn(o graph.Output) (names []string) {
	attrs, _ := o.Origin().Node.Attrs()
	if value := attrs.Constant("value"); value != nil && value.Type.DType == tensor.String && !graph.IsVocabulary(value) {
		value.Borrow(func(t *tensor.Tensor) { names, _ = tensor.Values[string](t) })
	}
	return names
}
