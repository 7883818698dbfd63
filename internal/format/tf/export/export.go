// Package export writes modules as a SavedModel that TensorFlow runs.
//
// The file has one graph and no Python objects, which is the form that both of TensorFlow's loaders
// take. Each op has a rule, in its family's file, that makes nodes of it or spells it in other ops.
package export

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
)

// A Model is what a SavedModel is made of. Writing changes none of it.
type Model struct {
	Signatures []Signature // The default one first.
	Init       *ir.Module  // What runs once at load, or nil.
	// Values holds new values for variables, by name. They win over saved ones, and over what Init assigns.
	Values map[string]*ir.Constant

	tf.Packaging
}

// A Signature is an entry point. Its module names the ports; of the listed ones, only defaults count.
type Signature struct {
	format.Signature
	Module *ir.Module
}

// Import returns a source with the named signatures, or with all. It must stay open until the model is written.
func Import(ctx context.Context, source format.Source, signatures ...string) (_ *Model, err error) {
	listed := source.Signatures()
	wanted := make([]bool, len(listed))
	for _, name := range signatures {
		i := slices.IndexFunc(listed, func(s format.Signature) bool { return name == "" || s.Name == name })
		if i < 0 {
			return nil, fault.Invalid("the model has no signature %q; it has %q", name, mapped(listed, func(s format.Signature) string { return s.Name }))
		}
		wanted[i] = true
	}
	m := &Model{}
	for i, signature := range listed {
		if wanted[i] || len(signatures) == 0 {
			module, err := source.Import(ctx, signature.Name)
			if err != nil {
				return nil, fmt.Errorf("signature %q: %w", signature.Name, err)
			}
			m.Signatures = append(m.Signatures, Signature{signature, module})
		}
	}
	if m.Init, err = source.ImportInit(ctx); err != nil {
		return nil, fmt.Errorf("the model's initializer: %w", err)
	}
	m.Packaging, err = tf.PackagingOf(source)
	return m, err
}

// maxGraphConstants bounds the bytes of the constants in a graph, which must stay below 2 GiB in all.
const maxGraphConstants = 1 << 30

// Write fills dir, which it makes if need be. It writes nothing of a model with ops that TensorFlow
// has no counterpart of, and lists them all in a [format.Unwritable].
func (m *Model) Write(ctx context.Context, dir string) error {
	return newExporter(ctx, m, maxGraphConstants).save(dir)
}

func (e *exporter) save(dir string) error {
	meta, err := e.metaGraph()
	if err != nil {
		return err
	}
	saved := &pb.SavedModel{SavedModelSchemaVersion: 1, MetaGraphs: []*pb.MetaGraph{meta}}
	if e.files["saved_model.pb"], err = (proto.MarshalOptions{Deterministic: true}).Marshal(saved); err != nil {
		return fmt.Errorf("encode the graph: %w", err)
	}
	if err := os.MkdirAll(filepath.Join(dir, "variables"), 0o777); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(e.files)) {
		path := filepath.Join(dir, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, e.files[name], 0o666); err != nil {
			return err
		}
	}
	if checkpoint := e.checkpoint(); len(checkpoint) > 0 {
		return bundle.Write(filepath.Join(dir, "variables", "variables"), checkpoint)
	}
	return nil
}
