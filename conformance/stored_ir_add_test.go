package conformance

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

const largestSample = 40 << 10

// TestAddStoredIR prints every case at every stage, and fails unless the text gives the case's answers.
// It appends the smallest texts that use something new, first those whose answers depend on it.
func TestAddStoredIR(t *testing.T) {
	if !*update {
		t.Skip("it runs with -update")
	}
	var candidates []*sample
	for _, family := range append(families(t), "gradients/ops", "gradients/programs") {
		for _, c := range readFamily(t, family) {
			c.eachStage(t.Context(), func(stage string, module *ir.Module, runs []run) {
				s, err := parseSample(c.asSample(family+"/"+c.name+"/"+stage, module, runs))
				if err == nil {
					err = s.check(t.Context(), s.model, "reference")
				}
				if err != nil {
					t.Errorf("%s: %.300v", s.name, err)
				} else if len(s.text) <= largestSample {
					candidates = append(candidates, s)
				}
			})
		}
	}
	slices.SortStableFunc(candidates, func(a, b *sample) int {
		return cmp.Or(cmp.Compare(a.emptyOutputs(), b.emptyOutputs()), cmp.Compare(len(a.text), len(b.text)))
	})

	stored, err := os.ReadFile(storedIR)
	if err != nil {
		t.Fatal(err)
	}
	v, samples, held := readVocabulary(t), readSamples(t), map[use]bool{}
	for _, mustMatter := range []bool{true, false} {
		adds := func(s *sample) (isNew bool) {
			for u := range v.usesIn(s.module) {
				if !held[u] && (!mustMatter || s.dependsOn(t.Context(), u)) {
					held[u], isNew = true, true
				}
			}
			return isNew
		}
		for _, s := range samples {
			adds(s)
		}
		for _, s := range candidates {
			if adds(s) {
				samples, stored = append(samples, s), slices.Concat(stored, []byte(sampleMark), s.text)
			}
		}
		t.Logf("%d samples hold %d uses", len(samples), len(held))
	}
	if err := os.WriteFile(storedIR, stored, 0o644); err != nil {
		t.Fatal(err)
	}
}

// emptyOutputs counts the answers that would pin little.
func (s *sample) emptyOutputs() (count int) {
	for _, output := range s.Runs[0].Outputs {
		if output.Len() == 0 {
			count++
		}
	}
	return count
}

// dependsOn reports whether s fails once it has lost an attribute.
func (s *sample) dependsOn(ctx context.Context, u use) bool {
	if u.attr == "" {
		return true
	}
	module := s.module.Clone()
	for _, f := range module.Funcs {
		for op := range f.Body.Walk() {
			if op.Code == u.code && (u.choice == "" || op.Attrs.Text(u.attr) == u.choice) {
				op.Attrs = maps.Clone(op.Attrs)
				delete(op.Attrs, u.attr)
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	return s.check(ctx, printed(module), "reference") != nil
}

func printed(module *ir.Module) []byte {
	var text bytes.Buffer
	_ = ir.Print(&text, module, ir.PrintOptions{AllConstants: true}) // A Buffer takes every write.
	return text.Bytes()
}

// eachStage gives the modules that skerry opt prints for c's first signature, or the module of its gradients.
func (c *testCase) eachStage(ctx context.Context, take func(stage string, module *ir.Module, runs []run)) {
	first, runs := c.Runs[0], c.Runs
	isOther := func(r run) bool { return r.Signature != first.Signature || len(r.Inputs) != len(first.Inputs) } // Text has no defaults.
	if other := slices.IndexFunc(runs, isOther); other > 0 {
		runs = runs[:other]
	}
	model, err := engine.OpenFS(ctx, c.files, c.Models[0], engine.Config{})
	if err != nil {
		return
	}
	defer model.Close()
	entry, err := model.Find(first.Signature)
	if err != nil || first.Rejected || c.Unsupported || c.Failure != "" || model.Init(ctx) != nil {
		return
	}
	takeWhole := func(stage string, module *ir.Module, runs []run) {
		if module, err := open.WithInitializer(ctx, model.Source(), module.Clone()); err == nil {
			module.Entry().Inputs, module.Entry().Outputs = keysIn(first.Inputs, entry.Inputs), keysIn(first.Outputs, entry.Outputs)
			take(stage, module, runs)
		}
	}
	if first.Cotangents != nil {
		if module, err := entry.Import(ctx, format.ForGradients(model.Source(), nil)); err == nil {
			module.Entry().Inputs, module.Entry().Outputs = keysOf(entry.Inputs), keysOf(entry.Outputs)
			if first.differentiate(ctx, module) == nil {
				take("differentiated", module, runs[:1])
			}
		}
		return
	}
	if module, err := model.Source().Import(ctx, entry.Name); err == nil {
		takeWhole("imported", module, runs)
		if model.RunPasses(ctx, module, []string{"outline"}) == nil && len(module.Funcs) > 1 {
			takeWhole("outlined", module, runs)
		}
	}
	if entry, err = model.Signature(ctx, first.Signature); err != nil {
		return
	}
	if module, err := entry.Optimized(ctx); err == nil {
		takeWhole("optimized", module, runs)
	}
	shapes := map[string][]int{}
	for name, input := range first.Inputs {
		shapes[name] = input.Shape()
	}
	if explanation, err := entry.Explain(ctx, shapes); err == nil {
		takeWhole("islands", explanation.Module, runs[:1])
	}
}

// keysIn returns the name by which a run knows each port, since text IR has no aliases.
func keysIn(tensors recordedTensors, ports []format.Port) []string {
	keys := keysOf(ports)
	for i, port := range ports {
		if tensors[port.Name] != nil {
			keys[i] = port.Name
		}
	}
	return keys
}

func (c *testCase) asSample(name string, module *ir.Module, runs []run) []byte {
	type storedRun struct {
		Inputs, Outputs recordedTensors
		Rejected        bool `json:",omitempty"`
	}
	stored := struct {
		Runs      []storedRun
		Random    bool    `json:",omitempty"`
		DiffersBy float64 `json:"differs_by,omitempty"`
	}{Random: c.Random, DiffersBy: c.DiffersBy}
	for _, r := range runs {
		stored.Runs = append(stored.Runs, storedRun{r.Inputs, r.Outputs, r.Rejected})
	}
	answers, _ := json.Marshal(stored) // It holds nothing that JSON lacks.
	return fmt.Appendf(nil, "%s\n%s\n%s", name, answers, printed(module))
}

func (r recordedTensors) MarshalJSON() ([]byte, error) {
	records := map[string]map[string]any{}
	for name, t := range r {
		records[name] = map[string]any{"dtype": t.DType().String(), "shape": t.Shape()}
		if t.DType() == tensor.String {
			records[name]["strings"] = values[[]byte](t)
		} else {
			records[name]["data"] = t.Bytes()
		}
	}
	return json.Marshal(records)
}
