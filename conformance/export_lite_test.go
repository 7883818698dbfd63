package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/format/tflite/lower"
	"github.com/skerry-ml/skerry/internal/ir"
)

var liteFiles = flag.String("lite-files", "", "keep the exported .tflite files in this folder, for export_lite.py")

const (
	roundsTies = "LiteRT's FAKE_QUANT takes the other step for some exact ties"
	noDefaults = "a .tflite file has no defaults for its inputs"
)

// liteDifferences lists the cases where a file is known to differ, as docs/export-ops.md does.
var liteDifferences = map[string]string{
	"default_input":              noDefaults,
	"FakeQuantWithMinMaxVars-1":  roundsTies,
	"FakeQuantWithMinMaxVars-3":  roundsTies,
	"FakeQuantWithMinMaxVars-13": roundsTies,
	"FakeQuantWithMinMaxVars-15": roundsTies,
}

// leastExported keeps a refusal from passing for an answer. The other families have few ops with
// builtins, and these two of LiteRT's have all the quantized ones.
var leastExported = map[string]int{
	"arrays": 73, "audio": 21, "autograph": 10, "basics": 61, "colour": 39, "control_flow": 155, "elementwise": 241,
	"exports": 19, "indexing": 110, "keras2": 38, "keras2_recurrent": 12, "keras3": 52, "lists": 33, "lite_elementwise": 452,
	"lite_layers": 275, "networks": 124, "nms": 19, "ordering": 45, "quantization": 92, "random_numbers": 20, "recurrent": 22,
	"reductions": 69, "resample": 100, "shapes": 64, "sparse": 62, "tables": 21, "variables": 123,
}

// TestExportLite exports each case to a .tflite file, and holds what Skerry makes of that file to
// the recorded answers.
func TestExportLite(t *testing.T) {
	for _, family := range families(t) {
		if leastExported[family] == 0 && *liteFiles == "" {
			continue
		}
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			cases, ran, exported := readFamily(t, family), 0, 0
			for _, c := range cases {
				t.Run(c.name, func(t *testing.T) {
					if ran++; c.testExportLite(t, family) {
						exported++
					}
				})
			}
			if least := leastExported[family]; ran == len(cases) && exported < least {
				t.Errorf("%d cases are exported, where %d have been", exported, least)
			}
			t.Logf("%s: %d cases are exported", family, exported)
		})
	}
}

