package engine

import (
	"cmp"
	"context"

	"github.com/skerry-ml/skerry/internal/devices"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/internal/sharding"
	"github.com/skerry-ml/skerry/tensor"
)

// A Config says how to open a model. The zero value of each field chooses its default.
type Config struct {
	Threads   int
	Device    string
	Tags      []string
	Files     folder.Options
	MaxMemory int64
	Budget    *memory.Budget // Shared with other models. If it is set, MaxMemory is not used.
	CustomOps []CustomOp
	OpenGPU   func(index int) (exec.Device, error) // Package pjrt sets it.

	Replicas   int
	SpreadRuns bool                         // Each run takes one replica. Otherwise they split its batch.
	Shards     map[string]sharding.Sharding // The tiles of inputs and of weights, by name, within a replica.
	Assignment []string                     // A pattern of a device's name for each core, one replica after another.

	FloatInputs, FloatOutputs bool // Quantized ports take, or give, float32.
	FreshState                bool // Each run starts from the initial state.
	NoWinograd                bool
	Passes                    passes.Options
}

// A CustomOp is an op that a user has written in Go.
type CustomOp struct {
	Name    string
	Outputs []tensor.DType // A zero stands for the dtype of the first input.
	Run     ops.CustomFunc
}

func (op CustomOp) translate(n *translate.Node) []*ir.Value {
	types := make([]ir.Type, len(op.Outputs))
	for i, dtype := range op.Outputs {
		if dtype == 0 && len(n.Inputs) == 0 {
			n.Invalid("output %d has no dtype, and the op has no input to take one from", i)
		} else if dtype == 0 {
			dtype = n.In(0).Type.DType
		}
		types[i] = ir.Unranked(dtype)
	}
	return n.Custom(op.Name, types, n.Attrs, n.Inputs...)
}

func (c Config) readOptions(ctx context.Context) open.Options {
	options := open.Options{Tags: c.Tags, Files: c.Files, Custom: translate.Table{}, Context: ctx}
	for _, op := range c.CustomOps {
		options.Custom[op.Name] = op.translate
	}
	return options
}

func (c Config) newExecutor(seats []devices.Seat) (*exec.Executor, error) {
	switch {
	case c.Threads < 0:
		return nil, fault.Invalid("the number of threads must be positive, or 0 for all, but is %d", c.Threads)
	case c.MaxMemory < 0:
		return nil, fault.Invalid("the memory limit must be positive, or 0 for the default, but is %d", c.MaxMemory)
	}
	customOps := map[string]ops.CustomFunc{}
	for _, op := range c.CustomOps {
		if op.Run == nil {
			return nil, fault.Invalid("the custom op %q has no function", op.Name)
		}
		customOps[op.Name] = op.Run
	}
	opened, err := c.openDevices(seats)
	if err != nil {
		return nil, err
	}
	teams := 1
	if c.SpreadRuns {
		teams = c.Replicas
	}
	return exec.New(exec.Options{
		Devices: opened, Teams: teams, Threads: c.Threads, Budget: cmp.Or(c.Budget, memory.NewBudget(c.MaxMemory)),
		CustomOps: customOps, FreshState: c.FreshState, Passes: c.Passes,
	}), nil
}
