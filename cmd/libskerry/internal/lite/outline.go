package lite

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tflite"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
)

// An entry is a way to invoke a subgraph. Entries of one subgraph share its tensors.
type entry struct {
	key             string
	subgraph        *subgraph
	inputs, outputs []schema.NamedTensor
}

// A subgraph is a signature of the engine's, with the numbered tensors that C sees of it.
type subgraph struct {
	format.Signature
	tensors         []declaration
	inputs, outputs []int // The tensors behind the signature's ports.
	variables       []int
}

// A declaration is what a file says of a tensor.
type declaration struct {
	name      string
	typ       ir.Type // Of which the elements and the quantization are used.
	shape     []int   // Until it is resized or computed.
	signature []int   // With -1 for each free size, if it has any.
	contents  *ir.Constant
	resource  string // If it is a variable.
}

// entriesOf lists the entries in the order of an abi.Directory.
func entriesOf(source format.Source) (entries []entry) {
	if outlines, signatures := tflite.Outlines(source); outlines != nil {
		return liteEntries(outlines, signatures)
	}
	for _, signature := range source.Signatures() {
		g := &subgraph{Signature: signature}
		g.inputs, g.outputs = g.declare(signature.Inputs), g.declare(signature.Outputs)
		entries = append(entries, entry{signature.Name, g, g.named(g.inputs), g.named(g.outputs)})
	}
	return slices.Insert(entries, 0, entries[0], entries[0])
}

// declare numbers ports, and gives them the shapes that TensorFlow's converter would.
func (g *subgraph) declare(ports []format.Port) (indices []int) {
	for _, port := range ports {
		d := declaration{name: port.Name, typ: port.Type, shape: port.Type.Sizes(1), contents: port.Default}
		if !port.Type.IsStatic() {
			d.signature = port.Type.Sizes(-1)
		}
		indices, g.tensors = append(indices, len(g.tensors)), append(g.tensors, d)
	}
	return indices
}

func (g *subgraph) named(indices []int) []schema.NamedTensor {
	ports := make([]schema.NamedTensor, len(indices))
	for i, t := range indices {
		ports[i] = schema.NamedTensor{Key: g.tensors[t].name, Tensor: t}
	}
	return ports
}

func liteEntries(outlines map[int]tflite.Outline, signatures []schema.Signature) []entry {
	subgraphs := map[int]*subgraph{}
	for index, outline := range outlines {
		subgraphs[index] = liteSubgraph(outline)
	}
	first := subgraphs[0]
	own := entry{subgraph: first, inputs: first.named(outlines[0].Inputs), outputs: first.named(outlines[0].Outputs)}
	keyless := entry{subgraph: first, inputs: allNamed("input", own.inputs), outputs: allNamed("output", own.outputs)}
	var keyed []entry
	for _, s := range signatures {
		keyed = append(keyed, entry{s.Key, subgraphs[s.Subgraph], byKey(s.Inputs), byKey(s.Outputs)})
	}
	if i := slices.IndexFunc(keyed, func(e entry) bool { return e.subgraph == first }); i >= 0 {
		keyless = keyed[i]
	}
	return append([]entry{own, keyless}, keyed...)
}

// allNamed makes a signature's ports of a subgraph's, as LiteRT does for a file that has no signature.
func allNamed(role string, ports []schema.NamedTensor) []schema.NamedTensor {
	ports = slices.Clone(ports)
	for i := range ports {
		ports[i].Key = cmp.Or(ports[i].Key, role+strconv.Itoa(i))
	}
	return slices.Compact(byKey(ports))
}

func liteSubgraph(outline tflite.Outline) *subgraph {
	g := &subgraph{Signature: outline.Entry, inputs: outline.EntryInputs, outputs: outline.EntryOutputs}
	for i, t := range outline.Tensors {
		g.tensors = append(g.tensors, declaration{
			name: t.Name, typ: ir.Type{Kind: t.Element.Kind, DType: t.Element.DType, Quant: t.Quant},
			shape: t.Shape, signature: t.Signature, contents: outline.Constants[i], resource: outline.Variables[i],
		})
		if outline.Variables[i] != "" {
			g.variables = append(g.variables, i)
		}
	}
	return g
}

// byKey gives a signature's ports the order that LiteRT lists them in, whatever the file's is.
func byKey(ports []schema.NamedTensor) []schema.NamedTensor {
	return slices.SortedFunc(slices.Values(ports), func(a, b schema.NamedTensor) int { return cmp.Compare(a.Key, b.Key) })
}