// testExportLite reports whether the case has any output that builtins can compute.
func (c *testCase) testExportLite(t *testing.T, family string) (exported bool) {
	// A file makes no checks, so the runs that TensorFlow rejects say nothing about it.
	if c.Unsupported || slices.ContainsFunc(c.Runs, func(r run) bool { return r.Rejected }) {
		return false
	}
	if reason := liteDifferences[c.name]; reason != "" {
		t.Skip(reason)
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	models := c.Models
	if *liteFiles == "" { // The others are left to export_lite.py.
		models = models[:1]
	}
	for _, model := range models {
		file, err := c.exportLite(ctx, model)
		if _, refused := errors.AsType[format.Unwritable](err); refused {
			t.Logf("%s model: %v", model, err)
			break
		}
		if err == nil && *liteFiles != "" {
			err = os.WriteFile(filepath.Join(*liteFiles, fmt.Sprintf("%s.%s.%s.tflite", family, c.name, model)), file, 0o666)
		}
		if err == nil {
			err = c.checkLite(ctx, file)
		}
		if err != nil {
			t.Fatalf("%s model (%s): %v", model, c.Summary, err)
		}
		exported = true
	}
	return exported
}

// exportLite exports the signatures that the case runs. If it must, it tells them the ranks of
// their inputs, as a user would.
func (c *testCase) exportLite(ctx context.Context, model string) ([]byte, error) {
	source, err := open.FS(c.files, model, open.Options{})
	if err != nil {
		return nil, err
	}
	defer source.Close()
	init, err := source.ImportInit(ctx)
	if err != nil {
		return nil, err
	}
	var signatures []lower.Signature
	var firstRuns []run
	for _, signature := range source.Signatures() {
		if i := slices.IndexFunc(c.Runs, func(r run) bool { return signatureOf(source, r) == signature.Name }); i >= 0 {
			module, err := source.Import(ctx, signature.Name)
			if err != nil {
				return nil, err
			}
			signatures, firstRuns = append(signatures, lower.Signature{Name: signature.Name, Module: module}), append(firstRuns, c.Runs[i])
		}
	}
	lowered, err := lower.Model(ctx, signatures, init)
	if _, refused := errors.AsType[format.Unwritable](err); refused && model == "unranked" {
		for i, signature := range signatures {
			giveRanks(signature.Module.Entry(), firstRuns[i])
		}
		lowered, err = lower.Model(ctx, signatures, init)
	}
	if refusals, refused := errors.AsType[format.Unwritable](err); refused && dropOutputs(signatures[0].Module.Entry(), refusals.Ops) {
		lowered, err = lower.Model(ctx, signatures, init)
	}
	if err != nil {
		return nil, err
	}
	return lowered.Bytes()
}

// dropOutputs leaves, of a case with a node for each dtype, those that LiteRT takes. It reports
// whether that is some but not all.
func dropOutputs(f *ir.Func, refusals format.UnsupportedOps) bool {
	lost := map[*ir.Value]bool{}
	for _, op := range f.Body.Ops {
		isRefused := slices.ContainsFunc(refusals, func(refused format.UnsupportedOp) bool { return slices.Contains(refused.Nodes, op.Source) })
		for _, result := range op.Results {
			lost[result] = isRefused || slices.ContainsFunc(op.Args, func(arg *ir.Value) bool { return lost[arg] })
		}
	}
	all := len(f.Outputs)
	for i := all - 1; i >= 0; i-- {
		if lost[f.Body.Results[i]] {
			f.Outputs, f.Body.Results = slices.Delete(f.Outputs, i, i+1), slices.Delete(f.Body.Results, i, i+1)
		}
	}
	return 0 < len(f.Outputs) && len(f.Outputs) < all
}

func signatureOf(source format.Source, r run) string {
	if r.Signature == "" {
		return source.Signatures()[0].Name
	}
	return r.Signature
}

func giveRanks(f *ir.Func, r run) {
	for i, param := range f.Body.Params {
		dims := make([]ir.Dim, len(r.Inputs[f.Inputs[i]].Shape()))
		for axis := range dims {
			dims[axis] = ir.Symbol(fmt.Sprint("n", i, "_", axis))
		}
		param.Type = param.Type.WithDims(dims...)
	}
}

func (c *testCase) checkLite(ctx context.Context, file []byte) error {
	model, err := skerry.OpenBytes(ctx, file, skerry.Device("reference"))
	if err != nil {
		return err
	}
	defer model.Close()
	for i, r := range c.Runs {
		outputs, err := r.on(ctx, model)
		got, want := skerry.Tensors{}, recordedTensors{}
		for name, output := range outputs {
			name, _, _ = strings.Cut(name, "#") // An output may have the name of an input.
			got[name], want[name] = output, r.Outputs[name]
		}
		r.Outputs = want
		if err := c.judge(r, got, err); err != nil {
			return fmt.Errorf("run %d: %w", i+1, err)
		}
	}
	return nil
}

// TestCutLite cuts LiteRT's cases down to their first output, at the shapes of their first run.
func TestCutLite(t *testing.T) {
	for _, family := range []string{"lite_converted", "lite_detection", "lite_mediapipe", "lite_recurrent"} {
		if !slices.Contains(families(t), family) {
			continue
		}
		for _, c := range readFamily(t, family) {
			if r := c.Runs[0]; !c.Unsupported && !r.Rejected && r.Signature == "" {
				t.Run(family+"/"+c.name, c.testCutLite)
			}
		}
	}
}

func (c *testCase) testCutLite(t *testing.T) {
	name, r := c.Models[len(c.Models)-1], c.Runs[0]
	source, err := open.FS(c.files, name, open.Options{})
	must(t, err)
	defer source.Close()
	model, err := graph.Read(c.files[name].Data)
	must(t, err)
	before, signature := slices.Clone(model.Subgraphs[0].Operators), source.Signatures()[0]
	var feeds []format.Feed
	for _, port := range signature.Inputs {
		feeds = append(feeds, format.Feed{Name: port.Name, Type: ir.TypeOf(r.Inputs[port.Name])})
	}
	fetch := signature.Outputs[0].Name
	must(t, lower.Cut(t.Context(), source, model, feeds, []string{fetch}))

	g := model.Subgraphs[0]
	if slices.ContainsFunc(g.Operators, func(op *graph.Operator) bool { return !slices.Contains(before, op) }) {
		t.Error("an operator is not one of the file's own")
	}
	if got, want := g.Outputs[0], r.Outputs[fetch].Shape(); len(g.Outputs) != 1 || !got.Unranked && got.Signature == nil && !slices.Equal(got.Shape, want) {
		t.Errorf("the file has %d outputs, and states the shape %v for one of %v", len(g.Outputs), got.Shape, want)
	}
	file, err := model.Bytes()
	must(t, err)
	firstRun := *c
	firstRun.Runs = c.Runs[:1]
	must(t, firstRun.checkLite(t.Context(), file))
}
