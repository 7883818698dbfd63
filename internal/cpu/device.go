// Package cpu is the device that runs islands on the processor, in generated machine code.
//
// Compiling lowers an island to a flat list of steps over strided views. Moves become views where
// they can, elementwise ops join the kernel that feeds them, and an op with no kernel runs its
// reference evaluation in place.
package cpu

import (
	"context"
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/pool"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

type device struct {
	kernels *kernel.Library
	weights weightStore
}

// New returns a device for one of simd.Available.
func New(isa simd.ISA) exec.Device {
	pool.Retain()
	return &device{kernels: kernel.NewLibrary(isa)}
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
	if reason := refuseValues(slices.Concat(op.Args, op.Results)); reason != "" {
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
	l := newLowering(d)
	l.island(island)
	return l.link(ctx)
}
