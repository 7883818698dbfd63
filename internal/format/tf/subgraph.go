package tf

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/importer"
	"github.com/skerry-ml/skerry/internal/ir"
)

// TensorsBehind names the graph's tensor behind each input and each output of a SavedModel's
// signature. For any other source it returns nil.
func TensorsBehind(opened format.Source, signature string) (inputs, outputs []string) {
	if s, ok := opened.(*source); ok && s.format == "savedmodel" {
		if found, err := s.signature(signature); err == nil {
			return found.feeds, found.fetches
		}
	}
	return nil, nil
}

// keys returns the tensor for each key of the default signature's inputs and outputs. A key hides a
// node of the same name, which still answers to NAME:0.
func (s *source) keys() (inputs, outputs map[string]string) {
	if s.format != "savedmodel" || len(s.signatures) == 0 || s.signatures[0].err != nil {
		return nil, nil
	}
	inputs, outputs = map[string]string{}, map[string]string{}
	first := s.signatures[0]
	for i, port := range first.Inputs {
		inputs[port.Name] = first.feeds[i]
	}
	for i, port := range first.Outputs {
		outputs[port.Name] = first.fetches[i]
	}
	return inputs, outputs
}

// subgraph resolves feeds and fetches. The placeholders that they leave open are inputs too.
func (s *source) subgraph(feeds []format.Feed, fetches []string) (request importer.Request, err error) {
	fed := map[graph.Output]bool{}
	for _, feed := range feeds {
		input, err := s.feed(feed)
		if err != nil {
			return request, err
		}
		if fed[input.Tensor] {
			return request, fault.Invalid("tensor %q is fed twice", input.Tensor)
		}
		request.Inputs, fed[input.Tensor] = append(request.Inputs, input), true
	}
	outputs, err := s.fetch(&request, fetches)
	if err != nil {
		return request, err
	}
	for asset := range s.assets {
		fed[asset] = true
	}
	roots := append(graph.Producers(outputs, fed), request.Effects...)
	for _, n := range graph.Reach(roots, func(n *graph.Node) []*graph.Node { return graph.Needs(n, fed) }) {
		if open := (graph.Output{Node: n}); graph.IsPlaceholder(n) && !fed[open] {
			input, err := inputFor(open, open.String(), ir.Unranked(0))
			if err != nil {
				return request, err
			}
			request.Inputs = append(request.Inputs, input)
		}
	}
	return request, nil
}

// fetch adds the outputs and effects to request, and returns the tensors among them.
func (s *source) fetch(request *importer.Request, fetches []string) (outputs []graph.Output, err error) {
	named := map[string]bool{}
	for _, fetch := range fetches {
		name, isControl := strings.CutPrefix(fetch, "^")
		_, fetched := s.keys()
		output, err := s.graph.Output(cmp.Or(fetched[fetch], name))
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot fetch %q: %w", fetch, err)
		case named[fetch]:
		case isControl || name == output.Node.Name && hasNoOutput(output.Node):
			request.Effects = append(request.Effects, output.Node)
		default:
			request.Outputs, outputs = append(request.Outputs, importer.Port{Name: fetch, Tensor: output}), append(outputs, output)
		}
		named[fetch] = true
	}
	return outputs, nil
}

func hasNoOutput(n *graph.Node) bool {
	return n.Signature() != nil && len(n.Signature().OutputArg) == 0
}

func (s *source) feed(feed format.Feed) (importer.Port, error) {
	fed, _ := s.keys()
	tensor, err := s.graph.Output(cmp.Or(fed[feed.Name], feed.Name))
	if err != nil {
		return importer.Port{}, fmt.Errorf("cannot feed %q: %w", feed.Name, err)
	}
	return inputFor(tensor, feed.Name, feed.Type)
}

// inputFor makes an input of a tensor, whose type must fit both the graph and what the caller gave.
func inputFor(tensor graph.Output, name string, given ir.Type) (importer.Port, error) {
	declared, err := tensor.Type()
	if err != nil {
		return importer.Port{}, err
	}
	t, fits := declared.Merge(given)
	switch {
	case declared.Kind != ir.Tensor:
		err = fault.Unsupported("%q is a %v, but only a tensor can be fed", name, declared.Type)
	case !fits:
		err = fault.Invalid("feed %q is given as %v, but the graph has %v there", name, given, declared.Type)
	case t.DType == 0:
		err = fault.Invalid("feed %q needs a dtype, as in %s:float32: the graph does not say what op %q makes", name, tensor, tensor.Node.Op)
	}
	return importer.Port{Name: name, Tensor: tensor, Type: t}, err
}
