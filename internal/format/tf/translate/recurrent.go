package translate

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// recurrentOps are fused cells and layers, which become ordinary ops and loops.
func recurrentOps() Table {
	return Table{
		"LSTMBlockCell": func(n *Node) []*ir.Value {
			return blockLSTMCell(n.Builder, n, n.EnsureRank(n.In(0), 2), n.EnsureRank(n.In(1), 2), n.EnsureRank(n.In(2), 2))
		},
		"BlockLSTM":    blockLSTM,
		"BlockLSTMV2":  blockLSTM,
		"GRUBlockCell": blockGRUCell,
		"CudnnRNN":     cudnnRNN,
		"CudnnRNNV2":   cudnnRNN,
		"CudnnRNNV3":   cudnnRNN,
	}
}

// A stepFunc builds one step of a layer. Each output has the shape of the first state.
type stepFunc func(b *ops.Builder, time, row *ir.Value, states []*ir.Value) (next, outputs []*ir.Value)

// scan runs step on the first rows of x. It returns the last states, and count outputs stacked to x's
// length, with zeros for the rows that were not reached.
func scan(n *Node, x, rows *ir.Value, initial []*ir.Value, count int, step stepFunc) (states, outputs []*ir.Value) {
	length, shape := n.SizeOf(x, 0), n.ShapeOf(initial[0])
	empty := n.Op(ops.ListNew, ir.Attrs{"dtype": x.Type.DType}, shape, length, length)
	values := slices.Concat([]*ir.Value{n.Int(0)}, initial, slices.Repeat([]*ir.Value{empty}, count))
	condition := n.Nested(ir.Types(values), func(b *ops.Builder, params []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Less(params[0], rows)}
	})
	body := n.Nested(ir.Types(values), func(b *ops.Builder, params []*ir.Value) []*ir.Value {
		time, lists := params[0], params[1+len(initial):]
		next, outputs := step(b, time, b.Gather(x, time, 0), params[1:][:len(initial)])
		for i, output := range outputs {
			lists[i] = b.Op(ops.ListSet, nil, lists[i], time, output)
		}
		return slices.Concat([]*ir.Value{b.Add(time, b.Int(1))}, next, lists)
	})
	values = n.While(values, condition, body)
	for _, list := range values[1+len(initial):] {
		outputs = append(outputs, n.Reshape(n.Op(ops.ListStack, nil, list, shape), n.Vector(length, shape)))
	}
	return values[1:][:len(initial)], outputs
}

// dense returns [x, h]·weights + bias.
func dense(b *ops.Builder, x, h, weights, bias *ir.Value) *ir.Value {
	return b.Add(b.MatMul(b.Concat(1, x, h), b.EnsureRank(weights, 2), false, false), b.EnsureRank(bias, 1))
}

// blockLSTMCell returns the input gate, the cell, the forget and output gates, the candidate, the
// squashed cell and the output.
func blockLSTMCell(b *ops.Builder, n *Node, x, cell, h *ir.Value) []*ir.Value {
	gates := b.Split(dense(b, x, h, n.Input("w"), n.Input("b")), 1, 4)
	input, candidate, forget, output := gates[0], gates[1], gates[2], gates[3]
	if n.Kind == "BlockLSTMV2" {
		candidate, forget = forget, candidate
	}
	gate := func(sum, cell *ir.Value, peephole string) *ir.Value {
		if n.Attrs.Bool("use_peephole") {
			sum = b.Add(sum, b.Mul(cell, n.Input(peephole)))
		}
		return b.Sigmoid(sum)
	}
	forget = b.Add(forget, b.ScalarLike(x, n.Attrs.Float("forget_bias")))
	input, forget, candidate = gate(input, cell, "wci"), gate(forget, cell, "wcf"), b.Tanh(candidate)
	cell = b.Add(b.Mul(input, candidate), b.Mul(forget, cell))
	if clip := n.Attrs.Float("cell_clip"); clip > 0 {
		cell = b.Clamp(cell, b.ScalarLike(x, -clip), b.ScalarLike(x, clip))
	}
	output, squashed := gate(output, cell, "wco"), b.Tanh(cell)
	return []*ir.Value{input, cell, forget, output, candidate, squashed, b.Mul(output, squashed)}
}

func blockLSTM(n *Node) []*ir.Value {
	initial := []*ir.Value{n.EnsureRank(n.Input("cs_prev"), 2), n.EnsureRank(n.Input("h_prev"), 2)}
	_, outputs := scan(n, n.EnsureRank(n.Input("x"), 3), n.EnsureRank(n.Input("seq_len_max"), 0), initial, len(n.Outputs),
		func(b *ops.Builder, _, row *ir.Value, states []*ir.Value) (next, outputs []*ir.Value) {
			outputs = blockLSTMCell(b, n, row, states[0], states[1])
			return []*ir.Value{outputs[1], outputs[6]}, outputs
		})
	return outputs
}

func blockGRUCell(n *Node) []*ir.Value {
	x, h := n.EnsureRank(n.In(0), 2), n.EnsureRank(n.In(1), 2)
	gates := n.Split(n.Sigmoid(dense(n.Builder, x, h, n.Input("w_ru"), n.Input("b_ru"))), 1, 2)
	reset, update := gates[0], gates[1]
	candidate := n.Tanh(dense(n.Builder, x, n.Mul(h, reset), n.Input("w_c"), n.Input("b_c")))
	return []*ir.Value{reset, update, candidate, blend(n.Builder, update, h, candidate)}
}

// blend returns share × old + (1 − share) × fresh.
func blend(b *ops.Builder, share, old, fresh *ir.Value) *ir.Value {
	return b.Add(b.Mul(share, b.Sub(old, fresh)), fresh)
}
