package importer

import (
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// Gradients are the custom gradients of a model.
type Gradients interface {
	// Saved returns the gradient of that name, or nil if the model was saved without it.
	Saved(name string) (*SavedGradient, error)
	// Overrides reports whether a function has a gradient of its own, as TensorFlow 1's Defun could.
	Overrides(function string) bool
}

// A SavedGradient is a function that takes a cotangent for each input of a node, of which only those
// that have an output in the same place matter, and then its captures.
type SavedGradient struct {
	Function string
	Gives    []bool // For each input, whether the function has a result.
	Captures []graph.Output
}

// withCustomGradient marks the outputs of a node whose gradient is not that of its op. A gradient that
// cannot be used is an error only if a path leads through it.
func (t site) withCustomGradient(outputs []*ir.Value) []*ir.Value {
	name := string(t.node.Attr("_gradient_op_type").GetS())
	if callee := t.node.Callee(); callee != "" { // TensorFlow names a gradient at every call.
		if t.gradients.Overrides(callee) {
			return t.refuseGradient(outputs, fmt.Sprintf("function %q has a gradient in the form of TensorFlow 1; use tf.custom_gradient", callee))
		}
		return outputs
	}
	if name == "" || name == t.Kind {
		return outputs
	}
	saved, err := t.gradients.Saved(name)
	switch {
	case saved != nil:
		var marked []*ir.Value
		if marked, err = t.useGradient(saved, outputs); err == nil {
			return marked
		}
	case err == nil && name == "Identity" && len(outputs) == 1 && len(t.Inputs) == 1:
		return []*ir.Value{t.StraightThrough(outputs[0], t.In(0))}
	case err == nil:
		return t.refuseGradient(outputs, fmt.Sprintf("its custom gradient %q was not saved; export the model by tf.saved_model.save, "+
			"with SaveOptions(experimental_custom_gradients=True)", name))
	}
	return t.refuseGradient(outputs, fmt.Sprintf("its custom gradient %q cannot be used: %v", name, err))
}

func holdsFloats(v *ir.Value) bool {
	return v != nil && v.Type.Kind == ir.Tensor && (v.Type.DType.IsFloat() || v.Type.DType.IsComplex())
}

// floatOutputs lists the outputs that anything needs, and that can have a cotangent.
func (t site) floatOutputs(outputs []*ir.Value) []int {
	return slices.DeleteFunc(t.usedOutputs(), func(i int) bool { return !holdsFloats(outputs[i]) })
}

func (t site) refuseGradient(outputs []*ir.Value, reason string) []*ir.Value {
	outputs = slices.Clone(outputs)
	for _, i := range t.floatOutputs(outputs) {
		outputs[i] = t.RefuseGradient(reason, outputs[i], t.Inputs...)
	}
	return outputs
}

func (t site) useGradient(saved *SavedGradient, outputs []*ir.Value) ([]*ir.Value, error) {
	if len(saved.Gives) != len(t.Inputs) || len(outputs) > len(t.Inputs) {
		return nil, fmt.Errorf("it gives %d gradients for %d inputs", len(saved.Gives), len(t.Inputs))
	}
	var xs []*ir.Value
	var wanted []int // Among the function's results.
	results := 0
	for i, gives := range saved.Gives {
		if gives && holdsFloats(t.In(i)) {
			xs, wanted = append(xs, t.In(i)), append(wanted, results)
		}
		if gives {
			results++
		}
	}
	ys, b := t.floatOutputs(outputs), &ops.Builder{Region: &ir.Region{}, Source: t.node.Name}
	args := t.cotangents(b, outputs, ys)
	gradients, err := t.apart(func() ([]*ir.Value, error) {
		captured, err := t.capture(b.Region, saved.Captures)
		if err != nil {
			return nil, err
		}
		return t.inline(b.Region, saved.Function, append(args, captured...), results, wanted)
	})
	if err != nil {
		return nil, err
	}
	for i, x := range xs {
		b.Region.Results = append(b.Region.Results, b.Broadcast(b.EnsureShape(gradients[i], ir.Unranked(x.Type.DType)), b.ShapeOf(x)))
	}
	if b.Err() != nil || len(ys) == 0 {
		return outputs, b.Err()
	}
	return spread(slices.Clone(outputs), ys, t.CustomGradient(intmath.Pick(outputs, ys), xs, b.Region)), nil
}

// cotangents returns the first arguments of a saved gradient: a parameter for each of the ys, and otherwise zeros.
func (t site) cotangents(b *ops.Builder, outputs []*ir.Value, ys []int) []*ir.Value {
	args := slices.Clone(t.Inputs)
	for i, input := range args {
		if slices.Contains(ys, i) {
			args[i] = b.Region.AddParam(outputs[i].Type)
		} else if input.Type.Kind == ir.Tensor {
			args[i] = b.ZerosLike(input)
		}
	}
	return args
}

// apart translates something whose unsupported ops are its own error, and not the import's.
func (im *importer) apart(translate func() ([]*ir.Value, error)) ([]*ir.Value, error) {
	outer := im.refusals
	defer func() { im.refusals = outer }()
	im.refusals = refusals{}
	values, err := translate()
	if im.refusals.Any() {
		return nil, fmt.Errorf("it needs the op %q, which Skerry does not run", im.refusals.Ops[0].Name)
	}
	return values, err
}

// capture returns tensors of the node's function and of those around it. What has not been translated,
// because only the gradient needs it, goes to the region.
func (t site) capture(region *ir.Region, tensors []graph.Output) ([]*ir.Value, error) {
	inner, err := t.nested(t.at, region)
	if err != nil {
		return nil, err
	}
	unknown := func(outputs []graph.Output) []*graph.Node {
		for _, output := range outputs {
			if f, ok := t.translated(output); ok {
				inner.fed[output] = flow{value: f.value, ref: f.ref}
			}
		}
		return graph.Producers(outputs, inner.fed)
	}
	graph.Reach(unknown(tensors), func(n *graph.Node) []*graph.Node { return append(unknown(n.Inputs), n.After...) })
	return inner.evaluate(tensors, nil)
}

// translated returns a tensor that s, or a scope around it, has already.
func (s *scope) translated(output graph.Output) (flow, bool) {
	for ; s != nil; s = s.outer {
		if f, ok := s.fed[output]; ok {
			return f, true
		}
		if o := s.outcomes[output.Node]; o != nil && output.Index < len(o.outputs) {
			f := o.outputs[output.Index]
			return f, f.value != nil && f.guard.always()
		}
	}
	return flow{}, false
}
