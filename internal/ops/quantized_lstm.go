package ops

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/fixed"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// QuantizedLSTM is what one step of an LSTM with int16 gates does after its products. It takes
//
//	state[batch, outputs], cell[batch, cells],
//	for each of the input, forget, cell and output gates: the products with the input (int16) and with
//	the state (int32), both [batch, cells] in the gate's scale, peephole[cells], layer norm[cells], its bias[cells],
//	projection[outputs, cells], projection bias[outputs]
//
// and gives the next state and cell. A part that the LSTM lacks has no elements; with no input gate,
// the forget gate's complement serves. The attributes are {types}, the type before the projection,
// and {cell_clip, projection_clip}.
const QuantizedLSTM ir.Opcode = "quantized_lstm"

const (
	lstmGates, lstmGateArgs            = 4, 5
	lstmState, lstmCell, lstmFirstGate = 0, 1, 2
	lstmProjection                     = lstmFirstGate + lstmGates*lstmGateArgs

	mostCellBits = 6
	gateBits     = 3 // The whole bits of what a gate's activation takes.
)

func quantizedLSTMDefs() []Def {
	return onTensors(Def{Code: QuantizedLSTM, Args: lstmProjection + 2, Infer: inferQuantizedLSTM, Eval: unlessEmpty(evalQuantizedLSTM)})
}

func inferQuantizedLSTM(op *ir.Op) ([]ir.Type, error) {
	state, cell := op.Args[lstmState].Type, op.Args[lstmCell].Type
	batch, outputs, cells := cell.Dim(0), state.Dim(1), cell.Dim(1)
	hidden, err := stated(op, cell)
	check := func(name string, i int, optional bool, dtype tensor.DType, sizes ...ir.Dim) {
		if v := op.Args[i]; err == nil && (!optional || !v.Type.Count().Is(0)) {
			if err = cmp.Or(wantDType(name, v, dtype), wantShape(name, v, sizes...)); err == nil && dtype != tensor.Int32 {
				err = wantOneScale(name, v.Type)
			}
		}
	}
	check("the state", lstmState, false, tensor.Int8, batch, outputs)
	check("the cell", lstmCell, false, tensor.Int16, batch, cells)
	for i := lstmFirstGate; i < lstmProjection; i += lstmGateArgs {
		absent := i == lstmFirstGate && op.Args[i].Type.Count().Is(0)
		check("a gate's product with the input", i, absent, tensor.Int16, batch, cells)
		check("a gate's product with the state", i+1, absent, tensor.Int32, batch, cells)
		check("a peephole", i+2, true, tensor.Int16, cells)
		check("a layer norm", i+3, true, tensor.Int16, cells)
		check("a layer norm's bias", i+4, op.Args[i+3].Type.Count().Is(0), tensor.Int32, cells)
	}
	check("the projection", lstmProjection, true, tensor.Int8, outputs, cells)
	check("the projection's bias", lstmProjection+1, true, tensor.Int32, outputs)
	if err != nil {
		return nil, err
	}
	if whole := cellBits(cell); whole < 0 || whole > mostCellBits {
		return nil, fault.Invalid("the cell's scale must be a power of two from 2^-15 to 2^-9, but it is %v", cell)
	}
	_, sameSize := outputs.Merge(cells)
	return []ir.Type{state, cell}, cmp.Or(
		wantOneScale("the hidden type", hidden),
		want(sameSize || !op.Args[lstmProjection].Type.Count().Is(0), "with no projection, the state %v must be as large as the cell %v", state, cell),
	)
}

// cellBits returns the whole bits of a cell's state.
func cellBits(cell ir.Type) int {
	return 15 + int(math.Round(max(math.Log2(float64(cell.Quant.Scales[0])), -99)))
}

// A memo remembers the results of a function in fixed point, each of which takes hundreds of steps.
type memo struct {
	function func(x int16, whole int) int16
	results  [mostCellBits + 1]func() *[1 << 16]atomic.Int32 // By the whole bits. Zero is not yet known.
}

var sigmoids, tanhs = newMemo(fixed.Sigmoid[int16]), newMemo(fixed.Tanh[int16])

func newMemo(function func(x int16, whole int) int16) *memo {
	m := &memo{function: function}
	for whole := range m.results {
		m.results[whole] = sync.OnceValue(func() *[1 << 16]atomic.Int32 { return new([1 << 16]atomic.Int32) })
	}
	return m
}

// apply sets out to the function of each x, which has so many whole bits.
func (m *memo) apply(out, x []int16, whole int) {
	results := m.results[whole]()
	for i, x := range x {
		result := results[uint16(x)].Load()
		if result == 0 {
			result = 1<<16 | int32(uint16(m.function(x, whole)))
			results[uint16(x)].Store(result)
		}
		out[i] = int16(result)
	}
}

// An lstmStep is the evaluation of one row of the batch. It reads raw memory, since a part that the
// LSTM lacks may have any dtype.
type lstmStep struct {
	*Call
	row      int
	cell     []int16
	cellBits int
	spares   []int16
}

// spare returns room for a value of each cell.
func (s *lstmStep) spare() (room []int16) {
	room, s.spares = s.spares[:len(s.cell)], s.spares[len(s.cell):]
	return room
}

func evalQuantizedLSTM(c *Call) error {
	outputs, cells := lastOf(c.In(lstmState).Shape()), lastOf(c.In(lstmCell).Shape())
	copyAll(c.Out(1), c.In(lstmCell))
	s := lstmStep{Call: c, cellBits: cellBits(c.Op.Args[lstmCell].Type)}
	spares := make([]int16, (lstmGates+1)*cells)
	for row := range c.In(lstmCell).Shape()[0] {
		s.row, s.spares = row, spares
		s.cell = rawOf[int16](c.Out(1))[row*cells:][:cells]
		s.updateCell()
		s.project(rawOf[int8](c.Out(0))[row*outputs:][:outputs], s.gate(3, sigmoids))
		if err := c.tick(1 + outputs*cells); err != nil {
			return err
		}
	}
	return nil
}

