package builtin

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// These ops keep their state in inputs that are variable tensors, and so from one run to the next.
func recurrentOps() Table {
	return Table{
		"BIDIRECTIONAL_SEQUENCE_LSTM":  always(bidirectional(39, 40, func(n *Node, i int) cell { return lstmAt(n, 1+17*i, 35+2*i, schema.Absent, 40+4*i) })),
		"BIDIRECTIONAL_SEQUENCE_RNN":   always(bidirectional(9, 10, func(n *Node, i int) cell { return rnnAt(n, 1+4*i, 10+i) })),
		"LSTM":                         always(lstmStep),
		"RNN":                          always(one(func(n *Node) *ir.Value { return runStep(n, rnnAt(n, 1, schema.Absent)) })),
		"SVDF":                         always(one(svdf)),
		"UNIDIRECTIONAL_SEQUENCE_LSTM": always(one(func(n *Node) *ir.Value { return unidirectional(n, lstmAt(n, 1, 18, 20, schema.Absent)) })),
		"UNIDIRECTIONAL_SEQUENCE_RNN":  always(one(func(n *Node) *ir.Value { return unidirectional(n, rnnAt(n, 1, schema.Absent)) })),
	}
}

// A cell is one direction of a recurrent op.
type cell struct {
	states []int // Which inputs hold its state. The first is also its output.
	// prepare does what needs no state, for all steps at once. The auxiliary input may be nil.
	prepare func(n *Node, x, auxiliary *ir.Value) *ir.Value
	step    func(n *Node, prepared *ir.Value, states []*ir.Value) []*ir.Value
}

func (c cell) load(n *Node) []*ir.Value {
	states := make([]*ir.Value, len(c.states))
	for i, input := range c.states {
		states[i] = n.In(input)
	}
	return states
}

func (c cell) save(n *Node, states []*ir.Value) {
	for i, input := range c.states {
		n.Update(n.Builder, input, states[i])
	}
}

func runStep(n *Node, c cell) *ir.Value {
	states := c.step(n, c.prepare(n, n.In(0), nil), c.load(n))
	c.save(n, states)
	return states[0]
}

// runSequence returns the outputs of all steps, laid out as x is.
func runSequence(n *Node, c cell, x, auxiliary *ir.Value, backwards bool) *ir.Value {
	timeMajor := func(x *ir.Value) *ir.Value {
		if n.Options.Bool("time_major") {
			return x
		}
		return n.Transpose(x, 1, 0, 2)
	}
	prepared, states := timeMajor(c.prepare(n, n.EnsureRank(x, 3), auxiliary)), c.load(n)
	if prepared.Type.Dim(0).Is(1) {
		states = c.step(n, n.Squeeze(prepared, 0), states)
		c.save(n, states)
		return timeMajor(n.ExpandDims(states[0], 0))
	}

	count := n.SizeOf(prepared, 0)
	outputs := n.Broadcast(n.Zero(states[0].Type.DType), n.Vector(count, n.ShapeOf(states[0])))
	initial := append([]*ir.Value{n.Int(0), outputs}, states...)
	condition := n.nested(ir.Types(initial), func(n *Node, values []*ir.Value) []*ir.Value { return []*ir.Value{n.Less(values[0], count)} })
	body := n.nested(ir.Types(initial), func(n *Node, values []*ir.Value) []*ir.Value {
		time, next := values[0], n.Add(values[0], n.Int(1))
		if backwards {
			time = n.Sub(count, next)
		}
		states := c.step(n, n.Gather(prepared, time, 0), values[2:])
		return append([]*ir.Value{next, n.PutRow(values[1], time, n.Relabel(states[0], nil))}, states...)
	})
	final := n.While(initial, condition, body)
	c.save(n, final[2:])
	return timeMajor(final[1])
}

func unidirectional(n *Node, c cell) *ir.Value { return runSequence(n, c, n.In(0), nil, false) }

