package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A graph is one side as it is imported, before any pass has merged or moved its nodes.
type graph struct {
	entry   *engine.Entry
	module  *ir.Module
	body    *ir.Region
	flows   map[*ir.Value]int // The values that follow from the inputs' elements, numbered from 1.
	steps   []*ir.Op          // The ops that make them.
	tensors []*inner          // Those that are a node's result, in the order that they are computed.
	innerOf map[*ir.Value]*inner
}

// An inner tensor is the result of a node that lies in no branch or loop.
type inner struct {
	name     string
	value    *ir.Value
	position int   // In its graph's tensors.
	count    int64 // Its elements, on these inputs.
}

func newGraph(ctx context.Context, entry *engine.Entry) (*graph, error) {
	module, err := entry.Import(ctx, entry.Model().Source())
	if err != nil {
		return nil, err
	}
	g := &graph{entry: entry, module: module, body: module.Entry().Body, flows: map[*ir.Value]int{}, innerOf: map[*ir.Value]*inner{}}
	leavesNode := g.trace()
	for i, op := range g.steps {
		for _, v := range op.Results {
			if leavesNode[v] && v.Type.Kind == ir.Tensor {
				g.innerOf[v] = &inner{name: cmp.Or(op.Source, fmt.Sprintf("%s (op %d)", op.Code, i)), value: v, position: len(g.tensors)}
				g.tensors = append(g.tensors, g.innerOf[v])
			}
		}
	}
	return g, nil
}

// trace finds what flows. A node may have become several ops, so it returns the values that leave theirs.
func (g *graph) trace() (leavesNode map[*ir.Value]bool) {
	leavesNode = map[*ir.Value]bool{}
	for _, v := range g.body.Params {
		g.flows[v] = len(g.flows) + 1
	}
	for _, op := range g.body.Ops {
		operands := g.flowingOperands(op)
		if len(operands) == 0 || op.Code == ops.ShapeOf {
			continue
		}
		g.steps = append(g.steps, op)
		for _, v := range changedBy(op) {
			g.flows[v] = cmp.Or(g.flows[v], len(g.flows)+1)
		}
		for _, v := range operands {
			leavesNode[v] = leavesNode[v] || v.Def == nil || v.Def.Source != op.Source || op.Source == ""
		}
	}
	for _, v := range g.body.Results {
		leavesNode[v] = true
	}
	return leavesNode
}

// changedBy returns an op's results, and the variables and tables that it may write.
func changedBy(op *ir.Op) []*ir.Value {
	if ops.EffectOf(op) != ops.Writes {
		return op.Results
	}
	resources := slices.DeleteFunc(slices.Clone(op.Operands()), func(v *ir.Value) bool { return v.Type.Kind != ir.Resource })
	return append(resources, op.Results...)
}

func (g *graph) flowingOperands(op *ir.Op) []*ir.Value {
	return slices.DeleteFunc(slices.Clone(op.Operands()), func(v *ir.Value) bool { return g.flows[v] == 0 })
}

// isTwinOf reports whether two graphs have the same ops, wired alike, whatever their names, sizes and weights.
func (g *graph) isTwinOf(h *graph) bool {
	same := func(v, w *ir.Value) bool { return g.flows[v] == h.flows[w] || v.Def == nil && w.Def == nil }
	return slices.EqualFunc(g.tensors, h.tensors, func(t, u *inner) bool { return same(t.value, u.value) }) &&
		slices.EqualFunc(g.steps, h.steps, func(p, q *ir.Op) bool {
			return p.Code == q.Code && slices.EqualFunc(g.flowingOperands(p), h.flowingOperands(q), same)
		})
}

func (g *graph) format() string { return g.entry.Model().Source().Format() }

func (g *graph) drawsRandomNumbers() bool {
	for op := range g.body.Walk() {
		if op.Code == ops.FreshGenerator {
			return true
		}
	}
	return false
}

// derive returns an entry point that takes g's inputs, and gives what view makes of each of the values.
func (g *graph) derive(ctx context.Context, values []*ir.Value, view func(*ops.Builder, *ir.Value) *ir.Value) (*engine.Entry, error) {
	f, clones := *g.module.Entry(), ir.Mapping{}
	f.Body = clones.CloneRegion(g.body)
	f.Outputs, f.Body.Results = nil, nil
	builder := &ops.Builder{Region: f.Body}
	for i, v := range clones.All(values) {
		f.Outputs, f.Body.Results = append(f.Outputs, strconv.Itoa(i)), append(f.Body.Results, view(builder, v))
	}
	if err := builder.Err(); err != nil {
		return nil, err
	}
	return g.entry.Model().Derive(ctx, &ir.Module{Funcs: slices.Concat([]*ir.Func{&f}, g.module.Funcs[1:])})
}

// upstream returns the values that the roots follow from. It does not look behind a wall.
func (g *graph) upstream(roots []*ir.Value, isWall func(*ir.Value) bool) map[*ir.Value]bool {
	reached := map[*ir.Value]bool{}
	for _, v := range roots {
		reached[v] = true
	}
	for _, op := range slices.Backward(g.steps) {
		if slices.ContainsFunc(changedBy(op), func(v *ir.Value) bool { return reached[v] && !isWall(v) }) {
			for _, v := range op.Operands() {
				reached[v] = true
			}
		}
	}
	return reached
}
