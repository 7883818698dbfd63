package tf

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/importer"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
)

// A sketcher draws the graph of one entry point. Calls are inlined, and branches and loops are regions.
type sketcher struct {
	*source
	ctx   context.Context
	nodes int
}

// A drawing is one of a graph or a function, in one region.
type drawing struct {
	*sketcher
	region *ir.Region
	depth  int
	values map[graph.Output]*ir.Value
	ops    map[*graph.Node]*ir.Op
}

// Sketch implements format.Sketcher.
func (s *source) Sketch(ctx context.Context, name string) (*ir.Module, error) {
	request, err := s.requestFor(name)
	if err != nil {
		return nil, err
	}
	return s.sketch(ctx, request)
}

// SketchSubgraph implements format.Sketcher.
func (s *source) SketchSubgraph(ctx context.Context, feeds []format.Feed, fetches []string) (*ir.Module, error) {
	request, err := s.subgraph(feeds, fetches)
	if err != nil {
		return nil, err
	}
	return s.sketch(ctx, request)
}

func (s *source) sketch(ctx context.Context, request importer.Request) (_ *ir.Module, err error) {
	f, fed := &ir.Func{Name: "main", Body: &ir.Region{}}, map[graph.Output]*ir.Value{}
	for _, port := range request.Inputs {
		f.Inputs, fed[port.Tensor] = append(f.Inputs, port.Name), f.Body.AddParam(port.Type)
	}
	var fetches []graph.Output
	for _, port := range request.Outputs {
		f.Outputs, fetches = append(f.Outputs, port.Name), append(fetches, port.Tensor)
	}
	d := drawing{&sketcher{source: s, ctx: memory.Watch(ctx)}, f.Body, 0, fed, map[*graph.Node]*ir.Op{}}
	f.Body.Results, err = d.draw(fetches, request.Effects)
	for i, result := range f.Body.Results {
		if stated := request.Outputs[i].Type; result.Type.Unranked && stated.DType != 0 {
			result.Type = stated
		}
	}
	return &ir.Module{Funcs: []*ir.Func{f}}, err
}

func (d drawing) draw(outputs []graph.Output, effects []*graph.Node) ([]*ir.Value, error) {
	needs := func(n *graph.Node) []*graph.Node { return graph.Needs(n, d.values) }
	reached := graph.Reach(append(graph.Producers(outputs, d.values), effects...), needs)
	order, err := graph.Schedule(reached, func(n *graph.Node) []*graph.Node {
		return slices.DeleteFunc(needs(n), func(earlier *graph.Node) bool { return strings.HasSuffix(earlier.Op, "NextIteration") })
	})
	for i := 0; i < len(order) && err == nil; i++ {
		err = d.node(order[i])
	}
	return d.all(outputs), err
}

func (d drawing) node(n *graph.Node) error {
	d.nodes++
	if err := format.CheckSketch(d.ctx, d.nodes, d.depth); err != nil {
		return err
	}
	if n.Op == "NoOp" || len(n.Inputs) == 0 && d.values[graph.Output{Node: n}] != nil { // Only a control edge leads here.
		return nil
	}
	if callee := n.Callee(); callee != "" {
		results, err := d.function(callee, d.region, d.all(n.Inputs))
		for i, result := range results {
			d.values[graph.Output{Node: n, Index: i}] = result
		}
		return err
	}
	args := d.all(n.Inputs)
	if readsWeights(n, args) {
		d.values[graph.Output{Node: n}] = args[0]
		return nil
	}
	op := d.opOf(n)
	op.Args = args
	op.Attrs, _ = n.Attrs() // A node whose attributes Skerry cannot read is drawn without them.
	if strings.HasPrefix(n.Op, "Var") && len(n.Inputs) == 0 {
		if _, saved, err := d.Resource(d.ctx, n); err == nil && saved != nil {
			op.Attrs = ir.Attrs{"value": saved}
		}
	}
	d.region.Ops = append(d.region.Ops, op)
	for _, name := range functionsOf(op.Attrs) {
		if !n.Graph.Library.HasFunction(name) {
			continue
		}
		nested := &ir.Region{}
		results, err := d.function(name, nested, nil)
		if err != nil {
			return err
		}
		nested.Results, op.Regions = results, append(op.Regions, nested)
	}
	return nil
}

// readsWeights holds for a node that only hands weights on. Without it, they show at the op that uses them.
func readsWeights(n *graph.Node, args []*ir.Value) bool {
	if n.Op != "ReadVariableOp" && n.Op != "Identity" || len(args) != 1 || args[0].Def == nil {
		return false
	}
	return len(args[0].Def.Args) == 0 && args[0].Def.Attrs.Constant("value") != nil
}

func functionsOf(attrs ir.Attrs) []string {
	return append([]string{attrs.Text("cond"), attrs.Text("body"), attrs.Text("then_branch"), attrs.Text("else_branch")}, attrs.Texts("branches")...)
}

// function draws a function into region. Its parameters beyond args become the region's.
func (d drawing) function(name string, region *ir.Region, args []*ir.Value) ([]*ir.Value, error) {
	f, err := d.graph.Library.Function(name)
	if err = cmp.Or(err, d.ctx.Err()); err != nil {
		return nil, err
	}
	inner := drawing{d.sketcher, region, d.depth + 1, map[graph.Output]*ir.Value{}, map[*graph.Node]*ir.Op{}}
	for i, param := range f.Params {
		if output := (graph.Output{Node: param}); i < len(args) {
			inner.values[output] = args[i]
		} else {
			inner.values[output] = region.AddParam(append(statedTypes(param), ir.Unranked(0))[0])
		}
	}
	return inner.draw(f.Results, f.Effects)
}

// all returns the values of outputs. One that closes a loop is wanted before its node is drawn.
func (d drawing) all(outputs []graph.Output) []*ir.Value {
	values := make([]*ir.Value, len(outputs))
	for i, output := range outputs {
		if d.values[output] == nil {
			if op := d.opOf(output.Node); d.values[output] == nil { // The op is unknown, and so are its results.
				d.values[output] = op.AddResult(ir.Unranked(0))
			}
		}
		values[i] = d.values[output]
	}
	return values
}

func (d drawing) opOf(n *graph.Node) *ir.Op {
	if d.ops[n] != nil {
		return d.ops[n]
	}
	op := &ir.Op{Code: ir.Opcode(n.Op), Source: n.Name}
	for i, t := range statedTypes(n) {
		output, result := graph.Output{Node: n, Index: i}, op.AddResult(t)
		d.values[output] = cmp.Or(d.values[output], result) // It may be fed.
	}
	d.ops[n] = op
	d.nodes += max(len(op.Results)-1, 0) // A few bytes can ask for thousands.
	return op
}

// statedTypes returns the types of a node's results, with the shapes that TensorFlow noted when it saved them.
func statedTypes(n *graph.Node) (types []ir.Type) {
	if attrs, err := n.Attrs(); err == nil && n.Signature() != nil {
		for _, output := range n.OutputTypes(attrs) {
			types = append(types, output.Type)
		}
	}
	for i, shape := range n.Attr("_output_shapes").GetList().GetShape() {
		if i == len(types) {
			types = append(types, ir.Unranked(0))
		}
		if types[i].Kind == ir.Tensor {
			types[i] = graph.ShapeOf(shape).WithDType(types[i].DType)
		}
	}
	return types
}
