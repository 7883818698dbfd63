package ir

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// ExpandedConstant is DeferredConstant for a tensor of which a file holds only stored elements. The
// rest repeat a value, and so take memory that the file's size does not bound.
func ExpandedConstant(t Type, stored int, compute func() *tensor.Tensor) *Constant {
	c := DeferredConstant(t, compute)
	count, _ := t.Count().Int()
	c.expansion = int64(max(count-stored, 0)) * int64(t.ElementSize())
	return c
}

// An Expansion adds up the bytes by which constants outgrow their files. It counts each one once.
type Expansion struct {
	Bytes   int64
	counted map[*Constant]bool
}

// Add counts the constants among attrs.
func (e *Expansion) Add(attrs Attrs) error {
	for _, attr := range attrs {
		c, ok := attr.(*Constant)
		if !ok || c == nil || c.expansion == 0 || e.counted[c] {
			continue
		}
		if c.expansion > limits.ExpandedBytes-e.Bytes {
			return fault.Limit("the model's constants expand to over %d bytes more than its file holds", limits.ExpandedBytes)
		}
		if e.counted == nil {
			e.counted = map[*Constant]bool{}
		}
		e.counted[c] = true
		e.Bytes += c.expansion
	}
	return nil
}
