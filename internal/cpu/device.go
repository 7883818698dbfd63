// Package cpu is the device that runs islands on the processor, in generated machine code.
//
// Compiling lowers an island to a flat list of steps over strided views. Moves become views where
// they can, elementwise ops join the kernel that feeds them, and an op with no kernel runs its
// reference evaluation in place.
package cpu

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/klauspost/cpuid/v2"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/pool"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// Options are the settings of a device. The zero value of each chooses its default.
type Options struct {
	ISA        simd.ISA // One of simd.Available.
	Threads    int      // How many a run is likely to have.
	CacheBytes int      // The largest cache that a core has to itself.
	NoWinograd bool
}

type device struct {
	kernels             *kernel.Library
	weights             weightStore
	spare               scratchStore
	threads, cacheBytes int
	tilings             []*kernel.Tiling // Those that Winograd's method may use.
}

// New returns a device.
func New(options Options) exec.Device {
	const unreportedCache = 512 << 10
	if options.ISA.Lanes == 0 {
		options.ISA = simd.Available()[0]
	}
	pool.Retain()
	d := &device{
		kernels:    kernel.NewLibrary(options.ISA),
		threads:    min(cmp.Or(options.Threads, math.MaxInt), runtime.GOMAXPROCS(0)),
		cacheBytes: cmp.Or(options.CacheBytes, max(cpuid.CPU.Cache.L2, 0), unreportedCache),
	}
	if !options.NoWinograd {
		d.tilings = []*kernel.Tiling{kernel.OneTap, kernel.TwoOutputs, kernel.FourOutputs}
	}
	return d
}

func (d *device) flopsPerNanosecond() int64 {
	if d.kernels.NewEmitter == nil {
		return 5
	}
	return 6 * int64(d.kernels.Lanes)
}

// nearBytesPerNanosecond is how fast a core works through its own cache.
func (d *device) nearBytesPerNanosecond() int64 {
	if d.kernels.NewEmitter == nil {
		return 4
	}
	return 40
}

func (d *device) Name() string       { return "cpu (" + d.kernels.Name + ")" }
func (d *device) Warnings() []string { return d.kernels.Warnings() }

func (d *device) Close() error {
	d.kernels.Close()
	d.weights.free()
	pool.Release()
	return nil
}

func (d *device) Refusal(op *ir.Op) string {
	if ops.Lookup(op.Code).Effect != ops.Pure {
		return "it has an effect"
	}
	if reason := cmp.Or(refuseValues(op.Args), refuseValues(op.Results)); reason != "" {
		return reason
	}
	for _, region := range op.Regions {
		if reason := refuseValues(slices.Concat(region.Params, region.Results)); reason != "" {
			return reason
		}
		for _, nested := range region.Ops {
			if reason := d.Refusal(nested); reason != "" {
				return fmt.Sprintf("it holds %s, and %s", nested.Code, reason)
			}
		}
	}
	if len(op.Regions) > 0 {
		return refuseControl(op)
	}
	return ""
}

func refuseValues(values []*ir.Value) string {
	for _, v := range values {
		switch {
		case !v.Type.IsStatic():
			return fmt.Sprintf("it works on %v, which is not a tensor of known shape", v.Type)
		case v.Type.DType == tensor.String:
			return "it works on strings"
		}
	}
	return ""
}

func (d *device) Compile(ctx context.Context, island *ir.Region) (exec.Executable, error) {
	if err := spellOutLongSoftmaxes(island); err != nil {
		return nil, err
	}
	d.loopOverSamples(island)
	l := d.lower(ctx, island, d.bestWinograds(island))
	l.join(l.bestChains())
	return l.link()
}
