package ops

import (
	"context"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// Interpret runs m's entry function on reference evaluations alone, with no plan and no limit on
// memory. It is the oracle for passes and kernels. The state may be nil if m has no resources.
func Interpret(ctx context.Context, m *ir.Module, state State, args []Datum) ([]Datum, error) {
	in := &interpreter{ctx: ctx, module: m, state: state}
	return in.CallFunc(m.Entry().Name, args)
}

type interpreter struct {
	ctx    context.Context
	module *ir.Module
	state  State
	values environment
	depth  int
}

func (in *interpreter) Context() context.Context { return in.ctx }
func (in *interpreter) Budget() Budget           { return nil }
func (in *interpreter) State() State             { return in.state }

func (in *interpreter) Allocate(dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	t := tensor.Zeros(dtype, shape...)
	return t, t.Err()
}

func (in *interpreter) CallFunc(name string, args []Datum) ([]Datum, error) {
	if in.depth > limits.Nesting {
		return nil, limits.ErrNesting
	}
	callee := *in
	callee.values, callee.depth = environment{}, in.depth+1
	return callee.RunRegion(in.module.Func(name).Body, args)
}

func (in *interpreter) RunRegion(r *ir.Region, args []Datum) ([]Datum, error) {
	return in.values.run(in, r, args)
}

// A guest interprets regions that the runtime around it knows nothing of.
type guest struct {
	Runtime
	values environment
}

func (g *guest) RunRegion(r *ir.Region, args []Datum) ([]Datum, error) {
	return g.values.run(g, r, args)
}

func (g *guest) CustomOp(name string) CustomFunc {
	if host, ok := g.Runtime.(CustomRuntime); ok {
		return host.CustomOp(name)
	}
	return nil
}

// An environment holds the values of one call of a function.
type environment map[*ir.Value]Datum

func (e environment) run(runtime Runtime, r *ir.Region, args []Datum) ([]Datum, error) {
	if err := runtime.Context().Err(); err != nil {
		return nil, err
	}
	e.set(r.Params, args)
	for _, op := range r.Ops {
		results, err := Evaluate(runtime, op, e.get(op.Args))
		if err != nil {
			return nil, err
		}
		e.set(op.Results, results)
	}
	return e.get(r.Results), nil
}

func (e environment) set(values []*ir.Value, data []Datum) {
	for i, v := range values {
		e[v] = data[i]
	}
}

func (e environment) get(values []*ir.Value) []Datum {
	data := make([]Datum, len(values))
	for i, v := range values {
		data[i] = e[v]
	}
	return data
}
