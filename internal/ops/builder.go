package ops

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A Builder appends ops to a region and infers their types. The first error sticks: later calls
// append nothing and return placeholder values, so a translation checks Err once, at its end.
type Builder struct {
	Region *ir.Region
	Source string // Given to each new op.
	err    error
}

// Err returns the first error.
func (b *Builder) Err() error { return b.err }

// Fail records err unless there is an earlier error, and returns a placeholder value.
func (b *Builder) Fail(err error) *ir.Value {
	if b.err == nil {
		b.err = err
	}
	return &ir.Value{Type: ir.Unranked(tensor.Float32)}
}

// Append adds op, which may hold regions, and returns its count results.
func (b *Builder) Append(op *ir.Op, count int) []*ir.Value {
	if op.Source == "" {
		op.Source = b.Source
	}
	op.Args = slices.Clone(op.Args) // Rewrites change them in place.
	if b.err == nil {
		op.Results = make([]*ir.Value, 0, count)
		for range count {
			op.AddResult(ir.Type{})
		}
		b.err = Infer(op)
	}
	if b.err != nil {
		return slices.Repeat([]*ir.Value{b.Fail(nil)}, count)
	}
	b.Region.Ops = append(b.Region.Ops, op)
	return slices.Clone(op.Results)
}

// OpN adds an op with count results.
func (b *Builder) OpN(count int, code ir.Opcode, attrs ir.Attrs, args ...*ir.Value) []*ir.Value {
	return b.Append(&ir.Op{Code: code, Attrs: attrs, Args: args}, count)
}

// Op adds an op with one result.
func (b *Builder) Op(code ir.Opcode, attrs ir.Attrs, args ...*ir.Value) *ir.Value {
	return b.OpN(1, code, attrs, args...)[0]
}

// Constant adds the constant c.
func (b *Builder) Constant(c *ir.Constant) *ir.Value { return b.Op(Const, ir.Attrs{"value": c}) }

// Tensor adds the constant t, which nobody may change afterwards.
func (b *Builder) Tensor(t *tensor.Tensor) *ir.Value {
	if err := t.Err(); err != nil {
		return b.Fail(err)
	}
	return b.Constant(ir.NewConstant(t))
}

// Int adds an int64 scalar.
func (b *Builder) Int(n int) *ir.Value { return b.Tensor(tensor.Scalar(int64(n))) }

// Ints adds an int64 vector.
func (b *Builder) Ints(ns ...int) *ir.Value {
	values := make([]int64, len(ns))
	for i, n := range ns {
		values[i] = int64(n)
	}
	return b.Tensor(tensor.Of(values))
}

// Nested returns a new region whose parameters have these types and whose results build returns.
func (b *Builder) Nested(params []ir.Type, build func(b *Builder, params []*ir.Value) []*ir.Value) *ir.Region {
	inner := &Builder{Region: &ir.Region{}, Source: b.Source, err: b.err}
	for _, t := range params {
		inner.Region.AddParam(t)
	}
	inner.Region.Results = slices.Clone(build(inner, slices.Clone(inner.Region.Params)))
	b.err = inner.err
	return inner.Region
}

// Rewrite is ir.Rewrite with a Builder: rule returns op's replacement, or nil to keep op.
func Rewrite(r *ir.Region, rule func(b *Builder, op *ir.Op) []*ir.Value) (changed bool, err error) {
	var b Builder
	return ir.Rewrite(r, func(into *ir.Region, op *ir.Op) ([]*ir.Value, error) {
		b = Builder{Region: into, Source: op.Source}
		replacement := rule(&b, op)
		return replacement, b.err
	})
}

// attrsWith returns a copy of attrs with one more.
func attrsWith(attrs ir.Attrs, name string, value any) ir.Attrs {
	all := ir.Attrs{}
	maps.Copy(all, attrs)
	all[name] = value
	return all
}

func attrsWithout(attrs ir.Attrs, name string) ir.Attrs {
	rest := maps.Clone(attrs)
	delete(rest, name)
	return rest
}
