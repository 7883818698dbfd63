package tf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
)

// The names that the SavedModel format fixes.
const (
	variablesPrefix = "variables/variables"
	assetsFolder    = "assets/"
	servingTag      = "serve"
	initSignature   = "__saved_model_init_op"
	trainSignature  = "__saved_model_train_op"
	assetCollection = "saved_model_assets"
)

// initCollections hold the init op of a model from before initSignature. The first that is there counts.
var initCollections = []string{"saved_model_main_op", "legacy_init_op"}

// OpenSavedModel opens the model in dir, whose saved_model.pb is file. It takes the graph with these tags, or
// with none its only one or "serve". The custom translations come before Skerry's own.
func OpenSavedModel(ctx context.Context, dir *folder.Folder, file folder.File, tags []string, custom translate.Table) (format.Source, error) {
	meta, encodedGraph, err := chooseMetaGraph(file, tags)
	if err != nil {
		return nil, err
	}
	g, err := graph.Decode(file, encodedGraph, meta.GetMetaInfoDef().GetStrippedOpList().GetOp())
	if err != nil {
		return nil, err
	}
	s := newSource("savedmodel", dir, g, custom)
	s.meta = meta
	s.signatures = listSignatures(ctx, meta.SignatureDef)
	if s.assets, err = findAssets(g, meta); err == nil {
		s.initOps, err = findInitOps(g, meta)
	}
	if err != nil {
		return nil, file.Damaged("%v", err)
	}
	s.keepAssets()
	s.keepNamed(ctx, g)
	if meta.SaverDef == nil && meta.ObjectGraphDef == nil {
		return s, ctx.Err()
	}
	checkpoint := sync.OnceValues(func() (*bundle.Bundle, error) { return bundle.Open(variablesPrefix, dir.Load) })
	return s, cmp.Or(s.bind(ctx, meta, checkpoint, s.assets), ctx.Err())
}

// IsSavedModel reports whether data begins as a saved_model.pb does: with the schema's version, 1.
// Writers that leave the version out begin with the graphs, where a GraphDef would have nodes.
func IsSavedModel(data []byte) bool {
	if bytes.HasPrefix(data, []byte{0x08, 1}) {
		return true
	}
	nodes, err := pb.Select(data, pb.GraphNode)
	graphs, _ := pb.Select(data, pb.SavedModelMetaGraphs)
	return err == nil && len(nodes) == 0 && len(graphs) > 0
}

// chooseMetaGraph returns the MetaGraph with exactly these tags, and its graph still encoded.
func chooseMetaGraph(file folder.File, tags []string) (*pb.MetaGraph, []byte, error) {
	candidates, err := pb.Select(file.Bytes, pb.SavedModelMetaGraphs)
	if err != nil {
		return nil, nil, file.Damaged("%w", err)
	}
	if len(candidates) == 0 {
		return nil, nil, file.Damaged("it holds no graph")
	}
	takeAny := len(tags) == 0 && len(candidates) == 1
	if len(tags) == 0 {
		tags = []string{servingTag}
	}
	var offered []string
	for _, encoded := range candidates {
		meta := &pb.MetaGraph{}
		if err := pb.Decode(encoded, meta, pb.MetaGraphGraph); errors.Is(err, fault.ErrLimit) {
			return nil, nil, fmt.Errorf("%s: %w", file.Name, err)
		} else if err != nil {
			return nil, nil, file.Damaged("%w", err)
		}
		own := tagSet(meta.GetMetaInfoDef().GetTags())
		if takeAny || own == tagSet(tags) {
			encodedGraph, err := pb.Find(encoded, pb.MetaGraphGraph)
			return meta, encodedGraph, err
		}
		offered = append(offered, own)
	}
	return nil, nil, fault.Invalid("%s has no graph with the tags %q; choose the tags from %q", file.Name, tagSet(tags), offered)
}

func tagSet(tags []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(tags))), ",")
}

// findAssets returns the name of each asset within the model's folder, by the tensor that stands for it.
func findAssets(g *graph.Graph, meta *pb.MetaGraph) (map[graph.Output]string, error) {
	listed := meta.AssetFileDef
	if len(listed) == 0 {
		for _, packed := range meta.CollectionDef[assetCollection].GetAnyList().GetValue() {
			asset := &pb.Asset{}
			if err := pb.Decode(packed.GetValue(), asset); err != nil {
				return nil, err
			}
			listed = append(listed, asset)
		}
	}
	assets := map[graph.Output]string{}
	for _, asset := range listed {
		tensor, err := g.Output(asset.GetTensorInfo().GetName())
		if err != nil {
			return nil, err
		}
		assets[tensor] = assetsFolder + asset.Filename
	}
	return assets, nil
}

func findInitOps(g *graph.Graph, meta *pb.MetaGraph) (nodes []*graph.Node, err error) {
	var names []string
	if op := meta.SignatureDef[initSignature].GetOutputs()[initSignature]; op != nil {
		names = []string{op.Name}
	}
	for _, collection := range initCollections {
		if len(names) == 0 {
			names = meta.CollectionDef[collection].GetNodeList().GetValue()
		}
	}
	for _, name := range names {
		op, err := g.Output(name)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, op.Node)
	}
	return nodes, nil
}
