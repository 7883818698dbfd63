package passes

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// rewrite offers every op to rule, which returns the values that replace its results, or nil.
func (j *job) rewrite(rule func(b *ops.Builder, op *ir.Op) []*ir.Value) (changed bool, err error) {
	return j.eachBody(func(body *ir.Region) (bool, error) { return j.rewriteBody(body, rule) })
}

// rewriteBody is ops.Rewrite that stops when the context ends.
func (j *job) rewriteBody(body *ir.Region, rule func(b *ops.Builder, op *ir.Op) []*ir.Value) (changed bool, err error) {
	changed, err = ops.Rewrite(body, func(b *ops.Builder, op *ir.Op) []*ir.Value {
		if j.ctx.Err() != nil {
			return nil
		}
		return rule(b, op)
	})
	return changed, cmp.Or(err, j.ctx.Err())
}

// A peephole is what a rule for an op of one result works with. A rule adds ops and never changes one.
type peephole struct {
	*ops.Builder
	stage  stage
	folder *folder
	uses   map[*ir.Value]int
}

// A rule returns the value that replaces op's result, or nil.
type rule func(p *peephole, op *ir.Op) *ir.Value

// peepholes offers rule each unquantized op of one result. A replacement of which less is known
// than of the original is dropped, so rules need not mind unknown sizes.
func (j *job) peepholes(rule rule) (changed bool, err error) {
	p := &peephole{stage: j.stage, folder: j.folder}
	return j.eachBody(func(body *ir.Region) (bool, error) {
		p.uses = body.Uses()
		return j.rewriteBody(body, func(b *ops.Builder, op *ir.Op) []*ir.Value {
			if len(op.Results) != 1 || len(op.Args) == 0 || isQuantized(op) {
				return nil
			}
			p.Builder = b
			replacement := rule(p, op)
			if replacement == nil || replacement == op.Result() || !implies(replacement.Type, op.Result().Type) {
				return nil
			}
			p.uses[replacement] = max(p.uses[replacement]-1, 0) + p.uses[op.Result()]
			return []*ir.Value{replacement}
		})
	})
}

// sole returns the op that defines v if it has one of these opcodes and v has no second use.
func (p *peephole) sole(v *ir.Value, codes ...ir.Opcode) *ir.Op {
	if p.uses[v] > 1 {
		return nil
	}
	return v.From(codes...)
}

// fold adds an op of one result, as a constant if it can be computed now.
func (p *peephole) fold(code ir.Opcode, args ...*ir.Value) *ir.Value {
	v := p.Op(code, nil, args...)
	if p.Err() == nil {
		if constants := p.folder.results(v.Def); constants != nil {
			p.Region.Ops[len(p.Region.Ops)-1] = defineConstant(v, constants[0])
		}
	}
	return v
}

// like adds an op that does what op does, to other arguments.
func (p *peephole) like(op *ir.Op, args ...*ir.Value) *ir.Value {
	return p.Append(&ir.Op{Code: op.Code, Attrs: op.Attrs, Args: args, Source: op.Source}, 1)[0]
}

// likeWith adds op with other attributes and another first argument.
func (p *peephole) likeWith(op *ir.Op, attrs ir.Attrs, x *ir.Value) *ir.Value {
	return p.like(&ir.Op{Code: op.Code, Attrs: attrs, Source: op.Source}, slices.Concat([]*ir.Value{x}, op.Args[1:])...)
}

// implies reports whether every value of type t has type u.
func implies(t, u ir.Type) bool {
	merged, ok := t.Merge(u)
	return ok && merged.Equal(t)
}

func isQuantized(op *ir.Op) bool {
	quantized := func(v *ir.Value) bool { return v.Type.Quant != nil }
	return slices.ContainsFunc(op.Args, quantized) || slices.ContainsFunc(op.Results, quantized)
}

// splice moves the ops of r to the end of b's region, and returns r's results.
func splice(b *ops.Builder, r *ir.Region) []*ir.Value {
	b.Region.Ops = append(b.Region.Ops, r.Ops...)
	return append([]*ir.Value{}, r.Results...) // Not nil, which would keep the op.
}

// changedInPlace is the answer of a rule that keeps op, but has changed it or added ops before it.
func changedInPlace(b *ops.Builder, op *ir.Op) []*ir.Value {
	return splice(b, &ir.Region{Ops: []*ir.Op{op}, Results: op.Results})
}

// definedIn returns the set of values that the regions of op define.
func definedIn(op *ir.Op) map[*ir.Value]bool {
	defined := map[*ir.Value]bool{}
	for _, r := range op.Regions {
		for v := range r.Values() {
			defined[v] = true
		}
	}
	return defined
}
