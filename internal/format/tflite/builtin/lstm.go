package builtin

import (
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// The gates, in the order of an LSTM's inputs.
const (
	inputGate = iota
	forgetGate
	cellGate
	outputGate
	gateCount
)

// A gate holds inputs of the operator. The last three may be nil.
type gate struct{ weights, recurrent, bias, peephole, norm, auxiliary *ir.Value }

// An lstm is the weights of one direction.
type lstm struct {
	gates                      [gateCount]gate
	first                      int // With no input gate it is forgetGate, whose complement serves instead.
	projection, projectionBias *ir.Value
}

// lstmAt returns the cell whose weights, states, layer norms and auxiliary weights begin at these
// inputs. The last two may be absent.
func lstmAt(n *Node, weights, states, norms, auxiliary int) cell {
	l := lstm{projection: n.Optional(weights + 15), projectionBias: n.Optional(weights + 16)}
	if n.Optional(weights) == nil {
		l.first = forgetGate
	}
	for i := l.first; i < gateCount; i++ {
		g := &l.gates[i]
		g.weights, g.recurrent, g.bias = n.In(weights+i), n.In(weights+4+i), n.In(weights+11+i)
		if i != cellGate {
			g.peephole = n.Optional(weights + 8 + min(i, cellGate))
		}
		if norms != schema.Absent {
			g.norm = n.Optional(norms + i)
		}
		if auxiliary != schema.Absent && n.Optional(auxiliary+forgetGate) != nil {
			g.auxiliary = n.In(auxiliary + i)
		}
	}
	if isQuantized(n.In(0)) {
		return cell{[]int{states, states + 1}, func(_ *Node, x, _ *ir.Value) *ir.Value { return x }, l.quantizedStep}
	}
	return cell{[]int{states, states + 1}, l.prepare, l.step}
}

// all returns one part of each gate.
func (l lstm) all(part func(gate) *ir.Value) (parts []*ir.Value) {
	for _, g := range l.gates[l.first:] {
		parts = append(parts, part(g))
	}
	return parts
}

func (l lstm) isNormalized() bool { return l.gates[forgetGate].norm != nil }

func (l lstm) prepare(n *Node, x, auxiliary *ir.Value) *ir.Value {
	sums := n.project(x, l.all(func(g gate) *ir.Value { return g.weights })...)
	if auxiliary != nil && l.gates[forgetGate].auxiliary != nil {
		sums = n.Add(sums, n.project(auxiliary, l.all(func(g gate) *ir.Value { return g.auxiliary })...))
	}
	if !l.isNormalized() {
		sums = n.Add(sums, n.Concat(0, l.all(func(g gate) *ir.Value { return g.bias })...))
	}
	return sums
}

func (l lstm) fromState(n *Node, state *ir.Value) *ir.Value {
	recurrent := l.all(func(g gate) *ir.Value { return g.recurrent })
	if !n.Options.Bool("diagonal_recurrent_tensors") {
		return n.project(state, recurrent...)
	}
	for i, diagonal := range recurrent {
		recurrent[i] = n.Mul(state, n.floats(diagonal))
	}
	return n.Concat(-1, recurrent...)
}

func (l lstm) step(n *Node, sums *ir.Value, states []*ir.Value) []*ir.Value {
	memory := states[1]
	parts := n.Split(n.Add(sums, l.fromState(n, states[0])), -1, gateCount-l.first)
	gate := func(i int) *ir.Value {
		g, x := l.gates[i], parts[i-l.first]
		if g.peephole != nil {
			x = n.Add(x, n.Mul(memory, n.floats(g.peephole)))
		}
		if l.isNormalized() && g.norm != nil {
			x = n.Add(n.Mul(n.standardize(x), g.norm), g.bias)
		}
		return x
	}
	forget := n.Sigmoid(gate(forgetGate))
	var input *ir.Value
	if l.first == inputGate {
		input = n.Sigmoid(gate(inputGate))
	} else {
		input = n.Sub(n.ScalarLike(forget, 1), forget)
	}
	memory = n.clipTo("cell_clip", n.Add(n.Mul(forget, memory), n.Mul(input, n.cellActivation(gate(cellGate)))))
	output := n.Mul(n.Sigmoid(gate(outputGate)), n.cellActivation(memory))
	if l.projection != nil {
		if output = n.project(output, l.projection); l.projectionBias != nil {
			output = n.Add(output, l.projectionBias)
		}
		output = n.clipTo("proj_clip", output)
	}
	return []*ir.Value{output, memory}
}

func (n *Node) clipTo(option string, x *ir.Value) *ir.Value {
	if limit := n.Options.Float(option); limit > 0 {
		return n.clamp(x, interval{-limit, limit})
	}
	return x
}

// standardize gives each row a mean of 0 and a variance of 1.
func (n *Node) standardize(x *ir.Value) *ir.Value {
	const epsilon = 1e-8
	mean := func(x *ir.Value) *ir.Value { return n.Reduce(ops.ReduceMean, x, n.Int(-1), true) }
	centered := n.Sub(x, mean(x))
	return n.Mul(centered, n.Rsqrt(n.Add(mean(n.Mul(centered, centered)), n.ScalarLike(x, epsilon))))
}

func (l lstm) quantizedStep(n *Node, x *ir.Value, states []*ir.Value) []*ir.Value {
	if len(n.Intermediates) != gateCount+1 {
		n.Refuse("it states %d intermediate tensors, and Skerry runs only the integer LSTM with 16-bit gates, which has 5", len(n.Intermediates))
		return states
	}
	args := []*ir.Value{states[0], states[1]}
	for i, g := range l.gates {
		const activationScale = 0x1p-12
		scale, earlyBias, lateBias := float32(activationScale), g.bias, (*ir.Value)(nil)
		if g.norm != nil {
			scale, earlyBias, lateBias = n.encodingOf(n.Intermediates[i]).scale, nil, g.bias
		}
		fromInput := n.gateProduct(x, g.weights, earlyBias, encoding{tensor.Int16, scale, 0})
		fromState := n.gateProduct(states[0], g.recurrent, nil, encoding{tensor.Int32, scale, 0}) // It saturates only once it is added.
		args = append(args, fromInput, fromState, g.peephole, g.norm, lateBias)
	}
	args = append(args, l.projection, l.projectionBias)
	for i, arg := range args {
		if arg == nil {
			args[i] = n.Tensor(tensor.Zeros(tensor.Int8, 0))
		}
	}
	return n.OpN(2, ops.QuantizedLSTM, ir.Attrs{
		"types":     []ir.Type{{DType: tensor.Int8, Unranked: true, Quant: n.Intermediates[gateCount].Quant}},
		"cell_clip": n.Options.Float("cell_clip"), "projection_clip": n.Options.Float("proj_clip"),
	}, args...)
}

// gateProduct returns x times some weights, or nil if there are no weights. The bias may be nil.
func (n *Node) gateProduct(x, weights, bias *ir.Value, as encoding) *ir.Value {
	if weights == nil {
		return nil
	}
	multiplier := float64(n.encodingOf(weights.Type).scale * n.encodingOf(x.Type).scale / as.scale)
	if n.Err() != nil {
		return x
	}
	if bias == nil {
		bias = n.Broadcast(n.Zero(tensor.Int32), n.Vector(n.SizeOf(weights, 0)))
	}
	gate := ir.Type{DType: as.dtype, Quant: as.quantization()}
	return n.Quantized(ops.QuantizedMatMul, gate, ir.Attrs{"transpose_b": true, "multiplier": multiplier}, x, n.symmetric(weights), bias)
}

func lstmStep(n *Node) []*ir.Value {
	const basicKernel = 1
	if n.Options.Int("kernel_type") == basicKernel {
		return basicLSTM(n)
	}
	return []*ir.Value{runStep(n, lstmAt(n, 1, 18, 20, schema.Absent))}
}

// basicLSTM has one matrix for the input and the state, and also gives two results of its inner steps.
func basicLSTM(n *Node) []*ir.Value {
	if isQuantized(n.In(0)) {
		n.Refuse("it is the basic kernel on uint8, which only the TOCO converter wrote")
	}
	joined := n.Concat(-1, n.In(0), n.In(1))
	sums := n.Add(n.MatMul(joined, n.In(2), false, true), n.In(3))
	gates := n.Split(sums, -1, gateCount)
	memory := n.Add(n.Mul(n.Sigmoid(gates[0]), n.Tanh(gates[1])), n.Mul(n.Sigmoid(gates[2]), n.In(4)))
	output := n.Mul(n.Sigmoid(gates[3]), n.Tanh(memory))
	n.Update(n.Builder, 1, output)
	n.Update(n.Builder, 4, memory)
	return []*ir.Value{output, memory, joined, sums}
}
