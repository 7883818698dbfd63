package skerry

import (
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// An Option changes how a model is opened and run. A nil one does nothing.
type Option func(engine.Sealed)

// Threads caps how many threads one run uses. The default, and the most, is GOMAXPROCS, which Go
// keeps within a container's CPU limit. All models share one pool of threads.
func Threads(n int) Option { return engine.Option(func(c *engine.Config) { c.Threads = n }) }

// Device chooses what runs the model. The default, "cpu", compiles it, and "cpu:4" makes four devices
// that share the threads. "reference" interprets it as it was imported, one op at a time: that is
// slow, and serves to check the other.
func Device(name string) Option { return engine.Option(func(c *engine.Config) { c.Device = name }) }

// Replicas splits the first axis of every input among n replicas, which each hold the weights.
func Replicas(n int) Option { return engine.Option(func(c *engine.Config) { c.Replicas = n }) }

// Shard splits the input or the weights of that name into so many parts along each axis, and gives
// each tile to one device of a replica. The ops that use them are divided to match.
func Shard(name string, parts ...int) Option {
	parts = slices.Clone(parts)
	return engine.Option(func(c *engine.Config) { c.Shard(name, parts) })
}

// Assign names the device of each core, one replica after another, as in "cpu:1" or "/device:GPU:0".
// By default they take the devices in order.
func Assign(devices ...string) Option {
	devices = slices.Clone(devices)
	return engine.Option(func(c *engine.Config) { c.Assignment = devices })
}

// Tags chooses one of a SavedModel's graphs. The default is "serve".
func Tags(tags ...string) Option {
	tags = slices.Clone(tags)
	return engine.Option(func(c *engine.Config) { c.Tags = tags })
}

// FollowLinks lets symbolic links lead out of the model's folder, as those in a model hub's cache do.
// Whoever made the links can then have the model read any file.
func FollowLinks() Option {
	return engine.Option(func(c *engine.Config) { c.Files.FollowLinks = true })
}

// CopyWeights reads the model's files into memory instead of mapping them, so that they may be
// overwritten in place while it is open. Deleting them, or replacing them by renaming, needs no option.
func CopyWeights() Option { return engine.Option(func(c *engine.Config) { c.Files.Copy = true }) }

// MaxMemory limits the bytes that the model's runs and state use together; its weights do not count.
// A run that needs more fails with [ErrLimit]. The default is 80% of the least of physical memory, the
// cgroup's limit, and the process's limits on data and address space.
func MaxMemory(bytes int64) Option {
	return engine.Option(func(c *engine.Config) { c.MaxMemory = bytes })
}

// FloatInputs makes each quantized input take float32, which is rounded to its scale and clamped to its range.
func FloatInputs() Option { return engine.Option(func(c *engine.Config) { c.FloatInputs = true }) }

// FloatOutputs makes each quantized output give the float32 numbers that its integers stand for.
func FloatOutputs() Option { return engine.Option(func(c *engine.Config) { c.FloatOutputs = true }) }

// FreshState starts each run from the state that the model had when it was opened, and drops what
// the run writes. Runs then need not take turns. It is for models that keep state by accident, as
// TensorFlow Lite's fused recurrent ops do.
func FreshState() Option { return engine.Option(func(c *engine.Config) { c.FreshState = true }) }

// NoWinograd makes every convolution direct. Winograd's method needs up to four times fewer
// multiplications for 3×3 filters, but rounds more, takes up to four times the memory for those
// filters, and spreads a NaN or an infinity over a few more pixels.
func NoWinograd() Option { return engine.Option(func(c *engine.Config) { c.NoWinograd = true }) }

// An OpFunc computes a custom op. It may be called concurrently, and must neither change nor keep
// what it is given. An attribute is a bool, an int, a float64, a string, a [tensor.DType], a
// *[tensor.Tensor], a []int, a []float64, a []string, a []tensor.DType, or for shapes a [][]int.
type OpFunc func(ctx context.Context, inputs []*tensor.Tensor, attrs map[string]any) ([]*tensor.Tensor, error)

// CustomOp makes run the meaning of the TensorFlow op of that name. Its outputs have these dtypes,
// where 0 stands for that of its first input, and any shapes.
func CustomOp(name string, outputs []tensor.DType, run OpFunc) Option {
	op := engine.CustomOp{Name: name, Outputs: slices.Clone(outputs), Run: ops.CustomFunc(run)}
	return engine.Option(func(c *engine.Config) { c.CustomOps = append(c.CustomOps, op) })
}

func configure(options []Option) engine.Config {
	var config engine.Config
	engine.Apply(&config, options)
	return config
}
