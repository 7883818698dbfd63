package lower

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A rule returns a value for each result of its node's op. It may do anything once the node's
// builder has failed.
type rule func(n *node) []*ir.Value

type table map[ir.Opcode]rule

var rules = table{}

// The table is filled here, and not where it is declared, because rules ask for other ops.
func init() {
	for _, family := range []table{
		elementwiseRules(),
		specialRules(),
		layerRules(),
		poolRules(),
		shapeRules(),
		sliceRules(),
		reductionRules(),
		searchRules(),
		scatterRules(),
		imageRules(),
		signalRules(),
		controlRules(),
		stateRules(),
		quantizedRules(),
	} {
		maps.Copy(rules, family)
	}
}

// one adapts the rule of an op with one result.
func one(lower func(n *node) *ir.Value) rule {
	return func(n *node) []*ir.Value { return []*ir.Value{lower(n)} }
}

// ranked adapts such a rule that must know how many axes each argument has.
func ranked(lower func(n *node) *ir.Value) rule {
	return one(func(n *node) *ir.Value {
		if slices.ContainsFunc(n.args, func(v *ir.Value) bool { return v.Type.Unranked }) {
			return n.refuseUnranked()
		}
		return lower(n)
	})
}

// direct is the rule of an op that is one builtin with the same arguments.
func direct(kind ir.Opcode) rule {
	return one(func(n *node) *ir.Value { return n.builtin(kind, nil, n.result(), n.args...) })
}

// A node is an op that its rule is working on. The builder takes simpler ops and builtins alike. A
// builtin is an op whose code is LiteRT's name for it, with its options as attributes.
type node struct {
	*ops.Builder
	*lowering
	scope *scope
	op    *ir.Op
	args  []*ir.Value
	attrs ir.Attrs
}

func (l *lowering) nodeFor(op *ir.Op, owner *scope) *node {
	return &node{&ops.Builder{Region: &ir.Region{}, Source: op.Source}, l, owner, op, op.Args, op.Attrs}
}

func isBuiltin(op *ir.Op) bool { return ops.Lookup(op.Code) == nil }

// refused stands in for an op that cannot be exported, so that the ops before it are still tried.
const refused ir.Opcode = "REFUSED"

// resolve applies rules until v is a constant, a parameter, or the result of a builtin.
func (l *lowering) resolve(v *ir.Value) *ir.Value {
	for v.Constant == nil && v.Def != nil && !isBuiltin(v.Def) {
		if l.replaced[v] == nil {
			l.apply(v.Def, l.owners[v])
		}
		v = l.replaced[v]
	}
	return v
}

// apply runs op's rule, and returns the ops that this made.
func (l *lowering) apply(op *ir.Op, owner *scope) []*ir.Op {
	n := l.nodeFor(op, owner)
	answers := n.answer()
	if err := n.Err(); err != nil {
		l.refusals.Add(string(op.Code), err.Error(), op.Source)
		n.Region.Ops = nil
		answers = n.append(&ir.Op{Code: refused, Args: op.Args}, ir.Types(op.Results))
	}
	for _, arg := range op.Args {
		l.uses[arg]--
	}
	for _, made := range n.Region.Ops {
		l.adopt(made, owner)
		for _, arg := range made.Args {
			l.uses[arg]++
		}
	}
	for i, result := range op.Results {
		answer := answers[i]
		l.replaced[result] = answer
		l.uses[answer] += l.uses[result]
		if known, ok := answer.Type.Merge(result.Type); ok && slices.Contains(n.Region.Ops, answer.Def) {
			answer.Type = known
		}
	}
	return n.Region.Ops
}

func (n *node) answer() []*ir.Value {
	defer func() {
		if n.Err() != nil {
			_ = recover() // The rule went on with the placeholders of a builder that had failed.
		}
	}()
	if lower := rules[n.op.Code]; lower != nil && n.ctx.Err() == nil {
		return lower(n)
	}
	n.refuse("%s", whyNoRule(n.op))
	return nil
}

// adopt makes op one of a subgraph's, or a constant if it can be computed now.
func (l *lowering) adopt(op *ir.Op, owner *scope) {
	for _, result := range op.Results {
		l.owners[result] = owner
	}
	if !isBuiltin(op) {
		fold(l.ctx, op)
	}
}

func whyNoRule(op *ir.Op) string {
	if op.Code == ops.Fail {
		return op.Attrs.Text("message")
	}
	if slices.ContainsFunc(slices.Concat(op.Args, op.Results), isList) {
		return "a list is exported as one tensor, so its items must have one shape, with a known number of axes"
	}
	return ""
}

// result returns the type of the op's first result.
func (n *node) result() ir.Type { return n.op.Result().Type }

// append adds a builtin as it is.
func (n *node) append(op *ir.Op, results []ir.Type) []*ir.Value {
	op.Source = n.Source
	for _, t := range results {
		op.AddResult(t)
	}
	n.Region.Ops = append(n.Region.Ops, op)
	return slices.Clone(op.Results)
}

// sole returns the op that defines v if it has one of these codes, and nothing else uses v.
func (n *node) sole(v *ir.Value, codes ...ir.Opcode) *ir.Op {
	if n.uses[v] > 1 || n.owners[v] != n.scope {
		return nil
	}
	return v.From(codes...)
}
