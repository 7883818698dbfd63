package graph

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
)

// ParamOp is the op of the nodes that stand for a function's parameters.
const ParamOp = "_Arg"

// A Function is a graph with parameters and results.
type Function struct {
	*Graph
	Params  []*Node // The first of its nodes.
	Results []Output
	Effects []*Node // What a call runs whether or not a result needs it.
}

// HasFunction reports whether the model defines a function of that name.
func (l *Library) HasFunction(name string) bool { return l.functions[name] != nil }

// Function returns a function, which is decoded when it is first wanted.
func (l *Library) Function(name string) (*Function, error) {
	if !l.HasFunction(name) {
		return nil, l.file.Damaged("it lacks the function %q", name)
	}
	f, err := l.functions[name]()
	if errors.Is(err, fault.ErrLimit) {
		return nil, err
	}
	if err != nil {
		return nil, l.file.Damaged("function %q: %v", name, err)
	}
	return f, nil
}

// Gradients returns the library without its functions, which leaves the lists of those that are gradients.
func (l *Library) Gradients() (*pb.Graph_Library, error) {
	var lists pb.Graph_Library
	if err := pb.Decode(slices.Concat(l.withoutFunctions()...), &lists); err != nil {
		return nil, l.file.Damaged("%w", err)
	}
	return &lists, nil
}

func (l *Library) withoutFunctions() (fields [][]byte) {
	for _, library := range l.encoded {
		_ = pb.Scan(library, func(number protowire.Number, field, _ []byte) { // It was scanned when it was indexed.
			if number != pb.LibraryFunction {
				fields = append(fields, field)
			}
		})
	}
	return fields
}

// functionSignature returns the signature by which a node may use a function as its op.
func functionSignature(encoded []byte) *pb.Op {
	var header pb.Function
	_ = pb.Decode(encoded, &header, pb.FunctionNode) // Decoding the whole function reports the failure.
	return header.Signature
}

func (l *Library) decodeFunction(encoded []byte) (*Function, error) {
	var header pb.Function
	if err := pb.Decode(encoded, &header, pb.FunctionNode); err != nil {
		return nil, err
	}
	f := &Function{Graph: &Graph{Name: header.GetSignature().GetName(), Library: l, byName: map[string]*Node{}}}
	for _, arg := range header.GetSignature().GetInputArg() {
		if err := f.add(&Node{Name: arg.Name, Op: ParamOp}); err != nil {
			return nil, err
		}
	}
	f.Params = slices.Clone(f.Nodes)
	nodes, _ := pb.Select(encoded, pb.FunctionNode) // Decode has checked the outer fields.
	decoded := map[*Node]ir.Attrs{}
	resolve := func(name string) (Output, error) { return f.output(name, decoded) }
	if err := f.decodeNodes(nodes, resolve); err != nil {
		return nil, err
	}
	for _, arg := range header.GetSignature().GetOutputArg() {
		result, err := resolve(header.Ret[arg.Name])
		if err != nil {
			return nil, err
		}
		f.Results = append(f.Results, result)
	}
	return f, f.findEffects(slices.Sorted(maps.Values(header.ControlRet)))
}

func (f *Function) findEffects(names []string) error {
	for _, name := range names {
		n, err := f.Node(name)
		if err != nil {
			return err
		}
		f.Effects = append(f.Effects, n)
	}
	if len(names) == 0 { // Before functions listed their effects, every stateful node ran.
		for _, n := range f.Nodes {
			if SignatureOf(n.Op).GetIsStateful() {
				f.Effects = append(f.Effects, n)
			}
		}
	}
	return nil
}

// output resolves a name as functions spell it: "parameter", or "node:argument:index".
// It keeps the attributes that it had to decode, since a parser of examples has an edge for each of thousands.
func (f *Function) output(name string, decoded map[*Node]ir.Attrs) (Output, error) {
	node, rest, qualified := strings.Cut(name, ":")
	if !qualified {
		return f.Output(node)
	}
	argument, index, indexed := strings.Cut(rest, ":")
	if !indexed {
		index = "0"
	}
	output, err := f.Output(node + ":" + index)
	if err != nil {
		return output, err
	}
	signature := output.Node.Signature()
	if signature == nil {
		return output, nil
	}
	position := slices.IndexFunc(signature.OutputArg, func(arg *pb.Op_Arg) bool { return arg.Name == argument })
	if position < 0 {
		return output, fmt.Errorf("node %q has no output %q", node, argument)
	}
	if _, known := decoded[output.Node]; position > 0 && !known {
		decoded[output.Node], _ = output.Node.Attrs() // An import reports that failure, if it needs the node.
	}
	output.Index += CountAll(signature.OutputArg[:position], decoded[output.Node])
	return output, nil
}
