package convert

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/skerry-ml/skerry/internal/atomicfile"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/format/tflite/lower"
	"github.com/skerry-ml/skerry/internal/format/tflite/metadata"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/targets"
)

// draftLite writes the .tflite file, and its runtime metadata if there are targets.
func (c *conversion) draftLite(ctx context.Context) error {
	hardware, err := targets.Load(c.targets)
	if err != nil {
		return err
	}
	m, err := c.sourceGraph(ctx)
	if err != nil {
		return err
	}
	if err := c.describe(m); err != nil { // It can fail, and quantizing takes long.
		return err
	}
	if m, err = c.quantized(ctx, m); err != nil {
		return err
	}
	c.report.runtime = m.OldestRuntime()
	err = c.draftFile(ctx, c.destination.path, func(w io.Writer) error {
		_, err := graph.Write(w, m)
		return err
	})
	if err != nil {
		return err
	}
	return c.draftPartition(ctx, m, hardware)
}

func (c *conversion) draftPartition(ctx context.Context, m *graph.Model, hardware []targets.Target) error {
	path := c.destination.beside(".rtmeta")
	if len(hardware) == 0 {
		if _, err := os.Stat(path); err == nil {
			c.warn("%s describes an earlier conversion; remove it, or name the targets again", path)
		}
		return nil
	}
	c.report.partition = targets.Assign(m, hardware)
	if unplaced := c.report.partition.Unplaced(); len(unplaced) > 0 {
		c.warn("no target supports %q here, so those have no entry in the runtime metadata; add the target CPU", unplaced)
	}
	return c.draftFile(ctx, path, func(w io.Writer) error {
		_, err := w.Write(c.report.partition.RuntimeMetadata())
		return err
	})
}

func (c *conversion) draftFile(ctx context.Context, path string, write func(io.Writer) error) error {
	draft, err := atomicfile.DraftFile(ctx, path, write)
	if err != nil {
		return destination{path: path}.failed(err)
	}
	c.drafts = append(c.drafts, draft)
	return nil
}

// sourceGraph returns the chosen parts as .tflite operators. Those of a .tflite source stay as they are.
func (c *conversion) sourceGraph(ctx context.Context) (*graph.Model, error) {
	if file := tflite.Bytes(c.source.Source()); file != nil {
		return c.readGraph(ctx, file)
	}
	modules, err := modulesOf(c.parts)
	if err != nil {
		return nil, err
	}
	init, err := c.source.Source().ImportInit(ctx)
	if err != nil {
		return nil, err
	}
	var signatures []lower.Signature
	for i, module := range modules {
		signatures = append(signatures, lower.Signature{Name: c.parts[i].Name, Module: module})
	}
	m, err := lower.Model(ctx, signatures, init)
	if err == nil {
		m.Description = schema.WrittenBySkerry
	}
	return m, err
}

func (c *conversion) readGraph(ctx context.Context, file []byte) (*graph.Model, error) {
	whole, err := graph.FromDecoded(tflite.Decoded(c.source.Source()), file)
	if err != nil || !c.cuts() && len(c.signatures) == 0 {
		return whole, err
	}
	m := whole.Clone()
	if c.cuts() {
		wanted, err := c.resolveCut()
		if err == nil {
			err = lower.Cut(ctx, c.source.Source(), m, wanted.feeds, wanted.fetches)
		}
		if err != nil {
			return nil, err
		}
	} else {
		m.KeepOnly(subgraphsOf(c.parts, m)...)
	}
	c.warnOfMetadata(metadata.AfterCut(m, whole))
	return m, nil
}

func subgraphsOf(parts []part, m *graph.Model) []int {
	subgraphs := make([]int, len(parts)) // Only the first subgraph can be a part without a signature.
	for i, p := range parts {
		if at := slices.IndexFunc(m.Signatures, func(s graph.Signature) bool { return s.Key == p.Name }); at >= 0 {
			subgraphs[i] = m.Signatures[at].Subgraph
		}
	}
	return subgraphs
}

func (c *conversion) quantized(ctx context.Context, m *graph.Model) (*graph.Model, error) {
	if !c.quantization.isWanted() {
		return m, nil
	}
	for _, p := range c.parts { // The quantizer relies on the operands of each op, which only importing checks.
		if _, err := p.module(); errors.Is(err, fault.ErrCorrupt) || errors.Is(err, fault.ErrInvalidInput) {
			return nil, err
		}
	}
	quantized, losses, err := c.quantize(ctx, m.Clone())
	if err != nil {
		return nil, err
	}
	c.report.losses = losses
	c.warnOfMetadata(metadata.AfterQuantizing(quantized, m))
	return quantized, nil
}

func (c *conversion) warnOfMetadata(err error) {
	if err != nil {
		c.warn("%v; it is left out", err)
	}
}

// describe adds what the options say of the model's ports.
func (c *conversion) describe(m *graph.Model) error {
	if len(c.scaling.Mean)+len(c.scaling.Std) > 0 {
		if err := metadata.SetNormalization(m, c.scaling.Mean, c.scaling.Std); err != nil {
			return err
		}
	}
	if len(c.labels) > 0 {
		return metadata.SetLabels(m, c.labels)
	}
	return nil
}
