package exec

import (
	"context"
	"errors"
	"time"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A Device compiles islands. One belongs to one model, and is safe for concurrent use.
type Device interface {
	// Name returns the device's name, as in "cpu (avx512)".
	Name() string
	// Refusal says why the device cannot compile op, or returns "" if it can. It is asked only
	// about ops whose operands and results are static tensors and that touch no resource.
	Refusal(op *ir.Op) string
	// Compile compiles the region of an island, which it may change. Its parameters and results
	// are static tensors.
	Compile(ctx context.Context, island *ir.Region) (Executable, error)
	// Warnings reports the fallbacks that the device has taken.
	Warnings() []string
	// Close frees the device's memory, once nothing that it compiled is running.
	Close() error
}

// CloseAll closes each of the devices.
func CloseAll(devices []Device) (err error) {
	for _, device := range devices {
		err = errors.Join(err, device.Close())
	}
	return err
}

// An Executable is a compiled island. Concurrent runs share it.
type Executable interface {
	// ArenaSize returns how many bytes of working memory a run needs.
	ArenaSize() int
	// Bind returns a runner, for one run at a time, that works in arena. The arena starts on a
	// multiple of 64 bytes. It holds nothing between runs, so the islands of a plan share one.
	Bind(arena []byte) Runner
}

// A Runner runs an island without allocating.
type Runner interface {
	// Run fills results, which the caller made and which overlap nothing. It keeps neither them nor args.
	Run(run *Run, args, results []*tensor.Tensor) error
}

// A Run is what a device is told about the call that it works for.
type Run struct {
	Context context.Context
	Budget  ops.Budget       // For memory beyond the arena. Nil means no limit.
	Threads int              // The most that the run may use.
	Profile func(StepTiming) // If not nil, it is told of each step.
}

// StepTiming is the cost of one step of one run.
type StepTiming struct {
	Kernel  string   // What ran, as in "conv 3x3/2 float32[1,112,112,32]".
	Sources []string // The nodes that it stands for.
	Flops   int64
	Bytes   int64 // Read and written, weights included.
	Elapsed time.Duration
}
