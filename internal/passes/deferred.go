package passes

import (
	"context"
	"fmt"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// A large fold is not computed until its result is read, usually once, by the device that packs
// it. So folded weights are never all in memory beside their packed copies.

// maxEffort bounds the evaluations behind one deferred constant, which each read repeats.
const maxEffort = 16

type (
	effortKey struct{}
	foldKey   string
)

// effortOf returns how many evaluations reading op's result would take if it were deferred.
func effortOf(op *ir.Op) int {
	effort := 1
	for _, arg := range op.Args {
		effort += ir.Derive(arg.Constant, effortKey{}, func() int { return 0 })
	}
	return effort
}

// canDefer reports whether op's result, of that size, is quick enough to compute where no deadline is watched.
func canDefer(op *ir.Op, size int) bool {
	for _, arg := range op.Args {
		size = max(size, countOf(arg.Type))
	}
	return effortOf(op) <= min(maxEffort, limits.FoldedElements/size)
}

// view returns the result of an op that reshapes a constant.
func view(op *ir.Op) *ir.Constant {
	return shared(op, func(t ir.Type) *ir.Constant { return op.Args[0].Constant.Reshaped(t) })
}

// deferred returns the result of a total op on constants.
func deferred(op *ir.Op) *ir.Constant {
	return shared(op, func(t ir.Type) *ir.Constant {
		detached := &ir.Op{Code: op.Code, Attrs: op.Attrs, Source: op.Source} // It must not keep the module alive.
		detached.AddResult(op.Result().Type)
		for _, arg := range op.Args {
			detached.Args = append(detached.Args, &ir.Value{Type: arg.Type, Constant: arg.Constant})
		}
		c := ir.DeferredConstant(t, func() *tensor.Tensor { return computeTotal(detached) })
		c.Recipe = detached
		return c
	})
}

func computeTotal(op *ir.Op) *tensor.Tensor {
	results, err := compute(sandbox{ctx: context.Background(), room: func(int) bool { return true }}, op, nil)
	if err != nil {
		panic(fmt.Sprintf("an op that is declared total has failed: %v", err))
	}
	return results[0].(*tensor.Tensor)
}

// shared returns the constant that build makes for op's result. Where that is another form of one
// argument, as folded weights are, every plan and signature gets the same one and shares its packed
// copy. Other results may differ with each input shape, so they live only as long as their plan.
func shared(op *ir.Op, build func(t ir.Type) *ir.Constant) *ir.Constant {
	t := op.Result().Type
	t.Quant = nil
	buildOnce := func() *ir.Constant {
		c := build(t)
		ir.Derive(c, effortKey{}, func() int { return effortOf(op) })
		return c
	}
	for _, arg := range op.Args {
		if countOf(arg.Type) == countOf(t) {
			return ir.Derive(arg.Constant, foldKeyOf(op), buildOnce)
		}
	}
	return buildOnce()
}

func foldKeyOf(op *ir.Op) foldKey {
	key := appendAttrs(appendText(nil, string(op.Code)), op.Attrs)
	for _, arg := range op.Args {
		key = appendText(appendConstant(key, arg.Constant), arg.Type.Quant.String())
	}
	return foldKey(key)
}
