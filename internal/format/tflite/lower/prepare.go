package lower

import (
	"context"
	"fmt"
	"maps"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/tensor"
)

// resources are a model's variables and tables as its initializer leaves them. They are an ops.State.
type resources struct {
	contents map[string]ops.Datum
	written  map[string]bool // By a signature. All others are constants.
}

func (r *resources) Load(name string) ops.Datum { return r.contents[name] }

func (r *resources) Store(name string, contents ops.Datum) error {
	if t, ok := contents.(*tensor.Tensor); ok {
		contents = t.Clone()
	}
	r.contents[name] = contents
	return nil
}

func initialize(ctx context.Context, init *ir.Module) (*resources, error) {
	r := &resources{contents: map[string]ops.Datum{}, written: map[string]bool{}}
	if init != nil {
		if _, err := ops.Interpret(ctx, init, r, nil); err != nil {
			return nil, fmt.Errorf("the model's initializer failed: %w", err)
		}
	}
	return r, nil
}

// prepare returns each signature as one function, with no lists, checks or constant variables.
func (r *resources) prepare(ctx context.Context, signatures []Signature) ([]*ir.Func, error) {
	modules, entries := make([]*ir.Module, len(signatures)), make([]*ir.Func, len(signatures))
	for i, s := range signatures {
		modules[i] = s.Module.Clone()
		r.setInitialValues(modules[i])
		if _, err := passes.Canonicalize(ctx, modules[i], passes.Options{}); err != nil {
			return nil, fmt.Errorf("signature %q: %w", s.Name, err)
		}
		r.noteWrites(modules[i].Entry().Body)
	}
	for i, m := range modules {
		if err := r.optimize(ctx, m); err != nil {
			return nil, fmt.Errorf("signature %q: %w", signatures[i].Name, err)
		}
		entries[i] = m.Entry()
	}
	return entries, nil
}

func (r *resources) setInitialValues(m *ir.Module) {
	for _, f := range m.Funcs {
		for op := range f.Body.Walk() {
			if value, ok := r.contents[op.Attrs.Text("name")].(*tensor.Tensor); ok && op.Code == ops.Variable {
				op.Attrs = maps.Clone(op.Attrs)
				op.Attrs["initial"] = ir.NewConstant(value)
			}
		}
	}
}

func (r *resources) noteWrites(body *ir.Region) {
	handles, writesAny := map[string]bool{}, false
	for op := range body.Walk() {
		switch {
		case op.Code == ops.Variable || op.Code == ops.Table:
			handles[op.Attrs.Text("name")] = true
		case ops.Lookup(op.Code).Effect != ops.Writes || len(op.Args) == 0 || op.Args[0].Type.Kind != ir.Resource:
		case op.Args[0].From(ops.Variable, ops.Table) != nil:
			r.written[op.Args[0].Def.Attrs.Text("name")] = true
		default: // The handle is chosen at run time.
			writesAny = true
		}
	}
	if writesAny {
		maps.Copy(r.written, handles)
	}
}

func (r *resources) frozenValue(variable *ir.Op) *ir.Constant {
	if r.written[variable.Attrs.Text("name")] {
		return nil
	}
	return variable.Attrs.Constant("initial")
}

// optimize runs the passes twice. Scales move only the second time, once those that belong to an
// activation are out of their reach.
func (r *resources) optimize(ctx context.Context, m *ir.Module) error {
	run := func(disabled ...string) error {
		if _, err := ops.Rewrite(m.Entry().Body, withoutChecks); err != nil {
			return err
		}
		// These suit Skerry's own kernels, and would take apart what LiteRT has whole.
		disabled = append(disabled, "split-phases", "subsample", "dense-lists")
		_, err := passes.Optimize(ctx, m, passes.Options{Disabled: disabled, Frozen: r.frozenValue})
		return err
	}
	if err := run("fold-batch-norm"); err != nil {
		return err
	}
	if err := stackLists(ctx, m); err != nil {
		return err
	}
	for _, rewrite := range []func(*ops.Builder, *ir.Op) []*ir.Value{withScaledGate, withFixedFilter} {
		if _, err := ops.Rewrite(m.Entry().Body, rewrite); err != nil {
			return err
		}
	}
	return run()
}

// withoutChecks takes for granted that the model's checks pass, as LiteRT has no op that fails on purpose.
func withoutChecks(b *ops.Builder, op *ir.Op) []*ir.Value {
	switch {
	case op.Code == ops.Require:
		return op.Args[:1]
	case op.Code == ops.While && ops.AlwaysFails(op.Regions[1]):
		return append([]*ir.Value{}, op.Args...)
	case op.Code != ops.If && op.Code != ops.Case:
		return nil
	}
	var failing, finishing []int
	for i, branch := range op.Regions {
		if ops.AlwaysFails(branch) {
			failing = append(failing, i)
		} else {
			finishing = append(finishing, i)
		}
	}
	if len(finishing) == 1 {
		taken := op.Regions[finishing[0]]
		b.Region.Ops = append(b.Region.Ops, taken.Ops...)
		return append([]*ir.Value{}, taken.Results...)
	}
	for i := 0; i < len(failing) && len(finishing) > 0; i++ {
		op.Regions[failing[i]] = ir.Mapping{}.CloneRegion(op.Regions[finishing[0]])
	}
	return nil
}
