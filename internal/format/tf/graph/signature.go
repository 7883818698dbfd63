package graph

import (
	_ "embed"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/prototext"

	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// Exports leave out attributes that have their default, so a reader must know every op's.
//
//go:embed signatures.txt
var signatureTable string

// signatures indexes the table. A line is parsed when a model first uses its op.
var signatures = sync.OnceValue(func() map[string]func() *pb.Op {
	index := map[string]func() *pb.Op{}
	for line := range strings.Lines(signatureTable) {
		if rest, ok := strings.CutPrefix(line, `name: "`); ok {
			name, _, _ := strings.Cut(rest, `"`)
			index[name] = sync.OnceValue(func() *pb.Op {
				signature := &pb.Op{}
				_ = prototext.Unmarshal([]byte(line), signature) // A test parses every line.
				return signature
			})
		}
	}
	return index
})

// SignatureOf returns the signature of one of TensorFlow's ops, or nil.
func SignatureOf(op string) *pb.Op {
	if parse := signatures()[op]; parse != nil {
		return parse()
	}
	return nil
}

// Signature returns the signature of n's op, or nil if neither TensorFlow nor the model declares it.
func (n *Node) Signature() *pb.Op {
	if signature := SignatureOf(n.Op); signature != nil {
		return signature
	}
	if parse := n.Graph.Library.declared[n.Op]; parse != nil {
		return parse()
	}
	return nil
}

// Count returns how many tensors make up an argument of a node with these attributes.
func Count(arg *pb.Op_Arg, attrs ir.Attrs) int {
	switch {
	case arg.TypeListAttr != "": // First, as in typeOf: a model may declare both.
		return len(attrs.Types(arg.TypeListAttr))
	case arg.NumberAttr != "":
		return attrs.Int(arg.NumberAttr)
	}
	return 1
}

// CountAll returns how many tensors make up some arguments, or any number over limits.Nodes if they are more.
func CountAll(args []*pb.Op_Arg, attrs ir.Attrs) (total int) {
	for i := 0; i < len(args) && total <= limits.Nodes; i++ {
		total += Count(args[i], attrs)
	}
	return total
}

// An OutputType is what a signature says about one output.
type OutputType struct {
	ir.Type
	IsRef bool // It is a reference variable, which an op may read or write.
}

// OutputTypes returns the unranked types of the outputs of n, whose attributes are attrs.
func (n *Node) OutputTypes(attrs ir.Attrs) []OutputType {
	var types []OutputType
	for _, arg := range n.Signature().GetOutputArg() {
		for i := range Count(arg, attrs) {
			types = append(types, OutputType{n.typeOf(arg, i, attrs), arg.IsRef})
		}
	}
	return types
}

func (n *Node) typeOf(arg *pb.Op_Arg, i int, attrs ir.Attrs) ir.Type {
	dataType := arg.Type
	switch {
	case arg.TypeListAttr != "":
		return attrs.Types(arg.TypeListAttr)[i]
	case attrs.DType(arg.TypeAttr) != 0:
		return ir.Unranked(attrs.DType(arg.TypeAttr))
	case arg.TypeAttr != "":
		dataType = n.Attr(arg.TypeAttr).GetType() // A resource or a variant.
	}
	t, _ := TypeOf(dataType, nil) // An op that makes a dtype which Skerry lacks has no translation.
	return t
}
