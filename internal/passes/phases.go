package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// The phases, and the taps along each axis of the filter, are listed one by one.
const maxPhases, maxTaps = 256, 1 << 16

// splitPhases makes ordinary convolutions of a transposed one. The pixels of its result that are a
// stride apart, a phase, all meet the same few taps of the filter.
func splitPhases(j *job) (bool, error) {
	return j.peepholes(func(p *peephole, op *ir.Op) *ir.Value {
		if op.Code != ops.ConvTranspose || op.Result().Type.Unranked || op.Args[0].Type.Unranked {
			return nil
		}
		from, fromKnown := ir.Ints(op.Args[0].Type.Dims[1:])
		to, toKnown := ir.Ints(op.Result().Type.Dims[1:])
		if !fromKnown || !toKnown || countOf(op.Args[1].Type) == 0 || slices.Min(slices.Concat(from, to)) == 0 {
			return nil
		}
		w, _ := ops.WindowOf(&ir.Op{Attrs: op.Attrs, Args: []*ir.Value{op.Result(), op.Args[1]}})
		phases := [][]phase{nil}
		for axis, stride := range w.Strides {
			if stride > maxPhases/len(phases) || w.Size[axis] > maxTaps {
				return nil
			}
			var finer [][]phase
			for _, outer := range phases {
				for offset := range stride {
					finer = append(finer, append(slices.Clip(outer), phaseOf(w, axis, offset, from[axis], to[axis])))
				}
			}
			phases = finer
		}
		filter := p.exchangeChannels(op.Args[1], to[len(to)-1])
		parts := make([]*ir.Value, len(phases))
		for i, axes := range phases {
			parts[i] = p.convolvePhase(op, filter, axes)
		}
		return p.interleave(p.Concat(-1, parts...), w.Strides, to)
	})
}

// A phase is one axis of such a convolution.
type phase struct {
	taps          []int // Of the filter, in the order of the inputs that they meet.
	dilation      int
	before, after int // The padding, where a negative one is inputs that no tap meets.
	inputs        int
	outputs       int
}

func phaseOf(w ops.Window, axis, offset, inputs, outputs int) phase {
	stride := w.Strides[axis]
	ph := phase{dilation: 1, inputs: inputs, outputs: (outputs + stride - 1) / stride}
	var shifts []int // From an output's place in its phase to the input that each tap meets.
	for tap := w.Size[axis] - 1; tap >= 0; tap-- {
		if distance := offset + w.Before[axis] - tap*w.Dilations[axis]; distance%stride == 0 {
			ph.taps, shifts = append(ph.taps, tap), append(shifts, distance/stride)
		}
	}
	if len(shifts) > 1 {
		ph.dilation = shifts[1] - shifts[0]
	}
	if len(shifts) > 0 {
		ph.before, ph.after = -shifts[0], ph.outputs+shifts[len(shifts)-1]-inputs
	}
	return ph
}

// exchangeChannels returns the filter that leads from a convolution's outputs to its inputs.
func (p *peephole) exchangeChannels(filter *ir.Value, inputs int) *ir.Value {
	shape := filter.Type.Shape()
	window, depth, outputs := shape[:len(shape)-2], shape[len(shape)-2], shape[len(shape)-1]
	groups := inputs / depth
	grouped := p.fold(ops.Reshape, filter, p.Ints(-1, depth, groups, outputs/groups))
	return p.fold(ops.Reshape, p.fold(ops.Transpose, grouped, p.Ints(0, 3, 2, 1)), p.Ints(append(window, outputs/groups, inputs)...))
}

func (p *peephole) convolvePhase(op *ir.Op, filter *ir.Value, axes []phase) *ir.Value {
	var dilations, pads []int
	begin, size, outputs := []int{0}, []int{-1}, []*ir.Value{p.SizeOf(op.Args[0], 0)}
	isZero := false
	for _, ph := range axes {
		dilations, pads = append(dilations, ph.dilation), append(pads, max(ph.before, 0), max(ph.after, 0))
		begin, size = append(begin, max(-ph.before, 0)), append(size, ph.inputs+min(ph.before, 0)+min(ph.after, 0))
		outputs, isZero = append(outputs, p.Int(ph.outputs)), isZero || len(ph.taps) == 0 || size[len(size)-1] <= 0
	}
	if isZero {
		return p.Broadcast(p.ScalarLike(filter, 0), p.Vector(append(outputs, p.SizeOf(filter, -1))...))
	}
	for axis, ph := range axes {
		filter = p.fold(ops.Gather, filter, p.Ints(ph.taps...), p.Int(axis))
	}
	attrs := ir.Attrs{"strides": unitStrides(op), "dilations": dilations, "padding": "explicit", "pads": pads}
	return p.Op(ops.Conv, attrs, p.Slice(op.Args[0], p.Ints(append(begin, 0)...), p.Ints(append(size, -1)...)), filter)
}

// interleave moves the phases from the channels of x to their places in images of this size.
func (p *peephole) interleave(x *ir.Value, strides, size []int) *ir.Value {
	spatial, channels := len(strides), size[len(strides)]
	coarse, fine, order := []int{-1}, []int{-1}, []int{0}
	for axis, stride := range strides {
		outputs := (size[axis] + stride - 1) / stride
		coarse, fine, order = append(coarse, outputs), append(fine, outputs*stride), append(order, 1+axis, 1+spatial+axis)
	}
	x = p.Transpose(p.Reshape(x, p.Ints(slices.Concat(coarse, strides, []int{channels})...)), append(order, 1+2*spatial)...)
	return p.Slice(p.Reshape(x, p.Ints(append(fine, channels)...)), p.Ints(make([]int, spatial+2)...), p.Ints(append([]int{-1}, size...)...))
}
