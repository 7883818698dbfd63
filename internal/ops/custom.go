package ops

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Custom runs the Go function that the user gave for the attribute _op, whose results have the
// attribute _types. The attributes with no underscore are the function's own.
const Custom ir.Opcode = "custom"

// A CustomFunc is a user's op.
type CustomFunc func(ctx context.Context, inputs []*tensor.Tensor, attrs map[string]any) ([]*tensor.Tensor, error)

// A CustomRuntime is a Runtime that has users' ops.
type CustomRuntime interface {
	// CustomOp returns the op of that name, or nil.
	CustomOp(name string) CustomFunc
}

// Custom adds a call of a user's op.
func (b *Builder) Custom(name string, results []ir.Type, attrs ir.Attrs, args ...*ir.Value) []*ir.Value {
	all := ir.Attrs{}
	maps.Copy(all, attrs)
	all["_op"], all["_types"] = name, results
	return b.OpN(len(results), Custom, all, args...)
}

func customDefs() []Def {
	return []Def{{
		Code:   Custom,
		Args:   Variadic,
		Effect: Checks,
		Shares: true,
		NoGrad: "it is a custom op, of which only the Go function is known",
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			results := op.Attrs.Types("_types")
			for _, t := range append(ir.Types(op.Args), results...) {
				if t.Kind != ir.Tensor {
					return nil, fault.Unsupported("a custom op takes and gives only tensors, not %v", t)
				}
			}
			return results, nil
		},
		Eval: evalCustom,
	}}
}

func evalCustom(c *Call) error {
	name := c.Op.Attrs.Text("_op")
	var run CustomFunc
	if runtime, ok := c.Runtime.(CustomRuntime); ok {
		run = runtime.CustomOp(name)
	}
	if run == nil {
		return fault.Unsupported("no function was given for the custom op %q", name)
	}
	results, err := callCustom(c, run)
	if err == nil && len(results) != len(c.Results) {
		err = fault.Invalid("it returned %d tensors, not %d", len(results), len(c.Results))
	}
	for i := 0; err == nil && i < len(results); i++ {
		c.Results[i], err = results[i], results[i].Err()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func callCustom(c *Call, run CustomFunc) (_ []*tensor.Tensor, err error) {
	inputs := make([]*tensor.Tensor, len(c.Args))
	for i := range inputs {
		inputs[i] = c.In(i)
	}
	attrs := map[string]any{}
	for name, value := range c.Op.Attrs {
		if !strings.HasPrefix(name, "_") {
			attrs[name] = plainAttr(value)
		}
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its function panicked: %v", cause)
		}
	}()
	return run(c.Context(), inputs, attrs)
}

// plainAttr returns an attribute in types that a user can name.
func plainAttr(value any) any {
	switch value := value.(type) {
	case *ir.Constant:
		return value.Tensor()
	case []ir.Type:
		var dtypes []tensor.DType
		var shapes [][]int
		for _, t := range value {
			dtypes, shapes = append(dtypes, t.DType), append(shapes, t.Sizes(-1))
		}
		if slices.Contains(dtypes, 0) {
			return shapes
		}
		return dtypes
	}
	return value
}
