package export

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// encodeAttrs gives attributes the kinds that an op's signature states. Besides the values of
// ir.Attrs it takes a pb.DataType or several, an ir.Type as a shape, and a *pb.Tensor. A function is its name.
func encodeAttrs(signature *pb.Op, attrs ir.Attrs) (map[string]*pb.Attr, error) {
	encoded := make(map[string]*pb.Attr, len(signature.Attr))
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		if name == lowerNote { // No signature lists TensorFlow's notes to itself.
			encoded[name] = encodeAttr("bool", attrs, name)
			continue
		}
		i := slices.IndexFunc(signature.Attr, func(d *pb.Op_AttrDef) bool { return d.Name == name })
		if i < 0 {
			return nil, fault.Unsupported("TensorFlow's %s takes no %s", signature.Name, name)
		}
		allowed := mapped(signature.Attr[i].GetAllowedValues().GetList().GetS(), func(s []byte) string { return string(s) })
		if len(allowed) > 0 && !slices.Contains(allowed, attrs.Text(name)) {
			return nil, fault.Unsupported("TensorFlow's %s has no %s %q", signature.Name, name, attrs.Text(name))
		}
		encoded[name] = encodeAttr(signature.Attr[i].Type, attrs, name)
	}
	return encoded, nil
}

func encodeAttr(kind string, attrs ir.Attrs, name string) *pb.Attr {
	switch value := attrs[name].(type) {
	case pb.DataType:
		return &pb.Attr{Value: &pb.Attr_Type{Type: value}}
	case tensor.DType:
		return &pb.Attr{Value: &pb.Attr_Type{Type: graph.DataTypeOf(ir.Unranked(value))}}
	case []pb.DataType:
		return listAttr(&pb.Attr_List{Type: value})
	case ir.Type:
		return &pb.Attr{Value: &pb.Attr_Shape{Shape: graph.EncodeShape(value)}}
	case *pb.Tensor:
		return &pb.Attr{Value: &pb.Attr_Tensor{Tensor: value}}
	}
	switch kind {
	case "bool":
		return &pb.Attr{Value: &pb.Attr_B{B: attrs.Bool(name)}}
	case "int":
		return &pb.Attr{Value: &pb.Attr_I{I: attrs.Int64(name)}}
	case "float":
		return &pb.Attr{Value: &pb.Attr_F{F: float32(attrs.Float(name))}}
	case "string":
		return &pb.Attr{Value: &pb.Attr_S{S: []byte(attrs.Text(name))}}
	case "func":
		return &pb.Attr{Value: &pb.Attr_Func_{Func: funcNamed(attrs.Text(name))}}
	case "list(int)":
		return listAttr(&pb.Attr_List{I: attrs.Int64s(name)})
	case "list(string)":
		return listAttr(&pb.Attr_List{S: mapped(attrs.Texts(name), bytesOf)})
	case "list(func)":
		return listAttr(&pb.Attr_List{Func: mapped(attrs.Texts(name), funcNamed)})
	case "list(shape)":
		return listAttr(&pb.Attr_List{Shape: mapped(attrs.Types(name), graph.EncodeShape)})
	}
	return listAttr(&pb.Attr_List{Type: mapped(attrs.Types(name), graph.DataTypeOf)})
}

func listAttr(list *pb.Attr_List) *pb.Attr { return &pb.Attr{Value: &pb.Attr_List_{List: list}} }
func funcNamed(name string) *pb.Attr_Func  { return &pb.Attr_Func{Name: name} }
func bytesOf(s string) []byte              { return []byte(s) }
