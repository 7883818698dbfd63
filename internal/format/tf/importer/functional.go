package importer

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// functional returns the translation of an op that runs functions, or nil.
func (t site) functional() translate.Func {
	var lower func() ([]*ir.Value, error)
	switch t.Kind {
	case "If", "StatelessIf":
		lower = t.lowerIf
	case "Case", "StatelessCase":
		lower = t.lowerCase
	case "While", "StatelessWhile":
		lower = t.lowerWhile
	default:
		callee := t.node.Callee()
		if callee == "" {
			return nil
		}
		lower = func() ([]*ir.Value, error) {
			return t.lowerCall(callee, t.Inputs[:len(t.Inputs)-len(t.InputList("device_ordinal"))])
		}
	}
	return func(*translate.Node) []*ir.Value {
		values, err := lower()
		if err != nil {
			t.Fail(err)
		}
		return values
	}
}

// inline translates a function into region, and returns those of its results that wanted lists.
func (t site) inline(region *ir.Region, name string, args []*ir.Value, results int, wanted []int) ([]*ir.Value, error) {
	f, err := t.node.Graph.Library.Function(name)
	if err != nil {
		return nil, err
	}
	if len(f.Params) != len(args) || len(f.Results) != results {
		return nil, t.node.Malformed("function %q does not take %d tensors and return %d", name, len(args), results)
	}
	if err := t.inlining.Check(f); err != nil {
		return nil, err
	}
	inner, err := t.nested(t.at, region)
	if err != nil {
		return nil, err
	}
	for i, param := range f.Params {
		inner.outcomes[param] = &outcome{outputs: []flow{{value: args[i]}}}
	}
	return inner.evaluate(intmath.Pick(f.Results, wanted), f.Effects)
}

// usedOutputs lists the outputs that anything needs. Exports return many for gradients alone.
func (t site) usedOutputs() (used []int) {
	for i := range t.Outputs {
		if t.used[graph.Output{Node: t.node, Index: i}] {
			used = append(used, i)
		}
	}
	return used
}

func (t site) lowerCall(name string, args []*ir.Value) ([]*ir.Value, error) {
	used := t.usedOutputs()
	values, err := t.inline(t.at.region, name, args, len(t.Outputs), used)
	return spread(make([]*ir.Value, len(t.Outputs)), used, values), err
}

func (t site) lowerIf() ([]*ir.Value, error) {
	return t.lowerChoice(ops.If, translate.Truth(t.Builder, t.In(0)), []string{t.Attrs.Text("then_branch"), t.Attrs.Text("else_branch")})
}

func (t site) lowerCase() ([]*ir.Value, error) {
	if len(t.Attrs.Texts("branches")) == 0 {
		return nil, t.node.Malformed("it has no branch")
	}
	return t.lowerChoice(ops.Case, t.In(0), t.Attrs.Texts("branches"))
}

func (t site) lowerChoice(code ir.Opcode, selector *ir.Value, branches []string) (_ []*ir.Value, err error) {
	op := &ir.Op{Code: code, Args: []*ir.Value{selector}}
	for range branches {
		op.Regions = append(op.Regions, &ir.Region{})
	}
	if dtype := selector.Type.DType; code == ops.If && dtype == tensor.Bool || code == ops.Case && dtype.IsInteger() {
		if taken := slices.Index(op.Regions, ops.KnownBranch(op)); taken >= 0 {
			return t.lowerCall(branches[taken], t.Inputs[1:])
		}
	}
	used := t.usedOutputs()
	for i, region := range op.Regions {
		if region.Results, err = t.inline(region, branches[i], t.Inputs[1:], len(t.Outputs), used); err != nil {
			return nil, err
		}
	}
	return spread(make([]*ir.Value, len(t.Outputs)), used, t.Append(op, len(used))), nil
}

func (t site) lowerWhile() ([]*ir.Value, error) {
	body, err := t.node.Graph.Library.Function(t.Attrs.Text("body"))
	if err != nil {
		return nil, err
	}
	var carried []int // The others are invariant, and the regions use them directly.
	for i, input := range t.Inputs[:min(len(t.Inputs), len(body.Results), len(body.Params))] {
		if input.Type.Kind != ir.Resource && body.Results[i].Origin().Node != body.Params[i] {
			carried = append(carried, i)
		}
	}
	all := func(values []*ir.Value) []*ir.Value { return spread(slices.Clone(t.Inputs), carried, values) }
	results, err := buildLoop(t.Builder, intmath.Pick(t.Inputs, carried),
		func(r *ir.Region) ([]*ir.Value, error) {
			verdict, err := t.inline(r, t.Attrs.Text("cond"), all(r.Params), 1, []int{0})
			if err != nil {
				return nil, err
			}
			b := &ops.Builder{Region: r, Source: t.node.Name}
			verdict[0] = translate.Truth(b, verdict[0])
			if t.refusals.Any() {
				return verdict, nil
			}
			return verdict, b.Err()
		},
		func(r *ir.Region) ([]*ir.Value, error) {
			return t.inline(r, body.Name, all(r.Params), len(t.Inputs), carried)
		})
	return all(results), err
}

// spread undoes intmath.Pick: it puts each of picked at its index among items.
func spread[T any](items []T, indices []int, picked []T) []T {
	for i, item := range picked {
		items[indices[i]] = item
	}
	return items
}
