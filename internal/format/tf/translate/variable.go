package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// variableOps has resource variables and TensorFlow 1's reference variables, which are both
// handles here. Every change is a read, an ordinary op and a write.
func variableOps() Table {
	return Table{
		"VarHandleOp":           one(variable),
		"Variable":              one(variable),
		"VariableV2":            one(variable),
		"VarIsInitializedOp":    direct(ops.IsInitialized),
		"IsVariableInitialized": direct(ops.IsInitialized),
		"DisableCopyOnRead":     func(*Node) []*ir.Value { return nil },

		"ReadVariableOp": one(held),
		"VariableShape":  one(func(n *Node) *ir.Value { return n.Cast(n.ShapeOf(held(n)), n.Outputs[0].DType) }),
		"ResourceGather": one(func(n *Node) *ir.Value {
			return n.Op(ops.Gather, n.Keep("batch_dims"), held(n), n.In(1), n.Int(n.Attrs.Int("batch_dims")))
		}),

		"AssignVariableOp":             assignment(newValue),
		"Assign":                       assignment(newValue),
		"AssignAddVariableOp":          assignment(combinedBy(ops.Add)),
		"AssignAdd":                    assignment(combinedBy(ops.Add)),
		"AssignSubVariableOp":          assignment(combinedBy(ops.Sub)),
		"AssignSub":                    assignment(combinedBy(ops.Sub)),
		"ResourceApplyGradientDescent": assignment(descended),
		"ApplyGradientDescent":         assignment(descended),
	}
}

func variable(n *Node) *ir.Value {
	t := n.ShapeAttr("shape", n.Attrs.DType("dtype"))
	if n.Kind != "VarHandleOp" && t.Rank() == 0 && n.Restored != nil && n.Restored.Type.Rank() > 0 {
		t = ir.Unranked(t.DType) // Early graphs spelled an unknown shape as a scalar's.
	}
	return n.Variable(n.ResourceName, t, n.Restored)
}

// held reads the variable that is the node's first input.
func held(n *Node) *ir.Value { return n.ReadVariable(n.In(0), heldDType(n)) }

func heldDType(n *Node) tensor.DType {
	for _, name := range []string{"dtype", "T"} {
		if dtype := n.Attrs.DType(name); dtype != 0 {
			return dtype
		}
	}
	return n.In(0).Type.DType
}

// assignment translates an op that stores next in its first input. The ops on references return that.
func assignment(next func(n *Node) *ir.Value) Func {
	return func(n *Node) []*ir.Value {
		n.AssignVariable(n.In(0), next(n))
		return n.Inputs[:len(n.Outputs)]
	}
}

func newValue(n *Node) *ir.Value { return n.In(1) }

func combinedBy(code ir.Opcode) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value { return combined(n, code, n.In(1)) }
}

func descended(n *Node) *ir.Value {
	return combined(n, ops.Sub, n.Mul(n.EnsureRank(n.In(1), 0), n.In(2)))
}

// combined applies code to the variable and to x, which TensorFlow does not broadcast.
func combined(n *Node, code ir.Opcode, x *ir.Value) *ir.Value {
	old := held(n)
	return n.Op(code, nil, old, n.EnsureShape(x, old.Type))
}
