// Package tf opens TensorFlow's models: SavedModels of versions 1 and 2, and frozen graphs.
package tf

import (
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/importer"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/ir"
)

// defaultSignature is the signature that TensorFlow's tools run when none is named.
const defaultSignature = "serving_default"

// A source is an open model of either format.
type source struct {
	*files
	*resources
	format     string
	graph      *graph.Graph
	custom     translate.Table
	signatures []signature
	initOps    []*graph.Node
	meta       *pb.MetaGraph // Nil unless it is a SavedModel.

	forGradients bool
	taps         format.Taps
}

// A signature is an entry point, and the names of the tensors behind its ports.
type signature struct {
	format.Signature
	feeds, fetches []string
	err            error // Why it cannot be imported.
}

func newSource(name string, dir *folder.Folder, g *graph.Graph, custom translate.Table) *source {
	return &source{format: name, files: &files{folder: dir}, resources: &resources{graph: g}, graph: g, custom: custom}
}

func (s *source) Format() string { return s.format }
func (s *source) Close() error   { return s.folder.Close() }

func (s *source) ForGradients(taps format.Taps) format.Source {
	view := *s
	view.forGradients, view.taps = true, taps
	return &view
}

func (s *source) Signatures() []format.Signature {
	var listed []format.Signature
	for _, signature := range s.signatures {
		listed = append(listed, signature.Signature)
	}
	return listed
}

func (s *source) Translation(op string) translate.Func {
	return translate.Choose(op, s.custom, s.forGradients)
}

func (s *source) Import(ctx context.Context, name string) (*ir.Module, error) {
	request, err := s.requestFor(name)
	if err != nil {
		return nil, err
	}
	return s.translate(ctx, request)
}

func (s *source) requestFor(name string) (request importer.Request, err error) {
	signature, err := s.signature(name)
	if err != nil {
		return request, err
	}
	if request.Inputs, err = s.ports(signature.Inputs, signature.feeds); err == nil {
		request.Outputs, err = s.ports(signature.Outputs, signature.fetches)
	}
	if err != nil {
		return request, fault.Corrupt("signature %q does not fit its graph: %v", signature.Name, err)
	}
	return request, nil
}

func (s *source) translate(ctx context.Context, request importer.Request) (*ir.Module, error) {
	if s.forGradients {
		gradients, err := s.savedGradients()
		if err != nil {
			return nil, err
		}
		request.Gradients, request.Taps = gradients, s.taps
	}
	module, err := importer.Import(ctx, s, request)
	if err == nil {
		err = verifyLarge(module.Entry().Body)
	}
	if err != nil {
		return nil, err
	}
	return module, nil
}

func (s *source) signature(name string) (signature, error) {
	for _, signature := range s.signatures {
		if name == "" || name == signature.Name {
			return signature, signature.err
		}
	}
	return signature{}, fault.Invalid("the model has no signature %q", name)
}

func (s *source) ports(declared []format.Port, tensors []string) ([]importer.Port, error) {
	ports := make([]importer.Port, len(declared))
	for i, port := range declared {
		tensor, err := s.graph.Output(tensors[i])
		if err != nil {
			return nil, err
		}
		ports[i] = importer.Port{Name: port.Name, Tensor: tensor, Type: port.Type}
	}
	return ports, nil
}

func (s *source) ImportSubgraph(ctx context.Context, feeds []format.Feed, fetches []string) (*ir.Module, error) {
	request, err := s.subgraph(feeds, fetches)
	if err != nil {
		return nil, err
	}
	return s.translate(ctx, request)
}

func (s *source) ImportInit(ctx context.Context) (*ir.Module, error) {
	tables, err := s.savedTables(ctx)
	if err != nil {
		return nil, err
	}
	idle := func(n *graph.Node) bool { return n.Op == "NoOp" && len(n.After) == 0 }
	effects := slices.DeleteFunc(slices.Clone(s.initOps), idle)
	if len(tables) == 0 && len(effects) == 0 {
		return nil, nil
	}
	return s.translate(ctx, importer.Request{Tables: tables, Effects: effects})
}
