package passes_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/tensor"
)

func build(inputs []ir.Type, body func(b *ops.Builder, params []*ir.Value) []*ir.Value) *ir.Module {
	region := new(ops.Builder).Nested(inputs, body)
	f := &ir.Func{Name: "main", Inputs: make([]string, len(inputs)), Outputs: make([]string, len(region.Results)), Body: region}
	return &ir.Module{Funcs: []*ir.Func{f}}
}

func find(m *ir.Module, code ir.Opcode) *ir.Op {
	all := m.Entry().Body.Ops
	return all[slices.IndexFunc(all, func(op *ir.Op) bool { return op.Code == code })]
}

// scaledLayer is (x·weights)×2, with the weights in a variable.
func scaledLayer(weights *ir.Constant) *ir.Module {
	x := ir.Shaped(tensor.Float32, ir.Symbol("n"), weights.Type.Dim(0))
	return build([]ir.Type{x}, func(b *ops.Builder, params []*ir.Value) []*ir.Value {
		product := b.MatMul(params[0], b.ReadVariable(b.Variable("w", weights.Type, weights), tensor.Float32), false, false)
		return []*ir.Value{b.Mul(product, b.ScalarLike(product, 2))}
	})
}

var freezing = passes.Options{Verify: true, Frozen: func(variable *ir.Op) *ir.Constant { return variable.Attrs.Constant("initial") }}

func TestFoldedWeightsAreComputedWhenBorrowedAndNotKept(t *testing.T) {
	reads := 0
	weights := ir.DeferredConstant(ir.Static(tensor.Float32, 300, 300), func() *tensor.Tensor {
		reads++
		return tensor.Of(slices.Repeat([]float32{3}, 300*300), 300, 300)
	})
	m, again := scaledLayer(weights), scaledLayer(weights)
	succeed(t)(passes.Optimize(t.Context(), m, freezing))
	succeed(t)(passes.Optimize(t.Context(), again, freezing))
	folded := find(specialize(t, m, argumentsFor(m, 1)), ops.MatMul).Args[1].Constant
	if reads != 0 {
		t.Errorf("the passes read the weights %d times", reads)
	}
	if folded != find(again, ops.MatMul).Args[1].Constant {
		t.Error("two signatures do not share their folded weights")
	}
	for range 2 {
		folded.Borrow(func(w *tensor.Tensor) {
			if got := ops.FloatsOf(w)[0]; got != 6 {
				t.Errorf("a folded weight is %v, not 6", got)
			}
		})
	}
	if reads != 2 {
		t.Errorf("two loans read the weights %d times", reads)
	}
}

func TestHugeWeightsAreNotFolded(t *testing.T) {
	m := scaledLayer(ir.DeferredConstant(ir.Static(tensor.Float32, 1<<15, 1<<14), nil))
	succeed(t)(passes.Optimize(t.Context(), m, freezing))
	if got := outlineOf(m.Entry().Body); got != "matmul mul" {
		t.Errorf("it leaves %s", got)
	}
}

func TestCanonicalizingKeepsVariablesAndFloats(t *testing.T) {
	m := scaledLayer(ir.NewConstant(tensor.Zeros(tensor.Float32, 2, 2)))
	succeed(t)(passes.Canonicalize(t.Context(), m, freezing))
	if got := outlineOf(m.Entry().Body); got != "variable read_variable matmul mul" {
		t.Errorf("it leaves %s", got)
	}
}

func TestPassesCanBeDisabledByName(t *testing.T) {
	m, options := scaledLayer(ir.NewConstant(tensor.Zeros(tensor.Float32, 2, 2))), freezing
	options.Disabled = []string{"fold-batch-norm"}
	succeed(t)(passes.Optimize(t.Context(), m, options))
	if got := outlineOf(m.Entry().Body); got != "matmul mul" {
		t.Errorf("it leaves %s", got)
	}
	options.Disabled = []string{"fold-batchnorm"}
	if _, err := passes.Optimize(t.Context(), m, options); !errors.Is(err, fault.ErrInvalidInput) || !strings.Contains(err.Error(), "fold-batch-norm") {
		t.Errorf("a misspelt name gives %v", err)
	}
}

func TestInputsOfTheWrongShapeAreRefused(t *testing.T) {
	m := scaledLayer(ir.NewConstant(tensor.Zeros(tensor.Float32, 2, 2)))
	_, _, err := passes.Specialize(t.Context(), m, []passes.Input{{Type: ir.Static(tensor.Float32, 1, 3)}}, verifying)
	if !errors.Is(err, fault.ErrInvalidInput) {
		t.Errorf("it gives %v", err)
	}
}

func TestCancelledPassesLeaveTheModule(t *testing.T) {
	m, options := scaledLayer(ir.NewConstant(tensor.Zeros(tensor.Float32, 2, 2))), freezing
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.After = func(pass string, _ *ir.Module) {
		if pass == "freeze" {
			cancel()
		}
	}
	before := m.String()
	if _, err := passes.Optimize(ctx, m, options); !errors.Is(err, context.Canceled) || m.String() != before {
		t.Errorf("it gives %v and\n%v", err, m)
	}
}

func TestInliningRefusesRecursionAndExplosion(t *testing.T) {
	calls := func(name, callee string) string {
		call := fmt.Sprintf("call {callee = %q, types = []}\n", callee)
		return fmt.Sprintf("func @%s() {\n%s%sreturn\n}\n", name, call, call)
	}
	var doubling strings.Builder
	for depth := range 40 {
		doubling.WriteString(calls(fmt.Sprint("f", depth), fmt.Sprint("f", depth+1)))
	}
	for source, want := range map[string]error{
		calls("f", "f"): fault.ErrUnsupported,
		doubling.String() + "func @f40() {\nreturn\n}\n": fault.ErrLimit,
	} {
		if _, err := passes.Canonicalize(t.Context(), parse(t, source), verifying); !errors.Is(err, want) {
			t.Errorf("it gives %v, not %v", err, want)
		}
	}
}

// layers is a deep network with work for most passes, of about 16 ops a layer.
func layers(count int) *ir.Module {
	x := ir.Shaped(tensor.Float32, ir.Symbol("n"), ir.Symbol("t"), ir.Size(8))
	return build([]ir.Type{x}, func(b *ops.Builder, params []*ir.Value) []*ir.Value {
		x := params[0]
		for i := range count {
			weights := b.Tensor(tensor.Of(slices.Repeat([]float32{float32(i)}, 64), 8, 2, 4))
			y := b.Op(ops.Einsum, ir.Attrs{"equation": "abc,cde->abde"}, x, weights)
			y = b.Mul(b.Add(b.Transpose(y, 0, 2, 1, 3), b.ScalarLike(y, 1)), b.ScalarLike(y, 0.5))
			x = b.Add(x, b.Reshape(b.Transpose(b.Tanh(y), 0, 2, 1, 3), b.ShapeOf(x)))
		}
		return []*ir.Value{x}
	})
}

func BenchmarkOptimizeAndSpecialize(b *testing.B) {
	for _, count := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(count, " ops"), func(b *testing.B) {
			original := layers(count / 16)
			b.ReportAllocs()
			for b.Loop() {
				m := *original
				succeed(b)(passes.Optimize(b.Context(), &m, passes.Options{}))
				_, warnings, err := passes.Specialize(b.Context(), &m, []passes.Input{{Type: ir.Static(tensor.Float32, 2, 5, 8)}}, passes.Options{})
				succeed(b)(warnings, err)
			}
		})
	}
}
