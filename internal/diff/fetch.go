package diff

import (
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// maxFetched is how many bytes of inner tensors are held at once, unless one pair is larger.
const maxFetched = 256 << 20

// run returns what view makes of some values of a side.
func (s *search) run(ctx context.Context, side int, values []*ir.Value, view func(*ops.Builder, *ir.Value) *ir.Value) ([]*tensor.Tensor, error) {
	entry, err := s.graphs[side].derive(ctx, values, view)
	if err != nil {
		return nil, err
	}
	return s.call(ctx, side, entry)
}

// countElements finds the sizes of the inner tensors by a run, as some may depend on the data.
func (s *search) countElements(ctx context.Context, side int) error {
	var values []*ir.Value
	for _, t := range s.graphs[side].tensors {
		values = append(values, t.value)
	}
	counts, err := s.run(ctx, side, values, (*ops.Builder).CountOf)
	for i, count := range counts {
		s.graphs[side].tensors[i].count = int64(ops.IntAt(count, 0))
	}
	return err
}

// batches divides matches into runs that each stay within the limit on memory.
func (s *search) batches(matches []*match) (batches [][]*match) {
	limit := int64(maxFetched)
	if allowed := s.sides[a].Entry.Model().Config().MaxMemory; allowed > 0 {
		limit = min(limit, allowed/4)
	}
	start, held := 0, int64(0)
	for i, m := range matches {
		bytes := m.tensors[a].bytes() + m.tensors[b].bytes()
		if held += bytes; held > limit && i > start {
			batches, start, held = append(batches, matches[start:i]), i, bytes
		}
	}
	return append(batches, matches[start:])
}

func (t *inner) bytes() int64 {
	const stringHeader = 16
	if t.value.Type.DType == tensor.String {
		return t.count * stringHeader
	}
	return t.count * int64(t.value.Type.DType.Size())
}

// fetch runs both sides for the tensors of some matches, and measures those. With outputs, it
// also returns the outputs of those runs.
func (s *search) fetch(ctx context.Context, matches []*match, withOutputs bool) (outputs [2][]*tensor.Tensor, err error) {
	fetched := map[*ir.Value]*tensor.Tensor{}
	for side, g := range s.graphs {
		var values []*ir.Value
		if withOutputs {
			values = slices.Clone(g.body.Results)
		}
		for _, m := range matches {
			if v := m.tensors[side].value; !slices.Contains(values, v) {
				values = append(values, v)
			}
		}
		if outputs[side], err = s.run(ctx, side, values, func(_ *ops.Builder, v *ir.Value) *ir.Value { return v }); err != nil {
			return outputs, err
		}
		for i, v := range values {
			fetched[v] = outputs[side][i]
		}
	}
	for _, m := range matches {
		var operands [2]operand
		for side, t := range m.tensors {
			operands[side] = operand{t.name, fetched[t.value], t.value.Type}
		}
		if m.Difference, err = s.measureInner(operands, m.isOutput); err != nil {
			return outputs, err
		}
	}
	return outputs, nil
}

// measureInner lets the shapes of a match by name differ, since converters move reshapes.
func (s *search) measureInner(operands [2]operand, isOutput bool) (Difference, error) {
	named, isPerAxis := operands[b].named(), operands[b].stated.Quant != nil && len(operands[b].stated.Quant.Scales) > 1
	if x, y := operands[a].tensor, operands[b].tensor; !s.areTwins && !isOutput && !isPerAxis && x.Len() == y.Len() {
		operands[b].tensor = y.Reshape(x.Shape()...)
	}
	d, err := measure(operands, s.threshold)
	d.B = named
	return d, err
}
