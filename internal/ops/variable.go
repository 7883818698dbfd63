package ops

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// IsInitialized tells whether the variable behind its one argument holds a value.
const IsInitialized ir.Opcode = "is_initialized"

// A Handle is a resource at run time. The op that makes one takes no arguments, and has the
// resource's name as its attribute name.
type Handle struct {
	Name    string
	Type    ir.Type      // What a variable may hold.
	Initial *ir.Constant // What it holds until something is stored, or nil.
	Table   ir.Attrs     // Those of the op that made it, if it is a table.
}

// Value returns the tensor that a variable holds in state.
func (h *Handle) Value(state State) (*tensor.Tensor, error) {
	switch contents := state.Load(h.Name).(type) {
	case *tensor.Tensor:
		return contents, nil
	case nil:
		if h.Initial == nil {
			return nil, fault.Invalid("variable %q has no value: no checkpoint holds it, and nothing has assigned it yet", h.Name)
		}
		return h.Initial.Tensor(), nil
	}
	return nil, fault.Invalid("resource %q is not a variable", h.Name)
}

// HandleOf returns the handle that a Variable op makes.
func HandleOf(op *ir.Op) *Handle {
	return &Handle{Name: op.Attrs.Text("name"), Type: op.Result().Type.WithKind(ir.Tensor), Initial: op.Attrs.Constant("initial")}
}

// Variable adds the handle of a variable that holds tensors of type t. The initial value may be nil.
func (b *Builder) Variable(name string, t ir.Type, initial *ir.Constant) *ir.Value {
	attrs := ir.Attrs{"name": name, "types": []ir.Type{t.WithKind(ir.Tensor)}}
	if initial != nil {
		attrs["initial"] = initial
	}
	return b.Op(Variable, attrs)
}

// ReadVariable adds a read of a variable.
func (b *Builder) ReadVariable(handle *ir.Value, dtype tensor.DType) *ir.Value {
	return b.Op(ReadVariable, ir.Attrs{"dtype": dtype}, handle)
}

// AssignVariable adds a write to a variable.
func (b *Builder) AssignVariable(handle, value *ir.Value) {
	b.OpN(0, AssignVariable, nil, handle, value)
}

// EachScatteredInto visits the parts of x, which holds no strings, that a Scatter op changes.
func EachScatteredInto(op *ir.Op, x, indices *tensor.Tensor, visit func(part []byte)) error {
	size := x.DType().Size()
	return eachSliceAt(x.Shape(), indices, op.Attrs, func(start, _, count int) error {
		visit(x.Bytes()[start*size:][:count*size])
		return nil
	})
}

func variableDefs() []Def {
	return []Def{variableDef(), readVariableDef(), assignVariableDef(), isInitializedDef()}
}

func variableDef() Def {
	return Def{
		Code: Variable,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			name, types := op.Attrs.Text("name"), op.Attrs.Types("types")
			if name == "" || len(types) != 1 {
				return nil, fault.Invalid("it needs a name and one type as attributes")
			}
			held := types[0].WithKind(ir.Tensor)
			if initial := op.Attrs.Constant("initial"); initial != nil {
				if _, ok := held.Merge(initial.Type); !ok {
					return nil, fault.Corrupt("variable %q is %v, but its saved value is %v", name, held, initial.Type)
				}
			}
			return one(held.WithKind(ir.Resource))
		},
		Eval: func(c *Call) error {
			c.Results[0] = HandleOf(c.Op)
			return nil
		},
	}
}

func readVariableDef() Def {
	return Def{
		Code:   ReadVariable,
		Args:   1,
		Effect: Reads,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			t, err := heldAs(op.Args[0], ir.Unranked(op.Attrs.DType("dtype")))
			if err == nil && t.DType == 0 {
				err = fault.Invalid("it needs a dtype as its attribute")
			}
			return []ir.Type{t}, err
		},
		Shares: true,
		Eval: func(c *Call) error {
			handle := c.Args[0].(*Handle)
			value, err := handle.Value(c.State())
			if err != nil {
				return err
			}
			if want := c.Op.Results[0].Type; !want.Admits(value) {
				return fault.Invalid("variable %q holds %v, but is read as %v", handle.Name, ir.TypeOf(value), want)
			}
			c.Results[0] = value
			return nil
		},
	}
}

func assignVariableDef() Def {
	return Def{
		Code:   AssignVariable,
		Args:   2,
		Effect: Writes,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			_, err := heldAs(op.Args[0], op.Args[1].Type)
			return nil, err
		},
		Eval: func(c *Call) error {
			handle := c.Args[0].(*Handle)
			if !handle.Type.Admits(c.In(1)) {
				return fault.Invalid("variable %q holds %v, not %v", handle.Name, handle.Type, ir.TypeOf(c.In(1)))
			}
			return c.State().Store(handle.Name, c.In(1))
		},
	}
}

func isInitializedDef() Def {
	return Def{
		Code:   IsInitialized,
		Args:   1,
		Effect: Reads,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			_, err := heldAs(op.Args[0], ir.Unranked(0))
			return []ir.Type{ir.Static(tensor.Bool)}, err
		},
		Eval: func(c *Call) error {
			handle := c.Args[0].(*Handle)
			valuesOf[bool](c.Out(0))[0] = handle.Initial != nil || c.State().Load(handle.Name) != nil
			return nil
		},
	}
}

// heldAs returns all that is known of a variable's contents, given that they are a t.
func heldAs(handle *ir.Value, t ir.Type) (ir.Type, error) {
	if handle.Type.Kind != ir.Resource {
		return t, fault.Invalid("it needs a variable's handle, not %v", handle.Type)
	}
	held := handle.Type.WithKind(ir.Tensor)
	merged, ok := held.Merge(t)
	if !ok {
		return t, fault.Invalid("the variable holds %v, not %v", held, t)
	}
	return merged, nil
}
