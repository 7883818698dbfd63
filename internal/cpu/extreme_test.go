//go:build unix

package cpu

import (
	"context"
	"errors"
	"math"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// unfed returns a parameter that has no tensor, for a graph that is only compiled.
func (g *graph) unfed(shape ...int) *ir.Value {
	g.args = append(g.args, nil)
	return g.Region.AddParam(ir.Static(tensor.Float32, shape...))
}

// mega returns so many times 2²⁰, which need not fit in 32 bits.
func mega(n int) int { return n << 20 }

func along(padding string) ir.Attrs { return ir.Attrs{"strides": []int{1}, "padding": padding} }

func (g *graph) pooled(code ir.Opcode, padding string, x *ir.Value, window ...int) *ir.Value {
	return g.Op(code, ir.Attrs{"window": window, "strides": slices.Repeat([]int{1}, len(window)), "padding": padding}, x)
}

func compiled(t *testing.T, g *graph, result *ir.Value) (*device, *executable, error) {
	if strconv.IntSize < 64 {
		t.Skip("its tensors cannot exist here")
	}
	d := New(Options{CacheBytes: 1 << 20}).(*device)
	t.Cleanup(func() { _ = d.Close() })
	made, err := d.Compile(t.Context(), g.module(t, []*ir.Value{result}).Entry().Body)
	e, _ := made.(*executable)
	return d, e, err
}

// A plan is made before anything asks whether its tensors fit in memory.
func TestEnormousTensorsHaveSmallPlans(t *testing.T) {
	for name, build := range map[string]func(g *graph) *ir.Value{
		"deep product": func(g *graph) *ir.Value {
			return g.MatMul(g.unfed(9, mega(1<<19)), g.unfed(mega(1<<19), 1), false, false)
		},
		"chain": func(g *graph) *ir.Value {
			return g.MatMul(g.Tanh(g.unfed(mega(1<<18), 32)), g.unfed(32, 2), false, false)
		},
		"long line of a large pool": func(g *graph) *ir.Value {
			return g.pooled(ops.MaxPool, "valid", g.unfed(1, 256, 60<<20, 2), 256, 4000)
		},
		"wide pool at the edges": func(g *graph) *ir.Value { return g.pooled(ops.MaxPool, "same", g.unfed(1, 8000, 17), 4000) },
		"filter of many lines": func(g *graph) *ir.Value {
			return g.Op(ops.ConvFilter, along("valid"), g.unfed(1, 1<<24, 1), g.unfed(1, 1<<23+1, 1), g.Ints(1<<23, 1, 1))
		},
		"filter with 2⁶⁴ products": func(g *graph) *ir.Value {
			valid := ir.Attrs{"strides": []int{1, 1}, "padding": "valid"}
			return g.Op(ops.ConvFilter, valid, g.unfed(1, 1<<17-1, 1<<17-1, 1), g.unfed(1, 1<<16, 1<<16, 1), g.Ints(1<<16, 1<<16, 1, 1))
		},
	} {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			g := newGraph(1)
			runtime.ReadMemStats(&before)
			d, _, err := compiled(t, g, build(g))
			if runtime.ReadMemStats(&after); err != nil || after.TotalAlloc-before.TotalAlloc > 128<<20 || d.kernels.Len() > 20 {
				t.Errorf("it takes %d bytes and %d kernels, and gives %v", after.TotalAlloc-before.TotalAlloc, d.kernels.Len(), err)
			}
		})
	}
}

func TestWhatNoCallCanHoldHasNoKernel(t *testing.T) {
	for name, build := range map[string]func(g *graph) *ir.Value{
		"weights past 32 bits of offset": func(g *graph) *ir.Value {
			return g.Op(ops.Conv, along("same"), g.unfed(1, 1, 200_000), g.unfed(4000, 1, 200_000))
		},
		"a tap of many channels": func(g *graph) *ir.Value {
			return g.Op(ops.Conv, along("valid"), g.unfed(1, 49, 1<<20), g.unfed(2, 1<<20, 64))
		},
		"a depthwise filter of many channels": func(g *graph) *ir.Value {
			return g.Op(ops.ConvFilter, along("valid"), g.unfed(1, 1, 1<<26), g.unfed(1, 1, 1<<26), g.Ints(1, 1, 1<<26))
		},
	} {
		g := newGraph(1)
		if _, e, err := compiled(t, g, build(g)); err != nil || len(e.references) != 1 {
			t.Errorf("%s has a kernel, or gives %v", name, err)
		}
	}
}

func TestWideWindowsArePaddedInMemory(t *testing.T) {
	b, g := withCache(t, 4096, 2), newGraph(1)
	negative := func(shape ...int) *ir.Value { return g.Sub(g.scattered(shape...), g.number(2)) }
	strided := ir.Attrs{"strides": []int{1, 2}, "dilations": []int{1, 2}, "padding": "explicit", "pads": []int{1, 0, 700, 90}}
	x := g.quantized(tensor.Int8, 1, 1, 300, 3)
	b.checkCompiled(g, g.pooled(ops.MaxPool, "same", negative(2, 3, 400, 3), 2, 300), g.pooled(ops.AvgPool, "same", negative(1, 300, 17), 301),
		g.activate(g.Op(ops.Conv, strided, g.input(1, 2, 600, 2), g.Tensor(g.scaled(0.1, 2, 300, 1, 4)))),
		g.Quantized(ops.QuantizedAvgPool, x.Type, ir.Attrs{"window": []int{1, 300}, "strides": []int{1, 1}, "padding": "same"}, x))
}

