package ir

import (
	"sync"
	"sync/atomic"

	"github.com/skerry-ml/skerry/tensor"
)

// A Constant is an immutable tensor. A large one need not be in memory: it may lie in a mapped
// file, or be computed from other constants when it is wanted. That is how weights are folded
// and packed without ever being resident twice.
type Constant struct {
	Type Type
	// Recipe, if not nil, is the op on other constants that computes this one.
	Recipe *Op

	held      atomic.Pointer[tensor.Tensor]
	compute   func() *tensor.Tensor
	release   func()
	expansion int64 // See ExpandedConstant.
	derived   sync.Map
}

// NewConstant returns the constant t, which nobody may change afterwards.
func NewConstant(t *tensor.Tensor) *Constant {
	c := &Constant{Type: TypeOf(t)}
	c.held.Store(t)
	return c
}

// MappedConstant returns the constant t, whose pages release gives back until they are next read.
func MappedConstant(t *tensor.Tensor, release func()) *Constant {
	c := NewConstant(t)
	c.release = release
	return c
}

// DeferredConstant returns a constant of a static type that compute makes on demand.
func DeferredConstant(t Type, compute func() *tensor.Tensor) *Constant {
	return &Constant{Type: t, compute: compute}
}

// Tensor returns the data, and keeps it for later calls. It may point into a mapped file, so it
// must be cloned before it leaves the model.
func (c *Constant) Tensor() *tensor.Tensor {
	if c.held.Load() == nil {
		c.held.CompareAndSwap(nil, c.compute())
	}
	return c.held.Load()
}

// Borrow lends the data to use, which reads it once, and then gives back what memory it can.
func (c *Constant) Borrow(use func(*tensor.Tensor)) {
	use(c.peek())
	if c.release != nil {
		c.release()
	}
}

func (c *Constant) peek() *tensor.Tensor {
	if t := c.held.Load(); t != nil {
		return t
	}
	return c.compute()
}

// Reshaped returns a view of c's elements as the static type t, which has as many.
func (c *Constant) Reshaped(t Type) *Constant {
	view := DeferredConstant(t, func() *tensor.Tensor { return c.peek().Reshape(t.Shape()...) })
	view.release = c.release
	return view
}

// Derive returns what build makes from c, such as a packed copy. It is built once for each
// comparable key and lives as long as c, so every plan of a model shares it.
func Derive[T any](c *Constant, key any, build func() T) T {
	once, ok := c.derived.Load(key)
	if !ok {
		once, _ = c.derived.LoadOrStore(key, sync.OnceValue(build))
	}
	return once.(func() T)()
}
