package lower

import (
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func stateRules() table {
	return table{
		ops.AssignVariable: func(n *node) []*ir.Value { return n.builtinN("ASSIGN_VARIABLE", nil, nil, n.args...) },
		ops.Categorical:    one(categorical),
		ops.IsInitialized:  one(isInitialized),
		ops.Random:         one(random),
		ops.ReadVariable:   one(readVariable),
		ops.Table:          one(func(n *node) *ir.Value { return n.refuse(frozenTablesOnly) }),
		ops.TableFind:      one(findInTable),
		ops.TableSize:      one(tableSize),
		ops.Variable:       one(variable),
	}
}

// initially adds a builtin to the subgraph that runs before the first call, on a handle and constants.
func (f *file) initially(kind string, handle *ir.Op, values ...*tensor.Tensor) {
	if f.initializer == 0 {
		f.initializer = f.addSubgraph("initializer")
	}
	g := f.model.Subgraphs[f.initializer]
	inputs := []*graph.Tensor{graph.NewTensor(handle.Source, handle.Result().Type)}
	g.Add(string(handle.Code), handle.Attrs, nil, inputs[0])
	for _, value := range values {
		inputs = append(inputs, graph.NewConstant(handle.Source+"/initial", value))
	}
	g.Add(kind, nil, inputs)
}

func variable(n *node) *ir.Value {
	name := n.attrs.Text("name")
	handle := n.builtin("VAR_HANDLE", ir.Attrs{"shared_name": name}, n.result())
	if initial := n.attrs.Constant("initial"); initial != nil && !n.stored[name] {
		n.initially("ASSIGN_VARIABLE", handle.Def, initial.Tensor())
		n.stored[name] = true
	}
	n.usesResources = true
	return handle
}

func readVariable(n *node) *ir.Value {
	t := n.result()
	switch {
	case t.DType == tensor.String:
		return n.refuse("LiteRT's variables hold no strings")
	case !t.IsStatic():
		return n.refuse("LiteRT's variables have one fixed shape")
	}
	return n.builtin("READ_VARIABLE", nil, t, n.args...)
}

func isInitialized(n *node) *ir.Value {
	if variable := n.args[0].From(ops.Variable); variable == nil || variable.Attrs.Constant("initial") == nil {
		return n.refuse("LiteRT cannot tell whether a variable has a value")
	}
	return n.Tensor(tensor.Scalar(true))
}

// isGenerator reports whether op starts or moves a random sequence, which in LiteRT each builtin does for itself.
func isGenerator(op *ir.Op) bool {
	return op.Code == ops.FreshGenerator || op.Code == ops.NextGenerator
}

func (n *node) seeds() ir.Attrs {
	generator := n.args[0].Def
	if generator == nil || !isGenerator(generator) {
		n.refuse("LiteRT has no stateless random numbers")
		return nil
	}
	return ir.Attrs{"seed": ir.IntAttr(generator.Attrs.Int64("seed")), "seed2": ir.IntAttr(generator.Attrs.Int64("seed2"))}
}

func random(n *node) *ir.Value {
	kinds := map[string]ir.Opcode{"uniform": "RANDOM_UNIFORM", "normal": "RANDOM_STANDARD_NORMAL"}
	kind, ok := kinds[n.attrs.Text("distribution")]
	if !ok || n.result().DType != tensor.Float32 {
		return n.refuse("LiteRT draws only uniform and normal float32")
	}
	return n.builtin(kind, n.seeds(), n.result(), n.indexVector(n.args[1]))
}

func categorical(n *node) *ir.Value {
	if dtype := n.args[1].Type.DType; dtype != tensor.Float32 {
		return n.refuse("LiteRT does not run it on %v", dtype)
	}
	return n.builtin("MULTINOMIAL", n.seeds(), n.result(), n.args[1], n.scalar(n.index(n.args[2])))
}
