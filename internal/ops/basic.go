package ops

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
)

const (
	// Const is its attribute value. With the attribute types, that one type adds quantization.
	Const ir.Opcode = "const"
	// CallFunc runs the function named by the attribute callee. The attribute types gives its results.
	CallFunc ir.Opcode = "call"
	// Island marks ops that the attribute device compiles together. Its one region takes the
	// op's arguments, captures nothing and holds its own constants.
	Island ir.Opcode = "island"
)

func basicDefs() []Def {
	return []Def{constDef().noGrad(fromDiscrete), callDef().noGrad(structural), islandDef().noGrad(structural)}
}

func constDef() Def {
	return Def{
		Code: Const,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			value := op.Attrs.Constant("value")
			if value == nil {
				return nil, fault.Invalid("it needs a tensor as its attribute value")
			}
			t := value.Type
			if types := op.Attrs.Types("types"); len(types) == 1 {
				t.Quant = types[0].Quant
			}
			return []ir.Type{t}, wantFittingScales("the value", t)
		},
		Eval: func(c *Call) error {
			c.Results[0] = c.Op.Attrs.Constant("value").Tensor()
			return nil
		},
	}
}

func callDef() Def {
	return Def{
		Code:   CallFunc,
		Args:   Variadic,
		Effect: Writes, // Inlining reveals what it really does.
		Infer:  func(op *ir.Op) ([]ir.Type, error) { return op.Attrs.Types("types"), nil },
		Eval: func(c *Call) (err error) {
			c.Results, err = c.CallFunc(c.Op.Attrs.Text("callee"), c.Args)
			return err
		},
	}
}

func verifyCall(m *ir.Module, op *ir.Op) error {
	name := op.Attrs.Text("callee")
	callee := m.Func(name)
	if callee == nil {
		return fault.Invalid("there is no function %q", name)
	}
	if err := agree("argument", op.Args, callee.Body.Params); err != nil {
		return err
	}
	return agree("result", op.Results, callee.Body.Results)
}

// agree checks that two lists of values can be the same values.
func agree(role string, got, want []*ir.Value) error {
	if len(got) != len(want) {
		return fault.Invalid("it has %d %ss where %d are needed", len(got), role, len(want))
	}
	for i := range got {
		if _, ok := got[i].Type.Merge(want[i].Type); !ok {
			return fault.Invalid("%s %d is %v where %v is needed", role, i, got[i].Type, want[i].Type)
		}
	}
	return nil
}

func islandDef() Def {
	return Def{
		Code:    Island,
		Args:    Variadic,
		Regions: 1,
		inferNest: func(n *nest, op *ir.Op) ([]ir.Type, error) {
			body := op.Regions[0]
			if err := agree("argument", op.Args, body.Params); err != nil {
				return nil, err
			}
			for i, param := range body.Params {
				param.Type = op.Args[i].Type
			}
			err := n.region(body)
			return ir.Types(body.Results), err
		},
		Eval: func(c *Call) (err error) {
			c.Results, err = c.RunRegion(c.Op.Regions[0], c.Args)
			return err
		},
	}
}
