package harm

import (
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
)

// changeGraph changes fields of a graph or a SavedModel, or returns nil if it is neither.
func changeGraph(random *rand.Rand, name string, data []byte) (damaged []byte, what string) {
	var message proto.Message = &pb.Graph{}
	if strings.HasPrefix(path.Base(name), "saved_model.") {
		message = &pb.SavedModel{}
	}
	var err error
	if path.Ext(name) == ".pbtxt" { // The copy is binary, which Skerry tells from its contents.
		data, err = pb.FromText(data, message)
	}
	if err != nil || proto.Unmarshal(data, message) != nil {
		return nil, ""
	}
	nodes := nodesOf(message)
	switch choice := random.IntN(4); {
	case len(nodes) == 0:
		return nil, ""
	case choice == 0:
		what = replaceOp(random, oneOf(random, nodes...))
	case choice == 1:
		what = changeFields(random, message)
	default:
		what = changeFields(random, &nodes)
	}
	damaged, _ = proto.MarshalOptions{Deterministic: true}.Marshal(message)
	return damaged, what
}

// nodesOf lists the nodes of the graphs and the functions, but for those that only save and restore.
func nodesOf(message proto.Message) (nodes []*pb.Node) {
	g, _ := message.(*pb.Graph)
	if model, ok := message.(*pb.SavedModel); ok && len(model.MetaGraphs) > 0 {
		g = model.MetaGraphs[0].GetGraphDef()
	}
	nodes = slices.Clone(g.GetNode())
	for _, f := range g.GetLibrary().GetFunction() {
		if !strings.Contains(f.GetSignature().GetName(), "_traced_") {
			nodes = append(nodes, f.NodeDef...)
		}
	}
	return nodes
}

// replaceOp gives n another op, with the attributes and as many inputs as its signature asks for.
// So the node reaches the op's translation, with operands that make no sense.
func replaceOp(random *rand.Rand, n *pb.Node) (what string) {
	op, given := oneOf(random, translate.Ops()...), slices.Clone(n.Input)
	what, n.Op = fmt.Sprintf("the op of %q from %s to %s", n.Name, n.Op, op), op
	if n.Attr == nil {
		n.Attr = map[string]*pb.Attr{}
	}
	signature := graph.SignatureOf(op)
	for _, attr := range signature.GetAttr() {
		if n.Attr[attr.Name] == nil && (attr.DefaultValue == nil || random.IntN(4) == 0) {
			n.Attr[attr.Name] = anyAttr(random, attr, n.Attr["T"].GetType())
		}
	}
	if n.Input = nil; len(given) == 0 {
		return what
	}
	for _, arg := range signature.GetInputArg() {
		count := 1
		if arg.NumberAttr != "" || arg.TypeListAttr != "" {
			count = int(n.Attr[arg.NumberAttr].GetI()&7) + len(n.Attr[arg.TypeListAttr].GetList().GetType())
		}
		for range count {
			n.Input = append(n.Input, oneOf(random, given[len(n.Input)%len(given)], oneOf(random, given...)))
		}
	}
	return what
}

func anyAttr(random *rand.Rand, definition *pb.Op_AttrDef, usual pb.DataType) *pb.Attr {
	kind, isList := strings.CutPrefix(strings.TrimSuffix(definition.Type, ")"), "list(")
	list, one := &pb.Attr_List{}, &pb.Attr{}
	for range map[bool]int{false: 1, true: random.IntN(6)}[isList] {
		switch kind {
		case "int":
			i := oneOf(random, 1, 1, 1, 2, 0, oddInteger(random, 2))
			list.I, one.Value = append(list.I, i), &pb.Attr_I{I: i}
		case "float":
			list.F, one.Value = append(list.F, 0.5), &pb.Attr_F{F: oneOf[float32](random, 0, 0.5, -1, 1e30)}
		case "bool":
			list.B, one.Value = append(list.B, true), &pb.Attr_B{B: random.IntN(2) == 0}
		case "type":
			t := oneOf(random, usual, usual, pb.DataType(1+random.IntN(23)))
			list.Type, one.Value = append(list.Type, t), &pb.Attr_Type{Type: t}
		case "shape":
			shape := &pb.Shape{Dim: slices.Repeat([]*pb.Shape_Dim{{Size: oddInteger(random, 2)}}, random.IntN(3))}
			list.Shape, one.Value = append(list.Shape, shape), &pb.Attr_Shape{Shape: shape}
		default:
			texts := definition.GetAllowedValues().GetList().GetS()
			if len(texts) == 0 {
				texts = [][]byte{nil, []byte("a")}
			}
			list.S, one.Value = append(list.S, texts[0]), &pb.Attr_S{S: oneOf(random, texts...)}
		}
	}
	if isList {
		one.Value = &pb.Attr_List_{List: list}
	}
	return one
}
