package convert

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/stablehlo"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/sharding"
	"github.com/skerry-ml/skerry/tensor"
)

// A split is what Shard asks for.
type split struct {
	input string
	tiles []int
}

// Shard marks an input of a StableHLO module as split over devices, into this many parts along each
// of its axes. XLA partitions the rest of the module to match.
func Shard(input string, parts ...int) Option {
	wanted := split{input, slices.Clone(parts)}
	return func(s *settings) { s.splits = append(s.splits, wanted) }
}

// Precision says how the convolutions and matrix products of a StableHLO module treat float32
// operands: as "float32", which is the default, or rounded to "tf32" or "bfloat16".
func Precision(name string) Option { return func(s *settings) { s.precision = name } }

func (c *conversion) checkStableHLOSettings() error {
	switch {
	case c.destination.format != stableHLOFile && (len(c.splits) > 0 || c.precision != ""):
		return fault.Invalid("shards and a precision are for a .mlir file, not for %s", c.destination.path)
	case c.destination.format != stableHLOFile:
		return nil
	case c.quantization.isWanted():
		return fault.Invalid("a .mlir file cannot be quantized: write a .tflite file, or a SavedModel")
	case len(c.signatures) > 1:
		return fault.Invalid("a .mlir file holds one signature, but %d are named", len(c.signatures))
	}
	_, err := stablehlo.ParsePrecision(c.precision)
	return err
}

// draftStableHLO writes the first part, and beside it the initial values of the variables that it writes.
func (c *conversion) draftStableHLO(ctx context.Context) error {
	p := c.parts[0]
	if len(c.parts) > 1 {
		c.warn("a .mlir file holds one signature, so only %q is written", p.Name)
	}
	shardings, err := c.shardings(p)
	if err != nil {
		return err
	}
	f, err := c.specialized(ctx, p)
	if err != nil {
		return err
	}
	precision, _ := stablehlo.ParsePrecision(c.precision) // It has been checked.
	program, state, err := stablehlo.Function(f, shardings, stablehlo.Options{Precision: precision})
	if err != nil {
		return fmt.Errorf("the model cannot be written as StableHLO; cut these ops off with --feed and --fetch:\n%w", err)
	}
	if len(program.Checks) > 0 {
		c.warn("the module has one more result, %s: the others are valid only if it is 0", stablehlo.FailureName)
	}
	if err := c.draftFile(ctx, c.destination.path, program.Print); err != nil || len(state) == 0 {
		return err
	}
	c.warn("the module takes and returns the model's variables; %s has their initial values", c.destination.beside(".state.npz"))
	values := map[string]*tensor.Tensor{}
	for name, initial := range state {
		values[name] = initial.Tensor()
	}
	return c.draftFile(ctx, c.destination.beside(".state.npz"), func(w io.Writer) error { return tensor.WriteNPZ(w, values) })
}

// specialized returns p's function after all the passes, for the shapes of its inputs.
func (c *conversion) specialized(ctx context.Context, p part) (*ir.Func, error) {
	module, err := p.module()
	if err != nil {
		return nil, err
	}
	if err := c.source.Init(ctx); err != nil {
		return nil, err
	}
	entry, err := c.source.Derive(ctx, module)
	if err != nil {
		return nil, err
	}
	if module, err = entry.Optimized(ctx); err != nil {
		return nil, err
	}
	inputs := make([]passes.Input, len(p.Inputs))
	for i, port := range p.Inputs {
		inputs[i].Type = port.Type
	}
	module, warnings, err := passes.Specialize(ctx, module, inputs, c.config.Passes)
	if c.source.Warn(warnings...); err != nil {
		return nil, err
	}
	f := module.Entry()
	f.Inputs, f.Outputs = portNames(p.Inputs), portNames(p.Outputs)
	return f, nil
}

// shardings returns one for each of p's inputs, whose shapes must be fixed. An input with fewer
// tiles than another has each of them on several devices.
func (c *conversion) shardings(p part) ([]sharding.Sharding, error) {
	for _, port := range p.Inputs {
		if !port.Type.IsStatic() {
			return nil, fault.Invalid("input %q is %s, but StableHLO needs every size: fix them with --feed %s:%v:SHAPE",
				port.Name, engine.Describe(port.Type), port.Name, port.Type.DType)
		}
	}
	shardings, devices := make([]sharding.Sharding, len(p.Inputs)), 1
	for _, wanted := range c.splits {
		i := portdata.Index(p.Inputs, wanted.input)
		if i < 0 {
			return nil, fault.Invalid("there is no input %q to shard; the inputs are %q", wanted.input, portNames(p.Inputs))
		}
		if shardings[i].Tiles != nil {
			return nil, fault.Invalid("input %q is sharded twice", wanted.input)
		}
		if err := wanted.check(p.Inputs[i].Type); err != nil {
			return nil, err
		}
		shardings[i].Tiles = wanted.tiles
		devices = max(devices, shardings[i].TileCount())
	}
	for i, s := range shardings {
		if devices%s.TileCount() != 0 {
			return nil, fault.Invalid("the %d tiles of input %q do not divide the %d devices of another input", s.TileCount(), p.Inputs[i].Name, devices)
		}
		shardings[i].Devices = sharding.Tiled(devices).Devices
	}
	return shardings, nil
}

func (s split) check(t ir.Type) error {
	if len(s.tiles) != t.Rank() {
		return fault.Invalid("input %q is %v, so it needs %d tile counts, not %d", s.input, t, t.Rank(), len(s.tiles))
	}
	for axis, parts := range s.tiles {
		if parts > max(t.Shape()[axis], 1) {
			return fault.Invalid("axis %d of input %q, which is %v, cannot be split into %d parts", axis, s.input, t, parts)
		}
	}
	return sharding.CheckTiles(s.tiles)
}
