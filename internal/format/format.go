// Package format says what a model file offers, whatever its format. The readers are below it.
package format

import (
	"context"

	"github.com/skerry-ml/skerry/internal/ir"
)

// A Source is an open model file. Its methods are safe for concurrent use. Each import returns a
// new module, but the modules of one source share their constants and name resources alike.
type Source interface {
	// Format returns the format's name, as in "savedmodel".
	Format() string
	// Signatures lists the callable entry points, the default one first, without importing them.
	Signatures() []Signature
	// Import translates a signature. Its entry function has the ports that Signatures lists, in that order.
	Import(ctx context.Context, signature string) (*ir.Module, error)
	// ImportSubgraph translates what the fetches need. Its inputs are the feeds, in order, and then
	// any other placeholders that it reaches. A fetch "^node" runs for its effects and has no output.
	ImportSubgraph(ctx context.Context, feeds []Feed, fetches []string) (*ir.Module, error)
	// ImportInit translates what must run once before any other entry point, or returns nil.
	ImportInit(ctx context.Context) (*ir.Module, error)
	// Close unmaps the files. No constant may be read afterwards.
	Close() error
}

// A Signature is a named entry point.
type Signature struct {
	Name            string
	Method          string // What TensorFlow Serving may call it as, such as "tensorflow/serving/classify", or "".
	Inputs, Outputs []Port
}

// SignatureOf returns the ports of f, with no name.
func SignatureOf(f *ir.Func) Signature {
	ports := func(names []string, values []*ir.Value) []Port {
		ports := make([]Port, len(names))
		for i, name := range names {
			ports[i] = Port{Name: name, Type: values[i].Type}
		}
		return ports
	}
	return Signature{Inputs: ports(f.Inputs, f.Body.Params), Outputs: ports(f.Outputs, f.Body.Results)}
}

// A Port is an input or an output.
type Port struct {
	Name    string
	Type    ir.Type
	Default *ir.Constant // If not nil, the input may be left out.
	Aliases []string     // Other names that an input answers to.
}

// A Feed turns a tensor into an input. A zero DType, or an unranked shape, leaves that to the graph.
type Feed struct {
	Name string
	Type ir.Type
}