func (s *lstmStep) scale(arg int) float32   { return s.Op.Args[arg].Type.Quant.Scales[0] }
func (s *lstmStep) zeroPoint(arg int) int32 { return int32(s.Op.Args[arg].Type.Quant.ZeroPoints[0]) }

// clip returns a limit that an attribute gives to an argument, in its integers, or 0 for none.
func (s *lstmStep) clip(name string, arg int, most float32) int32 {
	return int32(min(max(float32(s.Op.Attrs.Float(name))/s.scale(arg), 0), most))
}

func clipped(x, limit int32) int32 {
	if limit > 0 {
		return min(max(x, -limit), limit)
	}
	return x
}

func addSaturating(a int16, b int32) int16 { return fixed.Saturate[int16](int64(a) + int64(b)) }

// weightedSum returns entry i of bias + weights × x. The bias may be empty.
func weightedSum(weights []int8, x, bias []int32, i int) (sum int32) {
	for k, weight := range weights[i*len(x):][:len(x)] {
		sum += int32(weight) * x[k]
	}
	if len(bias) > 0 {
		sum += bias[i]
	}
	return sum
}

// gate returns the activations of a gate, or nil if the LSTM lacks it.
func (s *lstmStep) gate(index int, activation *memo) []int16 {
	at := lstmFirstGate + index*lstmGateArgs
	fromInput, fromState := rawOf[int16](s.In(at)), rawOf[int32](s.In(at+1))
	peephole, norm, bias := rawOf[int16](s.In(at+2)), rawOf[int16](s.In(at+3)), rawOf[int32](s.In(at+4))
	if len(fromInput) == 0 || len(fromState) == 0 {
		return nil
	}
	gate, gateScale := s.spare(), s.scale(at)
	for i := range gate {
		gate[i] = addSaturating(fromInput[s.row*len(gate)+i], fromState[s.row*len(gate)+i])
	}
	for i, weight := range peephole {
		fromCell := fixed.MultiplierOf(math.Ldexp(float64(s.scale(at+2)/gateScale), s.cellBits-15))
		gate[i] = addSaturating(gate[i], fromCell.Scale(int32(weight)*int32(s.cell[i])))
	}
	if len(norm) > 0 {
		normalizeGate(gate, norm, bias, s.scale(at+3))
	}
	activation.apply(gate, gate, gateBits)
	return gate
}

// normalizeGate is a layer norm that keeps ten more bits while it works.
func normalizeGate(gate, weights []int16, bias []int32, scale float32) {
	var sum, squares int64
	for _, x := range gate {
		sum, squares = sum+int64(x), squares+int64(x)*int64(x)
	}
	count := int64(len(gate))
	mean := sum << 10 / count
	variance := int32((squares*(1<<20/count) - mean*mean) / (1 << 20))
	if variance < 1 {
		variance = int32(min(10000*scale, 1<<30))
	}
	spread, result := fixed.Rsqrt(variance), fixed.MultiplierOf(float64(scale)).Doubled(15-gateBits)
	for i, x := range gate {
		normal := spread.Scale(int32(x)<<10 - int32(mean))
		gate[i] = addSaturating(0, result.Scale(fixed.Shift(normal*int32(weights[i])+bias[i], -10)))
	}
}

func (s *lstmStep) updateCell() {
	input, forget, candidate := s.gate(0, sigmoids), s.gate(1, sigmoids), s.gate(2, tanhs)
	if input == nil {
		input = s.spare()
		mapInto(input, forget, func(f int16) int16 { return math.MaxInt16 - f })
	}
	limit := s.clip("cell_clip", lstmCell, math.MaxInt16)
	for i := range forget {
		kept := fixed.Shift(int32(forget[i])*int32(s.cell[i]), -15)
		added := fixed.Shift(int32(input[i])*int32(candidate[i]), -15-s.cellBits)
		s.cell[i] = int16(clipped(int32(addSaturating(int16(kept), added)), limit))
	}
}

func (s *lstmStep) project(out []int8, gate []int16) {
	q := s.Op.Attrs.Types("types")[0].Quant
	toInt8 := func(x int32) int32 { return min(max(x, math.MinInt8), math.MaxInt8) }
	toHidden, zeroPoint := fixed.MultiplierOf(float64(0x1p-30/q.Scales[0])), int32(q.ZeroPoints[0])
	hidden, squashed := make([]int32, len(gate)), s.spare()
	tanhs.apply(squashed, s.cell, s.cellBits)
	for i := range hidden {
		hidden[i] = toHidden.Scale(int32(gate[i]) * int32(squashed[i]))
	}
	weights, bias := rawOf[int8](s.In(lstmProjection)), rawOf[int32](s.In(lstmProjection+1))
	if len(weights) == 0 {
		mapInto(out, hidden, func(h int32) int8 { return int8(toInt8(h + zeroPoint)) })
		return
	}
	mapInto(hidden, hidden, func(h int32) int32 { return toInt8(h-zeroPoint) + zeroPoint }) // LiteRT negates this zero point.
	toState := fixed.MultiplierOf(float64(s.scale(lstmProjection) * q.Scales[0] / s.scale(lstmState)))
	limit := s.clip("projection_clip", lstmState, math.MaxInt8)
	for i := range out {
		out[i] = int8(clipped(toInt8(toState.Scale(weightedSum(weights, hidden, bias, i))+s.zeroPoint(lstmState)), limit))
	}
}
