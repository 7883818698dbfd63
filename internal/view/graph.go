package view

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// Notes are what is known of a module's ops besides the module.
type Notes struct {
	HostReasons map[*ir.Op]string
	Unsupported format.UnsupportedOps
	Gathers     []*ir.Op // As they were before they were divided among devices.
}

// A Grapher makes the graphs of one model, and reads each of its constants once.
type Grapher struct {
	summaries map[*ir.Constant]Stored
}

// A box is a node whose place in the tree is not settled yet.
type box struct {
	Node
	scope    []string // The layers between it and the box that holds it so far.
	children []*box
	args     []*ir.Value
	results  []*ir.Value
}

// A builder makes one graph.
type builder struct {
	*Grapher
	ctx         context.Context
	graph       Graph
	hostReasons map[*ir.Op]string
	unsupported map[string][]format.UnsupportedOp // By node.
	gathers     map[[2]string]bool                // By op and node.
	islands     int

	same    map[*ir.Value]*ir.Value // An island's parameters and results are the values that they pass on.
	makers  map[*ir.Value]*box
	indices map[*ir.Value]int
}

// Graph returns the entry function of m, folded. It reads m's constants, so their file must be open.
func (g *Grapher) Graph(ctx context.Context, m *ir.Module, notes Notes) (*Graph, error) {
	if g.summaries == nil {
		g.summaries = map[*ir.Constant]Stored{}
	}
	b := &builder{
		Grapher: g, ctx: ctx, hostReasons: notes.HostReasons, unsupported: map[string][]format.UnsupportedOp{},
		gathers: map[[2]string]bool{}, same: map[*ir.Value]*ir.Value{}, makers: map[*ir.Value]*box{}, indices: map[*ir.Value]int{},
	}
	for _, op := range notes.Unsupported {
		for _, node := range op.Nodes {
			b.unsupported[node] = append(b.unsupported[node], op)
		}
	}
	for _, op := range notes.Gathers {
		b.gathers[identityOf(op)] = true
	}
	root := b.function(m.Entry())
	b.fold(root)
	boxes := b.number(root, 0, nil)
	for i, x := range boxes {
		b.graph.Nodes[i].Results = b.valuesOf(x.results, i)
	}
	for i, x := range boxes {
		b.graph.Nodes[i].Args = b.valuesOf(x.args, 0)
	}
	return &b.graph, ctx.Err()
}

func identityOf(op *ir.Op) [2]string { return [2]string{string(op.Code), op.Source} }

func (b *builder) function(f *ir.Func) *box {
	root := &box{Node: Node{Kind: kindRegion}}
	for i, name := range f.Inputs {
		root.children = append(root.children, b.making(Node{Kind: kindInput, Label: name, Name: name}, f.Body.Params[i]))
	}
	root.children = append(root.children, b.ops(f.Body, Node{})...)
	for i, name := range f.Outputs {
		root.children = append(root.children, &box{Node: Node{Kind: kindOutput, Label: name, Name: name}, args: f.Body.Results[i : i+1]})
	}
	return root
}

func (b *builder) making(node Node, results ...*ir.Value) *box {
	x := &box{Node: node, results: results}
	for _, v := range results {
		b.makers[v] = x
	}
	return x
}

// ops returns a box for each op of r but its weights. They lie on the island and the device of place.
func (b *builder) ops(r *ir.Region, place Node) (boxes []*box) {
	for _, op := range r.Ops {
		switch {
		case storedIn(op) != nil:
		case op.Code == ops.Island:
			boxes = append(boxes, b.island(op))
		default:
			boxes = append(boxes, b.op(op, place))
		}
	}
	return boxes
}

func (b *builder) op(op *ir.Op, place Node) *box {
	x := b.making(Node{
		Kind: kindOp, Op: string(op.Code), Name: op.Source, Attrs: attrsOf(op), Gathers: b.gathers[identityOf(op)],
		Island: place.Island, Device: place.Device, HostReason: b.hostReasons[op], Unsupported: b.refusalOf(op),
	}, op.Results...)
	x.args = op.Args
	x.scope, x.Label = splitName(op.Source)
	for i, r := range op.Regions {
		x.children = append(x.children, b.region(r, regionLabel(op, i), place))
	}
	return x
}

