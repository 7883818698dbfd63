package ops

import (
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Bind returns a function that evaluates op, whose types are static, from args into results. The
// caller may change the contents of those arguments that are not constants between calls. The
// function allocates only what Eval does, unless the type rule checks those contents.
func Bind(runtime Runtime, op *ir.Op, args, results []*tensor.Tensor) func() error {
	call := &Call{Runtime: runtime, Args: make([]Datum, len(args)), Results: make([]Datum, len(results))}
	call.Op = &ir.Op{Code: op.Code, Attrs: op.Attrs, Source: op.Source, Results: op.Results}
	for i, arg := range op.Args {
		call.Args[i] = args[i]
		call.Op.Args = append(call.Op.Args, &ir.Value{Type: arg.Type, Constant: ir.DeferredConstant(arg.Type, func() *tensor.Tensor { return args[i] })})
	}
	def, checksContents, scratch := defs[op.Code], readsContents(op), ScratchOf(op)
	return func() error {
		if checksContents {
			if err := call.check(); err != nil {
				return err
			}
		}
		for i, result := range results {
			call.Results[i] = result
		}
		if err := call.evaluate(def, scratch); err != nil {
			return err
		}
		for i, result := range results {
			shared := call.Out(i)
			if len(shared.Bytes()) != len(result.Bytes()) { // What was left would be an earlier run's.
				return fmt.Errorf("%w: %s gave %v for %v", fault.ErrInternal, op.Code, ir.TypeOf(shared), ir.TypeOf(result))
			}
			if shared != result {
				copy(result.Bytes(), shared.Bytes())
			}
		}
		return nil
	}
}

// check applies the type rule to the actual arguments, which must give the types that were planned for.
func (c *Call) check() error {
	types, err := resultTypes(c.Op)
	if err != nil {
		return err
	}
	actual := make([]*ir.Value, len(types))
	for i, t := range types {
		actual[i] = &ir.Value{Type: t}
	}
	return agree("result", actual, c.Op.Results)
}

// readsContents finds out whether op's type rule looks at an argument that is not constant, by offering it zeros.
func readsContents(op *ir.Op) (reads bool) {
	probe := &ir.Op{Code: op.Code, Attrs: op.Attrs, Args: slices.Clone(op.Args)}
	for i, arg := range op.Args {
		if arg.Constant == nil {
			probe.Args[i] = &ir.Value{Type: arg.Type, Constant: ir.DeferredConstant(arg.Type, func() *tensor.Tensor {
				reads = true
				return tensor.Zeros(arg.Type.DType, arg.Type.Shape()...)
			})}
		}
	}
	_, _ = resultTypes(probe) // Zeros need not be valid.
	return reads
}