// bidirectional translates an op with an auxiliary input and its weights at these positions.
// Without those weights, that input is what the backward cell reads.
func bidirectional(auxiliaryAt, weightsAt int, direction func(n *Node, i int) cell) Func {
	return func(n *Node) []*ir.Value {
		x, backwardX, auxiliary := n.In(0), n.In(0), n.Optional(auxiliaryAt)
		if auxiliary != nil && n.Optional(weightsAt) == nil && n.Optional(weightsAt+1) == nil {
			backwardX, auxiliary = auxiliary, nil
		}
		outputs := []*ir.Value{runSequence(n, direction(n, 0), x, auxiliary, false), runSequence(n, direction(n, 1), backwardX, auxiliary, true)}
		if n.Options.Bool("merge_outputs") {
			return []*ir.Value{n.Concat(-1, outputs...)}
		}
		return outputs
	}
}

// project multiplies x by matrices that have a row for each result, and joins the results.
func (n *Node) project(x *ir.Value, matrices ...*ir.Value) *ir.Value {
	joined := slices.Clone(matrices)
	for i, matrix := range matrices {
		joined[i] = n.floats(matrix)
	}
	return n.MatMul(n.roundedFor(x, matrices[0]), n.Concat(0, joined...), false, true)
}

// cellActivation applies the operator's activation, which here may be any.
func (n *Node) cellActivation(x *ir.Value) *ir.Value {
	switch n.Options.Int("fused_activation_function") {
	case schema.Tanh:
		return n.Tanh(x)
	case schema.SignBit:
		return n.Cast(n.Less(x, n.ScalarLike(x, 0)), x.Type.DType)
	}
	return n.Activate(x)
}

// rnnAt returns the plain cell whose weights, recurrent weights, bias and state begin at an input.
func rnnAt(n *Node, first, auxiliaryWeights int) cell {
	recurrent := n.In(first + 1)
	return cell{
		states: []int{first + 3},
		prepare: func(n *Node, x, auxiliary *ir.Value) *ir.Value {
			sums := n.Add(n.project(x, n.In(first)), n.In(first+2))
			if auxiliary != nil {
				sums = n.Add(sums, n.project(auxiliary, n.In(auxiliaryWeights)))
			}
			return sums
		},
		step: func(n *Node, sums *ir.Value, states []*ir.Value) []*ir.Value {
			return []*ir.Value{n.cellActivation(n.Add(sums, n.project(states[0], recurrent)))}
		},
	}
}

// svdf remembers each filter's latest responses, weights them by age, and adds up rank filters for each unit.
func svdf(n *Node) *ir.Value {
	x, featureWeights, timeWeights, bias, state := n.In(0), n.In(1), n.In(2), n.Optional(3), n.In(4)
	batch := n.SizeOf(x, 0)
	remember := func(responses *ir.Value) *ir.Value {
		older := n.Slice(n.Reshape(state, n.Vector(batch, n.ShapeOf(timeWeights))), n.Ints(0, 0, 1), n.Ints(-1, -1, -1))
		memory := n.Concat(2, older, n.ExpandDims(responses, 2))
		n.Update(n.Builder, 4, n.Reshape(memory, n.ShapeOf(state)))
		return memory
	}
	total := func(memory, weights *ir.Value) *ir.Value {
		perUnit := n.Mul(n.SizeOf(weights, 1), n.Int(n.Options.Int("rank")))
		sums := n.Reduce(ops.ReduceSum, n.Reshape(n.Mul(memory, weights), n.Vector(batch, n.Int(-1), perUnit)), n.Int(-1), false)
		if bias != nil {
			sums = n.Add(sums, bias)
		}
		return sums
	}
	if !isQuantized(x) {
		return n.cellActivation(total(remember(n.project(x, featureWeights)), n.floats(timeWeights)))
	}
	scale := func(t ir.Type) float32 { return n.encodingOf(t).scale }
	attrs := ir.Attrs{"transpose_b": true, "multiplier": float64(scale(x.Type) * scale(featureWeights.Type) / scale(state.Type))}
	noBias := n.Broadcast(n.Zero(tensor.Int32), n.Vector(n.SizeOf(featureWeights, 0)))
	memory := remember(n.Quantized(ops.QuantizedMatMul, state.Type, attrs, x, featureWeights, noBias))
	sums := total(n.Cast(memory, tensor.Int32), n.Cast(timeWeights, tensor.Int32))
	return n.rescale(sums, float64(scale(state.Type)*scale(timeWeights.Type)/scale(n.Out())))
}
