package ops

import (
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A Datum is a value at run time: a *tensor.Tensor, a list or a resource. Tensors are never
// changed once their op has finished.
type Datum any

// A Runtime is what an op can reach beyond its arguments.
type Runtime interface {
	// Context ends when the run should.
	Context() context.Context
	// Allocate returns a tensor of zeros, or an error if it is over the run's memory limit.
	Allocate(dtype tensor.DType, shape ...int) (*tensor.Tensor, error)
	// Budget returns what scratch memory counts against, or nil if there is no limit.
	Budget() Budget
	// RunRegion runs one of the current op's regions.
	RunRegion(region *ir.Region, args []Datum) ([]Datum, error)
	// CallFunc runs a function of the module.
	CallFunc(name string, args []Datum) ([]Datum, error)
	// State returns the variables and tables as this run sees them.
	State() State
}

// State holds a model's resources by name.
type State interface {
	// Load returns a resource's contents, or nil if it has never been stored.
	Load(name string) Datum
	// Store replaces a resource's contents. A run that fails has stored nothing. A tensor is
	// copied; other contents must not change afterwards, nor point into an op's arguments.
	Store(name string, contents Datum) error
}

// A Call is one evaluation of an op.
type Call struct {
	Runtime
	Op      *ir.Op // Its types are the actual ones, and its tensor arguments are all constant.
	Args    []Datum
	Results []Datum

	reserved   int64 // Scratch memory; see reserve.
	unreserved float64
	work       int // Since the context was last asked; see tick.
}

// What other work counts as, in elements.
const (
	workPerAxis   = 16  // Of a view, or of any other list that is made anew for a few elements.
	workPerString = 256 // Besides its bytes.
)

// tick notes that so many elements have been worked on, and now and then asks whether the run has ended.
func (c *Call) tick(elements int) error {
	const between = 1 << 16
	if c.work += min(elements, between); c.work < between {
		return nil
	}
	c.work = 0
	return c.Context().Err()
}

// tickText is tick for a string that has been parsed or rewritten.
func (c *Call) tickText(s string) error { return c.tick(workPerString + min(len(s), 1<<20)) }

// In returns an argument that the type rule has found to be a tensor.
func (c *Call) In(i int) *tensor.Tensor { return c.Args[i].(*tensor.Tensor) }

// Out returns a result that the type rule made static, or that NewOut has made.
func (c *Call) Out(i int) *tensor.Tensor { return c.Results[i].(*tensor.Tensor) }

// NewOut makes a result whose shape depends on data.
func (c *Call) NewOut(i int, shape ...int) (*tensor.Tensor, error) {
	t, err := c.Allocate(c.Op.Results[i].Type.DType, shape...)
	c.Results[i] = t
	return t, err
}

// warn tells the user of something that does not stop the run, if the runtime keeps warnings.
func (c *Call) warn(warning string) {
	if keeper, ok := c.Runtime.(interface{ Warn(warnings ...string) }); ok {
		keeper.Warn(warning)
	}
}

// sortFunc is slices.SortFunc, but ends with the run: from then on all items count as equal.
func sortFunc[T any](c *Call, items []T, compare func(a, b T) int) (err error) {
	slices.SortFunc(items, func(a, b T) int {
		if err != nil {
			return 0
		}
		err = c.tick(1)
		return compare(a, b)
	})
	return err
}
