package ops

import (
	"fmt"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Fail ends the run with its attribute message, followed by any arguments. Where it stands for code
// that cannot run on the given shapes, the attribute types gives the results that this code would have had.
const Fail ir.Opcode = "fail"

func branchDefs() []Def {
	return []Def{
		branchDef(If, 2, "bool", func(d tensor.DType) bool { return d == tensor.Bool }),
		branchDef(Case, Variadic, "integer", tensor.DType.IsInteger),
		{
			Code:   Fail,
			Args:   Variadic,
			Effect: Checks,
			Infer:  func(op *ir.Op) ([]ir.Type, error) { return op.Attrs.Types("types"), nil },
			Eval:   evalFail,
		},
	}
}

func evalFail(c *Call) error {
	words := []any{c.Op.Attrs.Text("message")}
	for _, arg := range c.Args {
		words = append(words, arg)
	}
	return fault.Invalid("%s", strings.TrimSpace(fmt.Sprintln(words...)))
}

// If adds an op that runs one of two regions, which have no parameters.
func (b *Builder) If(condition *ir.Value, then, otherwise *ir.Region) []*ir.Value {
	return b.Append(&ir.Op{Code: If, Args: []*ir.Value{condition}, Regions: []*ir.Region{then, otherwise}}, len(then.Results))
}

// Case adds an op that runs one of one or more regions, which have no parameters.
func (b *Builder) Case(index *ir.Value, branches ...*ir.Region) []*ir.Value {
	if len(branches) == 0 {
		b.Fail(errNoBranch)
		return nil
	}
	return b.Append(&ir.Op{Code: Case, Args: []*ir.Value{index}, Regions: branches}, len(branches[0].Results))
}

var errNoBranch = fault.Invalid("it needs at least one branch")

func branchDef(code ir.Opcode, regions int, selector string, selects func(tensor.DType) bool) Def {
	return Def{
		Code:    code,
		Args:    1,
		Regions: regions,
		inferNest: func(n *nest, op *ir.Op) ([]ir.Type, error) {
			if t := op.Args[0].Type; !selects(t.DType) || !mayBeSingle(t) {
				return nil, fault.Invalid("it chooses by one %s, not by %v", selector, t)
			}
			if err := checkBranches(op); err != nil {
				return nil, err
			}
			return inferBranches(n, op)
		},
		Eval: func(c *Call) (err error) {
			if c.In(0).Len() != 1 {
				return fault.Invalid("it chooses by one %s, not by %v", selector, ir.TypeOf(c.In(0)))
			}
			c.Results, err = c.RunRegion(chooseBranch(c.Op, c.In(0)), nil)
			return err
		},
	}
}

// mayBeSingle reports whether a value of type t can be a tensor of one element.
func mayBeSingle(t ir.Type) bool {
	_, ok := t.Count().Merge(ir.Size(1))
	return ok && t.Kind == ir.Tensor
}

func chooseBranch(op *ir.Op, selector *tensor.Tensor) *ir.Region {
	index := len(op.Regions) - 1
	if op.Code == If {
		if valuesOf[bool](selector)[0] {
			index = 0
		}
	} else if i := IntAt(selector, 0); 0 <= i && i < index {
		index = i
	}
	return op.Regions[index]
}

// KnownBranch returns the region that an if or a case always runs, or nil.
func KnownBranch(op *ir.Op) *ir.Region {
	if selector := op.Args[0].Constant; selector != nil && selector.Type.Count().Is(1) {
		return chooseBranch(op, selector.Tensor())
	}
	return nil
}

func checkBranches(op *ir.Op) error {
	if len(op.Regions) == 0 {
		return errNoBranch
	}
	for i, branch := range op.Regions {
		if len(branch.Params) > 0 {
			return fault.Invalid("branch %d has parameters, but must use outer values directly", i)
		}
		if got, want := len(branch.Results), len(op.Regions[0].Results); got != want {
			return fault.Invalid("branch %d has %d results, but the first has %d", i, got, want)
		}
	}
	return nil
}

// inferBranches joins the results of the branches that can finish. One that does not fit the shapes
// is an error only if it is taken: models choose by shape.
func inferBranches(n *nest, op *ir.Op) (joined []ir.Type, failure error) {
	finishing := 0
	for _, branch := range op.Regions {
		if err := n.region(branch); err != nil {
			failure = err
			continue
		}
		switch {
		case finishing == 0:
			joined = ir.Types(branch.Results)
		case AlwaysFails(branch):
		default:
			if _, err := joinTypes(joined, branch.Results); err != nil {
				return nil, err
			}
		}
		if !AlwaysFails(branch) {
			finishing++
		}
	}
	if joined == nil {
		return nil, failure
	}
	return joined, nil
}

// AlwaysFails reports whether r ends in a Fail.
func AlwaysFails(r *ir.Region) bool { return len(r.Ops) > 0 && r.Ops[len(r.Ops)-1].Code == Fail }

// joinTypes makes each type hold its counterpart among values too, and reports whether any had to change.
func joinTypes(types []ir.Type, values []*ir.Value) (changed bool, err error) {
	for i, v := range values {
		joined, ok := types[i].Join(v.Type)
		if !ok || !types[i].Quant.Equal(v.Type.Quant) {
			return false, fault.Invalid("value %d is %v on one path and %v on another", i, types[i], v.Type)
		}
		changed = changed || !joined.Equal(types[i])
		types[i] = joined
	}
	return changed, nil
}
