// Package graph reads TensorFlow's dataflow graphs. It decodes only their structure at first:
// attributes, tensors and functions stay encoded in the file until an import reaches them.
package graph

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// A Graph is the nodes of a model, or of one of its functions. It never changes.
type Graph struct {
	Name    string  // The function's, or empty.
	Nodes   []*Node // In the file's order.
	Library *Library
	byName  map[string]*Node
}

// A Node is one use of an op.
type Node struct {
	Name, Op string
	Inputs   []Output
	After    []*Node // Its control edges: the nodes that must run first.
	Position int     // Its index among the graph's nodes.
	Graph    *Graph

	encoded []byte
	shared  atomic.Pointer[ir.Attrs] // Attributes that hold a tensor, which all imports must share.
}

// An Output is one of the tensors that a node makes.
type Output struct {
	Node  *Node
	Index int
}

func (o Output) String() string { return o.Node.Name + ":" + strconv.Itoa(o.Index) }

// A Library is what the graphs of one model have in common.
type Library struct {
	Producer int // The version of the graph format that wrote the file.

	file      folder.File
	encoded   [][]byte
	functions map[string]func() (*Function, error)
	declared  map[string]func() *pb.Op // The signatures of functions and of custom ops.
}

// Decode reads a GraphDef that lies within file. The model may declare ops that TensorFlow lacks.
func Decode(file folder.File, encoded []byte, declared []*pb.Op) (*Graph, error) {
	library := &Library{file: file, functions: map[string]func() (*Function, error){}, declared: map[string]func() *pb.Op{}}
	for _, op := range declared {
		library.declared[op.Name] = func() *pb.Op { return op }
	}
	g, err := library.decodeGraph(encoded)
	if errors.Is(err, fault.ErrLimit) {
		return nil, err
	}
	if err != nil {
		return nil, file.Damaged("%w", err)
	}
	return g, nil
}

func (l *Library) decodeGraph(encoded []byte) (*Graph, error) {
	var header pb.Graph
	if err := pb.Decode(encoded, &header, pb.GraphNode, pb.GraphLibrary); err != nil {
		return nil, err
	}
	l.Producer = int(header.GetVersions().GetProducer())
	libraries, _ := pb.Select(encoded, pb.GraphLibrary) // Decode has checked the outer fields.
	l.encoded = libraries
	for _, library := range libraries {
		if err := l.indexFunctions(library); err != nil {
			return nil, err
		}
	}
	nodes, _ := pb.Select(encoded, pb.GraphNode)
	g := &Graph{Library: l, byName: make(map[string]*Node, len(nodes))}
	return g, g.decodeNodes(nodes, g.Output)
}

func (l *Library) indexFunctions(encoded []byte) error {
	functions, err := pb.Select(encoded, pb.LibraryFunction)
	for _, function := range functions {
		name, err := pb.Find(function, pb.FunctionSignature, pb.OpName)
		if err != nil {
			return err
		}
		l.declared[string(name)] = sync.OnceValue(func() *pb.Op { return functionSignature(function) })
		l.functions[string(name)] = sync.OnceValues(func() (*Function, error) { return l.decodeFunction(function) })
	}
	return err
}

// decodeNodes adds nodes, and then their edges, which may point forwards.
func (g *Graph) decodeNodes(encoded [][]byte, resolve func(string) (Output, error)) error {
	if len(encoded) > limits.Nodes {
		return limits.ErrNodes
	}
	nodes, inputs := make([]Node, len(encoded)), make([][]string, len(encoded))
	for i := range nodes {
		n := &nodes[i]
		n.encoded = encoded[i]
		err := pb.Scan(n.encoded, func(number protowire.Number, _, payload []byte) {
			switch number {
			case pb.NodeName:
				n.Name = string(payload)
			case pb.NodeOp:
				n.Op = string(payload)
			case pb.NodeInput:
				inputs[i] = append(inputs[i], string(payload))
			}
		})
		if err = errors.Join(err, g.add(n)); err != nil {
			return err
		}
	}
	for i := range nodes {
		for _, input := range inputs[i] {
			if err := g.connect(&nodes[i], input, resolve); err != nil {
				return fmt.Errorf("an input of node %q: %v", nodes[i].Name, err) //nolint:errorlint // The file is at fault, not the caller.
			}
		}
	}
	return nil
}

func (g *Graph) add(n *Node) error {
	switch {
	case n.Name == "" || n.Op == "":
		return fmt.Errorf("node number %d lacks a name or an op", len(g.Nodes)+1)
	case g.byName[n.Name] != nil:
		return fmt.Errorf("two nodes are named %q", n.Name)
	}
	n.Graph, n.Position = g, len(g.Nodes)
	g.Nodes, g.byName[n.Name] = append(g.Nodes, n), n
	return nil
}

func (g *Graph) connect(n *Node, input string, resolve func(string) (Output, error)) error {
	if name, isControl := strings.CutPrefix(input, "^"); isControl {
		earlier, err := g.Node(name)
		n.After = append(n.After, earlier)
		return err
	}
	output, err := resolve(input)
	n.Inputs = append(n.Inputs, output)
	return err
}

// Node returns the node of that name.
func (g *Graph) Node(name string) (*Node, error) {
	if n := g.byName[name]; n != nil {
		return n, nil
	}
	for _, n := range g.Nodes {
		if strings.EqualFold(n.Name, name) || strings.HasSuffix(n.Name, "/"+name) || strings.HasPrefix(n.Name, name+"/") {
			return nil, fault.Invalid("the graph has no node %q, but it has %q", name, n.Name)
		}
	}
	return nil, fault.Invalid("the graph has no node %q", name)
}

// Output returns the tensor "node:index". The index defaults to 0.
func (g *Graph) Output(name string) (Output, error) {
	name, suffix, indexed := strings.Cut(name, ":")
	n, err := g.Node(name)
	if err != nil || !indexed {
		return Output{Node: n}, err
	}
	index, err := strconv.ParseUint(suffix, 10, 24)
	if err != nil {
		return Output{}, fault.Invalid("%q is not a tensor's name, as %q is", name+":"+suffix, name+":0")
	}
	return Output{n, int(index)}, nil
}

// Malformed reports that n is not a node that TensorFlow could have written.
func (n *Node) Malformed(format string, args ...any) error {
	return n.Graph.Library.file.Damaged("node %q (%s): %w", n.Name, n.Op, fmt.Errorf(format, args...))
}

// Missing reports that o's node has only count outputs.
func (o Output) Missing(count int) error {
	return fault.Invalid("there is no tensor %q: node %q has %d outputs, counted from 0", o, o.Node.Name, count)
}
