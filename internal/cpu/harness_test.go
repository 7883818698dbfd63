//go:build unix

package cpu

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// tolerance is relative to the largest element of a result.
const tolerance = 1e-5

// A graph is an island under construction, with values for its parameters.
type graph struct {
	ops.Builder
	random *rand.Rand // For its structure.
	noise  *rand.Rand // For the elements of its tensors.
	args   []*tensor.Tensor
}

func newGraph(seed uint64) *graph {
	random := rand.New(rand.NewPCG(seed, 1))
	return &graph{Builder: ops.Builder{Region: &ir.Region{}}, random: random, noise: random}
}

func (g *graph) floats(shape ...int) *tensor.Tensor { return g.scaled(1, shape...) }

func (g *graph) scaled(largest float32, shape ...int) *tensor.Tensor {
	values := make([]float32, intmath.Product(shape))
	for i := range values {
		values[i] = largest * (2*g.noise.Float32() - 1)
	}
	return tensor.Of(values).Reshape(shape...)
}

func (g *graph) feed(t *tensor.Tensor) *ir.Value {
	g.args = append(g.args, t)
	return g.Region.AddParam(ir.TypeOf(t))
}

func (g *graph) input(shape ...int) *ir.Value   { return g.feed(g.floats(shape...)) }
func (g *graph) weights(shape ...int) *ir.Value { return g.Tensor(g.floats(shape...)) }
func (g *graph) number(x float32) *ir.Value     { return g.Tensor(tensor.Scalar(x)) }

func (g *graph) module(t *testing.T, results []*ir.Value) *ir.Module {
	t.Helper()
	if err := g.Err(); err != nil {
		t.Fatal(err)
	}
	g.Region.Results = results
	f := &ir.Func{Name: "main", Body: g.Region, Inputs: make([]string, len(g.args)), Outputs: make([]string, len(results))}
	return &ir.Module{Funcs: []*ir.Func{f}}
}

// guarded returns memory that holds NaNs, with an unmapped page just after it or just before it.
func guarded(t *testing.T, size int, after bool) (bytes []byte, free func()) {
	page := os.Getpagesize()
	inner := intmath.CeilDiv(size, page) * page
	mapping, err := unix.Mmap(-1, 0, inner+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil && inner > 0 {
		err = unix.Mprotect(mapping[page:page+inner], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	start := page
	if after {
		start += inner - size
	}
	bytes = mapping[start : start+size]
	for i := range bytes {
		bytes[i] = 0xff
	}
	return bytes, func() { _ = unix.Munmap(mapping) }
}

// A bench has two devices for each instruction set of this machine.
type bench struct {
	*testing.T
	devices []exec.Device
	prepare func(*ir.Module) // If not nil, it changes what the devices get.
}

func newBench(t *testing.T) bench {
	b := bench{T: t}
	for _, isa := range simd.Available() {
		// A tiny cache makes small tensors meet every kind of blocking.
		b.add(Options{ISA: isa, Threads: 1, CacheBytes: 4096})
		b.add(Options{ISA: isa, Threads: 2})
	}
	return b
}

func (b *bench) add(options Options) {
	device := New(options)
	b.devices = append(b.devices, device)
	b.Cleanup(func() { _ = device.Close() })
}

// run compiles m and runs it between guard pages. It returns copies of the results, and the kernels that ran.
func (b bench) run(device exec.Device, m *ir.Module, args []*tensor.Tensor, threads int) (results []*tensor.Tensor, kernels []string, err error) {
	b.Helper()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	body := m.Clone().Entry().Body
	for _, op := range body.Ops {
		if reason := device.Refusal(op); reason != "" {
			b.Fatalf("%s is refused: %s", op.Code, reason)
		}
	}
	executable, err := device.Compile(b.Context(), body)
	if err != nil {
		return nil, nil, err
	}
	var frees []func()
	memory := func(size int) []byte {
		bytes, free := guarded(b.T, size, threads == 1)
		frees = append(frees, free)
		return bytes
	}
	defer func() {
		if cause := recover(); cause != nil {
			b.Fatalf("%s: %v\n%s\n%v", device.Name(), cause, debug.Stack(), m)
		}
		for _, free := range frees {
			free()
		}
	}()
	var tensors []*tensor.Tensor
	for i, t := range append(ir.Types(body.Params), ir.Types(body.Results)...) {
		tensors = append(tensors, tensor.FromBytes(t.DType, memory(intmath.Product(t.Shape())*t.DType.Size()), t.Shape()...))
		if i < len(args) {
			copy(tensors[i].Bytes(), args[i].Bytes())
		}
	}
	run := &exec.Run{Context: b.Context(), Threads: threads, Profile: func(s exec.StepTiming) { kernels = append(kernels, s.Kernel) }}
	err = executable.Bind(memory(executable.ArenaSize())).Run(run, tensors[:len(args)], tensors[len(args):])
	for i, arg := range args {
		if string(arg.Bytes()) != string(tensors[i].Bytes()) {
			b.Errorf("%s changed argument %d", device.Name(), i)
		}
	}
	for _, result := range tensors[len(args):] {
		results = append(results, result.Clone())
	}
	return results, kernels, err
}

// check compares every device, on one thread or on two, with the reference interpreter. It returns
// the kernels that ran on the last.
func (b bench) check(g *graph, results ...*ir.Value) (kernels []string) {
	b.Helper()
	m := g.module(b.T, results)
	var data []ops.Datum
	for _, arg := range g.args {
		data = append(data, arg)
	}
	want, err := ops.Interpret(context.Background(), m, nil, data)
	if err != nil {
		b.Fatalf("%v\n%v", err, m)
	}
	if b.prepare != nil {
		m = m.Clone()
		b.prepare(m)
	}
	for i, device := range b.devices {
		threads := 1 + (i+g.random.IntN(2))%2
		var got []*tensor.Tensor
		if got, kernels, err = b.run(device, m, g.args, threads); err != nil {
			b.Fatalf("%s: %v\n%v", device.Name(), err, m)
		}
		for i := range got {
			if problem := mismatch(got[i], want[i].(*tensor.Tensor)); problem != "" {
				b.Fatalf("%s on %d threads, result %d: %s\n%q\n%v", device.Name(), threads, i, problem, kernels, m)
			}
		}
	}
	return kernels
}

// checkKernels is check for a graph that must run as just these kernels.
func (b bench) checkKernels(want string, g *graph, results ...*ir.Value) {
	b.Helper()
	var names []string
	for _, kernel := range b.check(g, results...) {
		names = append(names, strings.Fields(kernel)[0])
	}
	if got := strings.Join(names, " "); got != want {
		b.Errorf("the kernels are %q, not %q\n%v", got, want, g.module(b.T, results))
	}
}

func mismatch(got, want *tensor.Tensor) string {
	if want.DType() != tensor.Float32 {
		if string(got.Bytes()) != string(want.Bytes()) {
			return fmt.Sprintf("got %v, want %v", got, want)
		}
		return ""
	}
	gots, _ := tensor.Values[float32](got)
	wants, _ := tensor.Values[float32](want)
	largest := 1.0
	for _, w := range wants {
		if size := math.Abs(float64(w)); size <= math.MaxFloat32 {
			largest = max(largest, size)
		}
	}
	for i, w := range wants {
		if g := gots[i]; g != w && (g == g || w == w) && !(math.Abs(float64(g-w)) <= tolerance*largest) {
			return fmt.Sprintf("element %d is %v, not %v", i, g, w)
		}
	}
	return ""
}

// edges are sizes at, under and over the widths of vectors and tiles.
var edges = []int{1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 47, 48, 49, 63, 64, 65, 127, 129}
