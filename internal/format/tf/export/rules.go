package export

import (
	"maps"
	"sync"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A rule writes one op, and returns a value for each of its results, which is cast if its dtype
// differs. It may return anything once the writer's builder has failed.
type rule func(w *writer) []*ir.Value

type rules map[ir.Opcode]rule

// allRules is set here, and not where it is declared, because rules write other ops.
var allRules func() rules

func init() {
	allRules = sync.OnceValue(func() rules {
		all := rules{}
		for _, family := range []rules{
			controlRules(), variableRules(), tableRules(), listRules(),
			elementwiseRules(), reduceRules(), linalgRules(), arrayRules(), scatterRules(), sortRules(), windowRules(),
			imageRules(), nmsRules(), signalRules(), randomRules(),
			stringRules(), exampleRules(), sparseRules(), raggedRules(),
			quantizeRules(), quantizedRules(),
		} {
			maps.Copy(all, family)
		}
		return all
	})
}

// A writer is an op on its way into a scope. Its rule adds nodes with tf, and may build ops of
// Skerry's own, which are written in turn if a node or a result needs them.
type writer struct {
	*ops.Builder
	scope *scope
	op    *ir.Op
	attrs ir.Attrs
	args  []*ir.Value
}

func (s *scope) write(op *ir.Op) {
	w := &writer{&ops.Builder{Region: &ir.Region{}, Source: op.Source}, s, op, op.Attrs, op.Args}
	var values []*ir.Value
	if rule := allRules()[op.Code]; rule != nil {
		values = rule(w)
	} else {
		w.refuse("%s", refusals[op.Code])
	}
	if w.Err() != nil {
		s.refused.Add(string(op.Code), w.Err().Error(), op.Source)
	}
	for i, result := range op.Results {
		if w.Err() != nil || op.Code == ops.Fail {
			s.outputs[result] = s.standIn(result)
			continue
		}
		o := s.outputOf(values[i])
		if want := s.dataTypeOf(result); isNumeric(want) {
			o = s.cast(o, want, op.Source)
		}
		s.outputs[result] = o
	}
}

// tfN adds a node, and returns its outputs as values of any shape. Stateful nodes keep the order of their ops' effects.
func (w *writer) tfN(op string, attrs ir.Attrs, args ...*ir.Value) []*ir.Value {
	if w.Err() != nil {
		return nil
	}
	n, err := w.scope.tryAdd(w.Source, op, attrs, mapped(args, w.scope.outputOf))
	if err != nil {
		w.Fail(err)
		return nil
	}
	switch effect := ops.EffectOf(w.op); {
	case !n.signature.IsStateful || effect == ops.Pure:
	case effect == ops.Reads:
		w.scope.effects.read(n)
	default:
		w.scope.effects.write(n)
	}
	return mapped(n.outputs, w.valueOf)
}

// tf is tfN for the first output.
func (w *writer) tf(op string, attrs ir.Attrs, args ...*ir.Value) *ir.Value {
	return w.nth(w.tfN(op, attrs, args...), 0)
}

// nth returns one of a node's outputs, which it lacks if it has failed.
func (w *writer) nth(outputs []*ir.Value, i int) *ir.Value {
	if w.Err() != nil {
		return w.Fail(nil)
	}
	return outputs[i]
}

func (w *writer) valueOf(o output) *ir.Value {
	v := &ir.Value{Type: ir.Unranked(dtypeOf(o.dataType))}
	w.scope.outputs[v] = o
	return v
}

func (w *writer) refuse(format string, args ...any) *ir.Value {
	return w.Fail(fault.Unsupported(format, args...))
}

// result returns the type of the op's first result.
func (w *writer) result() ir.Type { return w.op.Result().Type }

// scalar returns the one element of v. Skerry's ops take that in any shape, and a scalar as a list; TensorFlow's do not.
func (w *writer) scalar(v *ir.Value) *ir.Value {
	if v.Type.Rank() == 0 {
		return v
	}
	return w.Reshape(v, w.Ints())
}

// keep adds the op's named attributes to more, for a node that calls them the same. An absent one is zero.
func (w *writer) keep(more ir.Attrs, names ...string) ir.Attrs {
	attrs := ir.Attrs{}
	maps.Copy(attrs, more)
	for _, name := range names {
		attrs[name] = w.attrs[name]
	}
	return attrs
}

// one adapts the rule of an op with one result.
func one(write func(w *writer) *ir.Value) rule {
	return func(w *writer) []*ir.Value { return []*ir.Value{write(w)} }
}

// direct writes a single node that takes the same inputs and the named attributes.
func direct(op string, attrs ...string) rule {
	return func(w *writer) []*ir.Value { return w.tfN(op, w.keep(nil, attrs...), w.args...) }
}

// withLists is direct for an op whose arguments after the first are lists of integers.
func withLists(op string, attrs ...string) rule {
	return func(w *writer) []*ir.Value {
		return w.tfN(op, w.keep(nil, attrs...), append(w.args[:1:1], mapped(w.args[1:], w.Flatten)...)...)
	}
}

// withScalars is direct for an op whose arguments from some position on are single values.
func withScalars(op string, from int, attrs ...string) rule {
	return func(w *writer) []*ir.Value {
		return w.tfN(op, w.keep(nil, attrs...), append(w.args[:from:from], mapped(w.args[from:], w.scalar)...)...)
	}
}

func unchanged(w *writer) []*ir.Value { return w.args[:1] }
