// Package countdown lets a test cancel work at a point of its choosing, however fast the machine is.
package countdown

import (
	"context"
	"sync/atomic"
)

// Context returns a context whose Err says that it is cancelled, once it has been asked so many times.
func Context(parent context.Context, asks int64) context.Context {
	c := &counted{Context: parent}
	c.left.Store(asks)
	return c
}

type counted struct {
	context.Context
	left atomic.Int64
}

func (c *counted) Err() error {
	if c.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}
