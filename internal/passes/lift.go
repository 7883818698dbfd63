package passes

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// lift reads each variable once, first, and writes it once, last. In between it is an ordinary
// value that branches return and loops carry, so state does not split an island. Nobody can tell
// that the writes come late: a run that fails has written nothing anyway.
func lift(j *job) (bool, error) {
	if j.holdsAny([]ir.Opcode{ops.CallFunc}) {
		return false, nil
	}
	body := j.module.Entry().Body
	l := lifter{ctx: j.ctx, variables: liftable(body), replaced: ir.Mapping{}}
	if len(l.variables) == 0 {
		return false, nil
	}
	names, written := slices.Sorted(maps.Keys(l.variables)), l.writtenIn(body)
	b := &ops.Builder{Region: &ir.Region{}}
	handles, now := contents{}, contents{}
	for _, name := range names {
		variable := l.variables[name]
		b.Source = variable.Source
		handles[name] = b.Op(ops.Variable, variable.Attrs)
		now[name] = b.ReadVariable(handles[name], l.anyContents(name).DType)
	}
	l.thread(b, body, now)
	for _, name := range written {
		b.Source = l.variables[name].Source
		b.AssignVariable(handles[name], now[name])
	}
	body.Ops = b.Region.Ops
	return true, cmp.Or(j.ctx.Err(), b.Err())
}

// liftable returns, by name, the variables whose every access is in plain sight and whose first
// read cannot fail. A loop's condition has no way to hand a value on, so it must not write them.
func liftable(body *ir.Region) map[string]*ir.Op {
	variables, barred := map[string]*ir.Op{}, map[string]bool{}
	bar := func(values []*ir.Value) {
		for _, v := range values {
			if v.From(ops.Variable) != nil {
				barred[v.Def.Attrs.Text("name")] = true
			}
		}
	}
	for op := range body.Walk() {
		if name := accessed(op); name != "" && op.Args[0].Def.Attrs.Constant("initial") != nil {
			variables[name] = op.Args[0].Def
		} else {
			bar(op.Args)
		}
		for _, region := range op.Regions {
			bar(region.Results)
		}
		if op.Code == ops.While {
			for nested := range op.Regions[0].Walk() {
				if nested.Code == ops.AssignVariable {
					bar(nested.Args)
				}
			}
		}
	}
	maps.DeleteFunc(variables, func(name string, _ *ir.Op) bool { return barred[name] })
	return variables
}

// accessed returns the name of the variable that op reads or writes, if that is known.
func accessed(op *ir.Op) string {
	switch op.Code {
	case ops.ReadVariable, ops.AssignVariable, ops.IsInitialized:
		if variable := op.Args[0].From(ops.Variable); variable != nil {
			return variable.Attrs.Text("name")
		}
	}
	return ""
}

// contents gives a value for each variable's name.
type contents map[string]*ir.Value

func (c contents) of(names []string) []*ir.Value {
	values := make([]*ir.Value, len(names))
	for i, name := range names {
		values[i] = c[name]
	}
	return values
}

type lifter struct {
	ctx       context.Context
	variables map[string]*ir.Op
	replaced  ir.Mapping
}

func (l lifter) writtenIn(regions ...*ir.Region) []string {
	written := map[string]bool{}
	for _, r := range regions {
		for op := range r.Walk() {
			if name := accessed(op); op.Code == ops.AssignVariable && l.variables[name] != nil {
				written[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(written))
}

// thread adds r's ops to b without their accesses, and keeps now at what the variables hold.
func (l lifter) thread(b *ops.Builder, r *ir.Region, now contents) {
	for _, op := range r.Ops {
		if l.ctx.Err() != nil {
			return
		}
		l.replaced.Substitute(op.Args)
		b.Source = op.Source
		name := accessed(op)
		switch {
		case l.variables[name] == nil:
			l.threadRegions(b, op, now)
			b.Region.Ops = append(b.Region.Ops, op)
		case op.Code == ops.AssignVariable:
			now[name] = conform(b, op.Args[1], op.Args[0].Type.WithKind(ir.Tensor))
		case op.Code == ops.ReadVariable:
			l.replaced[op.Result()] = conform(b, now[name], op.Result().Type)
		default:
			l.replaced[op.Result()] = b.Tensor(tensor.Scalar(true))
		}
	}
	l.replaced.Substitute(r.Results)
}

func conform(b *ops.Builder, x *ir.Value, t ir.Type) *ir.Value {
	return b.EnsureShape(b.Relabel(x, t.Quant), t)
}

// threadRegions gives a branch or a loop one more result for each variable that it writes.
func (l lifter) threadRegions(b *ops.Builder, op *ir.Op, now contents) {
	if len(op.Regions) == 0 {
		return
	}
	written := l.writtenIn(op.Regions...)
	if op.Code == ops.While {
		op.Args = append(op.Args, now.of(written)...)
	}
	for i, region := range op.Regions {
		if l.ctx.Err() != nil {
			return
		}
		within := maps.Clone(now)
		if op.Code == ops.While {
			for _, name := range written {
				within[name] = region.AddParam(l.anyContents(name))
			}
		}
		region.Ops = b.Nested(nil, func(b *ops.Builder, _ []*ir.Value) []*ir.Value {
			l.thread(b, region, within)
			return nil
		}).Ops
		if op.Code != ops.While || i == 1 {
			region.Results = append(region.Results, within.of(written)...)
		}
	}
	for _, name := range written {
		now[name] = op.AddResult(l.anyContents(name))
	}
}

// anyContents returns the type of all that a variable may hold.
func (l lifter) anyContents(name string) ir.Type {
	t := l.variables[name].Result().Type.WithKind(ir.Tensor)
	t.DType = l.variables[name].Attrs.Constant("initial").Type.DType
	return t
}