func TestLongRowsTakeSeveralCalls(t *testing.T) {
	const columns = 1<<20 + 3
	b, g := bench{T: t}, newGraph(1)
	b.add(Options{})
	x := g.Mul(g.input(2, columns), g.number(3))
	kernels := b.check(g, g.Mul(g.Op(ops.Softmax, nil, x), g.number(columns)), g.Op(ops.LogSoftmax, nil, x), g.Op(ops.Softmax, nil, g.input(40_000, 2)))
	if all := strings.Join(kernels, " "); !strings.Contains(all, "reduce") || strings.Contains(all, "reference") {
		t.Errorf("the kernels are %q", kernels)
	}
	g = newGraph(1)
	b.checkCompiled(g, g.Resize(g.input(1, 2, 1, 600_001), g.Ints(3, 1), "bilinear", false, true))
}

// Each is too little work to be cut into tasks, and so stands for one task of a large step.
func TestCancellationIsNoticedWithinATask(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, build := range map[string]func(g *graph) *ir.Value{
		"product": func(g *graph) *ir.Value { return g.MatMul(g.input(9, 1000), g.input(1000, 1), false, false) },
		"window":  func(g *graph) *ir.Value { return g.pooled(ops.MaxPool, "valid", g.input(200, 2, 1), 2) },
		"filter": func(g *graph) *ir.Value {
			return g.Op(ops.ConvFilter, along("valid"), g.input(1, 200, 2), g.input(1, 2, 2), g.Ints(199, 1, 2))
		},
	} {
		g := newGraph(1)
		if err := bound(t, withCache(t, 256, 1).devices[0], g, build(g))(ctx); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestTasksCanBeCounted(t *testing.T) {
	endless := step{units: math.MaxInt, cost: math.MaxInt64}
	if tasks := endless.tasks(3); tasks < 3 || tasks > math.MaxInt32/2 {
		t.Errorf("it has %d tasks", tasks)
	}
}

func TestLargeScratchIsNotLent(t *testing.T) {
	const k = 5 << 20
	d, g := withCache(t, 1<<20, 2).devices[0], newGraph(1)
	x := g.Broadcast(g.input(), g.Ints(2, k))
	best := g.OpN(2, ops.TopK, ir.Attrs{"dtype": tensor.Int32}, x, g.Int(k), g.Int(-1))
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // Scratch is lent before the first step.
	if err := bound(t, d, g, best[0])(ctx); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	for _, block := range d.(*device).spare.spare {
		if len(block) >= k {
			t.Errorf("%d bytes were lent, which no budget counts", len(block))
		}
	}
}

func TestPackedWeightsNeedRoom(t *testing.T) {
	g := newGraph(1)
	d, _, _ := compiled(t, g, g.unfed(1))
	rows := int(memory.Available()/10*9) / d.kernels.Lanes / floatSize // One column takes a whole vector.
	column := ir.DeferredConstant(ir.Static(tensor.Float32, rows, 1), func() *tensor.Tensor { panic("it is being packed") })
	g = newGraph(1)
	if _, _, err := compiled(t, g, g.MatMul(g.unfed(1, rows), g.Constant(column), false, false)); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("got %v", err)
	}
}

func TestEmptyConstantsAreNoData(t *testing.T) {
	b, g := newBench(t), newGraph(1)
	quantized := g.quantization(tensor.Int8, 1)
	quantized.Quant.ZeroPoints[0] = 0
	empty := func(shape ...int) *ir.Value {
		return g.QuantizedConstant(ir.NewConstant(tensor.Zeros(tensor.Int8, shape...)), quantized.Quant)
	}
	b.check(g, g.Quantized(ops.QuantizedMatMul, quantized, nil, empty(3, 0), empty(0, 2), g.Tensor(tensor.Of([]int32{5, -7}))),
		g.Quantized(ops.QuantizedSum, quantized, nil, empty(0, 20), g.Ints(0)))
}

func TestALongRunOfMovesNeedsLittleStack(t *testing.T) {
	defer debug.SetMaxStack(debug.SetMaxStack(8 << 20))
	g := newGraph(1)
	x, one := g.Tanh(g.input(1)), g.input(1)
	for range 12_000 {
		x = g.Concat(0, x, one)
	}
	b := bench{T: t}
	b.add(Options{})
	b.check(g, x)
}

// A library falls back on them, with its layouts as they are, once it can map no more code.
func TestGoKernelsServeEveryInstructionSet(t *testing.T) {
	b := bench{T: t}
	for _, isa := range simd.Available() {
		isa.NewEmitter = nil
		b.add(Options{ISA: isa, CacheBytes: 4096})
	}
	for seed := range uint64(150) {
		g := newGraph(seed)
		if results := g.oddResults(); g.Err() == nil {
			b.check(g, results...)
		}
	}
}
