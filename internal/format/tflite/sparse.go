package tflite

import (
	"errors"
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

var errSparsity = errors.New("its sparse layout does not fit its shape or its data")

// A sparseLevel is a level of a sparse tensor's tree, placed in the dense tensor.
type sparseLevel struct {
	schema.Level
	size, stride int
}

// sparseConstant returns the dense form of a sparse tensor.
func sparseConstant(t ir.Type, stored *schema.Tensor) (*ir.Constant, error) {
	levels, ok := placeLevels(stored.Sparsity, stored.Shape)
	size := t.DType.Size()
	if !ok || stored.Element.Bits > 0 || countLeaves(levels)*size != len(stored.Data) {
		return nil, errSparsity
	}
	return ir.ExpandedConstant(t, len(stored.Data)/size, func() *tensor.Tensor {
		dense := tensor.Zeros(t.DType, stored.Shape...)
		if len(stored.Data) > 0 { // Otherwise nothing in the file bounds the walk.
			eachLeaf(levels, 0, 0, func(leaf, offset int) { copy(dense.Bytes()[offset*size:], stored.Data[leaf*size:][:size]) })
		}
		return dense
	}), nil
}

func placeLevels(s *schema.Sparsity, shape []int) ([]sparseLevel, bool) {
	rank := len(shape)
	axes := make([]sparseLevel, rank+len(s.BlockAxes))
	if len(s.BlockAxes) > rank || len(s.Order) != len(axes) || len(s.Levels) != len(axes) || len(distinct(s.Order)) != len(axes) ||
		slices.ContainsFunc(s.Order, func(axis int) bool { return axis < 0 || axis >= len(axes) }) {
		return nil, false
	}
	for level, axis := range s.Order {
		axes[axis].Level = s.Levels[level]
	}
	stride := 1
	for axis, size := range slices.Backward(shape) {
		axes[axis].size, axes[axis].stride = size, stride
		stride *= size
	}
	for i, axis := range s.BlockAxes {
		block := &axes[rank+i]
		if axis < 0 || axis >= rank || block.Size <= 0 || axes[axis].size%block.Size != 0 {
			return nil, false
		}
		block.size, block.stride = block.Size, axes[axis].stride
		axes[axis].size /= block.Size
		axes[axis].stride *= block.Size
	}
	levels := make([]sparseLevel, len(axes))
	for level, axis := range s.Order {
		levels[level] = axes[axis]
	}
	return levels, true
}

// countLeaves returns how many elements the levels store, or -1 if an index is out of place.
func countLeaves(levels []sparseLevel) int {
	count := 1
	for _, l := range levels {
		if !l.Compressed {
			if count *= l.size; count > limits.ExpandedBytes {
				return -1
			}
			continue
		}
		if len(l.Segments) != count+1 || l.Segments[0] != 0 || l.Segments[count] != len(l.Indices) || !slices.IsSorted(l.Segments) ||
			slices.ContainsFunc(l.Indices, func(i int) bool { return i < 0 || i >= l.size }) {
			return -1
		}
		count = len(l.Indices)
	}
	return count
}

// eachLeaf visits the stored elements below an entry of the level above, with their dense offsets.
func eachLeaf(levels []sparseLevel, entry, offset int, visit func(leaf, offset int)) {
	if len(levels) == 0 {
		visit(entry, offset)
		return
	}
	l := &levels[0]
	if l.Compressed {
		for i := l.Segments[entry]; i < l.Segments[entry+1]; i++ {
			eachLeaf(levels[1:], i, offset+l.Indices[i]*l.stride, visit)
		}
		return
	}
	for i := range l.size {
		eachLeaf(levels[1:], entry*l.size+i, offset+i*l.stride, visit)
	}
}
