package ops

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// Helpers that make and fill results, above all those whose sizes depend on data.

func anyVector(dtype tensor.DType) ir.Type { return ir.OfRank(dtype, 1) }

// shapedOut returns a result of this shape, which it makes unless the type rule has.
func (c *Call) shapedOut(i int, shape ...int) (*tensor.Tensor, error) {
	if c.Results[i] != nil {
		return c.Out(i), nil
	}
	return c.NewOut(i, shape...)
}

// putVector makes a result the vector of values, which nobody may change afterwards.
func putVector[T tensor.Element](c *Call, i int, values []T) { c.Results[i] = tensor.Of(values) }

// Int64sOf returns the elements of an integer tensor, to be read only.
func Int64sOf(t *tensor.Tensor) []int64 {
	if t.DType() == tensor.Int64 {
		return valuesOf[int64](t)
	}
	return widen[int64](t)
}

// stringBlock returns room for all the bytes of a result's strings. So they are one allocation,
// and are refused before they are made if they would be over the run's limit.
func (c *Call) stringBlock(size int64) ([]byte, error) {
	length, ok := limits.Int(size)
	if !ok {
		return nil, fault.Limit("%d bytes of text are too many for this platform", size)
	}
	block, err := c.Allocate(tensor.Uint8, length)
	if err != nil {
		return nil, err
	}
	return block.Bytes()[:0], nil
}

// takeString returns what has been appended to a block as a string, and the room that is left.
func takeString(block []byte) (string, []byte) {
	if len(block) == 0 {
		return "", block
	}
	return unsafe.String(&block[0], len(block)), block[len(block):]
}

// repeatInto writes copies of a run of src's elements, one after another, over dst from a position on.
func repeatInto(dst *tensor.Tensor, to, copies int, src *tensor.Tensor, from, count int) {
	total := copies * count
	copyRun(dst, to, src, from, min(count, total))
	for done := count; done < total; done *= 2 {
		copyRun(dst, to+done, dst, to, min(done, total-done))
	}
}

// fillWith sets all of dst to copies of src, whose length divides dst's.
func fillWith(dst, src *tensor.Tensor) {
	repeatInto(dst, 0, dst.Len()/max(src.Len(), 1), src, 0, src.Len())
}

// unlessEmpty skips an evaluation whose first result has no elements, but may have long axes.
func unlessEmpty(eval func(*Call) error) func(*Call) error {
	return func(c *Call) error {
		if c.Out(0).Len() == 0 {
			return nil
		}
		return eval(c)
	}
}

// copyFirst evaluates an op whose result has the elements of its first argument.
func copyFirst(c *Call) error {
	copyAll(c.Out(0), c.In(0))
	return nil
}

// zero sets every element to zero, or to the empty string.
func zero(t *tensor.Tensor) {
	clear(t.Bytes())
	if t.DType() == tensor.String {
		clear(valuesOf[string](t))
	}
}
