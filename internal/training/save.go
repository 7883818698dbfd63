package training

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/atomicfile"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/export"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/random"
	"github.com/skerry-ml/skerry/tensor"
)

// Save writes the model, with its variables as they now are, as a SavedModel. It replaces only an
// empty folder or another SavedModel.
func (t *Trainer) Save(ctx context.Context, path string) error {
	draft, err := t.Draft(ctx, path)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return atomicfile.Commit(ctx, draft)
}

// Draft is Save but for the last step. One made before training shows whether the result can be kept.
func (t *Trainer) Draft(ctx context.Context, path string) (draft *atomicfile.Draft, err error) {
	if path == "" || strings.EqualFold(filepath.Ext(path), ".tflite") {
		return nil, fault.Invalid("cannot write %q: name a folder for a SavedModel, which skerry convert can turn into a .tflite file", path)
	}
	if err := export.CheckReplaceable(path); err != nil {
		return nil, err
	}
	err = t.entry.Model().Guarded(func() error {
		exported, err := t.exported(ctx)
		if err == nil {
			draft, err = atomicfile.DraftFolder(ctx, path, func(folder string) error { return exported.Write(ctx, folder) })
		}
		return err
	})
	if err != nil {
		if draft != nil { // A file of the model was cut short meanwhile.
			draft.Discard()
		}
		return nil, fmt.Errorf("cannot write %s: %w", path, err)
	}
	return draft, nil
}

func (t *Trainer) exported(ctx context.Context) (*export.Model, error) {
	model := t.entry.Model()
	exported, err := export.Import(ctx, model.Source())
	if errors.Is(err, fault.ErrUnsupported) {
		exported, err = export.Import(ctx, model.Source(), importable(ctx, model)...)
	}
	if err != nil {
		return nil, err
	}
	var resources []string
	for _, signature := range exported.Signatures {
		resources = append(resources, engine.Resources(signature.Module)...)
	}
	slices.Sort(resources)
	snapshot, err := t.state.Snapshot(ctx, slices.Compact(resources))
	exported.Values = map[string]*ir.Constant{}
	for name, contents := range snapshot {
		switch contents := contents.(type) {
		case *tensor.Tensor:
			exported.Values[name] = ir.NewConstant(contents)
		case random.Generator: // TensorFlow does not save where a seeded op stands either.
		default:
			model.Warn(fmt.Sprintf("the table %q is saved as it was when the model was opened", name))
		}
	}
	return exported, err
}

// importable lists the signatures that need no op that Skerry lacks, and warns of the others.
func importable(ctx context.Context, model *engine.Model) []string {
	return slices.DeleteFunc(model.SignatureNames(), func(name string) bool {
		_, err := model.Source().Import(ctx, name)
		if err != nil {
			model.Warn(fmt.Sprintf("the signature %q is not saved: %v", name, err))
		}
		return err != nil
	})
}
