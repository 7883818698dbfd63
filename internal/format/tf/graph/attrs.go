package graph

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// Attrs returns n's attributes in the form that translate.Node describes, with defaults filled in
// and checked against the op's signature. The caller must not change them.
func (n *Node) Attrs() (ir.Attrs, error) {
	if shared := n.shared.Load(); shared != nil {
		return *shared, nil
	}
	attrs, err := n.decodeAttrs()
	switch {
	case errors.Is(err, fault.ErrUnsupported) || errors.Is(err, fault.ErrLimit):
		return nil, err
	case err != nil:
		return nil, n.Malformed("%v", err)
	case attrs.Constant("value") != nil && !IsVocabulary(attrs.Constant("value")):
		n.shared.CompareAndSwap(nil, &attrs)
		return *n.shared.Load(), nil
	}
	return attrs, nil
}

// Attr returns one attribute as the file has it, or nil if it is absent or cannot be decoded.
func (n *Node) Attr(name string) *pb.Attr {
	var attr *pb.Attr
	_ = n.eachAttr(func(key, encoded []byte) error {
		if string(key) != name {
			return nil
		}
		attr = &pb.Attr{}
		return pb.Decode(encoded, attr)
	})
	return attr
}

func (n *Node) eachAttr(visit func(key, encoded []byte) error) (err error) {
	_ = pb.Scan(n.encoded, func(number protowire.Number, _, entry []byte) { // The node was scanned when it was added.
		if number == pb.NodeAttr && err == nil {
			key, _ := pb.Find(entry, pb.MapKey)
			var encoded []byte
			if encoded, err = pb.Find(entry, pb.MapValue); err == nil {
				err = visit(key, encoded)
			}
		}
	})
	return err
}

// ShardingAttr is the one note that Attrs keeps: it says which core holds which part of a tensor.
const ShardingAttr = "_XlaSharding"

func (n *Node) decodeAttrs() (ir.Attrs, error) {
	signature, attrs := n.Signature(), ir.Attrs{}
	err := n.eachAttr(func(key, encoded []byte) (err error) {
		if bytes.HasPrefix(key, []byte("_")) && string(key) != ShardingAttr { // TensorFlow's notes to itself.
			return nil
		}
		definition := &pb.Op_AttrDef{Name: string(key)}
		if i := slices.IndexFunc(signature.GetAttr(), func(d *pb.Op_AttrDef) bool { return d.Name == definition.Name }); i >= 0 {
			definition = signature.Attr[i]
		}
		if attrs[definition.Name], err = n.decodeAttr(encoded, definition); err != nil {
			return fmt.Errorf("attribute %q: %w", key, err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for _, definition := range signature.GetAttr() {
		if _, present := attrs[definition.Name]; present {
			continue
		}
		if definition.DefaultValue == nil {
			return nil, fmt.Errorf("it lacks the attribute %q", definition.Name)
		}
		if attrs[definition.Name], err = convertAttr(definition.DefaultValue, definition); err != nil {
			return nil, err
		}
	}
	return attrs, CheckCounts(signature, attrs)
}

// CheckCounts fails if attrs give an argument or a result of an op an impossible number of tensors.
func CheckCounts(signature *pb.Op, attrs ir.Attrs) error {
	for _, args := range [][]*pb.Op_Arg{signature.GetInputArg(), signature.GetOutputArg()} {
		for _, arg := range args {
			if count := Count(arg, attrs); count < 0 {
				return fault.Corrupt("it has %d tensors as %q", count, arg.Name)
			} else if count > limits.Operands {
				return fault.Limit("an op has %d tensors as %q, and the limit is %d", count, arg.Name, limits.Operands)
			}
		}
		if CountAll(args, attrs) > limits.Nodes {
			return limits.ErrNodes
		}
	}
	return nil
}

func (n *Node) decodeAttr(encoded []byte, definition *pb.Op_AttrDef) (any, error) {
	if definition.Type == "tensor" { // Large ones stay in the file.
		message, err := pb.Find(encoded, pb.AttrTensor)
		if err != nil {
			return nil, err
		}
		return decodeTensor(n.Graph.Library.file, message)
	}
	var attr pb.Attr
	if err := pb.Decode(encoded, &attr); err != nil {
		return nil, err
	}
	return convertAttr(&attr, definition)
}

func convertAttr(attr *pb.Attr, definition *pb.Op_AttrDef) (any, error) {
	kind, value, err := attrValue(attr)
	switch want := definition.Type; {
	case err != nil:
		return nil, err
	case kind == "" && strings.HasPrefix(want, "list("):
		return nil, nil
	case kind != want && want != "":
		return nil, fmt.Errorf("it is not of type %s", want)
	}
	allowed := definition.GetAllowedValues().GetList().GetS()
	if kind == "string" && len(allowed) > 0 && !slices.ContainsFunc(allowed, func(s []byte) bool { return bytes.Equal(s, attr.GetS()) }) {
		return nil, fmt.Errorf("it is %q, not one of %q", attr.GetS(), allowed)
	}
	return value, nil
}

// attrValue converts an attribute, and names its kind as signatures do. An empty list has no kind.
func attrValue(attr *pb.Attr) (kind string, value any, err error) {
	switch v := attr.Value.(type) {
	case *pb.Attr_S:
		return "string", string(v.S), nil
	case *pb.Attr_I:
		return "int", ir.IntAttr(v.I), nil
	case *pb.Attr_F:
		return "float", float64(v.F), nil
	case *pb.Attr_B:
		return "bool", v.B, nil
	case *pb.Attr_Func_:
		return "func", v.Func.GetName(), nil
	case *pb.Attr_Type:
		t, err := TypeOf(v.Type, nil)
		return "type", t.DType, err
	case *pb.Attr_Shape:
		return "shape", []ir.Type{ShapeOf(v.Shape)}, nil
	case *pb.Attr_Tensor:
		constant, err := Constant(v.Tensor)
		return "tensor", constant, err
	case *pb.Attr_Placeholder:
		return "", nil, fault.Unsupported("it is left to the caller of a function template")
	}
	return listValue(attr.GetList())
}

func listValue(list *pb.Attr_List) (kind string, value any, err error) {
	switch {
	case len(list.GetS()) > 0:
		return "list(string)", convert(list.S, func(s []byte) string { return string(s) }), nil
	case len(list.GetI()) > 0:
		return "list(int)", ir.IntsAttr(list.I), nil
	case len(list.GetF()) > 0:
		return "list(float)", convert(list.F, func(f float32) float64 { return float64(f) }), nil
	case len(list.GetB()) > 0:
		return "list(bool)", convert(list.B, func(b bool) int { return map[bool]int{true: 1}[b] }), nil
	case len(list.GetFunc()) > 0:
		return "list(func)", convert(list.Func, (*pb.Attr_Func).GetName), nil
	case len(list.GetShape()) > 0:
		return "list(shape)", convert(list.Shape, ShapeOf), nil
	case len(list.GetType()) > 0:
		types := make([]ir.Type, len(list.Type))
		for i := 0; i < len(types) && err == nil; i++ {
			types[i], err = TypeOf(list.Type[i], nil)
		}
		return "list(type)", types, err
	}
	return "", nil, nil
}

func convert[From, To any](values []From, to func(From) To) []To {
	converted := make([]To, len(values))
	for i, value := range values {
		converted[i] = to(value)
	}
	return converted
}
