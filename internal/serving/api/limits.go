package api

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/tensor"
)

// Limits bound what clients can make a server hold. A zero stands for the default.
type Limits struct {
	Body        int64         // The bytes of one request, before and after it is decompressed.
	Tensors     int64         // The bytes of one request's tensors. The default is four times Body.
	Buffered    int64         // The bytes of all requests under way, and their answers. One that is alone may exceed it.
	Queue       int           // How many requests may wait for one version.
	HeaderTime  time.Duration // For a handshake, and for the headers of a REST request.
	MessageTime time.Duration // For the message of a gRPC call to arrive.
}

// DefaultLimits returns the limits that hold where none is given.
func DefaultLimits() Limits { return Limits{}.orDefaults() }

func (l Limits) orDefaults() Limits {
	l.Body = min(cmp.Or(l.Body, 64<<20), math.MaxInt32) // No protocol buffer is larger.
	return Limits{
		Body:        l.Body,
		Tensors:     cmp.Or(l.Tensors, 4*l.Body),
		Buffered:    cmp.Or(l.Buffered, 256<<20),
		Queue:       cmp.Or(l.Queue, 1024),
		HeaderTime:  cmp.Or(l.HeaderTime, 10*time.Second),
		MessageTime: cmp.Or(l.MessageTime, time.Minute),
	}
}

// requestOverhead is about what a request holds besides its data, most of it a goroutine's stack.
const requestOverhead = 16 << 10

// A door counts what has been let in.
type door struct {
	closed   atomic.Bool
	buffered atomic.Int64 // The bytes that calls hold.
	unread   atomic.Int64 // How many messages are expected.
	typical  atomic.Int64 // A moving average of their size.
}

var errClosed = servable.Errorf(pb.Code_UNAVAILABLE, "the server is shutting down")

func (b *Backend) errFull() error {
	return fault.Limit("the server holds its limit of %s of requests and answers; try again later", bytesize.Format(b.Limits.Buffered))
}

// Hold counts bytes of the request itself against the server's limit, until the call ends.
func (c *Call) Hold(bytes int64) error {
	c.held += bytes
	if total := c.backend.door.buffered.Add(bytes); total > c.backend.Limits.Buffered && total > c.held {
		return c.backend.errFull()
	}
	return nil
}

// CheckRoom returns the error that Hold would, but holds nothing.
func (c *Call) CheckRoom(bytes int64) error {
	if others := c.backend.door.buffered.Load() - c.held; others > 0 && others+c.held+bytes > c.backend.Limits.Buffered {
		return c.backend.errFull()
	}
	return nil
}

// holdAtLeast lets an answer take the place of its request, so only one that is larger can be refused.
func (c *Call) holdAtLeast(bytes int64) error {
	if bytes <= c.held {
		return nil
	}
	return c.Hold(bytes - c.held)
}

// HoldAnswer counts the bytes of an answer past the end of the call, until the caller calls sent.
func (c *Call) HoldAnswer(bytes int64) (sent func(), err error) {
	if err := c.holdAtLeast(bytes); err != nil {
		return nil, err
	}
	c.held -= bytes
	buffered := &c.backend.door.buffered
	return func() { buffered.Add(-bytes) }, nil
}

func sizeOf(tensors servable.Tensors) (bytes int64) {
	for _, t := range tensors {
		bytes += int64(t.Len()) * int64(ir.ElementSize(t.DType()))
		if t.DType() == tensor.String {
			values, _ := tensor.Values[string](t)
			for _, value := range values {
				bytes += int64(len(value))
			}
		}
	}
	return bytes
}

func (c *Call) allowTensors(bytes int64) error {
	limit := c.backend.Limits.Tensors
	if bytes > limit-c.tensors {
		return fault.Invalid("the request's tensors take over the limit of %s; send fewer rows at a time", bytesize.Format(limit))
	}
	c.tensors += bytes
	return c.Hold(bytes)
}

// Expect decides on a message that has not been read, so neither its model nor its size is known. It
// refuses if no version has room, or if a message of the usual size does not fit. Otherwise the
// caller must call Arrived, once.
func (b *Backend) Expect(ctx context.Context) (err error) {
	ahead := b.door.unread.Add(1) - 1
	held := b.door.buffered.Load() + ahead*(b.door.typical.Load()+requestOverhead)
	switch {
	case held > 0 && held+b.door.typical.Load() > b.Limits.Buffered:
		err = b.errFull()
	case !b.hasRoom(ctx, int(ahead)):
		err = servable.Errorf(pb.Code_UNAVAILABLE, "the server is overloaded; try again later")
	default:
		return nil
	}
	b.door.unread.Add(-1)
	b.Metrics.Request("", "", "", servable.CodeOf(err), 0)
	return err
}

// Arrived ends what Expect began.
func (b *Backend) Arrived(size int64) {
	b.door.unread.Add(-1)
	typical := b.door.typical.Load()
	b.door.typical.Store(typical + (size-typical)/8)
}

func (b *Backend) hasRoom(ctx context.Context, ahead int) bool {
	b.mu.RLock()
	defer b.mu.RUnlock()
	for _, versions := range b.loaded {
		for _, v := range versions {
			if ahead -= max(0, v.Room(ctx)); ahead < 0 {
				return true
			}
		}
	}
	return len(b.loaded) == 0 // Then the answer is that there is no such model.
}
