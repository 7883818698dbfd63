package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tf/export"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

var keepSaved = flag.String("saved", "", "make TestSavedCases write every model of every case, into this folder")

// stepsInFloats holds the quantized ops that a SavedModel computes in floats, with how far that takes them from LiteRT.
var stepsInFloats = map[ir.Opcode]float64{ops.QuantizedLogSoftmax: 1, ops.QuantizedDiv: 1, ops.QuantizedProd: 1}

// TestSavedCases writes cases as SavedModels, which must give the recorded answers. Without -saved it
// takes every other case, and those take turns at their static, free and unranked models.
func TestSavedCases(t *testing.T) {
	for _, family := range families(t) {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			root := filepath.Join(cmp.Or(*keepSaved, t.TempDir()), family)
			for i, c := range readFamily(t, family) {
				for variant, model := range c.Models {
					if *keepSaved == "" && (i%2 == 1 || variant != i/2%len(c.Models)) {
						continue
					}
					if err := c.checkSaved(t.Context(), model, filepath.Join(root, c.name, model)); err != nil {
						t.Errorf("%s, %s model (%s): %v", c.name, model, c.Summary, err)
					}
				}
			}
		})
	}
}

func (c testCase) checkSaved(ctx context.Context, name, dir string) error {
	if c.Unsupported || !slices.ContainsFunc(c.Runs, func(r run) bool { return !r.Rejected }) {
		return nil
	}
	source, err := open.FS(c.files, name, open.Options{})
	if err != nil {
		return err
	}
	defer source.Close()
	var signatures []string
	for _, r := range c.Runs {
		signatures = append(signatures, r.Signature)
	}
	model, err := export.Import(ctx, source, signatures...)
	if err == nil {
		err = model.Write(ctx, dir)
	}
	if refused, _ := errors.AsType[format.Unwritable](err); len(refused.Ops) == 1 && refused.Ops[0].Name == string(ops.SkipGrams) {
		return nil
	} else if err != nil {
		return err
	}
	for op := range model.Signatures[0].Module.Entry().Body.Walk() {
		c.DiffersBy = max(c.DiffersBy, stepsInFloats[op.Code])
	}
	keys := inputKeys(model)
	if *keepSaved != "" {
		facts, _ := json.Marshal(map[string]any{"case": json.RawMessage(c.files["case.json"].Data), "differs_by": c.DiffersBy, "keys": keys})
		if err := os.WriteFile(filepath.Join(dir, "answers.json"), facts, 0o666); err != nil {
			return err
		}
	}
	return c.runSaved(ctx, dir, keys)
}

// inputKeys gives the key in a SavedModel for each SIGNATURE/ALIAS by which a run may name an input.
func inputKeys(model *export.Model) map[string]string {
	keys := map[string]string{}
	for _, signature := range model.Signatures {
		for _, port := range signature.Inputs {
			for _, alias := range port.Aliases {
				keys[signature.Name+"/"+alias] = port.Name
			}
		}
	}
	return keys
}

// runSaved leaves out the runs that TensorFlow rejects, for which a SavedModel promises nothing.
func (c testCase) runSaved(ctx context.Context, dir string, keys map[string]string) error {
	written, err := skerry.Open(ctx, dir, skerry.Device("reference"))
	if err != nil {
		return err
	}
	defer written.Close()
	for i, r := range c.Runs {
		if r.Rejected {
			continue
		}
		keyed := run{Signature: r.Signature, Inputs: recordedTensors{}}
		for name, input := range r.Inputs {
			keyed.Inputs[cmp.Or(keys[r.Signature+"/"+name], name)] = input
		}
		got, err := keyed.on(ctx, written)
		if err := c.judge(r, got, err); err != nil {
			return fmt.Errorf("run %d: %w", i+1, err)
		}
	}
	return nil
}
