package ops

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// A list is a sequence of tensors at run time, some of which may not have been set. Changing one
// gives another that shares all but a logarithmic part, so a loop that fills a list is not quadratic.
type list struct {
	item   ir.Type // What every item must be.
	length int
	limit  int // The length that it may grow to, or -1.
	root   *listNode
	bytes  int64
}

// A listNode holds item 0 of a sequence. One child holds the odd items after it, and one the even.
type listNode struct {
	item     *tensor.Tensor
	children [2]*listNode
}

func (n *listNode) at(index int) *tensor.Tensor {
	for ; n != nil && index > 0; index = (index - 1) / 2 {
		n = n.children[index%2]
	}
	if n == nil {
		return nil
	}
	return n.item
}

func (n *listNode) with(index int, item *tensor.Tensor) *listNode {
	var copied listNode
	if n != nil {
		copied = *n
	}
	if index == 0 {
		copied.item = item
	} else {
		copied.children[index%2] = copied.children[index%2].with((index-1)/2, item)
	}
	return &copied
}

// ByteSize returns the memory that the items take.
func (l list) ByteSize() int64 { return l.bytes }

// itemOverhead is what an item takes besides its elements.
const itemOverhead = float64(unsafe.Sizeof(tensor.Tensor{}) + unsafe.Sizeof(listNode{}))

func itemBytes(t *tensor.Tensor) int64 {
	if t == nil {
		return 0
	}
	size := len(t.Bytes()) + int(itemOverhead)
	if t.DType() == tensor.String {
		for _, text := range valuesOf[string](t) {
			size += len(text) + int(unsafe.Sizeof(text))
		}
	}
	return int64(size)
}

func (l *list) replace(index int, item *tensor.Tensor) {
	if old := l.root.at(index); old != item {
		l.root, l.bytes = l.root.with(index, item), l.bytes+itemBytes(item)-itemBytes(old)
	}
}

func (l *list) resize(length int) error {
	if length < 0 {
		return fault.Invalid("a list cannot have %d items", length)
	}
	if length > limits.ListItems {
		return fault.Limit("a list can have at most %d items, not %d", limits.ListItems, length)
	}
	for index := length; index < l.length; index++ {
		l.replace(index, nil)
	}
	l.length = length
	return nil
}

func (l list) checkIndex(index int) error {
	if index < 0 || index >= l.length {
		return fault.Invalid("index %d is out of range for a list of %d items", index, l.length)
	}
	return nil
}

// set makes an item of that shape from the elements of x that start at from. They are copied,
// since x may lie in memory that the next step reuses.
func (l *list) set(c *Call, index int, x *tensor.Tensor, from int, shape []int) error {
	if c.Op.Attrs.Bool("grows") && index >= l.length && (l.limit < 0 || index < l.limit) {
		if err := l.resize(min(index, limits.ListItems) + 1); err != nil {
			return err
		}
	}
	if err := l.checkIndex(index); err != nil {
		return err
	}
	if err := c.reserve(itemOverhead); err != nil {
		return err
	}
	item, err := c.Allocate(x.DType(), shape...)
	if err != nil {
		return err
	}
	if !l.item.Admits(item) {
		return fault.Invalid("a list of %v cannot hold %v", l.item, ir.TypeOf(item))
	}
	copyRun(item, 0, x, from, item.Len())
	l.replace(index, item)
	return c.Context().Err()
}

// uniformShape returns the shape of the zeros that stand for an unset item: what the list and the
// reader say of it, completed from the first item that is set.
func (l list) uniformShape(stated ir.Type) ([]int, error) {
	t, ok := l.item.Merge(stated)
	for index := 0; ok && !t.IsStatic() && index < l.length; index++ {
		if item := l.root.at(index); item != nil {
			t, ok = t.Merge(ir.TypeOf(item))
		}
	}
	if !ok {
		return nil, fault.Invalid("the items of a list of %v are not all %v", l.item, stated)
	}
	return t.Shape(), want(t.IsStatic(), "no item of the list is set, and %v does not tell their shape", t)
}
