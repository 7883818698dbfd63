package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A cudnnCell gives the next states from the last, and from the sums that the input and the last
// output give to its gates.
type cudnnCell struct {
	gates, states int
	step          func(b *ops.Builder, fromInput, fromOutput *ir.Value, states []*ir.Value) []*ir.Value
}

var cudnnCells = map[string]cudnnCell{
	"lstm": {4, 2, func(b *ops.Builder, fromInput, fromOutput *ir.Value, states []*ir.Value) []*ir.Value {
		gates := b.Split(b.Add(fromInput, fromOutput), 1, 4)
		input, forget, candidate, output := b.Sigmoid(gates[0]), b.Sigmoid(gates[1]), b.Tanh(gates[2]), b.Sigmoid(gates[3])
		cell := b.Add(b.Mul(forget, states[1]), b.Mul(input, candidate))
		return []*ir.Value{b.Mul(output, b.Tanh(cell)), cell}
	}},
	"gru": {3, 1, func(b *ops.Builder, fromInput, fromOutput *ir.Value, states []*ir.Value) []*ir.Value {
		x, h := b.Split(fromInput, 1, 3), b.Split(fromOutput, 1, 3)
		reset, update := b.Sigmoid(b.Add(x[0], h[0])), b.Sigmoid(b.Add(x[1], h[1]))
		return []*ir.Value{blend(b, update, states[0], b.Tanh(b.Add(x[2], b.Mul(reset, h[2]))))}
	}},
	"rnn_tanh": {1, 1, func(b *ops.Builder, fromInput, fromOutput *ir.Value, _ []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Tanh(b.Add(fromInput, fromOutput))}
	}},
	"rnn_relu": {1, 1, func(b *ops.Builder, fromInput, fromOutput *ir.Value, _ []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Maximum(b.Add(fromInput, fromOutput), b.ScalarLike(fromInput, 0))}
	}},
}

// cudnnRNN translates the layers that Keras writes on a machine with a GPU. Their weights have a
// known order; those of deeper and two-way layers lie in an order that is cuDNN's own.
func cudnnRNN(n *Node) []*ir.Value {
	cell, timeAxis := cudnnCells[n.Attrs.Text("rnn_mode")], 0
	if n.Kind == "CudnnRNNV3" && !n.Attrs.Bool("time_major") {
		timeAxis = 1
	}
	if layers, _ := n.Input("input_h").Type.Dim(timeAxis).Int(); layers > 1 || n.Attrs.Int("num_proj") > 0 ||
		n.Attrs.Text("direction") != "unidirectional" || n.Attrs.Text("input_mode") != "linear_input" {
		n.Refuse("Skerry runs one layer in one direction, with an input matrix and no projection, as Keras writes it; " +
			"rebuild the layer from keras.layers.LSTM or GRU")
		return nil
	}
	x := n.Transpose(n.In(0), timeAxis, 1-timeAxis, 2)
	var initial []*ir.Value
	for _, state := range n.Inputs[1:][:cell.states] {
		initial = append(initial, n.Squeeze(n.EnsureRank(state, 3), timeAxis))
	}
	states, outputs := scan(n, x, n.SizeOf(x, 0), initial, 1, cudnnStep(n, cell, n.SizeOf(x, 2), n.SizeOf(initial[0], 1)))

	results := []*ir.Value{n.Transpose(outputs[0], timeAxis, 1-timeAxis, 2)}
	for _, state := range states {
		results = append(results, n.ExpandDims(state, timeAxis))
	}
	for _, unused := range n.Outputs[len(results):] { // They are for the gradient.
		results = append(results, n.Tensor(tensor.Zeros(unused.DType, 0)))
	}
	return results
}

// cudnnStep unpacks the parameters: the matrices of the input and of the output, with a row for
// each unit of each gate, and then a bias for each. Past its length, a sequence keeps its states
// and gives zeros.
func cudnnStep(n *Node, cell cudnnCell, inputs, units *ir.Value) stepFunc {
	rows := n.Mul(units, n.Int(cell.gates))
	sizes := n.Vector(n.Mul(rows, inputs), n.Mul(rows, units), rows, rows)
	parts := n.OpN(4, ops.Split, ir.Attrs{"count": 4}, n.Int(0), n.Input("params"), sizes)
	inputMatrix, outputMatrix := n.Reshape(parts[0], n.Vector(rows, inputs)), n.Reshape(parts[1], n.Vector(rows, units))
	return func(b *ops.Builder, time, row *ir.Value, states []*ir.Value) (next, outputs []*ir.Value) {
		fromInput := b.Add(b.MatMul(row, inputMatrix, false, true), parts[2])
		next = cell.step(b, fromInput, b.Add(b.MatMul(states[0], outputMatrix, false, true), parts[3]), states)
		output := next[0]
		if lengths := n.Input("sequence_lengths"); lengths != nil {
			goesOn := b.Less(time, b.ExpandDims(b.Cast(b.EnsureRank(lengths, 1), tensor.Int64), 1))
			output = b.Select(goesOn, output, b.ScalarLike(output, 0))
			for i := range next {
				next[i] = b.Select(goesOn, next[i], states[i])
			}
		}
		return next, []*ir.Value{output}
	}
}
