package ops

import (
	"context"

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
	Store(name string, contents Datum)
}

// A Call is one evaluation of an op.
type Call struct {
	Runtime
	Op      *ir.Op // Its types are the actual ones, and its tensor arguments are all constant.
	Args    []Datum
	Results []Datum
}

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

// Evaluate runs op on args by its reference evaluation. It does not change op.
func Evaluate(runtime Runtime, op *ir.Op, args []Datum) ([]Datum, error) {
	call := &Call{Runtime: runtime, Op: op, Args: args, Results: make([]Datum, len(op.Results))}
	if len(op.Regions) == 0 && op.Code != Const && op.Code != CallFunc {
		if err := call.prepare(); err != nil {
			return nil, op.Blame(err)
		}
	}
	if err := defs[op.Code].Eval(call); err != nil {
		return nil, op.Blame(err)
	}
	return call.Results, nil
}

// prepare applies the type rule to the actual arguments, and makes the results that it can.
func (c *Call) prepare() error {
	actual := &ir.Op{Code: c.Op.Code, Attrs: c.Op.Attrs, Source: c.Op.Source, Args: make([]*ir.Value, len(c.Args))}
	for i, arg := range c.Args {
		actual.Args[i] = c.Op.Args[i]
		if t, ok := arg.(*tensor.Tensor); ok {
			constant := ir.NewConstant(t)
			actual.Args[i] = &ir.Value{Type: constant.Type, Constant: constant}
			actual.Args[i].Type.Quant = c.Op.Args[i].Type.Quant
		}
	}
	types, err := resultTypes(actual)
	if err != nil {
		return err
	}
	c.Op = actual
	for i, t := range types {
		actual.AddResult(t)
		if t.IsStatic() && !defs[actual.Code].Shares {
			if _, err := c.NewOut(i, t.Shape()...); err != nil {
				return err
			}
		}
	}
	return nil
}
