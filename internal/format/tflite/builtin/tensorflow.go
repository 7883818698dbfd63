package builtin

import (
	"maps"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// The translations of custom ops that have no entry of their own.
var (
	// Flex is for one of TensorFlow's ops, whose options hold its name and its NodeDef.
	Flex = always(flex)
	// Supplied is for an op that the program supplies. Its options become its attributes.
	Supplied = always(supplied)
)

func flex(n *Node) []*ir.Value {
	parts, err := schema.DecodeFlexStrings(n.CustomOptions)
	if err != nil || len(parts) != 2 {
		n.Fail(fault.Corrupt("its options do not hold a TensorFlow node"))
		return nil
	}
	node := graph.Lone(n.Source, parts[0], []byte(parts[1]))
	attrs, err := node.Attrs()
	if err != nil && n.TensorFlowTranslation(node.Op) != nil { // Otherwise the refusal says more.
		n.Fail(err)
		return nil
	}
	return n.asTensorFlow(node, attrs, n.All())
}

func supplied(n *Node) []*ir.Value {
	options, err := schema.DecodeFlexMap(n.CustomOptions)
	if err != nil { // An op may lay its options out as it likes.
		options = ir.Attrs{"options": string(n.CustomOptions)}
	}
	return n.TensorFlowTranslation(n.Kind)(&translate.Node{Builder: n.Builder, Kind: n.Kind, Attrs: options, Inputs: n.All(), Outputs: n.Outputs})
}

// TensorFlow builds one of TensorFlow's ops. Attributes that are left out have their defaults, or
// the dtypes of the inputs.
func (n *Node) TensorFlow(op string, attrs ir.Attrs, inputs ...*ir.Value) []*ir.Value {
	node := graph.Lone(n.Source, op, nil)
	complete := node.Defaults()
	for i, arg := range node.Signature().GetInputArg() {
		if arg.TypeAttr != "" && i < len(inputs) {
			complete[arg.TypeAttr] = inputs[i].Type.DType
		}
	}
	maps.Copy(complete, attrs)
	if err := graph.CheckCounts(node.Signature(), complete); err != nil {
		n.Fail(err)
		return nil
	}
	return n.asTensorFlow(node, complete, inputs)
}

// tf is TensorFlow for an op with one output.
func (n *Node) tf(op string, attrs ir.Attrs, inputs ...*ir.Value) *ir.Value {
	if results := n.TensorFlow(op, attrs, inputs...); n.Err() == nil {
		return results[0]
	}
	return n.Fail(nil)
}

func (n *Node) asTensorFlow(node *graph.Node, attrs ir.Attrs, inputs []*ir.Value) []*ir.Value {
	translation := n.TensorFlowTranslation(node.Op)
	if translation == nil {
		n.Refuse("%s", translate.Refusal(node.Op))
	}
	t := &translate.Node{Builder: n.Builder, Kind: node.Op, Attrs: attrs, Inputs: inputs, Files: noFiles{}, ResourceName: resourceName(attrs, n.Source)}
	rest := inputs
	for _, arg := range node.Signature().GetInputArg() {
		count := graph.Count(arg, attrs)
		if count > len(rest) {
			n.Invalid("it has too few inputs: %d", len(inputs))
			break
		}
		t.Args, rest = append(t.Args, translate.Arg{Name: arg.Name, Values: slices.Clip(rest[:count])}), rest[count:]
	}
	if node.Signature() == nil {
		t.Outputs = n.Outputs
	} else if len(rest) > 0 {
		n.Invalid("it has too many inputs: %d", len(inputs))
	}
	if n.Err() != nil {
		return nil
	}
	for _, output := range node.OutputTypes(attrs) {
		t.Outputs = append(t.Outputs, output.Type)
	}
	return translation(t)
}

// resourceName returns the name under which operators share a variable or a table.
func resourceName(attrs ir.Attrs, fallback string) string {
	if attrs.Text("shared_name") == "" {
		return fallback
	}
	return strings.TrimPrefix(attrs.Text("container")+"/"+attrs.Text("shared_name"), "/")
}

// like translates to a TensorFlow op with the same inputs. The pairs name one of its attributes, and
// then the option that gives it.
func like(op string, pairs ...string) Func {
	return func(n *Node) []*ir.Value {
		attrs := ir.Attrs{}
		for pair := range slices.Chunk(pairs, 2) {
			attrs[pair[0]] = n.Options[pair[1]]
		}
		return n.asStated(n.TensorFlow(op, attrs, n.All()...))
	}
}

// asStated casts integer results to the dtypes that the file states, as for indices and shapes.
func (n *Node) asStated(results []*ir.Value) []*ir.Value {
	results = slices.Clone(results)
	for i, stated := range n.Outputs {
		if n.Err() == nil && i < len(results) && stated.DType.IsInteger() && results[i].Type.DType.IsInteger() && results[i].Type.DType != stated.DType {
			results[i] = n.Op(ops.Cast, ir.Attrs{"dtype": stated.DType}, results[i])
		}
	}
	return results
}

type noFiles struct{}

var errNoFiles = fault.Unsupported("it reads a file, and a .tflite model has no folder of assets")

func (noFiles) Read(*ir.Value) ([]byte, error)                          { return nil, errNoFiles }
func (noFiles) Restore(*ir.Value, string, string) (*ir.Constant, error) { return nil, errNoFiles }
