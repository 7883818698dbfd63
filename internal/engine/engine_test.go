package engine_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// withInit is text IR whose function "init" is its initializer.
type withInit struct{ format.Source }

func (s withInit) ImportInit(ctx context.Context) (*ir.Module, error) { return s.Import(ctx, "init") }

func openText(t *testing.T, text string, config engine.Config) *engine.Model {
	config.Passes.Verify = true
	model := must(engine.New(t.Context(), config, func() (format.Source, error) {
		source, err := open.Bytes([]byte("skerry.ir 1\n"+text), open.Options{})
		return withInit{source}, err
	}))
	t.Cleanup(func() { _ = model.Close() })
	return model
}

func codesOf(r *ir.Region) string {
	var codes []string
	for _, op := range r.Ops {
		if op.Attrs.Bool("dynamic") {
			codes = append(codes, "dynamic")
		} else if op.Code != ops.Const && op.Code != ops.Variable {
			codes = append(codes, string(op.Code))
		}
	}
	return strings.Join(codes, " ")
}

var table = `%v = variable {name = "v", types = [float32[9000]], initial = float32[9000](` + strings.Repeat("0, ", 8999) + "0)}\n"

func TestIslandsAndReasons(t *testing.T) {
	for name, test := range map[string]struct{ body, steps, reason string }{
		"a variable that nothing writes is a constant": {
			table + `%w = read_variable %v
			%y = add %w, %x`, "island", "",
		},
		"writes between computations do not split them": {
			`%a = variable {name = "a", types = [float32[]], initial = float32[](1)}
			%b = variable {name = "b", types = [float32[]], initial = float32[](2)}
			%a0 = read_variable %a
			%a1 = add %a0, %x
			assign_variable %a, %a1
			%b0 = read_variable %b
			%a2 = read_variable %a
			%y = mul %b0, %a2
			assign_variable %b, %y`,
			"read_variable read_variable island assign_variable assign_variable", "it changes state",
		},
		"a branch that writes is compiled": {
			`%a = variable {name = "a", types = [float32[]], initial = float32[](1)}
			%zero = const float32[](0)
			%positive = greater %x, %zero
			if %positive do {
			  assign_variable %a, %x
			  yield
			} do { yield }
			%y = read_variable %a`,
			"read_variable island assign_variable", "it depends on state",
		},
		"a sparse update follows the readers of the old contents": {
			table + `%old = read_variable %v
			%y = neg %old
			%new = scatter %old, %at, %x {combine = "add"}
			assign_variable %v, %new`,
			"read_variable island scatter assign_variable", "it changes a few rows of a variable in place",
		},
		"old contents that are returned are not overwritten": {
			table + `%y = read_variable %v
			%new = scatter %y, %at, %x {combine = "add"}
			assign_variable %v, %new`,
			"read_variable island assign_variable", "it changes state",
		},
		"old contents that a host op has seen are not overwritten": {
			table + `%old = read_variable %v
			%y = custom %old {_op = "Go", _types = [float32[9000]]}
			%new = scatter %old, %at, %x {combine = "add"}
			assign_variable %v, %new`,
			"read_variable custom island assign_variable", "it is a Go function",
		},
		"a shape that depends on data starts a dynamic island": {
			`%found = where %at
			%y = neg %found`,
			"where dynamic", "the shape of its result depends on data",
		},
	} {
		t.Run(name, func(t *testing.T) {
			model := openText(t, "func @main(%x: float32[], %at: int32[1,1]) {\n"+test.body+"\nreturn %y\n}", engine.Config{})
			explanation := must(must(model.Find("")).Explain(t.Context(), nil))
			if got := codesOf(explanation.Module.Entry().Body); got != test.steps {
				t.Errorf("the steps are %q, want %q", got, test.steps)
			}
			if got := slices.Collect(maps.Values(explanation.Reasons)); test.reason != "" && !slices.Contains(got, test.reason) {
				t.Errorf("the reasons are %q, want %q among them", got, test.reason)
			}
			if warnings := model.Warnings(); len(warnings) > 0 {
				t.Error(warnings)
			}
		})
	}
}

func TestInitRunsOnceAndEveryStateStartsFromIt(t *testing.T) {
	const text = `func @main() {
	  %v = variable {name = "v", types = [float32[]]}
	  %old = read_variable %v
	  %new = add %old, %old
	  assign_variable %v, %new
	  return %new
	}
	func @init() {
	  %v = variable {name = "v", types = [float32[]]}
	  %first = custom {_op = "Go", _types = [float32[]]}
	  assign_variable %v, %first
	  return
	}`
	for _, config := range []engine.Config{{}, {Device: "reference"}, {Passes: passes.Options{Disabled: []string{"lift"}}}} {
		calls := 0
		config.CustomOps = []engine.CustomOp{{Name: "Go", Run: func(context.Context, []*tensor.Tensor, map[string]any) ([]*tensor.Tensor, error) {
			calls++
			return []*tensor.Tensor{tensor.Scalar[float32](3)}, nil
		}}}
		model := openText(t, text, config)
		if err := model.Init(t.Context()); err != nil {
			t.Fatal(err)
		}
		var got []float32
		for range 2 {
			state, outputs := model.NewState(), map[string]*tensor.Tensor{}
			for _, reset := range []bool{false, true, false} {
				if err := must(model.Find("")).Run(t.Context(), state, nil, outputs); err != nil {
					t.Fatal(err)
				}
				if got = append(got, must(tensor.Values[float32](outputs["new"]))...); reset {
					state.Reset()
				}
			}
		}
		if want := []float32{6, 12, 6, 6, 12, 6}; calls != 1 || !slices.Equal(got, want) {
			t.Errorf("got %v from %d initializations, want %v from one", got, calls, want)
		}
	}
}

// misstated is text IR whose signatures claim that every output is a scalar.
type misstated struct{ format.Source }

func (s misstated) Signatures() []format.Signature {
	signatures := s.Source.Signatures()
	for _, signature := range signatures {
		for i, port := range signature.Outputs {
			signature.Outputs[i].Type = ir.Static(port.Type.DType)
		}
	}
	return signatures
}

func TestOutputsHaveTheShapesThatTheOpsGive(t *testing.T) {
	model := must(engine.New(t.Context(), engine.Config{}, func() (format.Source, error) {
		source, err := open.Bytes([]byte(`skerry.ir 1
			func @main(%x "x": float32[n,3]) {
				%y = add %x, %x
				return "y" %y
			}`), open.Options{})
		return misstated{source}, err
	}))
	defer model.Close()
	if got := engine.Describe(must(model.Signature(t.Context(), "")).CheckedOutputs()[0].Type); got != "float32[?,3]" {
		t.Errorf("got %s, want float32[?,3]", got)
	}
}