func (b *builder) refusalOf(op *ir.Op) string {
	for _, refused := range b.unsupported[op.Source] {
		if strings.HasSuffix(string(op.Code), refused.Name) { // A .tflite file puts a prefix on TensorFlow's ops.
			return cmp.Or(refused.Reason, "Skerry does not know this op")
		}
	}
	return ""
}

func regionLabel(op *ir.Op, i int) string {
	switch code := strings.ToLower(string(op.Code)); {
	case len(op.Regions) == 1:
		return "body"
	case len(op.Regions) == 2 && strings.HasSuffix(code, "while"):
		return []string{"condition", "body"}[i]
	case len(op.Regions) == 2 && strings.HasSuffix(code, "if"):
		return []string{"then", "else"}[i]
	}
	return fmt.Sprint("branch ", i)
}

func (b *builder) region(r *ir.Region, label string, place Node) *box {
	x, uses := &box{Node: Node{Kind: kindRegion, Label: label}}, r.Uses()
	for i, param := range r.Params {
		if uses[param] > 0 {
			x.children = append(x.children, b.making(Node{Kind: kindEnd, Label: fmt.Sprint("value ", i)}, param))
		}
	}
	inner := b.ops(r, place)
	dropScope(inner, commonScope(inner))
	x.children = append(append(x.children, inner...), &box{Node: Node{Kind: kindEnd, Label: "yield"}, args: r.Results})
	return x
}

// island returns a box that lies in the layer which all of its ops share.
func (b *builder) island(op *ir.Op) *box {
	b.islands++
	x := &box{Node: Node{
		Kind: kindIsland, Label: fmt.Sprint("island ", b.islands),
		Island: b.islands, Device: op.Attrs.Int("core"), Dynamic: op.Attrs.Bool("dynamic"),
	}}
	r := op.Regions[0]
	for i, param := range r.Params {
		b.same[param] = op.Args[i]
	}
	for i, result := range op.Results {
		b.same[result] = r.Results[i]
	}
	x.children = b.ops(r, x.Node)
	x.scope = commonScope(x.children)
	dropScope(x.children, x.scope)
	return x
}

func (b *builder) origin(v *ir.Value) *ir.Value {
	for b.same[v] != nil {
		v = b.same[v]
	}
	return v
}

// number adds the nodes of x and of all within it, and appends their boxes.
func (b *builder) number(x *box, parent int, boxes []*box) []*box {
	node, index := x.Node, len(boxes)
	for _, text := range []*string{&node.Label, &node.Name, &node.Op, &node.HostReason, &node.Unsupported} {
		*text = Readable(*text)
	}
	node.Parent = parent
	b.graph.Nodes, boxes = append(b.graph.Nodes, node), append(boxes, x)
	for _, child := range x.children {
		boxes = b.number(child, index, boxes)
	}
	return boxes
}

// valuesOf returns the index of each value. It adds those that are new, as results of maker or as weights.
func (b *builder) valuesOf(values []*ir.Value, maker int) (indices []int) {
	for _, v := range values {
		v = b.origin(v)
		if _, known := b.indices[v]; !known {
			value := b.describe(v)
			value.Node = maker
			b.indices[v], b.graph.Values = len(b.graph.Values), append(b.graph.Values, value)
		}
		indices = append(indices, b.indices[v])
	}
	return indices
}

func (b *builder) describe(v *ir.Value) Value {
	if v.Def == nil || storedIn(v.Def) == nil || b.ctx.Err() != nil {
		return valueOf(v.Type)
	}
	c := storedIn(v.Def)
	stored, known := b.summaries[c]
	if !known {
		stored = summarize(c)
		b.summaries[c] = stored
	}
	stored.Name = Readable(v.Def.Source)
	t := c.Type
	t.Quant = cmp.Or(v.Type.Quant, t.Quant)
	value := valueOf(t)
	value.Stored = &stored
	return value
}
