package servable

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/serving/rows"
)

// The files that a version's folder may hold its model in.
const (
	savedModelFile = "saved_model.pb"
	savedModelText = "saved_model.pbtxt"
	liteFile       = "model.tflite"
)

// Options say how to load a version.
type Options struct {
	Engine     engine.Config
	PreferLite bool // Take model.tflite, though a SavedModel lies beside it.
	WarmUps    int  // How often each warm-up record runs.
	ProveRows  bool // Fill in each signature's Rows, which batching needs.
}

// A local is a version that runs in this process.
type local struct {
	info    Info
	model   *engine.Model
	state   *exec.State
	entries map[string]*entry

	lifetime context.Context
	end      context.CancelFunc
}

// An entry ties a signature to the engine, which may know its ports by other names.
type entry struct {
	Signature
	stated          *engine.Entry
	loose           func() (*engine.Entry, error) // It takes inputs of any shape.
	inputs, outputs []int                         // The engine's position for each port.
}

// Load loads the version in dir, and warms it up. It fails if the default signature cannot run.
func Load(ctx context.Context, dir string, options Options) (Servable, error) {
	files := folder.OnDisk(dir, options.Engine.Files)
	defer files.Close()
	name, err := modelFile(files, options.PreferLite)
	if err != nil {
		return nil, err
	}
	options.Engine.SpreadRuns = true
	model, err := engine.Open(ctx, filepath.Join(dir, name), options.Engine)
	if err != nil {
		return nil, err
	}
	l := &local{model: model, entries: map[string]*entry{}}
	l.lifetime, l.end = context.WithCancel(context.WithoutCancel(ctx))
	err = model.Guarded(func() error { return l.describe(files, name, options.Engine.Tags) })
	if err == nil {
		err = model.Guarded(func() error { return l.start(ctx, files, options) })
	}
	if err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

func modelFile(files *folder.Folder, preferLite bool) (string, error) {
	names := []string{savedModelFile, savedModelText, liteFile}
	if preferLite {
		names = slices.Insert(names, 0, liteFile)
	}
	if i := slices.IndexFunc(names, files.Has); i >= 0 {
		_, err := files.Stat(names[i]) // Opening it by name would follow a link to anywhere.
		return names[i], err
	}
	return "", fault.Corrupt("the version's folder has neither %s nor %s; finish copying it, or export the model straight into it", savedModelFile, liteFile)
}

func (l *local) start(ctx context.Context, files *folder.Folder, options Options) error {
	if err := l.model.Init(ctx); err != nil {
		return err
	}
	l.state = l.model.NewState()
	if err := l.examine(ctx, options.ProveRows); err != nil {
		return err
	}
	first := l.entries[l.info.Signatures[0].Name].stated
	// This packs the weights. A model that needs larger sizes than 1 packs them in its first run.
	_ = first.Prepare(ctx, smallestShapes(first.Inputs))
	if err := warmUp(ctx, l, files, options.WarmUps); err != nil {
		return fmt.Errorf("the warm-up failed: %w", err)
	}
	l.info.Warnings = append(l.info.Warnings, l.model.Warnings()...)
	return ctx.Err()
}

func smallestShapes(ports []format.Port) map[string][]int {
	shapes := map[string][]int{}
	for _, port := range ports {
		shapes[port.Name] = port.Type.Sizes(1)
	}
	return shapes
}

// examine imports each signature that cannot change the others. One that writes variables waits
// for its first request, since the others run faster while those are constants.
func (l *local) examine(ctx context.Context, proveRows bool) error {
	for i := range l.info.Signatures {
		s := &l.info.Signatures[i]
		module, err := l.importReader(ctx, l.entries[s.Name].stated, i == 0)
		switch {
		case err != nil && (i == 0 || errors.Is(err, fault.ErrCorrupt)):
			return err
		case err != nil:
			s.Obstacle = "it cannot run"
			l.info.Warnings = append(l.info.Warnings, fmt.Sprintf("signature %q cannot run: %v", s.Name, err))
		case rows.Writes(module):
			s.Obstacle = "it changes the model's state"
		case proveRows:
			s.Rows = Independent
			if err := rows.Prove(module); err != nil {
				s.Rows, s.Obstacle = Unproven, err.Error()
			}
		}
	}
	return nil
}

// importReader returns e optimized, or only imported if it writes state and is not the default.
func (l *local) importReader(ctx context.Context, e *engine.Entry, isDefault bool) (*ir.Module, error) {
	if !isDefault {
		if module, err := e.Import(ctx, l.model.Source()); err != nil || rows.Writes(module) {
			return module, err
		}
	}
	return e.Optimized(ctx)
}

func (l *local) add(e *entry) {
	e.loose = sync.OnceValues(func() (*engine.Entry, error) { return e.stated.Loosened(l.lifetime) })
	l.entries[e.Name] = e
	l.info.Signatures = append(l.info.Signatures, e.Signature)
}

func (l *local) Info() *Info { return &l.info }

func (l *local) Close() error {
	l.end()
	return l.model.Close()
}

func (l *local) Run(ctx context.Context, signature string, inputs Tensors) (Tensors, error) {
	e := l.entries[signature]
	if e == nil {
		return nil, fault.Invalid("the model has no signature %.200q", signature)
	}
	if err := e.CheckInputs(inputs); err != nil {
		return nil, err
	}
	args := make(Tensors, len(inputs))
	var misfit *Port
	for i, port := range e.Inputs {
		if t := inputs[port.Name]; t != nil {
			args[e.stated.Inputs[e.inputs[i]].Name] = t
			if !port.Fits(t) {
				misfit = &e.Inputs[i]
			}
		}
	}
	if misfit == nil {
		return l.run(ctx, e, e.stated, args)
	}
	outputs, err := l.runLoosely(ctx, e, args)
	if code := CodeOf(err); err != nil && code != CodeOf(ctx.Err()) && !errors.Is(err, fault.ErrLimit) {
		return nil, fault.Invalid("input %q should have the shape %v, but has %v: %v", misfit.Name, misfit.Shape, inputs[misfit.Name].Shape(), err)
	}
	return outputs, err
}

// runLoosely is for inputs whose shapes are not the stated ones. TensorFlow Serving never checks
// those, and clients rely on it: its own tutorial sends a vector to an input of rank 2.
func (l *local) runLoosely(ctx context.Context, e *entry, args Tensors) (Tensors, error) {
	loose, err := e.loose()
	if err != nil {
		return nil, err
	}
	for _, port := range e.stated.Inputs {
		if args[port.Name] == nil && port.Default != nil {
			args[port.Name] = port.Default.Tensor()
		}
	}
	return l.run(ctx, e, loose, args)
}

func (l *local) run(ctx context.Context, e *entry, compiled *engine.Entry, args Tensors) (Tensors, error) {
	results := make(Tensors, len(compiled.Outputs))
	if err := compiled.Run(ctx, l.state, args, results); err != nil {
		return nil, err
	}
	outputs := make(Tensors, len(e.Outputs))
	for i, port := range e.Outputs {
		outputs[port.Name] = results[compiled.Outputs[e.outputs[i]].Name]
	}
	return outputs, nil
}
