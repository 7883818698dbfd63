package tf

import (
	"context"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
)

// A sketcher draws the graph of one signature. Calls are inlined, and branches and loops are regions.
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
	signature, err := s.signature(name)
	if err != nil {
		return nil, err
	}
	inputs, err := s.ports(signature.Inputs, signature.feeds)
	if err != nil {
		return nil, err
	}
	outputs, err := s.ports(signature.Outputs, signature.fetches)
	if err != nil {
		return nil, err
	}
	f, fed := &ir.Func{Name: "main", Body: &ir.Region{}}, map[graph.Output]*ir.Value{}
	for _, port := range inputs {
		f.Inputs, fed[port.Tensor] = append(f.Inputs, port.Name), f.Body.AddParam(port.Type)
	}
	var fetches []graph.Output
	for _, port := range outputs {
		f.Outputs, fetches = append(f.Outputs, port.Name), append(fetches, port.Tensor)
	}
	d := drawing{&sketcher{source: s, ctx: ctx}, f.Body, 0, fed, map[*graph.Node]*ir.Op{}}
	f.Body.Results, err = d.draw(fetches, nil)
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
	op := d.opOf(n)
	op.Args = d.all(n.Inputs)
	op.Attrs, _ = n.Attrs() // A node whose attributes Skerry cannot read is drawn without them.
	if strings.HasPrefix(n.Op, "Var") && len(n.Inputs) == 0 {
		if _, saved, err := d.Resource(n); err == nil && saved != nil {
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

func functionsOf(attrs ir.Attrs) []string {
	return append([]string{attrs.Text("cond"), attrs.Text("body"), attrs.Text("then_branch"), attrs.Text("else_branch")}, attrs.Texts("branches")...)
}

// function draws a function into region. Its parameters beyond args become the region's.
func (d drawing) function(name string, region *ir.Region, args []*ir.Value) ([]*ir.Value, error) {
	f, err := d.graph.Library.Function(name)
	if err != nil {
		return nil, err
	}
	inner := drawing{d.sketcher, region, d.depth + 1, map[graph.Output]*ir.Value{}, map[*graph.Node]*ir.Op{}}
	for i, param := range f.Params {
		if output := (graph.Output{Node: param}); i < len(args) {
			inner.values[output] = args[i]
		} else {
			inner.values[output] = region.AddParam(statedType(output))
		}
	}
	return inner.draw(f.Results, f.Effects)
}

// all returns the values of outputs. One that closes a loop is wanted before its node is drawn.
func (d drawing) all(outputs []graph.Output) []*ir.Value {
	values := make([]*ir.Value, len(outputs))
	for i, output := range outputs {
		if d.values[output] == nil {
			d.values[output] = d.opOf(output.Node).AddResult(statedType(output))
		}
		values[i] = d.values[output]
	}
	return values
}

func (d drawing) opOf(n *graph.Node) *ir.Op {
	if d.ops[n] == nil {
		d.ops[n] = &ir.Op{Code: ir.Opcode(n.Op), Source: n.Name}
	}
	return d.ops[n]
}

func statedType(output graph.Output) ir.Type {
	stated, err := output.Type()
	if err != nil {
		return ir.Unranked(0)
	}
	return stated.Type
}
